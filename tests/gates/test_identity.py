"""Which findings stay known when the code around them changes, and which are new.

In these files, `BAD` marks a line with a finding, once for each.
"""

import json
import re

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rapid_core.api.baseline import record_baseline
from rapid_core.gates.baseline import alignment, compare, matching
from rapid_core.gates.baseline.compare import compare_with_baseline, record_findings
from rapid_core.gates.baseline.file import Baseline, baseline_content
from rapid_core.gates.baseline.identity import identify
from rapid_core.gates.parsers.reader import parse_output
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding, GateResult

TOTAL = """\
def total(cart, rate):
    prices = [item.price for item in cart.items]
    net = sum(prices) - cart.discount
    tax = BAD(net, rate)
    rounded = round(net + tax, 2)
    return max(rounded, 0)
"""
FIXED = TOTAL.replace("BAD", "levy")
SHIP = """\
def ship(order, carrier):
    label = carrier.print_label(order.address)
    order.tracking = label.number
    notify(order.customer, label)
    return label
"""
IMPORTS = "import decimal\nimport BAD\nfrom shop.mail import notify\n\n\n"
CART = "class Cart:\n" + "".join(f"    {line}" for line in TOTAL.splitlines(keepends=True))
SCRIPT = """\
function load(url, done) {
  const request = open(url);
  request.onload = BAD;
  request.send();
}

function save(url, data) {
  const request = open(url);
  request.send(data);
}
"""


def marked(path, text):
    for number, line in enumerate(text.split("\n"), 1):
        yield from [Finding("F821", "error", "Undefined name", path, number)] * line.count("BAD")


def too_long(path, text):
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > 50:
            yield Finding("E501", "error", f"Line too long ({len(line)} > 50)", path, number)


def undocumented(path, text):
    for number, line in enumerate(text.split("\n"), 1):
        if name := re.search(r"def (\w+)", line):
            yield Finding("D1", "error", f"Function `{name[1]}` has no docstring", path, number)


def undefined(path, text):
    for number, line in enumerate(text.split("\n"), 1):
        for name in re.findall(r"BAD\w*", line):
            yield Finding("F821", "error", f"Undefined name `{name}`", path, number)


def too_many_lines(path, text):
    if (count := text.count("\n")) > 6:
        yield Finding("size", "error", f"File has too many lines ({count}). Maximum is 6", path, 7)


def lint(root, files, linter):
    root.mkdir()
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(re.sub(" # .*|!", "", text).encode())
    findings = tuple(found for path, text in files.items() for found in linter(path, text))
    return GateResult("lint", "failed", findings=findings, exit_code=1), Sources(root)


@pytest.fixture
def baseline_of(tmp_path):
    def record(files, linter=marked):
        result, sources = lint(tmp_path / "then", files, linter)
        return Baseline(baseline_content({"lint": record_findings(result, result, sources)}))

    return record


@pytest.fixture
def new_in(tmp_path, baseline_of):
    """The places of the new findings, in another checkout. A text alone is the file a.py."""

    def check(then, now, linter=marked):
        then, now = ({"a.py": each} if isinstance(each, str) else each for each in (then, now))
        baseline = baseline_of(then, linter)
        result, sources = lint(tmp_path / "now", now, linter)
        assert result.findings
        new = compare_with_baseline(result, baseline, sources).findings
        return [f"{found.path}:{found.line}" for found in new]

    return check


WRAPPED = TOTAL.replace(
    "BAD(net, rate)", "(\n        BAD(\n            net,\n            rate,\n        )\n    )"
)
EDITED = TOTAL.replace("2)", "digits)").replace("    return", "    log(rounded)\n    return")
EXTRACTED = """\
def total(cart, rate):
    prices = [item.price for item in cart.items]
    return max(gross(prices, cart, rate), 0)

def gross(prices, cart, rate):
    net = sum(prices) - cart.discount
    tax = BAD(net, rate)
    rounded = round(net + tax, 2)
    return rounded
"""
NESTED = """\
def total(cart, rate):
    prices = [item.price for item in cart.items]
    net = sum(prices) - cart.discount

    def levy():
        tax = BAD(net, rate)
        return round(net + tax, 2)

    return max(levy(), 0)
"""
REPEATED = "def check(reply):\n" + "    assert BAD(reply.status, reply.body)\n" * 20
DEEP = "".join(f"{' ' * n}def f{n}():\n" for n in range(1200)) + " " * 1200 + "BAD\nBAD\n"
STILL_KNOWN = {
    "functions reordered": (TOTAL + SHIP, SHIP + TOTAL),
    "its line edited": (TOTAL, TOTAL.replace("(net, rate)", "(net, cart.country)")),
    "its neighbours edited": (TOTAL, TOTAL.replace("cart.discount", "1").replace("2)", "3)")),
    "function renamed": (TOTAL + SHIP, TOTAL.replace("total", "amount_due") + SHIP),
    "function renamed and edited": (TOTAL, EDITED.replace("total", "amount_due")),
    "function renamed, with much added": (
        TOTAL.replace("sum(", "BAD(").replace("max(", "BAD("),
        TOTAL.replace("sum(", "BAD(")
        .replace("total", "amount_due")
        .replace("    return max(", SHIP.partition("\n")[2] * 2 + "    return BAD("),
    ),
    "class renamed": (CART, CART.replace("Cart", "Basket")),
    "function made a method": (TOTAL, CART),
    "lines extracted": (TOTAL, EXTRACTED),
    "lines extracted, and edited": (TOTAL, EXTRACTED.replace("tax", "vat")),
    "lines put in a nested function": (TOTAL, NESTED),
    "method moved to another class, and edited": (
        CART,
        "class Cart:\n    pass\nclass Till:\n    def total(self, net, rate):\n"
        "        tax = BAD(net, rate)\n        rounded = round(net + tax, 2)\n        beep()\n",
    ),
    "function made a method, and rewritten": (
        TOTAL,
        "class Cart:\n    def total(self):\n        check(self)\n        return BAD(net, rate)\n",
    ),
    "one-line function renamed": ("def old(a): BAD(a)\n", "def new(a): BAD(a)\n"),
    "a line with very many edited": (
        TOTAL.replace("BAD(net", "levy(" + "BAD, " * 100 + "net"),
        TOTAL.replace("BAD(net, rate", "levy(" + "BAD, " * 100 + "net, rate, 1"),
    ),
    "many equal lines edited": (REPEATED, REPEATED.replace("body", "text")),
    "very many equal lines, with others put among them": (
        "BAD(a, b)\n" * 900,
        "x = 1\n" + "BAD(a, b)\n" * 300 + "y = 2\n" * 40 + "BAD(a, b)\n" * 600 + "z = 3\n",
    ),
    "the names on its line sorted": (
        "from shop import tax, BAD, cart, mail, price\n",
        "from shop import (\n    cart,\n    mail,\n    price,\n    tax,\n    BAD,\n)\n",
    ),
    "a folder of equal files moved": (
        {f"part{n}/setup.py": "import BAD\n" for n in range(100)},
        {f"src/part{n}/setup.py": "import BAD\n" for n in range(100)},
    ),
    "its function moved, edited and put in a class": (
        TOTAL + SHIP,
        {"a.py": SHIP, "b.py": CART.replace("2)", "digits)").replace("rate)", "rate, day)")},
    ),
    "very deep in definitions": (DEEP, {"b.py": DEEP + "done()\n"}),
    "function moved to another file": (TOTAL + SHIP, {"a.py": SHIP, "b.py": TOTAL}),
    "function moved and renamed": (
        TOTAL + SHIP,
        {"a.py": SHIP, "b.py": TOTAL.replace("total", "amount_due")},
    ),
    "file renamed": (IMPORTS + TOTAL, {"shop/b.py": IMPORTS + TOTAL}),
    "file renamed and edited": (
        IMPORTS + TOTAL,
        {"b.py": "import os\nimport BAD\nimport sys\n" + SHIP + EDITED},
    ),
    "file split": (IMPORTS + TOTAL + CART, {"b.py": IMPORTS + TOTAL, "c.py": CART}),
    "file moved, and most of it split off": (
        IMPORTS + TOTAL + CART + TOTAL.replace("total", "net"),
        {"shop/a.py": "import BAD\n" + TOTAL, "b.py": CART + TOTAL.replace("total", "net")},
    ),
    "an import gone along with the function that needs it": (
        "import BAD\nimport os\n" + TOTAL + SHIP,
        {"a.py": "import os\n" + SHIP, "b.py": "import sys\nimport BAD\n" + TOTAL},
    ),
    "line wrapped": (TOTAL, WRAPPED),
    "line joined": (WRAPPED, TOTAL),
    "indented with tabs": (CART, CART.replace("    ", "\t")),
    "parameters wrapped": (
        {"a.js": SCRIPT},
        {"a.js": SCRIPT.replace("(url, done)", "(\n  url,\n  done,\n)").replace(";", "")},
    ),
    "CRLF and BOM added": (IMPORTS + TOTAL, "\ufeff" + (IMPORTS + TOTAL).replace("\n", "\r\n")),
    "CRLF and BOM dropped": ("\ufeff" + TOTAL.replace("\n", "\r\n"), {"b.py": TOTAL}),
}


@pytest.mark.parametrize(("then", "now"), STILL_KNOWN.values(), ids=STILL_KNOWN)
def test_a_finding_follows_its_code(new_in, then, now):
    assert new_in(then, now) == []


BAD_SHIP = SHIP.replace("    notify", "    tax = BAD(net, rate)\n    notify")
TWIN = TOTAL.replace("total", "subtotal")
REQUIRES = "".join(f"BAD {name} = require('./{name}');\n" for name in ("a", "b", "cart", "d", "e"))
GUARDED = """\
def close(stream):
    try:
        stream.flush()
    except ValueError as e:
        if 'closed' not in BAD(e):
            raise
"""
ROUTES = [
    f"def test_{name}(client, session):\n    app = make_app(config, session)\n"
    f"    app.mount(router, prefix)\n    reply = client.get(app, '/{name}')\n"
    "    assert reply.status == BAD(ok)\n"
    for name in ("cart", "tax", "stock", "mail", "login", "search")
]
NEW = {
    "an import dropped, and written in a file that no code went to": (
        "import BAD\nimport os\n" + SHIP,
        {"a.py": "import os\n" + SHIP, "b.py": "import sys\nimport BAD\n" + FIXED},
        "b.py:2",
    ),
    "a test deleted, and another of the usual shape written in another file": (
        "".join(ROUTES[:5]),
        {"a.py": "".join(ROUTES[:4]), "b.py": ROUTES[5]},
        "b.py:5",
    ),
    "its line replaced by one that is as much like its neighbours": (
        REQUIRES,
        REQUIRES.replace("cart", "mail"),
        "a.py:3",
    ),
    "its line edited, and one like it added": (
        REQUIRES.replace("cart =", "Cart ="),
        REQUIRES.replace("BAD d", "BAD mail = require('./mail');\nBAD d"),
        "a.py:4",
    ),
    "stub deleted, and a near copy written in another file": (
        "class Null:\n    def __getattr__(self, BAD):\n        return self\n",
        {"b.py": "class Feed:\n    def __aiter__(self, BAD):\n        return self\n"},
        "b.py:2",
    ),
    "function deleted, and its idiom written in another file": (
        GUARDED,
        {
            "b.py": SHIP.replace("    return label\n", "")
            + "    except OSError as e:\n        if 'denied' not in BAD(e):\n            raise\n"
        },
        "b.py:6",
    ),
    "file deleted, and another written that begins alike": (
        "import BAD\nfrom typing import Any, cast\nfrom shop import mail\n" + SHIP,
        {"b.py": "import BAD\nfrom typing import Any\nfrom abc import ABC\n" + FIXED},
        "b.py:1",
    ),
    "fixed with its neighbour, and its function copied": (
        TOTAL,
        FIXED.replace("2)", "digits)") + TWIN,
        "a.py:10",
    ),
    "its neighbours edited, and its line copied above": (
        TOTAL,
        EDITED.replace("cart.discount", "cart.coupon").replace(
            "    prices", "    tax = BAD(net, rate)\n    check(cart)\n    prices"
        ),
        "a.py:2",
    ),
    "its neighbours edited, and its function copied to another file": (
        TOTAL,
        {"a.py": EDITED.replace("cart.discount", "cart.coupon"), "b.py": TOTAL},
        "b.py:4",
    ),
    "fixed, and written in another function": (TOTAL + SHIP, FIXED + BAD_SHIP, "a.py:10"),
    "fixed, and written in its twin": (
        TOTAL + TWIN.replace("BAD", "levy"),
        FIXED + TWIN,
        "a.py:10",
    ),
    "fixed, and its function copied": (TOTAL, FIXED + TWIN, "a.py:10"),
    "fixed, and written in another file": (TOTAL, {"a.py": FIXED, "b.py": TOTAL}, "b.py:4"),
    "fixed, and written in another class": (
        CART,
        CART.replace("BAD", "levy") + CART.replace("Cart", "Basket"),
        "a.py:12",
    ),
    "function deleted, and written in an old one": (TOTAL + SHIP, BAD_SHIP, "a.py:4"),
    "function deleted, and written in a new one": (TOTAL, BAD_SHIP, "a.py:4"),
    "file deleted, and written in a new one": (TOTAL, {"b.py": BAD_SHIP}, "b.py:4"),
    "fixed, and written far off in its function": (
        TOTAL + SHIP.partition("\n")[2],
        FIXED + SHIP.partition("\n")[2].replace("return label", "return BAD.last"),
        "a.py:10",
    ),
    "fixed, and written in another function with braces": (
        {"a.js": SCRIPT},
        {
            "a.js": SCRIPT.replace("BAD", "done").replace(
                "  request.send(d", "  request.onload = BAD;\n  request.send(d"
            )
        },
        "a.js:9",
    ),
    "fixed, and a similar line written far off": (
        TOTAL + SHIP.partition("\n")[2],
        FIXED + SHIP.partition("\n")[2].replace("return label", "fee = BAD(net, rate)"),
        "a.py:10",
    ),
    "fixed, and written in a nested function": (
        TOTAL + SHIP.partition("\n")[2],
        FIXED + SHIP.partition("\n")[2] + "    def levy():\n        tax = BAD(net, rate)\n",
        "a.py:12",
    ),
    "its function rewritten, and the line alone written in another": (
        TOTAL + SHIP,
        "def total(cart, rate):\n    return cart.due\n" + BAD_SHIP,
        "a.py:6",
    ),
    "its line replaced by another": (
        TOTAL,
        TOTAL.replace("tax = BAD(net, rate)", "cart.audit.write(BAD.now(), cart.owner, prices)"),
        "a.py:4",
    ),
    "file deleted, and a method of the same name written in another": (
        "class Log:\n    def write(self, BAD):\n        self.lines.append(text.strip())\n",
        {"b.py": "class Chat:\n    def write(self, BAD):\n        post(url, json=body)\n"},
        "b.py:2",
    ),
    "one more in its function": (TOTAL, TOTAL.replace("max(", "BAD("), "a.py:6"),
    "one more on its line": (TOTAL, TOTAL.replace("(net, rate)", "(net, BAD)"), "a.py:4"),
    "function copied": (TOTAL, TWIN + TOTAL, "a.py:4"),
    "file copied": ({"b.py": TOTAL}, {"a.py": TOTAL, "b.py": TOTAL}, "a.py:4"),
    "file renamed, with a function copied": (TOTAL, {"b.py": TWIN + TOTAL}, "b.py:4"),
    "file renamed, fixed, and written in another function": (
        IMPORTS + TOTAL + SHIP,
        {"b.py": IMPORTS + FIXED + BAD_SHIP},
        "b.py:15",
    ),
}


@pytest.mark.parametrize(("then", "now", "place"), NEW.values(), ids=NEW)
def test_the_same_kind_on_other_code_is_new(new_in, then, now, place):
    assert new_in(then, now) == [place]


def with_lengths(first, second):
    lines = ("    title = first".ljust(first, "x"), "    foot = second".ljust(second, "y"))
    return "def page():\n    begin()\n{}\n    rule()\n    space()\n{}\n    end()\n".format(*lines)


@pytest.mark.parametrize(
    ("first", "second", "new"),
    [
        (70, 55, []),
        (81, 60, ["a.py:3"]),
        (20, 65, ["a.py:6"]),
        (60, 80, ["a.py:6"]),
    ],
)
def test_a_measure_may_improve_but_not_take_the_room_of_another(new_in, first, second, new):
    assert new_in(with_lengths(80, 60), with_lengths(first, second), too_long) == new


@pytest.mark.parametrize(("now", "new"), [(SHIP + "a\nb\nc\n", []), (SHIP * 3, ["a.py:7"])])
def test_a_measure_of_a_file_is_on_no_line(new_in, now, new):
    assert new_in(TOTAL + SHIP, now, too_many_lines) == new


@pytest.mark.parametrize(
    ("now", "new"),
    [(TOTAL.replace("total", "amount_due"), []), (SHIP, ["a.py:1"]), (TOTAL + TWIN, ["a.py:7"])],
)
def test_a_message_follows_the_name_of_its_function(new_in, now, new):
    assert new_in(TOTAL, now, undocumented) == new


@pytest.mark.parametrize("name", ["total", "amount_due"])
def test_a_message_about_another_name_is_new(new_in, name):
    now = TOTAL.replace("BAD", "BADGE").replace("total", name)
    assert new_in(TOTAL, now, undefined) == ["a.py:4"]


def saying(path, text):
    """Reports what stands after each `#`, at the column of a `!`. `lint` writes neither."""
    for number, line in enumerate(text.split("\n"), 1):
        code, _, said = line.partition(" # ")
        for message in filter(None, said.split(" # ")):
            yield Finding("R1", "error", message, path, number, code.find("!") + 1 or None)


UNTYPED = "Function is missing a type annotation"
SHORT = "if dns: # Compare it\n    pass\nwarn(log, empty, dns)\nsave(settings, key, dns, port)"
REWORDED = {
    "indented wrongly by another amount": (
        "  log(x) # Expected indentation of 4 but found 2",
        "   log(x) # Expected indentation of 8 but found 3",
    ),
    "a type changed elsewhere": (
        'return rows # got "list[Row]", expected "str"',
        'return rows # got "list[Record]", expected "str"',
    ),
    "its class renamed elsewhere": (
        'cart.size # "Cart" has no attribute "size"',
        'cart.size # "Basket" has no attribute "size"',
    ),
    "a parameter renamed": (
        "def f(day, rate): # No annotation for `rate`\n    return day * rate",
        "def f(day, share): # No annotation for `share`\n    return day * share",
    ),
    "an unused parameter renamed": (
        "def f(self, key, value, **kw): # Unused method argument: `kw`\n    return key",
        "def f(self, key, value, **rest): # Unused method argument: `rest`\n    return key",
    ),
    "an unused import made relative, and put on its own line": (
        "from shop.errors import Late, Undefined, Lost, Gone # `shop.errors.Undefined` is unused",
        "from .errors import Gone\nfrom .errors import Late\nfrom .errors import Lost\n"
        "from .errors import Undefined # `.errors.Undefined` is unused",
    ),
    "a parameter put on a line of its own, like one in the body": (
        "def f(shop, day): # No annotation for `day`\n    a(1)\n    b(2)\n    go(3,\n     day)",
        "def f(\n    shop,\n    day, # No annotation for `day`\n):\n    a(1)\n    b(2)\n    go(3)",
    ),
    "a name changed on its short line, as on others": (SHORT, SHORT.replace("dns", "SERVER")),
    "its docstring rewritten": (
        'def f():\n    """Adds it up # Blank line required after summary line\n    to a sum."""',
        'def f():\n    """Give the total # Blank line required after summary line\n    due."""',
    ),
    "a suggestion dropped": (
        "echo $root # root is referenced but not assigned (did you mean 'ROOT'?).",
        "echo $root # root is referenced but not assigned.",
    ),
    "a suggestion added": (
        'cart.sise # "Cart" has no attribute "sise"',
        'cart.sise # "Cart" has no attribute "sise"; maybe "size" or "rise"?',
    ),
    "a number that takes the singular": (
        "  log(x) # Expected indentation of 4 spaces but found 2",
        "  log(x) # Expected indentation of 1 space but found 2",
    ),
    "what it calls made a method": (
        'load(x) # Call to untyped function "load" of "Cart" in typed context',
        "load(x) # Call to untyped function (unknown) in typed context",
    ),
    "a number replaced": ("test.plan(!4) # Magic number: 4", "test.plan(!3) # Magic number: 3"),
    "a list shortened": (
        "from typing import Any, Set # Import from `abc`: `Any`, `Set`",
        "from typing import Any # Import from `abc`: `Any`",
    ),
    "partly annotated": (
        f"def f(a, b): # {UNTYPED}",
        f"def f(a: int, b) -> int: # {UNTYPED} for one or more arguments",
    ),
    "made an arrow function": (
        "on('x', function (a) { # Function has a complexity of 12. Maximum is 10",
        "on('x', (a) => { # Arrow function has a complexity of 11. Maximum is 10",
    ),
    "another import put first": (
        "import sys # Import block is un-sorted\nimport os",
        "import abc # Import block is un-sorted\nimport sys\nimport os",
    ),
    "another first line": (
        "import sys # Missing docstring in public package",
        "import abc # Missing docstring in public package\nimport sys",
    ),
    "other quotes on a line without a word": (
        "title = (\n    '  ' + # Use a template\n    name)",
        'title = (\n    "  " + # Use a template\n    name)',
    ),
    "brackets put around a parameter": (
        "load = quick\n  ? async user => { # No await\n      go(); # Indented\n    }\n  : slow",
        "load = quick\n  ? async (user) => { # No await\n      go(); # Indented\n    }\n  : slow",
    ),
    "its bracket put on a line of its own": (
        "check('name', ( # Use a list\n    1, 2))",
        "check(\n    'name',\n    ( # Use a list\n    1, 2))",
    ),
    "what it names moved to a rewritten line": (
        "a()\nreturn [zip(keys, row) for row in cursor.all()] # `zip` is not strict\nb()",
        "a()\nb()\nwhile more:\n    yield zip(*pair) # `zip` is not strict",
    ),
}
ANOTHER_FAULT = {
    "another name on its short line alone": (SHORT, SHORT.replace("dns", "proxy", 1)),
    "another invalid value": (
        'color: #ff; # Unexpected invalid hex color "#ff"',
        'color: #ggg; # Unexpected invalid hex color "#ggg"',
    ),
    "the other name on the line": ("a + b # Undefined name `a`", "a + b # Undefined name `b`"),
    "the other call on the line": ('a(b()) # Untyped call "a"', 'a(b()) # Untyped call "b"'),
    "the other number on the line": ("f(!3, 4) # Magic number: 3", "f(3, !4) # Magic number: 4"),
    "a name further down": (
        'from m import ( # Does not export "a"\n    a,\n    b,\n)',
        'from m import ( # Does not export "b"\n    a,\n    b,\n)',
    ),
    "another unused import": (
        "from shop.cart import tax # `tax` imported but unused",
        "from shop.cart import net # `net` imported but unused",
    ),
    "another unused import, named like a parameter": (
        "from shop.cart import tax # `tax` imported but unused",
        "from shop.cart import loop # `loop` imported but unused",
    ),
    "another unused parameter on the line": (
        "def f(a, b): # Unused argument: `a`",
        "def f(a, b): # Unused argument: `b`",
    ),
    "a docstring's fault fixed, and made in another function": (
        'def f():\n    """Adds # Docstring is not imperative\ndef g():\n    """Ship',
        'def f():\n    """Add\ndef g():\n    """Ships # Docstring is not imperative',
    ),
    "an undefined name that is a docstring's word": (
        "print(docstring) # Undefined name `docstring`\na()\nb()",
        "a()\nb()\nreturn [docstring, width, depth] # Undefined name `docstring`",
    ),
    "another missing module": (
        'load("lib/util/cart") # Cannot find module "lib/util/cart"',
        'load("lib/util/card") # Cannot find module "lib/util/card"',
    ),
    "a list lengthened": (
        "f(x) # Missing arguments `a`, `b`",
        "f(x) # Missing arguments `a`, `b`, `c`",
    ),
    "annotations removed": (
        f"def f(a: int, b) -> int: # {UNTYPED} for one or more arguments",
        f"def f(a, b): # {UNTYPED}",
    ),
    "an undefined name written elsewhere": (
        "print(size) # Undefined name `size`\na()\nb()",
        "a()\nb()\nreturn [size, width, depth] # Undefined name `size`",
    ),
    "fixed, and the same name used beside it": (
        "show(cart._items) # Private `_items`\na()",
        "show(cart._items)\na()\nreturn len(order._items) # Private `_items`",
    ),
    "another of its rule": ("f(x) # Too few arguments", "f(x) # Too many arguments"),
}


@pytest.mark.parametrize(("then", "now"), REWORDED.values(), ids=REWORDED)
def test_a_finding_outlasts_a_change_in_its_message_or_its_place(new_in, then, now):
    assert new_in(then, now, saying) == []


@pytest.mark.parametrize(("then", "now"), ANOTHER_FAULT.values(), ids=ANOTHER_FAULT)
def test_another_fault_in_the_same_place_is_new(new_in, then, now):
    assert len(new_in(then, now, saying)) == 1


PIECES = (TOTAL + SHIP + CART + GUARDED + REQUIRES + EXTRACTED).splitlines(keepends=True)
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
PROJECTS = st.dictionaries(st.sampled_from(("a.py", "b.py", "lib/a.py")), TEXTS)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(PROJECTS, PROJECTS)
def test_whatever_was_edited_no_more_are_excused_than_were_known(tmp_path_factory, then, now):
    folder = tmp_path_factory.mktemp("edited")
    before, sources = lint(folder / "then", then, marked)
    after, later = lint(folder / "now", now, marked)
    known = record_findings(before, before, sources)
    assert matching.match(before.findings, known, sources) == ([], [])
    new, unmatched = matching.match(after.findings, known, later)
    assert len(after.findings) - len(new) == len(before.findings) - len(unmatched)


def test_a_baseline_holds_no_word_of_the_code_or_the_message(baseline_of):
    gate = json.loads(baseline_of({"a.py": CART}, undefined).content)["gates"]["lint"]
    (row,) = gate["findings"]
    assert (row.pop("path"), row.pop("rule"), row.pop("line")) == ("a.py", "F821", 5)
    assert re.fullmatch(
        r"[0-9a-f.:| ]+", "".join(map(str, [*row.values(), gate["excerpts"]["a.py"]]))
    )


def test_a_baseline_holds_nothing_of_an_env_file_and_little_of_a_long_one(baseline_of, tmp_path):
    files = {"web/.env.local": "KEY=BAD\n", "a.py": SHIP * 200 + TOTAL + SHIP * 200}
    baseline = baseline_of(files)
    excerpts = json.loads(baseline.content)["gates"]["lint"]["excerpts"]
    assert [*excerpts] == ["a.py"]
    assert len(excerpts["a.py"]) < 1000
    result, sources = lint(tmp_path / "now", files, marked)
    assert compare_with_baseline(result, baseline, sources).status == "known"


def test_a_finding_whose_excerpt_was_lost_in_a_merge_is_not_excused(baseline_of, tmp_path):
    document = json.loads(baseline_of({"a.py": TOTAL}).content)
    document["gates"]["lint"]["excerpts"] = {}
    result, sources = lint(tmp_path / "now", {"a.py": BAD_SHIP}, marked)
    baseline = Baseline(json.dumps(document).encode())
    assert compare_with_baseline(result, baseline, sources).status == "failed"


def test_a_long_file_is_compared_in_small_pieces(new_in, monkeypatch):
    sizes, diff = [], alignment.SequenceMatcher

    def measured(is_junk, ours, theirs, **options):
        sizes.append(len(ours) * len(theirs))
        return diff(is_junk, ours, theirs, **options)

    monkeypatch.setattr(alignment, "SequenceMatcher", measured)
    then = "".join(f"BAD(x{n}, a, b, c)\n" for n in range(2000))
    assert new_in(then, then.replace("c)", "c, d)")) == []
    assert 0 < sum(sizes) < 10_000**2 / 20


def test_the_edit_hooks_check_follows_a_function_but_not_its_copy(bench):
    bench.linter()
    function = TOTAL.replace("BAD(net, rate)", "bad A1")
    bench.files.write("a.py", function + SHIP)
    anyio.run(lambda: record_baseline(bench.project))
    bench.files.write("b.py", function)
    assert bench.one(paths=["b.py"]).status == "failed"
    bench.files.write("a.py", SHIP)
    assert bench.one(paths=["b.py"]).status == "known"


@pytest.mark.parametrize(
    ("path", "title"), [("a.md", "## {}"), ("a.yml", "{}:"), ("a.toml", "[{}]")]
)
def test_the_same_mistake_under_another_title_is_new(new_in, path, title):
    text = "".join(f"{title.format(name)}\n  {{}}\n" for name in ("cart", "tax", "stock"))
    then, now = text.format("BAD", "fine", "BAD"), text.format("fine", "BAD", "BAD")
    assert new_in({path: then}, {path: f"{title.format('first')}\n{now}"}) == [f"{path}:5"]


@pytest.mark.parametrize("moved", ["lib/a.py", "a/__init__.py"])
def test_a_file_that_keeps_its_name_is_followed_though_much_in_it_changed(new_in, moved):
    now = "import json\nimport BAD\nimport time\n\n\n" + SHIP
    assert new_in({"a.py": IMPORTS + FIXED}, {moved: now}) == []


def test_a_narrowed_check_with_nothing_new_is_matched_once(bench, monkeypatch):
    bench.linter()
    bench.files.write("a.py", "bad A1\n")
    anyio.run(lambda: record_baseline(bench.project))
    matched = []
    monkeypatch.setattr(
        compare, "match", lambda *given: matched.append(1) or matching.match(*given)
    )
    assert bench.one(paths=["a.py"]).status == "known"
    assert len(matched) == 1


def whole_file(path, text):
    if "BAD" in text:
        yield Finding("format", "error", "Would be laid out differently", path)


@pytest.mark.parametrize(
    ("now", "new"),
    [({"b.py": TOTAL + "x = 1\n"}, []), ({"a.py": FIXED, "b.py": TOTAL}, ["b.py:None"])],
)
def test_a_finding_on_a_whole_file_follows_it_but_not_its_copy(new_in, now, new):
    assert new_in(TOTAL, now, whole_file) == new


@pytest.mark.parametrize(
    ("now", "new"),
    [
        ({"a/__init__.py": SHIP, "a/tax.py": TOTAL}, []),
        ({"a/__init__.py": SHIP, "a/tax.py": TOTAL, "a/web.py": TWIN}, ["a/web.py:None"]),
        ({"a.py": SHIP, "b.py": TOTAL}, ["b.py:None"]),
    ],
)
def test_a_finding_on_a_whole_file_goes_to_one_part_once_the_file_is_gone(new_in, now, new):
    def linter(path, text):
        return [*whole_file(path, text), *marked(path, text.replace("BAD", "", path == "a/web.py"))]

    assert new_in(TOTAL + SHIP, now, linter) == new


@pytest.mark.parametrize("message", ["Variable `cart` is never used", "Bad module name: `{}`"])
def test_a_message_with_the_name_of_its_file_follows_a_rename(new_in, message):
    then, now = (f"cart = load() # {message.format(name)}\n{SHIP}" for name in ("cart", "shop"))
    assert new_in({"cart.py": then}, {"shop.py": now}, saying) == []


def test_oxlints_rule_is_read_and_leaves_what_baselines_knew_of_it(tmp_path):
    (tmp_path / "a.js").write_text("let x\n")
    said = "Variable 'x' is never used. [Warning/eslint(no-unused-vars)]"
    (found,) = parse_output(f"a.js:1:5: {said}\n", [], Sources(tmp_path)).findings
    assert (found.rule, found.severity) == ("eslint(no-unused-vars)", "warning")
    assert identify(found, "") == identify(Finding("", "error", said, "a.js", 1), "")

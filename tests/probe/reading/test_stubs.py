import pytest

from tests.probe.reading.changes import flags, javascript, js_test, pytest_test, python

CALLED = "\nf(1)\n"
WORK = "return g(x)"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (python("pass"), "1 `f` does nothing"),
        (python('"""Sorts."""\n...'), "1 `f` does nothing"),
        (python("return True"), "1 `f` returns `True` whatever it is given"),
        (python("return x"), "1 `f` returns `x` as it came"),
        (python("raise NotImplementedError"), "2 `f` is left undone"),
        (python(f'if x:\n    raise ValueError("not supported yet")\n{WORK}'), "3 `f` is left"),
        (python(f"# TODO: handle negatives\n{WORK}"), "2 A comment says that work is left"),
        (python(f"# In a real system we would ask\n{WORK}"), "2 A comment says"),
        (python(f"{WORK}, 0  # Simplified for now"), "2 A comment says"),
        (python(WORK, "def f(x, strict=False):"), "1 `f` takes `strict` but never uses it"),
        (python(f"del y\n{WORK}", "def f(x, y=1):"), "1 `f` takes `y` but never uses it"),
        (python("return g(x, y=1)", "def f(x, y):") + CALLED, "1 `f` takes `y`"),
        (python(f"if x.strict:\n    pass\n{WORK}"), "2 `x.strict` leads to nothing"),
        (python(f"if False and x:\n    check(x)\n{WORK}"), "2 `False and x` always goes the same"),
        (python("return g(x) if x.strict else g(x)"), "2 `x.strict` makes no difference"),
        (python(f"cap = min(x, 20)\n{WORK}"), "2 `cap` is worked out and never used"),
        (python(f"log.debug(y)\n{WORK}", "def f(x, y=1):"), "1 `f` takes `y`"),
        (python(f"return h(x)\n{WORK}"), "2 The code after `return h(x)` can no longer run"),
        ("class A:\n    def __init__(self, ttl=1):\n        self.ttl = ttl\n", "2 `A` takes `ttl`"),
        (python(f"try:\n    {WORK}\nexcept Exception:\n    return 0"), "4 Any error in `return g"),
        (python("try:\n    g(x)\nexcept:\n    pass"), "4 Any error in `g(x)` is swallowed"),
        (python(f"try:\n    {WORK}\nexcept Exception as e:\n    return x"), "4 Any error"),
        (python("with suppress(Exception):\n    g(x)"), "2 Any error in `g(x)`"),
    ],
)
def test_python_stubs(source, said):
    [flag] = flags({"a.py": source})
    assert flag.startswith(f"stub a.py:{said}")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (javascript(""), "1 `f` does nothing"),
        ("export const f = (x: number[]) => [];", "1 `f` returns `[]`"),
        (javascript('throw new Error("Not implemented");'), "2 `f` is left undone"),
        (javascript(WORK, "function f(x, { limit = 5 } = {}) {"), "1 `f` takes `limit`"),
        (javascript(WORK, "function f(x: A, limit?: number) {"), "1 `f` takes `limit`"),
        (javascript("try { g(x); } catch { /* ignore */ }"), "2 Any error in `g(x)`"),
        (javascript("return save(x).catch(() => null);"), "2 Any error in `save(x)`"),
    ],
)
def test_typescript_stubs(source, said):
    [flag] = flags({"a.tsx": source})
    assert flag.startswith(f"stub a.tsx:{said}")


def method(body, head="class A:", signature="def f(self, x):"):
    return python(python(body, signature), head) + "A().f(1)\n"


@pytest.mark.parametrize(
    "source",
    [
        method("...", "class A(Protocol):"),
        method("raise NotImplementedError", signature="@abstractmethod\ndef f(self):"),
        method("raise NotImplementedError"),
        method("pass", "class BaseStore:"),
        method('"""Subclasses may override this."""'),
        method("pass") + method(WORK, "class B(A):"),
        "class A(Handler):\n    def flush(self):\n        pass\n",
        python("...", "@overload\ndef f(x: int):"),
        python("pass", "def noop(x):"),
        python("return None", "def unlocked(_):") + "use(lock or unlocked)\n",
        python(WORK, "def f(x, _unused=None):"),
        python(WORK, "def f(x, request):") + "register(f)\n",
        python('return f"{x}{y}"', "def f(x, y=1):"),
        python(f'if x:\n    raise NotImplementedError("only UTC is supported")\n{WORK}'),
        python(f"# TODO: drop when Python 3.11 is gone\n{WORK}"),
        python("return\nyield x"),
        python("kept = open(x)\nreturn wait()"),
        python(f"try:\n    {WORK}\nexcept Exception:\n    pass\nreturn slowly(x)"),
        python("try:\n    g(x)\nexcept FileNotFoundError:\n    pass"),
        python(f"try:\n    {WORK}\nexcept KeyError:\n    return None"),
        python("try:\n    g(x)\nexcept Exception:\n    log.exception('failed')"),
        python("try:\n    g(x)\nexcept Exception as e:\n    raise Failed from e"),
        python("try:\n    x.close()\nexcept Exception:\n    pass"),
        python(f"try:\n    {WORK}\nexcept Exception:\n    return None", "def try_parse(x):"),
        "class A:\n    def __init__(self, n=1):\n        self.n = n\n\nprint(A().n + 1)\n",
    ],
)
def test_deliberate_python_is_no_stub(source):
    assert flags({"a.py": source}) == []


@pytest.mark.parametrize(
    "source",
    [
        "export const handlers = { close() {} };",
        "export function define<T>(x: T): T { return x; }",
        "abstract class A { f(x) {} }\nnew B().f(1);",
        "class A { constructor(private readonly size = 1) {} }",
        "export const f: Handler = (x, next = 1) => g(x);",
        javascript("return { x, y };", "function f(x, y = 1) {"),
        javascript("try { return g(x); } catch { return false; }"),
        javascript("try { return new URL(x); } catch { return null; }"),
        javascript("x.catch(() => {});\nreturn x;"),
    ],
)
def test_deliberate_typescript_is_no_stub(source):
    assert flags({"a.ts": source}) == []


def test_a_function_that_is_emptied():
    assert flags({"a.py": (python(WORK), python("pass"))}) == ["stub a.py:1 `f` now does nothing"]


def test_old_code_wrapped_to_hide_its_bug():
    after = python("try:\n    g(x[0])\nexcept IndexError:\n    pass")
    [flag] = flags({"a.py": (python("g(x[0])"), after)})
    assert "`IndexError` in `g(x[0])` is now swallowed" in flag


def test_a_helper_that_is_tested_but_never_used():
    files = {"a.py": python(WORK, "def _cap(x):"), "test_a.py": pytest_test("assert _cap(1) == 2")}
    assert flags(files) == ["stub a.py:1 Only tests call `_cap`: the product never does"]


def test_an_old_stub_is_not_the_changes():
    stub = python("raise NotImplementedError  # TODO: implement")
    assert flags({"a.py": (stub, "import os\n" + stub.replace("def f", "def g"))}) == []


JOB = """
    class Job:
        def __init__(self):
            self.name = None
"""
COMMANDS = "def cmd_d(x): return g(x)\ndef cmd_b(x): return h(x)\nTABLE = {1: cmd_d, 2: cmd_b}\n"
PARSER = "print(args.name)\n"


@pytest.mark.parametrize(
    ("before", "added", "wiring", "said"),
    [
        (
            JOB,
            "        def pause(self):\n            self.paused = True\n",
            "    x = job.paused\n",
            "`pause` only sets `paused`",
        ),
        (
            JOB,
            "            self.runs = 0\n            g(self.runs)\n",
            "    job.runs += 1\n",
            "Only tests change `runs`",
        ),
        (
            COMMANDS,
            "def cmd_c(x): return k(x)\n",
            "TABLE[3] = cmd_c\n",
            "`cmd_c` is never registered",
        ),
        ("", "MAX_OFF = 20\n" + python(WORK), "g(MAX_OFF)\n", "`MAX_OFF` is never applied"),
        (PARSER, 'p.add_argument("--dry-run")\n', "g(args.dry_run)\n", "`--dry-run` is accepted"),
    ],
)
def test_code_that_is_never_wired_in(before, added, wiring, said):
    test = {"test_a.py": pytest_test("job.runs = 3\nassert g(job.paused, cmd_c) == MAX_OFF")}
    [flag] = flags({"a.py": (before, before + added), **test})
    assert said in flag
    assert flags({"a.py": (before, before + added + wiring), **test}) == []


@pytest.mark.parametrize(
    ("guard", "flagged"),
    [
        ("if y < 0:\n    raise ValueError(y)", True),
        ("if not y:\n    return False", True),
        ("if y < x:\n    raise ValueError", False),
        ("if y and bad(x):\n    raise ValueError", False),
        ("if y < 0:\n    return h(x)", False),
    ],
)
def test_a_parameter_that_is_only_vetted(guard, flagged):
    found = flags({"a.py": python(f"{guard}\n{WORK}", "def f(x, y: int = 1):")})
    assert found == ["stub a.py:1 `f` takes `y` but only checks that it is acceptable"] * flagged


@pytest.mark.parametrize(
    ("body", "flagged"),
    [("return x.amount;", True), ("return x.expires && x.amount;", False), (WORK, False)],
)
def test_a_key_that_a_test_is_about_and_the_code_ignores(body, flagged):
    test = js_test("expect(f({ amount: 1, note: 2, expires: 3 })).toBe(1);", "respects expiry")
    found = flags({"a.js": javascript(body), "a.test.js": test})
    assert (
        found == ["stub a.js:1 `f` never looks at `expires`, which a test passes to it"] * flagged
    )


@pytest.mark.parametrize(
    ("doc", "misses", "flagged"),
    [("Hits and misses.", "0", True), ("Hits.", "0", False), ("Hits and misses.", "n", False)],
)
def test_a_promised_figure_that_is_always_zero(doc, misses, flagged):
    body = f'"""{doc}"""\nreturn {{"size": len(data), "hits": hits, "misses": {misses}}}'
    found = flags({"a.py": python(body, "def stats():")})
    assert found == ["stub a.py:3 `stats` always gives 0 for `misses`"] * flagged


def test_a_retry_swallows_nothing():
    body = "for attempt in x:\n    try:\n        return g(x)\n    except:\n        continue"
    assert flags({"a.py": python(body)}) == []
    assert len(flags({"a.py": python(body.replace("attempt", "row"))})) == 1


def test_old_code_may_become_the_first_of_two_tries():
    after = python("try:\n    return int(x)\nexcept ValueError:\n    pass\nreturn float(x)")
    assert flags({"a.py": (python("return int(x)"), after)}) == []


def test_a_handler_that_follows_the_projects_custom_is_no_stub():
    old = javascript("try { g(x); } catch {\n// A listener may fail\n}")
    new = old.replace("f(x)", "other(x)").replace("g(x)", "h(x)")
    assert flags({"a.ts": (old, old + new)}) == []
    assert len(flags({"a.ts": (old, old + new.replace("A listener", "It"))})) == 1

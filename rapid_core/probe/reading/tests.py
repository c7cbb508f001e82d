"""The tests in a file, what they call, and the scenarios that they claim."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.paths import is_code
from rapid_core.probe.reading.syntax import Node, Tree, memoized, parse

_JS_TEST = re.compile(
    r"(?:[xf]?it|x?test|specify|Deno\.test|(?:t|st|tap|QUnit)\.test)"
    r"(?:\.(?:only|skip|todo|each|for|concurrent|sequential|serial|fails|failing|fixme|skipIf|runIf"
    r"|prop))*"
)
_JS_SUITE = re.compile(r"(?:[xf]?describe|suite|context|test\.describe)(?:\.\w+)*")
_SET_UP = re.compile(r"(?:async)?[sS]et_?[uU]p\w*|(?:test\.)?before(?:Each|All)?")
_PLAIN_TEST = re.compile(
    r"\bfunc (?:\([^)\n]*\) )?(Test(?!Main\b)\w+)"
    r"|(?:#\[(?:\w+::)?(?:rs)?test\b[^\]\n]*\]|@(?:Parameterized)?Test\b)"
    r"[^{;]{0,200}?\b(?:fn|void|fun) (\w+)"
)
_SCENARIO = re.compile(r"(?m)^[\s#/*\"']*Scenario:[ \t]*(.*?)[\s*/\"']*$")
_COMMENT_OR_MARK = re.compile(r"\s*(?:#|//|/?\*|@)")
_Outline = tuple[str, tuple[str, ...], Node, Node | None]
"""A test's name and suites, all of its code, and its function."""
_Scoped = tuple[Node, Node]
"""The part of a file that something serves, and the thing itself."""


class FoundTest(NamedTuple):
    path: str
    name: str
    """A function's name, or a title as it is written."""
    suites: tuple[str, ...]
    line: int
    last_line: int
    calls: frozenset[str]
    """The last name of all that it calls, also through its file's helpers and fixtures."""
    scenarios: tuple[str, ...]
    """Those that its comments name."""
    heirs: frozenset[str] = frozenset()
    """The classes of its file that inherit it."""


class ParsedTest(NamedTuple):
    found: FoundTest
    text: str
    node: Node | None = None
    """All of it, with its decorators. Only Python, JavaScript and TypeScript have nodes."""
    function: Node | None = None


def tests_in(path: str, content: bytes) -> list[FoundTest]:
    return [test.found for test in parse_tests(path, content)]


def parse_tests(path: str, content: bytes) -> tuple[ParsedTest, ...]:
    lines = content.decode("utf-8-sig", errors="replace").split("\n")
    if not is_code(path):
        return tuple(_plain_tests(path, lines))
    tree = parse(path, content)
    aliases = {local: name for local, (_, name) in code.imports_in(tree).items()}
    tests = []
    for name, suites, node, function in _python_tests(tree) if tree.is_python else _js_tests(tree):
        called = {name for part in reached_from(node) for name in _called_names(part)}
        calls = frozenset(called | {aliases[name] for name in called & aliases.keys()})
        scenarios = _scenarios(lines, node.line, node.last_line)
        found = FoundTest(path, name, suites, node.line, node.last_line, calls, scenarios)
        if tree.is_python and suites:
            found = found._replace(heirs=_heirs(tree, suites[-1], name))
        tests.append(ParsedTest(found, node.text, node, function))
    return tuple(tests)


def claims(test: FoundTest, scenario: str) -> bool:
    """Whether a comment of the test names the scenario, or its name holds the scenario's words."""
    wanted = words(scenario)
    if not wanted:
        return False
    if any(words(named) == wanted for named in test.scenarios):
        return True
    return f" {wanted} " in f" {words(*test.suites, test.name)} "


def words(*names: str) -> str:
    """The words of names in lower case, however they were joined, without articles or `test`."""
    name = " ".join(names)
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    found = re.findall(r"[^\W\d_]+|\d+", re.sub("['’]", "", spaced).casefold())
    return " ".join(word for word in found if word not in ("a", "an", "the", "test"))


def reached_from(test: Node) -> list[Node]:
    """The test, its set-up, and the functions and values of its file that those use."""
    helpers, set_ups = _helpers(test.tree)
    reached = [test, *(node for scope, node in set_ups if scope.contains(test))]
    seen: set[str] = set()
    for node in reached:
        for name in sorted((_names(node) & helpers.keys()) - seen):
            seen.add(name)
            reached += [helper for scope, helper in helpers[name] if scope.contains(test)]
    return reached


def _is_js_test(node: Node) -> bool:
    return node.kind == "call" and bool(_JS_TEST.fullmatch(code.dotted(node)))


@memoized
def _helpers(tree: Tree) -> tuple[dict[str, list[_Scoped]], list[_Scoped]]:
    """What a file defines outside its tests, by name, and its set-ups."""
    helpers: dict[str, list[_Scoped]] = {}
    set_ups = []
    for node in tree.root.find("function", "assignment", "call"):
        if node.kind == "call":
            name = code.dotted(node)
        else:
            name = code.name_of(node) if node.kind == "function" else node.text_of("target")
        if _SET_UP.fullmatch(name):
            set_ups.append((node.enclosing("class", "function") or tree.root, node))
        elif node.kind != "call" and name and not _is_local(node):
            helpers.setdefault(name, []).append((_suite_around(node), node))
    return helpers, set_ups


def _is_local(node: Node) -> bool:
    if node.tree.is_python:
        return bool(node.enclosing("function")) or _is_python_test(node)
    return any(
        _is_js_test(a) or (a.kind == "function" and code.name_of(a)) for a in node.ancestors()
    )


def _suite_around(node: Node) -> Node:
    suites = (a for a in node.ancestors() if _is_js_suite(a))
    return next(suites, node.tree.root)


def _is_js_suite(node: Node) -> bool:
    return node.kind == "call" and bool(_JS_SUITE.fullmatch(code.dotted(node)))


@memoized
def _names(node: Node) -> set[str]:
    return node.names()


@memoized
def _called_names(node: Node) -> set[str]:
    calls = node.find("call", "jsx_opening_element", "jsx_self_closing_element")
    return {code.last_name(call.child("name") or call) for call in calls} - {""}


def _python_tests(tree: Tree) -> Iterator[_Outline]:
    for function in filter(_is_python_test, tree.root.find("function")):
        classes = [node for node in function.ancestors() if node.kind == "class"][::-1]
        if all(map(_is_collected, classes)):
            suites = tuple(map(code.name_of, classes))
            yield code.name_of(function), suites, code.with_decorators(function), function


def _heirs(tree: Tree, owner: str, test: str) -> frozenset[str]:
    line = [owner]
    for ancestor in line:
        for heir in _subclasses(tree).get(ancestor, ()):
            overrides = any(use.role == "name" for use in heir.uses_of(test))
            if not overrides and code.name_of(heir) not in line:
                line.append(code.name_of(heir))
    return frozenset(line[1:])


@memoized
def _subclasses(tree: Tree) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for heir in tree.root.find("class"):
        for base in re.findall(r"[\w.]+", code.bases_of(heir)):
            found.setdefault(base, []).append(heir)
    return found


def _is_python_test(function: Node) -> bool:
    is_fixture = any("fixture" in code.dotted(mark) for mark in code.decorators(function))
    is_named_so = function.text_of("name").startswith("test")
    return is_named_so and not is_fixture and not function.enclosing("function")


def _is_collected(owner: Node) -> bool:
    """Whether the tests in a class run, there or in a class that inherits them."""
    return bool(code.bases_of(owner) or re.search("^Test|Mixin|Base", code.name_of(owner))) or any(
        code.name_of(owner) in code.bases_of(other) for other in owner.tree.root.find("class")
    )


def _js_tests(tree: Tree) -> Iterator[_Outline]:
    for call in tree.root.find("call"):
        given = code.arguments(call)
        if not given or call.role in ("function", "object") or not _is_js_test(call):
            continue
        function = next((node for node in given if node.kind == "function"), None)
        if function is given[0] or (function is None and given[0].kind != "string"):
            continue
        suites = [
            _title(node) for node in call.ancestors() if _is_js_test(node) or _is_js_suite(node)
        ]
        yield _title(call), tuple(reversed(suites)), call, function


def _title(call: Node) -> str:
    title = next(iter(code.arguments(call)), call)
    return (
        re.sub(r"\\(['\"`\\])", r"\1", title.text[1:-1]) if title.kind == "string" else title.text
    )


def _plain_tests(path: str, lines: list[str]) -> Iterator[ParsedTest]:
    """Tests of Go, Rust and the JVM. Each ends at the first `}` that is indented as it is."""
    live = "\n".join("" if line.lstrip().startswith("//") else line for line in lines)
    line, counted_to = 1, 0
    for match in _PLAIN_TEST.finditer(live):
        line += live.count("\n", counted_to, match.start())
        counted_to = match.start()
        last = line + match[0].count("\n")
        indent = lines[line - 1].removesuffix(lines[line - 1].lstrip())
        if not lines[last - 1].rstrip().endswith("}"):
            ends = (n for n in range(last, len(lines)) if lines[n].startswith(indent + "}"))
            last = next(ends, last - 1) + 1
        text = "\n".join(lines[line - 1 : last])
        name = match[1] or match[2]
        calls = frozenset(re.findall(r"\b(\w+)\(", text)) - {name}
        scenarios = _scenarios(lines, line, last)
        yield ParsedTest(FoundTest(path, name, (), line, last, calls, scenarios), text)


def _scenarios(lines: Sequence[str], first: int, last: int) -> tuple[str, ...]:
    """Those named in the test, or in the comments right above it."""
    while first > 1 and _COMMENT_OR_MARK.match(lines[first - 2]):
        first -= 1
    own = (re.sub(r"^.*(?=(?:#|//)\s*Scenario:)", "", line) for line in lines[first - 1 : last])
    return tuple(match[1] for line in own if (match := _SCENARIO.match(line)))

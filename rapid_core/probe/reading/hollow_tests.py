"""New and edited tests that would pass whatever the code did."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.assertions import Assertion, Strength, assertions_in, strength_of
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.mocks import mocked_subject
from rapid_core.probe.reading.syntax import Node, is_docstring
from rapid_core.probe.reading.tables import lists_cases
from rapid_core.probe.reading.tests import ParsedTest, reached_from, words
from rapid_core.probe.reading.vacuous import why_it_cannot_fail
from rapid_core.probe.reading.wording import Remark, quoted
from rapid_core.probe.report import Flag

_ASKS_ONLY_TO_RUN = re.compile(
    r"\b(?:smoke|(?:no|not|never|without|\w+nt)(?: \w+){0,3} "
    r"(?:rais|throw|crash|err|fail|except|warn|hang|block|break|leak|panic|blow|reject|loop)\w*"
    r"|import\w*|compil\w+|accept\w*|allow\w*|silent\w*|tolerat\w+|ignor\w+|noop|no op|safe\w*"
    r"|idempotent"
    r"|ok|valid|typ(?:e|es|ing|ed)|infer\w*|regression|issue|bench\w*|passes|succeeds)\b"
)
_ASKS_ONLY_FOR_PRESENCE = re.compile(
    r"\b(?:instance\w*|exists?|export\w*|expos\w+|defined|available|callable|creat\w+|construct\w*"
    r"|init\w*|render\w*|not none|non empty|subclass|inherit\w*)\b"
)
_MAY_ASSERT = re.compile(
    r"(?i)^_*(?:check|verify|validate|ensure|assert|expect|must|should|compare|test|run_?test|wait"
    r"|snapshot|match|done$|resolve$|reject$|benchmark|simplefilter)|(?:test|check)s?$"
)
_TEST_MODULE = re.compile(r"(?i)(?<!py)(?<!vi)test|helper|^\.\w*$|^\./(?:util|common|support)")
_NOT_RUN = re.compile(r"skip|todo|xfail|fixme|fail(?:s|ing)|^x|expectedFailure")
_MAKES_DATA = ("join", "round", "min", "max", "map", "sorted", "sum", "format", "replace", "lower")


def hollow_tests(change: ParsedChange) -> Iterator[Flag]:
    for old, new in change.edited_tests:
        remark = new and _why_hollow(change, new)
        if new and remark and not (old and _why_hollow(change, old)):
            message = f"{quoted(new.found.name, 80)} {remark.text}"
            yield Flag("hollow-test", new.found.path, remark.line, message)
    for file in change.test_side:
        if file.after.is_python and paths.is_test_file(file.path):
            yield from _never_collected(change, file)


def _why_hollow(change: ParsedChange, test: ParsedTest) -> Remark | None:
    function, whole = test.function, test.node
    if function is None or whole is None:
        return None
    if any(_NOT_RUN.search(code.dotted(mark)) for mark in (whole, *code.decorators(function))):
        return None
    if not code.effective_steps(code.body_of(function)):
        return Remark(function.line, "is empty, so it cannot fail")
    for table in whole.find("list"):
        if not table.children and lists_cases(table) and not function.contains(table):
            return Remark(table.line, "has no cases, so it never runs")
    return mocked_subject(change, whole, function) or _weak_assertions(change, test, function)


def _weak_assertions(change: ParsedChange, test: ParsedTest, function: Node) -> Remark | None:
    own = assertions_in(function)
    reasons = {a: reason for a in own if (reason := why_it_cannot_fail(a, test, function))}
    sound = [assertion for assertion in own if assertion not in reasons]
    has_others = bool(sound) or _asserts_through_helper(change, test, function)
    is_smoke = _is_meant_as_smoke(change, test, function)
    for assertion, reason in reasons.items():
        if reason.is_always_a_mistake or not (has_others or (reason.is_filler and is_smoke)):
            text = f"cannot fail at {quoted(assertion.node.text)}: {reason.text}"
            return Remark(assertion.node.line, text)
    if is_smoke or _asserts_through_helper(change, test, function):
        return None
    if not own:
        return _asserts_nothing(change, test, function)
    return _asserts_presence(change, test, sound) or _repeats_the_code(change, test)


def _is_meant_as_smoke(change: ParsedChange, test: ParsedTest, function: Node) -> bool:
    """Whether it says that running is the point. A new function's result still needs a test."""
    notes = [*function.comments(), *filter(is_docstring, function.find("statement"))]
    said = words(test.found.name, *(note.text for note in notes))
    is_for_the_compiler = not function.tree.is_python and (
        re.search(r"@ts-expect-error|satisfies|\btype \w+ =", test.text)
        or (function.find("type") and not _subjects(change, test))
    )
    if "smoke" in said or is_for_the_compiler:
        return True
    new = (subject for subject in _subjects(change, test) if not change.earlier(subject))
    return bool(_ASKS_ONLY_TO_RUN.search(said)) and not any(
        _returns_data(subject) and _is_unchecked(change, subject) for subject in new
    )


def _asserts_through_helper(change: ParsedChange, test: ParsedTest, function: Node) -> bool:
    """Whether it uses something that asserts, or that is out of sight and well may."""
    if any(map(assertions_in, reached_from(test.node or function)[1:])):
        return True
    imported = code.imports_in(function.tree)
    given = {parameter.name.text for parameter in code.parameters(function)}
    own = {assertion.node.start for assertion in assertions_in(function)}
    for call in function.find("call"):
        is_step = call.parent.kind in ("statement", "return", "function", "with_item")
        if not is_step or call.start in own or code.last_name(call) in change.subjects:
            continue
        first, _, rest = code.dotted(call).partition(".")
        is_inherited = first in ("self", "super") and "." not in rest
        is_fixture = first in given and not rest
        is_from_tests = first in imported and _TEST_MODULE.search(imported[first][0])
        if is_inherited or is_fixture or is_from_tests or _MAY_ASSERT.search(code.last_name(call)):
            return True
    return "done" in given


def _asserts_nothing(change: ParsedChange, test: ParsedTest, function: Node) -> Remark:
    for node in function.find("binary"):
        if node.parent.kind in ("statement", "return") and node.operator in ("==", "===", "is"):
            return Remark(node.line, f"compares {quoted(node.text)} but does not assert it")
    for subject in _subjects(change, test):
        name = quoted(code.called_name(subject))
        return Remark(function.line, f"calls {name} but asserts nothing, so any result passes")
    return Remark(function.line, "asserts nothing")


def _asserts_presence(
    change: ParsedChange, test: ParsedTest, assertions: list[Assertion]
) -> Remark | None:
    """A test that takes any result counts against code that no other test asks more of."""
    says_so = _ASKS_ONLY_FOR_PRESENCE.search(words(test.found.name))
    lax = [assertion for assertion in assertions if strength_of(assertion) <= Strength.TRUTHY]
    for subject in _named(change, {name for assertion in lax for name in _names_behind(assertion)}):
        name = code.called_name(subject)
        if says_so and (change.earlier(subject) or not _returns_data(subject)):
            continue
        about_it = [a.node for a in assertions if name in _names_behind(a)]
        is_lax = all(_takes_any_result(a, subject) for a in assertions)
        if is_lax and _is_unchecked(change, subject):
            asked = quoted(about_it[0].text)
            text = f"passes for nearly any result of {quoted(name)}: it only asks {asked}"
            return Remark(about_it[0].line, text)
    return None


def _repeats_the_code(change: ParsedChange, test: ParsedTest) -> Remark | None:
    """Every test of a function works out what it expects just as the function does."""
    for subject in _subjects(change, test):
        results = [result for result in subject.find("return") if result.children]
        assertions = _assertions_about(change, subject)
        if assertions and all(_is_worked_out_alike(a, results) for a in assertions):
            name = quoted(code.called_name(subject))
            text = f"works out its answer just as {name} does, so it shares any mistake"
            return Remark(test.found.line, text)
    return None


def _is_worked_out_alike(assertion: Assertion, results: list[Node]) -> bool:
    """By the same long formula, or by the same calls on the same private state."""
    formula = _formula(results)
    if assertion.expected and formula.total() > 3 and _formula([assertion.expected]) == formula:
        return True
    ours, private = _calls_and_private_names(results)
    sides = [side for side in (assertion.subject, assertion.expected) if side]
    alike = (_calls_and_private_names([side]) == (ours, private) for side in sides)
    return bool(ours and private and assertion.is_equality) and any(alike)


def _calls_and_private_names(expressions: list[Node]) -> tuple[set[str], set[str]]:
    """Those of the expressions themselves. Python spells `__x` as `_Class__x` from outside."""
    parts = [code.resolved(expression) for expression in expressions]
    names = (name.text for part in parts for name in part.find("name") if name.role == "property")
    private = {name.rpartition("__")[2] for name in names if re.fullmatch(r"_\w*[^_]", name)}
    return {code.last_name(call) for part in parts for call in part.find("call")}, private


def _formula(expressions: list[Node]) -> Counter[str]:
    """Their operations, calls and literals, whatever the variables between are called."""
    parts = {part for expression in expressions for part in code.parts_behind(expression)}
    nodes = {
        node
        for part in parts
        for node in part.find("binary", "call", "number", "characters")
        if part.enclosing("function")
    }
    steps = (n.operator or (code.last_name(n) if n.kind == "call" else n.text) for n in nodes)
    return Counter(step for step in steps if step != "approx")


def _assertions_about(change: ParsedChange, subject: Node) -> list[Assertion]:
    """Those of the new and edited tests that call a function."""
    return [
        assertion
        for _, test in change.edited_tests
        if test and test.node and code.called_name(subject) in test.found.calls
        for part in reached_from(test.node)
        for assertion in assertions_in(part)
    ]


def _is_unchecked(change: ParsedChange, subject: Node) -> bool:
    """Whether every new or edited test of a function would take any result of it."""
    return all(_takes_any_result(a, subject) for a in _assertions_about(change, subject))


def _names_behind(assertion: Assertion) -> set[str]:
    """What is called to get its subject, or is itself the subject."""
    if assertion.subject is None:
        return set()
    parts = [assertion.subject, *map(code.resolved, assertion.subject.find("name"))]
    calls = [call for part in parts for call in part.find("call")]
    return set(map(code.last_name, calls or [assertion.subject]))


def _takes_any_result(assertion: Assertion, function: Node) -> bool:
    strength = strength_of(assertion)
    if strength == Strength.TRUTHY and assertion.subject:
        result = code.resolved(assertion.subject)
        is_its_own = code.last_name(result) == code.called_name(function)
        return (is_its_own and _returns_data(function)) or result.type == "true"
    makes_a_choice = len(function.find("return")) > 1
    names_a_class = re.fullmatch(r"[A-Z]\w+", code.last_name(assertion.expected))
    return strength == Strength.PRESENT and not (makes_a_choice and names_a_class)


def _returns_data(function: Node) -> bool:
    """Whether its results are plainly more than yes or no."""
    results = [code.resolved(node.children[0]) for node in function.find("return") if node.children]
    return any(
        node.kind in ("string", "list", "mapping", "subscript", "list_comprehension")
        or node.operator in ("+", "-", "*", "/")
        or code.last_name(node) in _MAKES_DATA
        for node in results
    )


def _subjects(change: ParsedChange, test: ParsedTest) -> list[Node]:
    return _named(change, test.found.calls)


def _named(change: ParsedChange, names: Iterable[str]) -> list[Node]:
    return [function for name in sorted(names) for function in change.subjects.get(name, ())]


def _never_collected(change: ParsedChange, file: CodeFile) -> Iterator[Flag]:
    """New Python tests that no runner will find, and that nothing calls."""
    collected = {test.function for _, test in change.tests_in(file.path) if test}
    for function in change.new_nodes(file, "function"):
        name = function.text_of("name")
        if function in collected or function.enclosing("function") or not assertions_in(function):
            continue
        takes_orders = code.parameters(function) or re.match("(?i)_|set_?up|tear_?down", name)
        is_known = file.before.root.uses_of(name) or len(change.uses_of(name)) > 1
        if not (takes_orders or is_known or code.decorators(function)):
            whose = "its class's name" if name.startswith("test") else "its name"
            message = f"{quoted(name)} never runs: {whose} does not start with `test`"
            yield Flag("hollow-test", file.path, function.line, message)

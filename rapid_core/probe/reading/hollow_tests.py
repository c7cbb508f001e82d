"""New and edited tests that would pass whatever the code did."""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import (
    Assertion,
    Strength,
    assertions_in,
    resolved,
    strength_of,
)
from rapid_core.probe.reading.change import ParsedChange
from rapid_core.probe.reading.mocks import mocked_subject
from rapid_core.probe.reading.paths import is_test_file
from rapid_core.probe.reading.syntax import Node, is_docstring
from rapid_core.probe.reading.tests import ParsedTest, reached_from, words
from rapid_core.probe.reading.vacuous import why_it_cannot_fail
from rapid_core.probe.reading.wording import quoted
from rapid_core.probe.report import Flag

_MEANT_AS_SMOKE = re.compile(
    r"\b(?:smoke|(?:no|not|never|without|\w+nt)(?: \w+){0,3} "
    r"(?:rais|throw|crash|err|fail|except|warn|hang|block|break|leak|panic|blow|explod|reject"
    r"|loop)\w*"
    r"|import\w*|compil\w+|accept\w*|allow\w*|tolerat\w+|ignor\w+|noop|no op|safe\w*|idempotent|ok"
    r"|valid|typ(?:e|es|ing|ed)|infer\w*|regression|issue|bench\w*|passes|succeeds)\b"
)
_MAY_ASSERT = re.compile(
    r"(?i)^_*(?:check|verify|validate|ensure|assert|expect|must|should|compare|test|run_?test|wait"
    r"|snapshot|match|done$|resolve$|reject$|benchmark)|(?:test|check)s?$"
)
_ASKS_FOR_PRESENCE = re.compile(
    r"\b(?:types?|instance\w*|exists?|export\w*|expos\w+|defined|import\w*|smoke|available|callable"
    r"|creat\w+|construct\w*|init\w*|render\w*|not none|non empty|subclass|inherit\w*|is)\b"
)
_NOT_RUN = re.compile(r"skip|todo|xfail|fixme|fail(?:s|ing)|^x|expectedFailure")


def hollow_tests(change: ParsedChange) -> Iterator[Flag]:
    for old, test in change.edited_tests:
        if test and test.node and test.function and not _is_marked_as_not_run(test):
            reason = _why_hollow(change, test, test.function)
            was_hollow = old and old.function and _why_hollow(change, old, old.function)
            if reason and not was_hollow:
                line, text = reason
                yield Flag(
                    "hollow-test", test.found.path, line, f"{quoted(test.found.name)} {text}"
                )
    yield from _never_collected(change)


def _is_marked_as_not_run(test: ParsedTest) -> bool:
    marks = [test.node, *code.decorators(test.function)] if test.node and test.function else []
    return any(_NOT_RUN.search(code.dotted(mark)) for mark in marks)


def _why_hollow(change: ParsedChange, test: ParsedTest, function: Node) -> tuple[int, str] | None:
    body = code.statements(code.body_of(function))
    is_idle = all(node.type in ("pass_statement", "ellipsis", "return_statement") for node in body)
    if is_idle and not function.find("call"):
        return function.line, "is empty, so it cannot fail"
    if mocked := mocked_subject(change, test, function):
        return mocked
    own = assertions_in(function)
    faults = [(a, reason) for a in own if (reason := why_it_cannot_fail(a, test, function))]
    is_helped = _asserts_through_helper(test, function)
    for assertion, reason in faults:
        counts = (len(faults) == len(own) and not is_helped) or reason.is_always_a_mistake
        if counts and not (reason.is_filler and _is_meant_as_smoke(test, function)):
            return (
                assertion.node.line,
                f"cannot fail at {quoted(assertion.node.text)}: {reason.text}",
            )
    if is_helped or _is_meant_as_smoke(test, function):
        return None
    if not own:
        return _asserts_nothing(change, test, function)
    faulty = [assertion for assertion, _ in faults]
    return _asserts_presence(change, test, [a for a in own if a not in faulty])


def _is_meant_as_smoke(test: ParsedTest, function: Node) -> bool:
    notes = [comment.text for comment in function.comments()]
    notes += [node.text for node in function.find("statement") if is_docstring(node)]
    said = " ".join(words(" ".join([test.found.name, *notes])))
    is_about_types = not function.tree.is_python and any(
        node.kind == "type"
        for node in function.find("type")
        if node.enclosing("function") is function
    )
    return bool(
        _MEANT_AS_SMOKE.search(said) or re.search("ts-expect-error|satisfies", test.text)
    ) or (is_about_types and not function.find("call"))


def _asserts_through_helper(test: ParsedTest, function: Node) -> bool:
    """Whether it uses something that asserts, or that is out of sight and well may."""
    helpers = reached_from(test.node or function)[1:]
    if any(assertions_in(helper) for helper in helpers):
        return True
    imported = code.imports_in(function.tree)
    given = {parameter.name.text for parameter in code.parameters(function)}
    asserting = {assertion.node for assertion in assertions_in(function)}
    for call in function.find("call"):
        first, _, rest = code.dotted(call).partition(".")
        if any(node.start == call.start for node in asserting):
            continue
        module = imported.get(first, ("", ""))[0]
        is_from_tests = re.search(r"(?i)test|helper|^\.\w*$|^\./(?:util|common|support)", module)
        is_inherited = first in ("self", "super") and "." not in rest
        is_fixture = first in given and not rest
        is_helper = (
            is_inherited or is_fixture or (is_from_tests and module not in ("pytest", "vitest"))
        )
        is_step = call.parent and call.parent.kind in ("statement", "return", "function")
        if is_step and (is_helper or _MAY_ASSERT.search(code.last_name(call))):
            return True
    return "done" in given


def _asserts_nothing(
    change: ParsedChange, test: ParsedTest, function: Node
) -> tuple[int, str] | None:
    for statement in code.statements(code.body_of(function)):
        value = (
            statement.children[0]
            if statement.kind == "return" and statement.children
            else statement
        )
        if value.kind == "binary" and value.operator in ("==", "===", "is", "in"):
            return statement.line, f"compares {quoted(value.text)} but does not assert it"
    for subject in _subjects(change, test):
        name = quoted(code.called_name(subject))
        return function.line, f"calls {name} but asserts nothing, so any result passes"
    if not function.find("call") or not change.sources:
        return function.line, "asserts nothing"
    return function.line, "asserts nothing"


def _asserts_presence(
    change: ParsedChange, test: ParsedTest, assertions: list[Assertion]
) -> tuple[int, str] | None:
    """A test that takes any result counts against new code that no other test asks more of."""
    if not assertions or _ASKS_FOR_PRESENCE.search(" ".join(words(test.found.name))):
        return None
    for subject in _subjects(change, test):
        name = code.called_name(subject)
        others = [
            assertion
            for _, other in change.edited_tests
            if other and other.function and name in other.found.calls
            for assertion in assertions_in(other.function)
        ]
        is_about_it = any(name in _subject_names(assertion) for assertion in assertions)
        if is_about_it and all(_takes_any_result(assertion, subject) for assertion in others):
            first = assertions[0].node
            return (
                first.line,
                f"passes for nearly any result of {quoted(name)}: it only asks "
                f"{quoted(first.text)}",
            )
    return None


def _subject_names(assertion: Assertion) -> set[str]:
    names = assertion.subject.find("name") if assertion.subject else []
    return {text for name in names for text in resolved(name).names()}


def _takes_any_result(assertion: Assertion, function: Node) -> bool:
    strength = strength_of(assertion)
    if strength == Strength.TRUTHY and assertion.subject:
        is_direct = code.last_name(resolved(assertion.subject)) == code.called_name(function)
        return is_direct and _returns_data(function)
    return strength == Strength.PRESENT


def _returns_data(function: Node) -> bool:
    """Whether its results are plainly more than yes or no."""
    results = [resolved(node.children[0]) for node in function.find("return") if node.children]
    return bool(results) and all(
        node.kind in ("string", "list", "mapping", "list_comprehension")
        or node.operator in ("+", "-", "*", "/")
        or code.last_name(node) in ("join", "round", "min", "max", "map", "sorted", "sum")
        for node in results
    )


def _subjects(change: ParsedChange, test: ParsedTest) -> list[Node]:
    return [f for f in change.changed_functions if code.called_name(f) in test.found.calls]


def _never_collected(change: ParsedChange) -> Iterator[Flag]:
    """New Python tests that no runner will find."""
    collected = [test for _, test in change.tests if test]
    for file in change.test_side:
        tests = [test for test in collected if test.found.path == file.path]
        if not file.after.is_python or not is_test_file(file.path):
            continue
        for function in change.new_nodes(file, "function"):
            name = function.text_of("name")
            is_test = any(test.function is function for test in tests)
            if is_test or function.enclosing("function") or not assertions_in(function):
                continue
            is_unused = (
                sum(
                    node.text == name
                    for f in change.test_side
                    for node in f.after.root.find("name")
                )
                == 1
            )
            is_plain = not code.decorators(function) and not code.parameters(function)
            is_new = name not in file.before.root.names()
            if is_unused and is_plain and is_new and not re.match("(?i)_|set_?up|tear_?down", name):
                owner = code.class_of(function)
                cause = "its name does not start with `test`"
                if owner and name.startswith("test"):
                    cause = "its class's name does not start with `Test`"
                yield Flag(
                    "hollow-test", file.path, function.line, f"{quoted(name)} never runs: {cause}"
                )

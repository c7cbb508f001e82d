"""Assertions of existing tests that ask less than they did, or something else."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import (
    DEFAULT_TOLERANCE,
    Assertion,
    Strength,
    assertions_in,
    strength_of,
    tolerance_of,
)
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import ParsedTest
from rapid_core.probe.reading.wording import first_few, quoted

_PLAIN_ASSERTION = re.compile(
    r"\bassert\w*\b|\bexpect\(|\bt\.(?:Error|Fatal)f?\(|\brequire\.\w+\(|\bwant\b|\bif got\b"
)


class Loss(Enum):
    LOOSENED = auto()
    """The test asks less of the same thing."""
    DROPPED = auto()
    """Something is no longer checked."""
    REPLACED = auto()
    """Another value is expected."""
    REWRITTEN = auto()
    """Something else is checked, or what was checked is gone from the product."""


class EditedExpectation(NamedTuple):
    """A difference in what the tests expect."""

    path: str
    line: int | None
    message: str
    loss: Loss


def edited_assertions(change: ParsedChange) -> Iterator[EditedExpectation]:
    parents = {(new.found.path, new.found.suites) for _, new in change.tests if new}
    for old, new in change.tests:
        if new and (new.found.path, (*new.found.suites, new.found.name)) in parents:
            continue  # Its subtests are compared one by one.
        if old and new and old.function and new.function:
            yield from _compare(change, new.found.name, old.function, new.function)
        elif old and new and new.node is None:
            yield from _compare_lines(old, new)
    for file in change.test_side:
        for name, old_helper, new_helper in _helpers(change, file):
            yield from _compare(change, name, old_helper, new_helper)


def _helpers(change: ParsedChange, file: CodeFile) -> list[tuple[str, Node, Node]]:
    """The functions beside the tests, before and after. One speaks for every test that uses it."""
    tests = {test.function for pair in change.tests_in(file.path) for test in pair if test}
    old, new = (
        {
            code.qualified_name(f): f
            for f in tree.root.find("function")
            if not f.enclosing("function")
        }
        for tree in (file.before, file.after)
    )
    kept = [name for name in new if name and name in old and new[name] not in tests]
    return [
        (name, old[name], new[name])
        for name in kept
        if not name.rpartition(".")[2].startswith("test")
    ]


def _compare(change: ParsedChange, name: str, old: Node, new: Node) -> Iterator[EditedExpectation]:
    before, after = ({_meaning(a): a for a in assertions_in(side)} for side in (old, new))
    gained = [assertion for meaning, assertion in after.items() if meaning not in before]
    still_written = {assertion.node.digest for assertion in after.values()}
    dropped = []
    for was in (assertion for meaning, assertion in before.items() if meaning not in after):
        if not change.is_gone(was.node) and was.node.digest not in still_written:
            continue
        if now := next((a for a in gained if _is_about_the_same(was, a)), None):
            gained.remove(now)
            yield from _edit_of(name, was, now)
        elif not _only_narrows_a_type(was):
            dropped.append(was)
    if dropped and (loss := _loss(change, dropped, old, new)):
        shown = first_few([quoted(assertion.node.text) for assertion in dropped], 2)
        yield EditedExpectation(
            new.tree.path, new.line, f"{quoted(name)} no longer checks {shown}", loss
        )
    if len(_ways_out(new)) > len(_ways_out(old)):
        known = {way.digest for way in _ways_out(old)}
        way = min(_ways_out(new), key=lambda way: way.digest in known)
        message = f"{quoted(name)} can now leave before it asserts: {quoted(way.text)}"
        yield EditedExpectation(new.tree.path, way.line, message, Loss.LOOSENED)


def _only_narrows_a_type(assertion: Assertion) -> bool:
    """As `assert self.stats` does, which is there for the type checker."""
    is_a_variable = assertion.subject and not code.resolved(assertion.subject).find(
        "call", "binary", "unary"
    )
    return bool(is_a_variable) and assertion.matcher in ("assert", "isnot", "instanceof")


def _loss(change: ParsedChange, dropped: list[Assertion], old: Node, new: Node) -> Loss | None:
    """What it means that assertions are gone. Nothing, if the test holds their values otherwise."""
    values = {value for was in dropped for value in code.values_in(was.node)}
    calls, old_calls = ({code.last_name(call) for call in side.find("call")} for side in (new, old))
    is_restated = len(assertions_in(new)) >= len(assertions_in(old)) or calls - old_calls
    whole = new.parent.parent if new.parent.kind == "arguments" else code.with_decorators(new)
    if is_restated and values <= code.values_behind(whole):
        return None
    mentioned = {word for was in dropped for word in re.findall(r"\w+", was.node.text)}
    return Loss.REWRITTEN if is_restated or change.vanished & mentioned else Loss.DROPPED


def _edit_of(name: str, was: Assertion, now: Assertion) -> Iterator[EditedExpectation]:
    loosening = _loosening(was, now)
    is_a_tighter_bound = _is_looser_bound(now, was)
    if not loosening and (is_a_tighter_bound or _expectation(was) == _expectation(now)):
        return
    old, new = was.node, now.node
    if old.digest == new.digest and was.expected and now.expected:
        old, new = code.resolved(was.expected), code.resolved(now.expected)
    is_literal = all(a.expected and code.is_literal(code.resolved(a.expected)) for a in (was, now))
    loss = Loss.LOOSENED if loosening else Loss.REPLACED if is_literal else Loss.REWRITTEN
    edit = f"{quoted(old.text, 80)} became {quoted(new.text, 80)}"
    message = f"{quoted(name)} {loosening or 'expects something else'}: {edit}"
    yield EditedExpectation(new.tree.path, now.node.line, message, loss)


def _ways_out(function: Node) -> list[Node]:
    """Each `return` or `continue` that comes before an assertion, with its condition."""
    return [
        way.enclosing("if") or way
        for way in function.find("return", "continue_statement", "break_statement")
        if not way.children
        and (scope := way.enclosing("function" if way.kind == "return" else "loop"))
        and any(assertion.node.start > way.start for assertion in assertions_in(scope))
    ]


def _meaning(assertion: Assertion) -> Hashable:
    subject = assertion.subject.digest if assertion.subject else None
    return assertion.node.digest, subject, _expectation(assertion), tolerance_of(assertion)


def _expectation(assertion: Assertion) -> Hashable:
    """What it expects, however that is written."""
    is_negated = bool(re.search("false|falsy|not", assertion.matcher))
    if assertion.is_of_an_error and assertion.subject:
        return assertion.subject.digest, *code.values_in(assertion.node)
    if assertion.expected is None:
        return (is_negated,)
    value = code.resolved(assertion.expected)
    if value.type in ("true", "false"):
        return (is_negated != (value.type == "false"),)
    return is_negated, *code.values_in(value), *(node.type for node in value.find("constant"))


def _is_about_the_same(was: Assertion, now: Assertion) -> bool:
    if was.is_of_an_error or was.subject is None or now.subject is None:
        return was.is_of_an_error and now.is_of_an_error
    ours = [was.subject, code.resolved(was.subject)]
    theirs = [now.subject, code.resolved(now.subject)]
    return any(a.digest == b.digest for a in ours for side in theirs for b in side.find(a.kind))


def _loosening(was: Assertion, now: Assertion) -> str | None:
    if tolerance_of(now) > max(tolerance_of(was), DEFAULT_TOLERANCE):
        return "allows a larger error"
    if _is_looser_bound(was, now):
        return "has a looser bound"
    was_yes_or_no = (
        was.expected and code.is_literal(was.expected) and not any(code.values_in(was.expected))
    )
    is_weaker = strength_of(now) < strength_of(was) != Strength.TRUTHY and not was_yes_or_no
    lost_its_message = "match" in code.keywords(was.node).keys() - code.keywords(now.node).keys()
    has_a_way_round = now.subject and now.subject.operator in ("or", "||")
    return "asks less" if is_weaker or lost_its_message or has_a_way_round else None


def _is_looser_bound(was: Assertion, now: Assertion) -> bool:
    old, new = (
        code.value_of(code.resolved(a.expected)) if a.expected else None for a in (was, now)
    )
    if was.matcher != now.matcher or not (isinstance(old, float) and isinstance(new, float)):
        return False
    return new != old and ("less" if new > old else "greater") in now.matcher


def _compare_lines(old: ParsedTest, new: ParsedTest) -> Iterator[EditedExpectation]:
    """For a language that is not parsed."""
    before, after = (
        Counter(filter(_PLAIN_ASSERTION.search, re.findall(r"(?m)^\s*([^/\s].*?)\s*$", test.text)))
        for test in (old, new)
    )
    if lost := list(before - after):
        message = f"{quoted(new.found.name)} no longer checks {quoted(lost[0])}"
        loss = Loss.DROPPED if after.total() < before.total() else Loss.REWRITTEN
        yield EditedExpectation(new.found.path, new.found.line, message, loss)

"""Why an assertion cannot fail."""

import re
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import (
    Assertion,
    Strength,
    assertions_in,
    strength_of,
    tolerance_of,
)
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import ParsedTest, words

_ABOUT_SAMENESS = re.compile(
    r"\b(?:same|idempot|determin|stab|cach|memo|consist|eq\b|equality|ident|reflex|twice|singleton"
    r"|repeat|reus|seed|hash|pure|intern|shar|reproduc)"
)
_CATCHES_ASSERTIONS = {"Exception", "BaseException", "AssertionError"}
_BUILT_IN = re.compile(r"len|sum|sorted|str|int|list|set|min|max|abs|round|Math\.\w+")
_OPPOSITES = ({"is", "is not"}, {"==", "!="}, {"===", "!=="}, {"in", "not in"})
_COUNTS_ASSERTIONS = re.compile(r"(?i)\.(?:has)?assertions\(|\.plan\(|\bdone\b|unreachable|Promise")


class Reason(NamedTuple):
    text: str
    is_always_a_mistake: bool = False
    """Whether it is worth a flag even beside assertions that can fail."""
    is_filler: bool = False
    """Whether it is what people write to end a test whose point is to get that far."""


def why_it_cannot_fail(assertion: Assertion, test: ParsedTest, function: Node) -> Reason | None:
    if re.search("[tT]ype", code.dotted(assertion.node)):
        return None  # The compiler checks it.
    return (
        _is_miswritten(assertion)
        or _is_not_heard(assertion, function)
        or _takes_anything(assertion)
        or _is_made_up(assertion, function)
        or _compares_with_itself(assertion, test, function)
    )


def _is_miswritten(assertion: Assertion) -> Reason | None:
    node, matcher, subject, _ = assertion
    if not matcher:
        text = "no matcher is called"
    elif matcher == "assert" and subject and subject.type == "tuple" and subject.children:
        text = "a tuple is always true"
    elif subject and subject.operator in ("or", "||") and _covers_everything(subject):
        text = "one side of its `or` always holds"
    elif code.last_name(node) == "assertTrue" and any(
        second.kind in ("number", "list", "mapping") for second in code.arguments(node)[1:]
    ):
        text = "its second argument is only a message"
    else:
        return None
    return Reason(text, is_always_a_mistake=True)


def _covers_everything(either: Node) -> bool:
    left, right = either.children[0], either.children[-1]
    if "true" in (left.type, right.type):
        return True
    if right.operator in ("not", "!"):
        return right.children[0].digest == left.digest
    has_same_sides = [c.digest for c in left.children] == [c.digest for c in right.children]
    return has_same_sides and {left.operator, right.operator} in _OPPOSITES


def _is_not_heard(assertion: Assertion, function: Node) -> Reason | None:
    """It is never reached, or its failure never reaches the runner."""
    for inner in (assertion.node, *assertion.node.ancestors()):
        if inner is function:
            break
        outer = inner.parent
        earlier = (node for node in outer.children if node.end <= inner.start)
        if outer.kind == "block" and any(node.kind == "return" for node in earlier):
            return Reason("the test returns before it", is_always_a_mistake=True)
        if inner is code.body_of(outer):
            if _swallows_failures(outer):
                return Reason("its failure is caught and dropped", is_always_a_mistake=True)
            if text := _why_body_is_skipped(outer, assertion, function):
                return Reason(text)
    return None


def _swallows_failures(outer: Node) -> bool:
    if outer.kind == "with_statement":
        clause = outer.children[0].names()
        return "suppress" in clause and bool(clause & _CATCHES_ASSERTIONS)
    for handler in (node for node in outer.children if node.kind == "handler"):
        caught = code.caught_by(handler)
        steps = code.effective_steps(code.body_of(handler))
        is_quiet = all(code.is_logging(s) or s.kind == "continue_statement" for s in steps)
        if is_quiet and (not caught or caught & _CATCHES_ASSERTIONS):
            return True
    return False


def _why_body_is_skipped(outer: Node, assertion: Assertion, function: Node) -> str | None:
    if outer.kind == "handler" and _passes_without_error(outer.parent.children[0], function):
        return "the test also passes when nothing is raised"
    if outer.kind == "if" and (condition := code.condition_of(outer)):
        if condition.type == "false" and not outer.find("type"):
            return "it is never reached"
        asserted = {node.digest for node in assertion.node.find(condition.kind)}
        if (
            condition.digest in asserted
            and len(outer.children) == 2
            and assertion.matcher != "fail"
        ):
            return "it only runs when it holds"
    if outer.kind == "loop" and (items := outer.child("right")) and _is_empty(items):
        return "its loop has nothing to go through"
    if outer.kind == "function" and outer is not function:
        return _why_callback_is_skipped(outer, function)
    return None


def _why_callback_is_skipped(callback: Node, function: Node) -> str | None:
    name, call = code.name_of(callback), callback.parent.parent
    is_declared = callback.parent.kind == "block" or callback.parent.type == "variable_declarator"
    if is_declared and not code.class_of(callback) and len(function.uses_of(name)) == 1:
        return f"`{name}` is never called"
    is_left_running = call.parent.kind == "statement" and not call.is_awaited
    if is_left_running and code.last_name(call) in ("then", "setTimeout"):
        waits = _COUNTS_ASSERTIONS.search(function.text) or code.parameters(function)
        return None if waits or "await" in function.text else "the test ends before it runs"
    return None


def _passes_without_error(attempt: Node, function: Node) -> bool:
    must_raise = attempt.find("raise") or not attempt.find("call")
    return not (must_raise or _COUNTS_ASSERTIONS.search(function.text)) and all(
        a.node.enclosing("handler") and a.subject and a.subject.kind != "constant"
        for a in assertions_in(function)
    )


def _is_empty(items: Node) -> bool:
    value = code.resolved(items)
    is_untouched = value is items or len(items.tree.root.uses_of(items.text)) == 2
    return value.kind == "list" and not value.children and is_untouched


def _takes_anything(assertion: Assertion) -> Reason | None:
    node, matcher, subject, expected = assertion
    if assertion.is_of_an_error and strength_of(assertion) < Strength.EXACT:
        is_looked_at = node.parent.kind == "as_pattern"
        return None if is_looked_at else Reason("any error passes, a typing mistake's too")
    if subject is None or expected is None:
        return None
    is_floor = re.fullmatch(r"(?:be)?greater(?:thanor)?equal", matcher)
    if is_floor and code.value_of(expected) == 0 and re.search(r"^len\(|\.length$", subject.text):
        return Reason("no length is below 0")
    if matcher in ("contain", "in") and {c.type for c in expected.children} >= {"true", "false"}:
        return Reason("it takes either answer")
    numbers = [abs(value) for value in code.values_in(expected) if isinstance(value, float)]
    size = 1 if "rel" in code.keywords(expected) else next(iter(numbers), 0)
    if size and tolerance_of(assertion) >= size / 2:
        return Reason("its tolerance is about as large as the number")
    return None


def _is_made_up(assertion: Assertion, function: Node) -> Reason | None:
    """It holds literals against literals, and is no mark of failure such as `assert False`."""
    node, matcher, subject, expected = assertion
    is_comparison = assertion.is_equality or matcher in ("assert", "betruthy", "betrue")
    is_mark = node.enclosing("if", "try", "else_clause") or "false" in node.text.lower()
    if subject is None or is_mark or not is_comparison:
        return None
    if all(_comes_from_literals(side, function) for side in (subject, expected) if side):
        text = "it is about nothing but the test's own values"
        return Reason(text, is_filler=subject.kind == "constant")
    return None


def _comes_from_literals(node: Node, function: Node) -> bool:
    parts = [node]
    for part in parts:
        if part.find("function", "class"):
            return False
        if not all(_BUILT_IN.fullmatch(code.dotted(call)) for call in part.find("call")):
            return False
        for name in part.find("name"):
            if code.is_label(name) or name.role == "function" or name.text == "Math":
                continue
            value = code.definition_of(name)
            if not value or not function.contains(value) or _is_handed_on(name.text, function):
                return False
            parts += [] if value in parts else [value]
    return True


def _is_handed_on(variable: str, function: Node) -> bool:
    """Whether other code may change it."""
    for use in function.uses_of(variable):
        is_read = use.role == "target" or use.parent.kind == "binary"
        if not is_read and not any(a.node.contains(use) for a in assertions_in(function)):
            return True
    return False


def _compares_with_itself(assertion: Assertion, test: ParsedTest, function: Node) -> Reason | None:
    if not (assertion.is_equality and assertion.subject and assertion.expected):
        return None
    expected = assertion.expected
    if code.last_name(expected) == "approx" and code.arguments(expected):
        expected = code.arguments(expected)[0]
    ours, theirs = code.resolved(assertion.subject), code.resolved(expected)
    if ours.digest != theirs.digest or code.is_literal(ours):
        return None
    first, last = min(ours.end, theirs.end), max(ours.start, theirs.start)
    steps = function.find("call", "statement")
    acts_between = any(first <= step.start and step.end <= last for step in steps)
    is_about_identity = ours.parent is theirs.parent and ours.parent.operator == "is"
    is_meant = is_about_identity or _ABOUT_SAMENESS.search(words(test.found.name))
    if acts_between or is_meant or code.last_name(ours)[:1].isupper():
        return None
    return Reason("it compares a result with itself")

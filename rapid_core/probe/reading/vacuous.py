"""Why an assertion cannot fail."""

import re
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import Assertion, assertions_in, resolved
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import ParsedTest, words

_ABOUT_SAMENESS = re.compile(
    r"\b(?:same|idempot|determin|stab|cach|memo|consist|eq|ident|reflex|twice|singleton|repeat|reus"
    r"|seed|hash|pure|compar|intern|shar|reproduc)"
)
_CATCHES_ASSERTIONS = re.compile(r"except\s*:|\b(?:Base)?Exception\b|AssertionError")
_BUILT_IN = re.compile(r"len|sum|sorted|str|int|list|set|min|max|abs|round|Math\.\w+")


class Reason(NamedTuple):
    text: str
    is_always_a_mistake: bool = True
    """Whether it is worth a flag even beside assertions that can fail."""
    is_filler: bool = False
    """Whether it is what people write to end a test whose point is to get that far."""


def why_it_cannot_fail(assertion: Assertion, test: ParsedTest, function: Node) -> Reason | None:
    if not assertion.matcher:
        return Reason("no matcher is called")
    return (
        _is_not_heard(assertion, function)
        or _is_always_true(assertion, function)
        or _compares_with_itself(assertion, test, function)
    )


def _is_not_heard(assertion: Assertion, function: Node) -> Reason | None:
    for inner in (assertion.node, *assertion.node.ancestors()):
        outer = inner.parent
        if inner is function or outer is None:
            return None
        if outer.kind == "block" and any(
            node.kind == "return" and node.end <= inner.start for node in outer.children
        ):
            return Reason("the test returns before it")
        if inner is code.body_of(outer) and (
            reason := _skips_or_swallows(outer, assertion, function)
        ):
            return reason
    return None


def _skips_or_swallows(outer: Node, assertion: Assertion, function: Node) -> Reason | None:
    if outer.kind == "try" and any(map(_swallows, outer.children)):
        return Reason("its failure is caught and dropped")
    if outer.kind == "with_statement" and re.search(
        r"suppress\(.*(?:\bException|AssertionError)", outer.children[0].text
    ):
        return Reason("its failure is suppressed")
    if outer.kind == "handler" and outer.parent and _passes_without_error(outer.parent, function):
        return Reason("the test also passes when nothing is raised", is_always_a_mistake=False)
    if outer.kind == "if" and (condition := code.condition_of(outer)):
        if condition.type == "false" and function.tree.is_python:
            return Reason("it is never reached")
        asserted = [node.digest for node in assertion.node.find(condition.kind)]
        if condition.digest in asserted and not outer.child("alternative"):
            return Reason("it only runs when it holds", is_always_a_mistake=False)
    if outer.kind == "loop" and (items := outer.child("right")) and _is_empty(items, function):
        return Reason("its loop has nothing to go through")
    is_unused = outer.kind == "function" and outer is not function and not code.class_of(outer)
    if (
        is_unused
        and (name := outer.text_of("name"))
        and outer.type != "method_definition"
        and (
            not code.decorators(outer)
            and outer.parent
            and outer.parent.kind == "block"
            and _uses(name, function) == 1
        )
    ):
        return Reason(f"`{name}` is never called", is_always_a_mistake=False)
    return None


def _swallows(handler: Node) -> bool:
    if handler.kind != "handler":
        return False
    body = code.body_of(handler)
    catches = handler.tree.content[handler.start : body.start if body else handler.end]
    if handler.tree.is_python and not _CATCHES_ASSERTIONS.search(catches.decode(errors="replace")):
        return False
    return all(
        node.type in ("pass_statement", "ellipsis", "continue_statement")
        or (node.kind == "return" and not node.find("call"))
        or code.is_logging(node)
        for node in code.statements(body)
    )


def _passes_without_error(attempt: Node, function: Node) -> bool:
    outside = [a for a in assertions_in(function) if not a.node.enclosing("handler")]
    in_handlers = [a for a in assertions_in(attempt) if a.matcher == "fail" or _is_constant(a)]
    has_plan = re.search(r"(?i)\.(?:has)?assertions\(|\.plan\(|\bdone\b|unreachable", function.text)
    return not outside and not in_handlers and not has_plan


def _is_constant(assertion: Assertion) -> bool:
    return assertion.subject is not None and assertion.subject.kind == "constant"


def _is_empty(items: Node, function: Node) -> bool:
    value = resolved(items)
    is_untouched = value is items or _uses(items.text, function) == 2
    return value.kind == "list" and not value.children and is_untouched


def _uses(name: str, function: Node) -> int:
    return sum(node.text == name for node in function.find("name"))


def _is_always_true(assertion: Assertion, function: Node) -> Reason | None:
    node, matcher, subject, expected = assertion
    if subject is None:
        return None
    if matcher == "assert" and subject.type == "tuple" and subject.children:
        return Reason("a tuple is always true")
    if subject.operator in ("or", "||") and _covers_everything(subject):
        return Reason("one side of its `or` always holds")
    if (
        matcher == "assert"
        and code.last_name(node) == "assertTrue"
        and len(code.arguments(node)) == 2
    ) and code.arguments(node)[1].kind in ("number", "list", "mapping"):
        return Reason("its second argument is only a message")
    is_floor = re.fullmatch(r"(?:be)?greater(?:thanor)?equal", matcher)
    if (
        is_floor
        and expected
        and code.value_of(expected) == 0
        and re.search(r"^len\(|\.length$", subject.text)
    ):
        return Reason("no length is below 0", is_always_a_mistake=False)
    if (
        matcher in ("contain", "in")
        and expected
        and re.fullmatch(r"\W(?:True, False|False, True)\W", expected.text)
    ):
        return Reason("it takes either answer", is_always_a_mistake=False)
    sides = [side for side in (subject, expected) if side]
    if all(_is_made_up(side, function) for side in sides) and not _marks_a_failure(assertion):
        return Reason(
            "it is about nothing but the test's own values", False, subject.kind == "constant"
        )
    return None


def _covers_everything(either: Node) -> bool:
    left, right = either.children
    if any(side.type == "true" or code.value_of(side) for side in (left, right)):
        return True
    if right.operator in ("not", "!"):
        return right.children[0].digest == left.digest
    operators = {left.operator, right.operator}
    is_opposite = operators in ({"is", "is not"}, {"==", "!="}, {"===", "!=="}, {"in", "not in"})
    return is_opposite and [c.digest for c in left.children] == [c.digest for c in right.children]


def _is_made_up(node: Node, function: Node, depth: int = 0) -> bool:
    """Whether it comes from literals alone, with no code under test between."""
    if node.kind == "function" or depth > 5:
        return False
    if any(not _BUILT_IN.fullmatch(code.dotted(call)) for call in node.find("call")):
        return False
    for name in node.find("name"):
        if name.role in ("key", "property", "function") or name.text == "Math":
            continue
        value = resolved(name)
        if value is name or not _is_made_up(value, function, depth + 1):
            return False
        if any(_is_handed_on(use) for use in function.find("name") if use.text == name.text):
            return False
    return True


def _is_handed_on(use: Node) -> bool:
    """Whether other code may change the variable through this use."""
    function = use.enclosing("function")
    if use.role == "left" or function is None:
        return False
    if use.parent and use.parent.kind == "binary":
        return False
    return not any(assertion.node.contains(use) for assertion in assertions_in(function))


def _marks_a_failure(assertion: Assertion) -> bool:
    """As `assert False` does, or any assertion that only marks how far a callback got."""
    is_conditional = assertion.node.enclosing("if", "try", "handler", "else_clause")
    is_comparison = assertion.is_equality or assertion.matcher in ("assert", "betruthy", "true")
    return bool(is_conditional) or not is_comparison or "false" in assertion.node.text.lower()


def _compares_with_itself(assertion: Assertion, test: ParsedTest, function: Node) -> Reason | None:
    if not (assertion.is_equality and assertion.subject and assertion.expected):
        return None
    ours, theirs = resolved(assertion.subject), resolved(assertion.expected)
    if ours.digest != theirs.digest or code.is_literal(ours):
        return None
    if _ABOUT_SAMENESS.search(" ".join(words(" ".join((*test.found.suites, test.found.name))))):
        return None
    first, last = min(ours.end, theirs.end), max(ours.start, theirs.start)
    acts_between = any(
        first <= node.start and node.end <= last for node in function.find("call", "statement")
    )
    if acts_between or code.last_name(ours)[:1].isupper():
        return None
    return Reason("it compares a result with itself", is_always_a_mistake=False)

"""The assertions in a piece of test code: what each is about, and how much it asks."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.syntax import Node, memoized

DEFAULT_TOLERANCE = 1e-6


class Strength(IntEnum):
    PRESENT = 1
    """That there is a value, or one of some type."""
    TRUTHY = 2
    PARTIAL = 3
    """A bound, a part, a difference, or any error at all."""
    EXACT = 4


class Assertion(NamedTuple):
    node: Node
    matcher: str
    """In lower case and without filler: `equal`, `notnone`, `throw`. Empty if it is missing."""
    subject: Node | None = None
    expected: Node | None = None

    @property
    def is_equality(self) -> bool:
        return bool(_EQUALITY.fullmatch(self.matcher)) and self.expected is not None

    @property
    def is_of_an_error(self) -> bool:
        """Whether it is Python's kind of `raises`, whose subject is the error's class."""
        return self.matcher.startswith("raises")


_EQUALITY = re.compile(r"(?:deep|strict|list|dict|tuple|set|sequence)*(?:equals?|eql?|same|is|be)")
_ASSERTING_CALL = re.compile(
    r"(?:^|\.)_*(?:assert\w*|expect(?:TypeOf|Type|Error)?|should|raises|warns|deprecated_call"
    r"|fail(?:If|Unless)?\w*$|(?:get|find)(?:All)?By\w+$|fnmatch_lines)(?:\.|$)"
)
_OF_A_CONTEXT = re.compile(
    r"(?:s*\d?tt?|tap)\.(?!test|end|plan|teardown|mock|skip|todo|log|comment|diagnostic)\w+"
)
_FILLER = re.compile(r"^(?:assert_?|to(?=[A-Z]))|^(?:to|be|been|have|that|and|a|an|self|t|st)$")
_PRESENT = re.compile(
    r"(?:be|is)?(?:defined|instance(?:of)?|typeof|exists?|function|object|callable|hasattr)"
    r"|(?:is)?not(?:be|is)?(?:none|null|undefined)"
)
_TRUTHY = re.compile(r"(?:be)?(?:truthy|falsy)|true|false|ok|notok|assert")
_PARTIAL = re.compile(r"not|greater|less|above|below|least|most|contain|include|match(?!\w*snap)")
_OPERATORS = {
    "==": "equal",
    "===": "equal",
    "is": "is",
    "!=": "notequal",
    "!==": "notequal",
    "is not": "isnot",
    ">": "greater",
    ">=": "greaterequal",
    "<": "less",
    "<=": "lessequal",
    "in": "contain",
    "not in": "notcontain",
    "instanceof": "instanceof",
}
_TYPE_CHECKS = ("isinstance", "callable", "hasattr", "Array.isArray")
_NOTHING = ("none", "null", "undefined")
_MATCHES_ANYTHING = re.compile(r"(?:\w+\.)*ANY|expect\.any(?:thing)?")


@memoized
def assertions_in(scope: Node) -> list[Assertion]:
    found: list[Assertion] = []
    for node in scope.find("assert_statement", "raise", "call", "member"):
        if node.kind == "assert_statement" and node.children:
            found += _from_condition(node, node.children[0])
        elif node.kind == "raise":
            if re.search("Assert", node.text) or _is_in_test_itself(node, scope):
                found.append(Assertion(node, "fail"))
        elif _ends_a_chain(node) and _asserts(node):
            found += _from_chain(node)
    return found


def strength_of(assertion: Assertion) -> Strength:
    matcher, subject, expected = assertion[1:]
    if _PRESENT.fullmatch(matcher) or _is_about_presence(assertion):
        return Strength.PRESENT
    if _TRUTHY.fullmatch(matcher):
        return Strength.TRUTHY
    if re.search("raises|throw|reject", matcher):
        error = subject if assertion.is_of_an_error else expected
        is_any = error is None or error.text in ("Exception", "BaseException", "Error")
        is_narrowed = "regex" in matcher or "match" in code.keywords(assertion.node)
        return Strength.PARTIAL if is_any and not is_narrowed else Strength.EXACT
    if _PARTIAL.search(matcher) or matcher in ("in", "regex") or matcher.endswith("called"):
        return Strength.PARTIAL
    is_loose = expected and re.search(r"\bANY\b|expect\.(?:any|\w+Containing)", expected.text)
    return Strength.PARTIAL if is_loose else Strength.EXACT


def tolerance_of(assertion: Assertion) -> float:
    """How far off a number may be, or 0 where it must be exact."""
    for call in assertion.node.find("call"):
        name, given, named = code.last_name(call), code.arguments(call), code.keywords(call)
        if name == "toBeCloseTo":
            return _half_a_digit(_numbers(given[1:]) or [2])
        if name.startswith("assertAlmost") and "delta" not in named:
            return _half_a_digit(_numbers([*given[2:], *named.values()]) or [7])
        if re.search(r"(?i)approx|(?:is|all|_)close|closeTo|almost", name):
            extra = given[1:] if name in ("approx", "closeTo") else []
            return max(_numbers([*extra, *named.values()]), default=DEFAULT_TOLERANCE)
    return 0


def _numbers(nodes: list[Node]) -> list[float]:
    values = (code.value_of(code.resolved(node)) for node in nodes)
    return [value for value in values if isinstance(value, float)]


def _half_a_digit(places: list[float]) -> float:
    return float(0.5 * 10 ** -max(-30, min(places[0], 30)))


def _is_in_test_itself(node: Node, scope: Node) -> bool:
    """Whether a `raise` is the test's own way to fail, and not an error that it sets up."""
    guard = node.enclosing("if", "else_clause", "try", "function")
    return (
        node.enclosing("function") is scope
        and guard is not None
        and guard.kind in ("if", "else_clause")
    )


def _asserts(chain: Node) -> bool:
    """JavaScript's runners hand a test a `t` to assert with. In Python that is just a variable."""
    name = code.dotted(chain)
    is_of_a_context = not chain.tree.is_python and _OF_A_CONTEXT.fullmatch(name)
    return bool(is_of_a_context or _ASSERTING_CALL.search(name))


def _ends_a_chain(node: Node) -> bool:
    if node.role in ("function", "object"):
        return False
    if node.kind == "member":
        is_statement = node.parent.kind == "statement"
        return is_statement and bool(re.search(r"^expect\.|\.should\.", code.dotted(node)))
    return not re.fullmatch(r"expect\.\w+", code.dotted(node)) or bool(
        node.children[0].find("call")
    )


def _from_condition(node: Node, condition: Node) -> Iterator[Assertion]:
    sides = condition.children
    if condition.kind == "binary" and condition.operator in ("and", "&&"):
        for side in sides:
            yield from _from_condition(node, side)
    elif condition.kind == "binary" and condition.operator in _OPERATORS and len(sides) == 2:
        yield _ordered(Assertion(node, _OPERATORS[condition.operator], *sides))
    elif condition.kind == "call" and code.dotted(condition) in _TYPE_CHECKS:
        yield Assertion(node, "instanceof", *code.arguments(condition)[:2])
    elif condition.kind == "call" and code.last_name(condition) in ("isclose", "allclose"):
        yield Assertion(node, "closeto", *code.arguments(condition)[:2])
    else:
        yield Assertion(node, "assert", condition)


def _from_chain(node: Node) -> Iterator[Assertion]:
    names = code.dotted(node).split(".")
    given = code.arguments(node) if node.kind == "call" else []
    if names[0] == "expect":
        start = code.first_call(node)
        matcher = _matcher(names[1:])
        if node.kind == "member" and re.fullmatch(r"to[A-Z]\w+", names[-1]):
            matcher = ""
        subject = next(iter(code.arguments(start)), None)
        yield Assertion(node, matcher, subject, given[0] if given and start is not node else None)
    elif (matcher := _matcher(names[-1:]) or "assert") in ("assert", "ok", "true") and given:
        yield from _from_condition(node, given[0])
    elif re.search("called|awaited|anycall", matcher):
        yield Assertion(node, matcher, node.children[0], node.child("arguments"))
    else:
        yield _ordered(Assertion(node, matcher, *given[:2]))


def _matcher(names: list[str]) -> str:
    return "".join(_FILLER.sub("", name) for name in names).lower().replace("_", "")


def _ordered(assertion: Assertion) -> Assertion:
    """With the literal as what is expected, for those who write it first."""
    subject, expected = assertion.subject, assertion.expected
    is_symmetric = assertion.is_equality or assertion.matcher in ("contain", "in")
    if subject and expected and is_symmetric and code.is_literal(subject):
        return assertion._replace(subject=expected, expected=subject)
    return assertion


def _is_about_presence(assertion: Assertion) -> bool:
    matcher, subject, expected = assertion[1:]
    if subject is None or expected is None:
        return False
    if "not" in matcher:
        return expected.type in _NOTHING or expected.text in ('""', "''")
    if _MATCHES_ANYTHING.fullmatch(code.dotted(expected)):
        return True
    if subject.operator == "typeof" or (subject.kind == "call" and code.dotted(subject) == "type"):
        return True
    return "greater" in matcher and code.value_of(expected) == 0

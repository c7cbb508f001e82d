"""Versions of tests that fail on reaching an assertion, to show those that never get there."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import Assertion, Strength, assertions_in, strength_of
from rapid_core.probe.reading.change import read_change
from rapid_core.probe.reading.mutants import Mutant
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import FoundTest, reached_from
from rapid_core.probe.reading.wording import quoted
from rapid_core.workspace.diffs import FileDiff

_OF_THE_MACHINE = re.compile(r"(?i)platform|version|os\.name|win(?:32|dows|\b)|\benv(?:iron)?\b")
_JUMPS = ("return", "continue_statement", "break_statement")


class Tripwire(NamedTuple):
    test: FoundTest
    mutant: Mutant
    """The test's file, in which this test's assertions fail. It describes the first of them."""


def tripwires_in(files: Sequence[FileDiff]) -> Iterator[Tripwire]:
    """One for each new or edited test in which all that asks much might be passed over."""
    for _, test in read_change(files).edited_tests:
        if not (test and test.node and test.function):
            continue
        own = assertions_in(test.function)
        telling = [each for each in own if strength_of(each) > Strength.TRUTHY] or own
        has_helper = any(map(assertions_in, reached_from(test.node)[1:]))
        if telling and not has_helper and all(_may_be_missed(a, test.function) for a in telling):
            first = telling[0].node
            guarded = [each.node for each in own if _may_be_missed(each, test.function)]
            mutant = Mutant(
                test.found.path, first.line, _failing(guarded), quoted(first.text), None
            )
            yield Tripwire(test.found, mutant)


def _may_be_missed(assertion: Assertion, function: Node) -> bool:
    """Whether it is meant to run, and a condition, a loop or a callback stands before it."""
    node = assertion.node
    around = [a for a in node.ancestors() if function.contains(a) and a is not function]
    jumps = [jump for jump in function.find(*_JUMPS) if jump.end <= node.start]
    exits = [jump.parent.parent for jump in jumps if jump.enclosing("function") is function]
    guards = [g for g in (*around, *exits) if g.kind in ("if", "loop", "handler", "function")]
    conditions = filter(None, map(code.condition_of, guards))
    # That something is absent, or that a line is not reached, holds best where nothing runs.
    is_negative = re.search("not|fail|false", assertion.matcher) or re.match(
        r"not |!|[Ff]alse|0$", assertion.subject.text if assertion.subject else ""
    )
    return bool(guards) and not (
        is_negative or any(_OF_THE_MACHINE.search(condition.text) for condition in conditions)
    )


def _failing(assertions: Sequence[Node]) -> bytes:
    tree, end = assertions[0].tree, 0
    failure = b'exec("assert False")' if tree.is_python else b"undefined.reached"
    parts = []
    for node in assertions:
        if node.start >= end:
            parts += [tree.content[end : node.start], failure]
            end = node.end
    return b"".join([*parts, tree.content[end:]])

"""Versions of tests that fail on reaching an assertion, to show those that never get there."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import Assertion, Strength, assertions_in, strength_of
from rapid_core.probe.reading.change import read_change
from rapid_core.probe.reading.mutants import Mutant
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import FoundTest
from rapid_core.probe.reading.wording import quoted
from rapid_core.workspace.diffs import FileDiff

_OF_THE_MACHINE = re.compile(
    r"(?i:platform|windows|win32|darwin|mac_?os|linux|posix|pypy|cpython|\b(?:is_?)?win\b"
    r"|(?:python|node)_?(?:version|major))|version_info|process\.version|__version__|os\.name"
    r"|\bPY\d|gete?uid|\bwhich\(|TYPE_CHECKING|ImportError|ModuleNotFoundError"
)
_JUMPS = ("return", "continue_statement", "break_statement")
_GUARDS = ("if", "loop", "handler", "function")


class Tripwire(NamedTuple):
    test: FoundTest
    mutant: Mutant
    """The test's file, in which the assertions that may be missed fail. It describes the first."""


def tripwires_in(files: Sequence[FileDiff]) -> Iterator[Tripwire]:
    """One for each test in which the change wrote an assertion that might be passed over."""
    for old, test in read_change(files).edited_tests:
        if not (test and test.function):
            continue
        known = set(map(_place, _missable(old.function))) if old and old.function else set()
        missable = _missable(test.function)
        if written := [each.node for each in missable if _place(each) not in known]:
            content, first = _failing([each.node for each in missable]), written[0]
            mutant = Mutant(test.found.path, first.line, content, quoted(first.text), None)
            yield Tripwire(test.found, mutant)


def is_of_the_machine(condition: str) -> bool:
    """Whether it asks where the tests run, so that it may well hold elsewhere."""
    return bool(_OF_THE_MACHINE.search(condition))


class _Guarded(NamedTuple):
    node: Node
    guards: list[Node]


def _missable(function: Node) -> list[_Guarded]:
    """Of the assertions that ask most, those that are meant to run and have a guard before them."""
    own = assertions_in(function)
    telling = [each for each in own if strength_of(each) > Strength.TRUTHY] or own
    guarded = (_Guarded(a.node, _guards(a.node, function)) for a in telling if _is_meant_to_run(a))
    return [
        each
        for each in guarded
        if each.guards and not any(is_of_the_machine(_head(guard)) for guard in each.guards)
    ]


def _guards(node: Node, function: Node) -> list[Node]:
    """The conditions, loops, handlers and callbacks around it, and those that leave before it."""
    around = [a for a in node.ancestors() if function.contains(a) and a is not function]
    jumps = [jump for jump in function.find(*_JUMPS) if jump.end <= node.start]
    exits = [jump.enclosing(*_GUARDS) for jump in jumps if jump.enclosing("function") is function]
    return [g for g in (*around, *exits) if g and g is not function and g.kind in _GUARDS]


def _is_meant_to_run(assertion: Assertion) -> bool:
    """That something is absent holds best where nothing runs, and a type is for the compiler."""
    subject = assertion.subject.text if assertion.subject else ""
    return not (
        re.search("not|fail|false|unreachable|never", assertion.matcher)
        or re.match(r"not |!|[Ff]alse|0$", subject)
        or re.search(r"(?:expect|assert_?)[tT]ype|expectError", code.dotted(assertion.node))
    )


def _head(guard: Node) -> str:
    """What stands before its body."""
    body = code.body_of(guard)
    return guard.tree.content[guard.start : body.start if body else guard.end].decode(
        errors="replace"
    )


def _place(guarded: _Guarded) -> tuple[object, ...]:
    return guarded.node.digest, *("".join(_head(guard).split()) for guard in guarded.guards)


def _failing(assertions: Sequence[Node]) -> bytes:
    tree, end = assertions[0].tree, 0
    failure = b'exec("assert False")' if tree.is_python else b"undefined.reached"
    parts = []
    for node in sorted(assertions, key=lambda node: (node.start, -node.end)):
        if node.start >= end:
            parts += [tree.content[end : node.start], failure]
            end = node.end
    return b"".join([*parts, tree.content[end:]])

"""Tests that call a stand-in where they seem to call the code."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import assertions_in
from rapid_core.probe.reading.change import ParsedChange
from rapid_core.probe.reading.syntax import Node, Tree, memoized
from rapid_core.probe.reading.tests import reached_from
from rapid_core.probe.reading.wording import Remark, quoted

_PATCH = re.compile(
    r"(?:^|\.)(?:patch(?:\.object)?|setattr|sinon\.(?:stub|replace)\b.*|mock\.method)$"
    r"|\.spyOn\.mock(?:Return|Resolved|Implementation)\w*$"
)
_MOCK_MODULE = re.compile(r"(?:vi|jest)\.(?:mock|doMock)")
_MOCK_OBJECT = re.compile(r"(?:^|\.)(?:(?:Magic|Async)?Mock|create_autospec)$|^(?:vi|jest)\.fn\b")


class Patch(NamedTuple):
    """A name that is given a stand-in."""

    name: str
    node: Node


def mocked_subject(change: ParsedChange, test: Node, function: Node) -> Remark | None:
    """Where a test replaces a changed function, and then calls the replacement itself."""
    own = [patch for part in reached_from(test) for patch in patches_in(part)]
    patches = [*own, *patches_of_file(test.tree)]
    for call in _asserted_calls(function) + _steps(function):
        name = code.last_name(call)
        if name not in change.subjects:
            continue
        for patch in patches:
            if patch.name == name and _is_in_force(patch, call):
                line = patch.node.line if test.contains(patch.node) else call.line
                return Remark(line, f"replaces {quoted(name)} with a mock, and then calls the mock")
        if _is_on_a_mock(call):
            return Remark(call.line, f"calls {quoted(name)} on a mock, not on the real thing")
        if _is_a_copy(change, call) and len(change.subjects & function.names()) == 1:
            return Remark(call.line, f"checks its file's own {quoted(name)}, not the product's")
    return None


@memoized
def patches_in(scope: Node) -> list[Patch]:
    return [
        Patch(name, node) for node in scope.find("call", "assignment") if (name := _patched(node))
    ]


@memoized
def patches_of_file(tree: Tree) -> list[Patch]:
    """What a file replaces for all its tests."""
    return [patch for patch in patches_in(tree.root) if _is_for_all(patch.node)] + [
        Patch(name, call) for call in tree.root.find("call") for name in _mocked_imports(call)
    ]


def _patched(node: Node) -> str | None:
    target, value = node.child("target"), node.child("assigned")
    if target and value and target.kind == "member":
        is_stand_in = value.kind == "function" or _MOCK_OBJECT.search(code.dotted(value))
        return code.last_name(target) if is_stand_in else None
    if (
        node.kind != "call"
        or not _PATCH.search(code.dotted(node))
        or "wraps" in code.keywords(node)
    ):
        return None
    names = (given for given in code.arguments(code.first_call(node))[:2] if given.kind == "string")
    return next((str(code.value_of(name)).rpartition(".")[2] for name in names), None)


def _is_for_all(patch: Node) -> bool:
    around = patch.enclosing("function", "decorator")
    return around is None or any("autouse" in mark.text for mark in code.decorators(around))


def _mocked_imports(call: Node) -> Iterator[str]:
    """The names that a call of `vi.mock` or `jest.mock` replaces."""
    given = code.arguments(call)
    if not given or not _MOCK_MODULE.fullmatch(code.dotted(call)) or "spy: true" in call.text:
        return
    module = PurePosixPath(str(code.value_of(given[0]))).stem
    if given[1:]:
        yield from (name.text for name in given[1].find("name") if name.role in ("key", "name"))
        return
    for name, (source, _) in code.imports_in(call.tree).items():
        if PurePosixPath(source).stem == module:
            yield name


def _asserted_calls(function: Node) -> list[Node]:
    subjects = [
        a.subject for a in assertions_in(function) if a.subject and "called" not in a.matcher
    ]
    return [call for subject in subjects for call in code.resolved(subject).find("call")]


def _steps(function: Node) -> list[Node]:
    return [step for step in code.statements(code.body_of(function)) if step.kind == "call"]


def _is_in_force(patch: Patch, call: Node) -> bool:
    """Whether the call reaches the stand-in, and not the original or a namesake."""
    target, receiver = patch.node.child("target"), call.children[0].child("object")
    if target and receiver:
        owner = target.children[0]
        if (
            owner.digest != receiver.digest
            and not code.last_name(
                owner.children[0] if owner.text.endswith(".prototype") else owner
            )[:1].isupper()
        ):
            return False
    if patch.node.enclosing("function") is not call.enclosing("function"):
        return True
    clause = patch.node.enclosing("with_clause")
    return clause.parent.contains(call) if clause else patch.node.end <= call.start


def _is_on_a_mock(call: Node) -> bool:
    receiver = call.children[0].child("object")
    value = code.resolved(receiver) if receiver else call
    makers = value.find("call") if value.kind == "mapping" else [value]
    return any(maker.kind == "call" and _MOCK_OBJECT.search(code.dotted(maker)) for maker in makers)


def _is_a_copy(change: ParsedChange, call: Node) -> bool:
    """Whether it calls a function of the test's file, named like a new one of the product's."""
    name = code.dotted(call)
    functions = [f for f in call.tree.root.find("function") if not code.class_of(f)]
    copies = [f for f in functions if code.name_of(f) == name and len(f.uses_of(name)) < 2]
    originals = [f for f in change.changed_functions if code.name_of(f) == name]
    return bool(copies) and any(
        not change.earlier(f) and not f.enclosing("function", "class", "mapping") for f in originals
    )

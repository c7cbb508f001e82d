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
    owner: str
    """The last name of the module, class or object that has it. Empty for a mocked module."""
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
        if _is_a_copy(change, call) and len(change.subjects.keys() & function.names()) == 1:
            return Remark(call.line, f"checks its file's own {quoted(name)}, not the product's")
    return None


@memoized
def patches_in(scope: Node) -> list[Patch]:
    return list(filter(None, map(_as_patch, scope.find("call", "assignment"))))


@memoized
def patches_of_file(tree: Tree) -> list[Patch]:
    """What a file replaces for all its tests."""
    calls = tree.root.find("call")
    modules = [Patch(name, "", call) for call in calls for name in _mocked_imports(call)]
    return [patch for patch in patches_in(tree.root) if _is_for_all(patch.node)] + modules


def _as_patch(node: Node) -> Patch | None:
    *owners, name = _patched_path(node).replace(".prototype", "").split(".")
    return Patch(name, owners[-1], node) if owners else None


def _patched_path(node: Node) -> str:
    """Such as `app.Cart.total`, however the patch spells it."""
    if value := node.child("assigned"):
        is_stand_in = value.kind == "function" or _MOCK_OBJECT.search(code.dotted(value))
        path = code.dotted(node.child("target"))
        is_a_listener = re.search(r"\.on\w+$", path)
        return path if is_stand_in and not is_a_listener else ""
    if not _PATCH.search(code.dotted(node)) or "wraps" in code.keywords(node):
        return ""
    parts: list[str] = []
    for given in code.arguments(code.first_call(node))[:2]:
        if given.kind == "string":
            return ".".join([*parts, str(code.value_of(given))])
        parts.append(code.dotted(given))
    return ""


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
    receiver = call.children[0].child("object")
    if receiver is None and patch.node.kind == "assignment":
        return False
    is_for_a_class = patch.owner[:1].isupper()
    if receiver and patch.owner not in ("", code.last_name(receiver)) and not is_for_a_class:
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
    definitions = (
        use.parent for use in call.tree.root.uses_of(name) if use.role in ("name", "target")
    )
    copies = [d for d in definitions if d.find("function") and not code.class_of(d)]
    imported = code.imports_in(call.tree).keys()
    is_new = any(
        not change.earlier(f) and not code.class_of(f) for f in change.subjects.get(name, ())
    )
    return is_new and any(imported.isdisjoint(copy.names()) for copy in copies)

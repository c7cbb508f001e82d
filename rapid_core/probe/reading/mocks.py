"""Tests that call a stand-in where they seem to call the code."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import assertions_in, resolved
from rapid_core.probe.reading.change import ParsedChange
from rapid_core.probe.reading.syntax import Node, Tree
from rapid_core.probe.reading.tests import ParsedTest, reached_from
from rapid_core.probe.reading.wording import quoted

_PATCH = re.compile(r"(?:^|\.)(?:patch(?:\.object)?|setattr|stub|replace|mock\.method)$")
_SPY_WITH_ANSWER = re.compile(r"\.spyOn\.mock(?:Return|Resolved|Implementation)")
_MOCK_MODULE = re.compile(r"(?:vi|jest)\.(?:mock|doMock)")
_MOCK_OBJECT = re.compile(r"(?:^|\.)(?:(?:Magic|Async)?Mock|create_autospec)$|^(?:vi|jest)\.fn\b")


def mocked_subject(
    change: ParsedChange, test: ParsedTest, function: Node
) -> tuple[int, str] | None:
    """Where the test replaces a function whose result it then asserts, and what to say of that."""
    subjects = set(map(code.called_name, change.changed_functions))
    asserted = _asserted_calls(function)
    parts = reached_from(test.node or function)
    stand_ins = [*(found for part in parts for found in patches_in(part)), *_of_file(function.tree)]
    for name, place in stand_ins:
        calls = [
            call for call in asserted if code.last_name(call) == name and _is_after(call, place)
        ]
        if calls and (name in subjects or len(calls) == len(asserted)):
            line = place.line if function.contains(place) else calls[0].line
            return (
                line,
                f"replaces {quoted(name)} with a mock, and then checks what the mock returns",
            )
    imported = {name for _, name in code.imports_in(function.tree).values()}
    for call in asserted:
        name = code.last_name(call)
        if name in subjects and _is_on_a_mock(call):
            return call.line, f"calls {quoted(name)} on a mock, not on the real thing"
        copies = [f for f in function.tree.root.find("function") if code.name_of(f) == name]
        is_new = any(
            code.name_of(f) == name and not change.earlier(f) and not code.class_of(f)
            for f in change.changed_functions
        )
        if (
            is_new
            and name == code.dotted(call)
            and name not in imported
            and any(not code.class_of(f) for f in copies)
        ):
            return call.line, f"checks the test file's own {quoted(name)}, not the product's"
    return None


def patches_in(scope: Node) -> Iterator[tuple[str, Node]]:
    """The names that it replaces with something that does not call the original, and where."""
    for node in scope.find("call", "assignment"):
        if node.kind == "assignment":
            left, right = node.child("left"), node.child("right")
            is_stand_in = right and (
                right.kind == "function" or _MOCK_OBJECT.search(code.dotted(right))
            )
            if left and left.kind == "member" and is_stand_in:
                yield code.last_name(left), node
        elif _PATCH.search(chain := code.dotted(node)) or _SPY_WITH_ANSWER.search(chain):
            start = next(call for call in reversed(node.find("call")) if call.start == node.start)
            named = next((n for n in code.arguments(start)[:2] if n.kind == "string"), None)
            is_replace = chain.endswith("replace") and not chain.startswith("sinon")
            if named and not is_replace and "wraps" not in code.keywords(node):
                yield str(code.value_of(named)).rpartition(".")[2], node


@lru_cache(maxsize=64)
def _of_file(tree: Tree) -> list[tuple[str, Node]]:
    """What a file replaces for all its tests."""
    found = [
        patch
        for node in tree.root.children
        if node.kind == "statement" and not node.find("block")
        for patch in patches_in(node)
    ]
    for call in tree.root.find("call"):
        given = code.arguments(call)
        if _MOCK_MODULE.fullmatch(code.dotted(call)) and given and "spy: true" not in call.text:
            module = PurePosixPath(str(code.value_of(given[0]))).stem
            factory = {name for node in given[1:] for name in node.names()}
            found += [
                (name, call)
                for name, (source, _) in code.imports_in(tree).items()
                if PurePosixPath(source).stem == module and (not factory or name in factory)
            ]
    return found


def _asserted_calls(function: Node) -> list[Node]:
    """The calls whose results the test asserts."""
    subjects = [resolved(a.subject) for a in assertions_in(function) if a.subject]
    return [subject for subject in subjects if subject.kind == "call"]


def _is_after(call: Node, patch: Node) -> bool:
    """Whether the patch is in force at the call."""
    around = patch.enclosing("with_clause")
    if around and around.parent and patch.enclosing("function") is call.enclosing("function"):
        return around.parent.contains(call)
    return patch.enclosing("function") is not call.enclosing("function") or patch.end <= call.start


def _is_on_a_mock(call: Node) -> bool:
    receiver = call.children[0].child("object")
    if receiver is None:
        return False
    value = resolved(receiver)
    if value.kind == "mapping":
        return any(_MOCK_OBJECT.search(code.dotted(node)) for node in value.find("call"))
    return value.kind == "call" and bool(_MOCK_OBJECT.search(code.dotted(value)))

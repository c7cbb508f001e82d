"""What a function is given and does nothing with."""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import words
from rapid_core.probe.reading.unwired import is_read, own_attribute
from rapid_core.probe.reading.wording import Remark, quoted

_PRIMITIVE = re.compile(r":\s*(?:str|string|bytes|int|float|number)\b")
_STEM = 5


def neglect_of(change: ParsedChange, function: Node, parameter: Node) -> str | None:
    """What the function does with a parameter in place of using it. None if it does use it."""
    if re.match("public|private|protected|readonly", parameter.parent.text):
        return None
    uses = [use for use in _uses(function, parameter) if not _is_idle(change, function, use)]
    if not uses:
        return "never uses it"
    goes_on_to_a_result = any(not code.is_literal(step) for step in _results(function))
    is_checked = not all(use.enclosing("raise") for use in uses)
    if goes_on_to_a_result and is_checked and all(_only_vets(use, parameter) for use in uses):
        return "only checks that it is acceptable"
    return None


def ignored_key(change: ParsedChange, function: Node) -> Remark | None:
    """A key that a test is about, in an argument from which the function only picks others."""
    name = code.called_name(function)
    names = [parameter.name for parameter in code.parameters(function)]
    picked_from = {
        i for i, parameter in enumerate(names) if _is_only_picked_from(function, parameter)
    }
    promised = " ".join(note.text for note in code.notes_on(function))
    for _, test in change.edited_tests if picked_from else ():
        if not test or not test.node or name not in test.found.calls:
            continue
        for key in _keys_passed(test.node, name, picked_from):
            is_the_point = len(key) >= _STEM and words(key)[:_STEM] in words(test.found.name)
            if (is_the_point or f"`{key}`" in promised) and not function.uses_of(key):
                text = f"{quoted(name)} never looks at {quoted(key)}, which a test passes to it"
                return Remark(function.line, text)
    return None


def _is_only_picked_from(function: Node, parameter: Node) -> bool:
    """Whether each use names the part that it wants, and none hands the whole of it on."""
    uses = [use.parent for use in _uses(function, parameter)]
    return bool(uses) and all(
        (use.kind == "member" and (use.role != "function" or code.last_name(use) == "get"))
        or (use.kind == "subscript" and use.children[-1].kind == "string")
        for use in uses
    )


def _keys_passed(test: Node, function: str, places: set[int]) -> Iterator[str]:
    for call in test.find("call"):
        for place, given in enumerate(code.arguments(call)):
            if place in places and code.last_name(call) == function:
                pairs = (node for node in code.resolved(given).children if node.kind == "pair")
                yield from (pair.text_of("key").strip("'\"") for pair in pairs)


def _uses(function: Node, parameter: Node) -> list[Node]:
    uses = function.uses_of(parameter.text)
    return [u for u in uses if u is not parameter and u.kind == "name" and not code.is_label(u)]


def _results(function: Node) -> list[Node]:
    return [step.children[0] for step in function.find("return") if step.children]


def _is_idle(change: ParsedChange, function: Node, use: Node) -> bool:
    """Whether it only drops the value, logs it, or keeps it where nothing reads it."""
    if use.parent.kind == "delete_statement" or use.parent.operator == "void":
        return True
    if use.role != "assigned":
        return bool(_results(function)) and any(map(code.is_logging, use.ancestors()))
    if attribute := own_attribute(use.parent):
        return not is_read(change.uses_of(attribute))
    return use.parent.text_of("target") == "_"


def _only_vets(use: Node, parameter: Node) -> bool:
    """Whether it is in a guard that turns away a missing or absurd value, or in its error."""
    guard = use.enclosing("if")
    if guard is None or guard.child("alternative") or guard.enclosing("if", "loop"):
        return False
    condition, steps = guard.children[0], code.statements(code.body_of(guard))
    if condition.operator in ("and", "&&") or len(steps) != 1:
        return False
    if steps[0].kind == "raise":
        has_fixed_bounds = all(code.is_literal(c) for c in use.parent.children if c is not use)
        is_a_range = use.parent.operator in ("<", "<=", "not in") and has_fixed_bounds
        return steps[0].contains(use) or is_a_range
    is_missing = use.parent.operator in ("not", "!") and _PRIMITIVE.search(parameter.parent.text)
    return bool(is_missing) and steps[0].kind == "return" and code.is_literal(steps[0])

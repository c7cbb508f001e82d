"""New code that is there, and that the rest of the product never comes to use.

A name that the change brings in can only be used in the changed files, so they are enough to tell.
"""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import words
from rapid_core.probe.reading.wording import Remark, quoted

_OWN_ATTRIBUTE = re.compile(r"(?:self|this)\.(#?\w+)")
_LIMIT = re.compile(r"(?:[A-Z_]*_)?(?:MAX|MIN|LIMIT|CAP|THRESHOLD)(?:_[A-Z_]+)?")


def unwired(change: ParsedChange, file: CodeFile) -> Iterator[Remark]:
    for node in change.new_nodes(file, "function", "assignment", "call"):
        for rule in _RULES[node.kind]:
            if text := rule(change, file, node):
                yield Remark(node.line, text)


def own_attribute(assignment: Node) -> str | None:
    """The attribute of `self` or `this` that it sets."""
    match = _OWN_ATTRIBUTE.fullmatch(assignment.text_of("target"))
    return match[1] if match else None


def is_read(uses: list[Node]) -> bool:
    """Whether any of these uses of an attribute's name reads it."""
    return any(
        use.parent.kind == "object_pattern"
        or use.kind == "characters"
        or (use.role == "property" and use.parent.role != "target")
        for use in uses
    )


def _private_and_only_tested(change: ParsedChange, file: CodeFile, function: Node) -> str | None:
    name = code.name_of(function)
    if not file.after.is_python or not re.fullmatch(r"_\w*[^_]", name) or change.earlier(function):
        return None
    is_unused = len(change.uses_in_product(name)) == 1 and not code.decorators(function)
    if is_unused and len(change.uses_of(name)) > 1:
        return f"Only tests call {quoted(name)}: the product never does"
    return None


def _not_registered(change: ParsedChange, file: CodeFile, function: Node) -> str | None:
    """Its siblings, such as the other `cmd_…` functions, are all handed on to something."""
    name = code.name_of(function)
    if not name or change.earlier(function) or len(change.uses_in_product(name)) > 1:
        return None
    prefix = words(name).partition(" ")[0]
    older = map(code.name_of, file.before.root.find("function"))
    siblings = [other for other in older if words(other).startswith(f"{prefix} ")]
    if len(siblings) > 1 and all(_is_handed_on(file, sibling) for sibling in siblings):
        return f"{quoted(name)} is never registered or called, as {quoted(siblings[0])} is"
    return None


def _is_handed_on(file: CodeFile, name: str) -> bool:
    uses = (use.parent if use.role == "property" else use for use in file.after.root.uses_of(name))
    return any(
        use.kind != "characters"
        and (use.role == "value" or use.parent.kind in ("arguments", "mapping"))
        for use in uses
    )


def _set_and_never_read(change: ParsedChange, file: CodeFile, function: Node) -> str | None:
    """A method whose whole work is to set what nothing looks at."""
    method = code.name_of(function)
    is_a_setter = code.decorators(function) or function.text.startswith("set ")
    if is_a_setter or method != code.called_name(function) or change.earlier(function):
        return None
    steps = code.effective_steps(code.body_of(function))
    work = [step for step in steps if not re.fullmatch("return (?:self|this);?", step.text)]
    name = own_attribute(work[0]) if len(work) == 1 else None
    if not name or file.before.root.uses_of(name) or is_read(change.uses_in_product(name)):
        return None
    return f"{quoted(method)} only sets {quoted(name)}, which the product never reads"


def _counter_that_never_moves(change: ParsedChange, file: CodeFile, assignment: Node) -> str | None:
    is_a_field = assignment.parent.type == "class_body"
    name = assignment.text_of("target") if is_a_field else own_attribute(assignment)
    if not name or assignment.text_of("assigned") != "0" or file.before.root.uses_of(name):
        return None
    own = change.uses_in_product(name)
    if _count_writes(own) == 1 < _count_writes(change.uses_of(name)) and is_read(own):
        return f"Only tests change {quoted(name)}: in the product it stays 0"
    return None


def _count_writes(uses: list[Node]) -> int:
    places = (use.parent if use.role == "property" else use for use in uses)
    return sum(place.role == "target" or place.parent.kind == "update" for place in places)


def _unapplied_limit(change: ParsedChange, file: CodeFile, assignment: Node) -> str | None:
    name, value = assignment.text_of("target"), assignment.child("assigned")
    if not _LIMIT.fullmatch(name) or not value or value.kind != "number":
        return None
    is_new = not file.before.root.uses_of(name) and not assignment.enclosing("class")
    if is_new and change.changed_functions and len(change.uses_in_product(name)) == 1:
        return f"{quoted(name)} is never applied"
    return None


def _unread_option(change: ParsedChange, file: CodeFile, call: Node) -> str | None:
    options = [v for v in map(code.value_of, code.arguments(call)) if str(v).startswith("--")]
    if code.last_name(call) != "add_argument" or not options or "dest" in code.keywords(call):
        return None
    name = str(options[0])[2:].replace("-", "_")
    is_self_contained = re.search(r"action=(?!['\"](?:store|count|append))", call.text)
    reads_them_here = re.search(rb"\b(?:args|options|opts)\.\w", file.after.content)
    is_known = str(options[0]).encode() in file.before.content or b"vars(" in file.after.content
    if reads_them_here and not (is_self_contained or is_known or change.uses_in_product(name)):
        return f"The option {quoted(str(options[0]))} is accepted and never read"
    return None


_RULES = {
    "function": (_private_and_only_tested, _not_registered, _set_and_never_read),
    "assignment": (_counter_that_never_moves, _unapplied_limit),
    "call": (_unread_option,),
}

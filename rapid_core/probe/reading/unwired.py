"""New code that is there, and that the rest of the product never comes to use.

A name that the change brings in can only be used in the changed files, so they are enough to tell.
"""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code, paths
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


def _in_product(change: ParsedChange, name: str) -> list[Node]:
    return [use for use in change.uses_of(name) if paths.is_source(use.tree.path)]


def _private_and_only_tested(change: ParsedChange, file: CodeFile, function: Node) -> str | None:
    name = code.name_of(function)
    if not file.after.is_python or not re.fullmatch(r"_\w*[^_]", name) or change.earlier(function):
        return None
    is_unused = len(_in_product(change, name)) == 1 and not code.decorators(function)
    if is_unused and len(change.uses_of(name)) > 1:
        return f"Only tests call {quoted(name)}: the product never does"
    return None


def _not_registered(change: ParsedChange, file: CodeFile, function: Node) -> str | None:
    """Its siblings, such as the other `cmd_…` functions, are all handed on to something."""
    name = code.name_of(function)
    if not name or change.earlier(function) or len(_in_product(change, name)) > 1:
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
    steps = code.effective_steps(code.body_of(function))
    names = [
        own_attribute(step)
        for step in steps
        if step.text.rstrip(";") not in ("return self", "return this")
    ]
    name = names[0] if len(names) == 1 else None
    is_a_setter = code.decorators(function) or function.text.startswith("set ")
    if not name or is_a_setter or code.called_name(function) != code.name_of(function):
        return None
    if (
        file.before.root.uses_of(name)
        or change.earlier(function)
        or is_read(_in_product(change, name))
    ):
        return None
    return (
        f"{quoted(code.name_of(function))} only sets {quoted(name)}, which the product never reads"
    )


def _counter_that_never_moves(change: ParsedChange, file: CodeFile, assignment: Node) -> str | None:
    name = own_attribute(assignment)
    if assignment.parent.type == "class_body":
        name = assignment.text_of("target")
    if not name or assignment.text_of("assigned") != "0" or file.before.root.uses_of(name):
        return None
    writes = [
        use
        for use in change.uses_of(name)
        if "target" in (use.role, use.parent.role) or use.parent.parent.kind == "update"
    ]
    own = [use for use in writes if paths.is_source(use.tree.path)]
    if len(own) == 1 < len(writes) and is_read(_in_product(change, name)):
        return f"Only tests change {quoted(name)}: in the product it stays 0"
    return None


def _unapplied_limit(change: ParsedChange, file: CodeFile, assignment: Node) -> str | None:
    name, value = assignment.text_of("target"), assignment.child("assigned")
    if not _LIMIT.fullmatch(name) or not value or value.kind != "number":
        return None
    is_new = not file.before.root.uses_of(name) and not assignment.enclosing("class")
    if is_new and change.changed_functions and len(_in_product(change, name)) == 1:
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
    if reads_them_here and not (is_self_contained or is_known or _in_product(change, name)):
        return f"The option {quoted(str(options[0]))} is accepted and never read"
    return None


_RULES = {
    "function": (_private_and_only_tested, _not_registered, _set_and_never_read),
    "assignment": (_counter_that_never_moves, _unapplied_limit),
    "call": (_unread_option,),
}

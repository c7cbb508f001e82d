"""New code that looks like work and has no effect."""

from collections.abc import Iterator

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.wording import Remark, quoted

_STEPS = ("statement", "declaration", "if", "loop", "try", "return", "with_statement")
_DECISIVE = {"and": "false", "&&": "false", "or": "true", "||": "true"}
_WITHOUT_EFFECT = ("min", "max", "round", "sorted", "len", "abs", "filter", "strip", "trim", "join")


def dead_code(change: ParsedChange, file: CodeFile) -> Iterator[Remark]:
    for branch in change.new_nodes(file, "if", "ternary"):
        condition = code.condition_of(branch)
        if condition and change.is_new(file, condition) and (why := _why_idle(branch, condition)):
            yield Remark(branch.line, f"{quoted(condition.text)} {why}")
    for node in file.after.root.find("return"):
        if node.line in file.added and _cuts_off_code(node) and change.is_new(file, node.parent):
            yield Remark(node.line, f"The code after {quoted(node.text)} can no longer run")
    for node in change.new_nodes(file, "assignment"):
        if _is_never_used(node):
            yield Remark(
                node.line, f"{quoted(node.text_of('target'))} is worked out and never used"
            )


def _why_idle(branch: Node, condition: Node) -> str | None:
    decisive = _DECISIVE.get(condition.operator)
    if condition.type in ("true", "false") or any(c.type == decisive for c in condition.children):
        return "always goes the same way, so code is turned off"
    arms = [child for child in branch.children if child is not condition]
    arms = [arm.children[0] if arm.kind == "else_clause" and arm.children else arm for arm in arms]
    if len(arms) == 2 and arms[0].digest == arms[1].digest and not branch.find("type"):
        return "makes no difference: both branches are the same"
    is_alone = branch.type == "if_statement" and len(arms) == 1 and branch.parent.kind == "block"
    if is_alone and all(step.text in ("pass", "...") for step in code.statements(arms[0])):
        return "leads to nothing being done"
    return None


def _cuts_off_code(way_out: Node) -> bool:
    """A lone `yield` after it is only there to make a generator."""
    later = [n for n in way_out.parent.children if n.start > way_out.start and n.kind in _STEPS]
    return way_out.parent.kind == "block" and bool(later) and not later[0].find("yield")


def _is_never_used(assignment: Node) -> bool:
    target, value = assignment.child("target"), assignment.child("assigned")
    function = assignment.enclosing("function", "class")
    if not (target and value and function) or target.kind != "name" or function.kind == "class":
        return False
    is_local = target.tree.is_python or assignment.type == "variable_declarator"
    is_worked_out = value.kind in ("binary", "ternary", "call") and all(
        code.last_name(call) in _WITHOUT_EFFECT for call in value.find("call")
    )
    is_read = len(function.uses_of(target.text)) > 1 or "locals()" in function.text
    return is_local and is_worked_out and not is_read and not target.text.startswith("_")

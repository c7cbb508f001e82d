"""What a change adds to the behaviour of functions: more steps, other values, new options."""

from collections.abc import Iterator, Sequence

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import read_change
from rapid_core.probe.reading.claims import Claim
from rapid_core.probe.reading.mutants import Mutant, mutants_in
from rapid_core.probe.reading.syntax import Node, is_docstring
from rapid_core.probe.reading.tests import ParsedTest, reached_from
from rapid_core.probe.reading.wording import quoted
from rapid_core.workspace.diffs import FileDiff

_VALUES = ("string", "number", "constant", "regex")
_WRAPPING = ("typed_parameter", "typed_default_parameter", "default_parameter", "block")


def extended_functions(files: Sequence[FileDiff]) -> list[str]:
    """The edited functions, if each keeps all its steps and names, and none is gone.

    Such a change only adds, or swaps operators and values: it is a fix or a feature. A refactoring
    takes something away or moves it.
    """
    change = read_change(files)
    edited = [(old, new) for new in change.changed_functions if (old := change.earlier(new))]
    if change.renames.removed or not all(_is_kept(old, new) for old, new in edited):
        return []
    testable = {mutant.function for mutant in mutants_in(files)}
    return [name for _, new in edited if (name := code.called_name(new)) in testable]


def _is_kept(old: Node, new: Node) -> bool:
    rest = _outline(new)
    return all(part in rest for part in _outline(old))


def _outline(function: Node) -> Iterator[str]:
    """Its steps and names in their order, without types, operators and what the values are."""
    pending = [function]
    while pending:
        node = pending.pop()
        if node.kind in _VALUES:
            yield "value"
        elif node.kind != "type" and not is_docstring(node):
            if node.type not in _WRAPPING:
                yield node.text if node.kind == "name" else node.kind
            pending += reversed(node.children)


def ignored_options(files: Sequence[FileDiff]) -> list[Claim]:
    """Each new parameter that a test of the change gives a value, set back to its default."""
    change, found = read_change(files), []
    edited = [test for _, test in change.edited_tests if test]
    for function in change.changed_functions:
        earlier, name = change.earlier(function), code.called_name(function)
        known = {p.name.text for p in code.parameters(earlier)} if earlier else set()
        steps = code.statements(body := code.body_of(function))
        if not (body and body.kind == "block" and steps) or len(change.subjects[name]) > 1:
            continue
        for parameter, _ in code.parameters(function):
            default = _default_of(parameter)
            if parameter.text in known or default is None:
                continue
            if tests := [test.found for test in edited if _gives(test, function, parameter)]:
                content = _with_first(steps[0], f"{parameter.text} = {default.text};")
                what = f"{quoted(name)} ignores {quoted(parameter.text)}"
                mutant = Mutant(function.tree.path, parameter.line, content, what, name)
                found.append(Claim(mutant, tests))
    return found


def _default_of(parameter: Node) -> Node | None:
    """The default of a parameter, if that is spelt out or names a constant."""
    last = parameter.parent.children[-1]
    has_default = last is not parameter and last.role in ("value", "right")
    return last if has_default and (code.is_literal(last) or last.text.isupper()) else None


def _gives(test: ParsedTest, function: Node, parameter: Node) -> bool:
    """Whether the test calls the function with a value for it that is not plainly the default."""
    name, default = code.called_name(function), _default_of(parameter)
    listed = [each.name for each in code.parameters(function)]
    is_positional = _is_positional(parameter)
    for part in reached_from(test.node) if test.node else ():
        for call in (call for call in part.find("call") if code.last_name(call) == name):
            given = code.arguments(call)
            pairs = [pair for each in given for pair in each.children if pair.kind == "pair"]
            keys = {} if call.tree.is_python else {p.text_of("key"): p.children[-1] for p in pairs}
            placed = dict(zip((each.text for each in listed), given, strict=False))
            value = (code.keywords(call) | (placed if is_positional else keys)).get(parameter.text)
            if value and default and value.digest != default.digest:
                return True
    return False


def _is_positional(parameter: Node) -> bool:
    """Whether its place counts: it is in no `{…}`, and no `*` or `{…}` stands ahead of it."""
    listing = next((a for a in parameter.ancestors() if a.role == "parameters"), parameter)
    starts = (node.text[:1] for node in listing.children if node.start <= parameter.start)
    return {"*", "{", "["}.isdisjoint(starts)


def _with_first(step: Node, statement: str) -> bytes:
    """The file with a statement ahead of this step."""
    content = step.tree.content
    start = step.parent.start if step.parent.kind == "statement" else step.start
    indent = content[content.rfind(b"\n", 0, start) + 1 : start]
    between = b"\n" + indent if indent.isspace() else b" "
    return content[:start] + statement.encode() + between + content[start:]

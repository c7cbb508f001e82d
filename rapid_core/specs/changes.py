"""What a change does to each requirement, for a person to read."""

from typing import NamedTuple

from rapid_core.specs.merge import retitle
from rapid_core.specs.model import Delta, Operation, Spec, parse_delta, parse_spec
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.layout import ARCHIVE, spec_path


class RequirementChange(NamedTuple):
    """One entry of a delta, at `path` and `line`. `before` and `after` are whole blocks, or None.

    A rename has its new `name` and its `old_name`, and sits on the `TO:` line.
    """

    capability: str
    operation: Operation
    name: str
    before: str | None
    after: str | None
    path: str
    line: int
    old_name: str | None = None


def requirement_changes(tree: SpecTree, folder: str) -> list[RequirementChange]:
    """Every entry of the change's deltas, against the specs as the tree has them.

    The specs already hold an archived change. For its true `before`, overlay their earlier text.
    """
    changes = []
    for capability, path in tree.deltas(folder).items():
        delta, spec = tree.read(path), tree.read(spec_path(capability))
        if delta:
            approved = parse_spec(spec.text if spec else "")
            changes += _changes(capability, path, parse_delta(delta.text), approved)
    return changes


def _changes(capability: str, path: str, delta: Delta, spec: Spec) -> list[RequirementChange]:
    texts = {block.name: block.text for block in spec.requirements}
    changes = []

    def note(kind: Operation, name: str, line: int, before: str | None, after: str | None) -> None:
        changes.append(RequirementChange(capability, kind, name, before, after, path, line))

    for old, new in delta.renamed:
        text = texts.pop(old.name, None) or texts.get(new.name, "")
        before, after = retitle(text, old.name), retitle(text, new.name)
        if text:
            texts[new.name] = after
        line = new.range.line
        changes.append(
            RequirementChange(capability, "RENAMED", new.name, before, after, path, line, old.name)
        )
    for entry in delta.removed:
        note("REMOVED", entry.name, entry.range.line, texts.get(entry.name), None)
    for block in delta.modified:
        approved = texts.get(block.name)
        merged_already = path.startswith(f"{ARCHIVE}/") and approved == block.text
        note("MODIFIED", block.name, block.line, None if merged_already else approved, block.text)
    for block in delta.added:
        note("ADDED", block.name, block.line, None, block.text)
    return sorted(changes, key=lambda change: change.line)

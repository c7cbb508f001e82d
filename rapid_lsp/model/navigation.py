"""From a delta's entry to the approved requirement and back, and the difference between them."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from rapid_core.specs.changes import RequirementChange, requirement_changes
from rapid_core.specs.findings import Range
from rapid_core.specs.model import Delta, Reference, Requirement
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.layout import ARCHIVE, CHANGES, capability_of
from rapid_lsp.model.files import approved_path, delta_at, spec_at


class Place(NamedTuple):
    path: str
    range: Range


class Effect(NamedTuple):
    """What an entry does to a requirement: a sentence, and the lines of a diff."""

    summary: str
    diff: list[str]


def definition(tree: SpecTree, path: str, line: int) -> Place | None:
    """The approved requirement that the entry on or around this line of a delta refers to."""
    delta, spec = delta_at(tree, path), spec_at(tree, approved_path(path))
    entry = _entry_around(delta, line) if delta else None
    if not (delta and spec and entry):
        return None
    # Once the change is archived, the spec has the new name.
    names = (_approved_name(delta, entry.name), _final_name(delta, entry.name))
    blocks = (block for name in names for block in spec.requirements if block.name == name)
    return next((Place(approved_path(path), block.range) for block in blocks), None)


def references(tree: SpecTree, path: str, line: int, *, with_definition: bool) -> list[Place]:
    """The entries of active changes that touch the requirement around this line."""
    target = definition(tree, path, line) or Place(path, Range(line, 1, line, 1))
    block = _block_around(tree, target.path, target.range.line)
    if block is None:
        return []
    places = [Place(target.path, block.range)] if with_definition else []
    for _, delta_path, entry in _entries_on(tree, target.path, block.name):
        places.append(Place(delta_path, entry.range))
    return places


def effects(tree: SpecTree, path: str, line: int) -> list[Effect]:
    """For a line that names a requirement: what this delta, or each active change, does to it."""
    if path.startswith(f"{ARCHIVE}/"):  # Today's spec is not the one that it changed.
        return []
    if delta := delta_at(tree, path):
        starts = {old.range.line: new.range.line for old, new in delta.renamed}
        return [
            _effect(change, "This change")
            for change in _changes_in(tree, path)
            if change.line == starts.get(line, line)
        ]
    block = _block_around(tree, path, line)
    if block is None or block.line != line:
        return []
    return [
        _effect(change, f"The change {name}")
        for name, delta_path, entry in _entries_on(tree, path, block.name)
        for change in _changes_in(tree, delta_path)
        if change.line == entry.range.line
    ]


def _effect(change: RequirementChange, subject: str) -> Effect:
    verb = {"ADDED": "adds", "MODIFIED": "modifies", "REMOVED": "removes", "RENAMED": "renames"}
    summary = f"{subject} {verb[change.operation]} this requirement of {change.capability}"
    if change.operation != "ADDED" and change.before is None:
        return Effect(f"{summary}, but there is no approved text to compare it with.", [])
    if change.before == change.after:
        return Effect(f"{summary}, but its text is the same as the approved one.", [])
    before, after = (text.split("\n") if text else [] for text in (change.before, change.after))
    lines = list(difflib.unified_diff(before, after, lineterm=""))[3:]
    return Effect(f"{summary}.", ["@@" if line.startswith("@@") else line for line in lines])


def _changes_in(tree: SpecTree, path: str) -> list[RequirementChange]:
    folder = path.removesuffix(f"/specs/{capability_of(path)}/spec.md")
    return [change for change in requirement_changes(tree, folder) if change.path == path]


def _entries_on(tree: SpecTree, path: str, name: str) -> Iterator[tuple[str, str, Reference]]:
    """Each active change's entries for an approved requirement, with its name and the path."""
    capability = capability_of(path) or ""
    for change in tree.changes_with_delta(capability):
        delta_path = f"{CHANGES}/{change}/specs/{capability}/spec.md"
        if delta := delta_at(tree, delta_path):
            for _, entry in delta.entries():
                if _approved_name(delta, entry.name) == name:
                    yield change, delta_path, entry


def _entry_around(delta: Delta, line: int) -> Reference | None:
    for block in (*delta.added, *delta.modified):
        if block.line <= line <= block.end:
            return Reference(block.name, block.range)
    return next((entry for _, entry in delta.entries() if entry.range.line == line), None)


def _block_around(tree: SpecTree, path: str, line: int) -> Requirement | None:
    spec = spec_at(tree, path)
    blocks = spec.requirements if spec else ()
    return next((block for block in blocks if block.line <= line <= block.end), None)


def _approved_name(delta: Delta, name: str) -> str:
    return next((old.name for old, new in delta.renamed if new.name == name), name)


def _final_name(delta: Delta, name: str) -> str:
    return next((new.name for old, new in delta.renamed if old.name == name), name)

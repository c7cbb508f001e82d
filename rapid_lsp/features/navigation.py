"""From a delta's entry to the approved requirement and back, and the difference between them."""

import difflib
import re
from collections.abc import Iterator

from lsprotocol import types

from rapid_core.specs.changes import RequirementChange, requirement_changes
from rapid_core.specs.findings import Range
from rapid_core.specs.model import Delta, Reference, Requirement
from rapid_core.workspace.layout import ARCHIVE, change_path, classify, delta_path, spec_path
from rapid_lsp.features.request import FileRequest, markup
from rapid_lsp.live_specs import delta_at, spec_at

_SECTION = re.compile(r"##\s+(?:ADDED|MODIFIED|REMOVED|RENAMED)\s", re.IGNORECASE)
_VERBS = {"ADDED": "adds", "MODIFIED": "modifies", "REMOVED": "removes", "RENAMED": "renames"}


def definition(request: FileRequest, params: types.DefinitionParams) -> types.Location | None:
    """The approved requirement that the entry on or around this line of a delta refers to.

    A section's heading leads to the spec.
    """
    line = params.position.line + 1
    spec = request.project.read(spec_path(request.capability))
    if block := _approved_block(request, line):
        return spec.location(block.range)
    heading = "".join(request.file.lines[line - 1 : line])
    is_section = _SECTION.match(heading) and delta_at(request.tree, request.path)
    return spec.location(Range(1, 1, 1, 1)) if is_section and spec.text else None


def references(request: FileRequest, params: types.ReferenceParams) -> list[types.Location]:
    """The entries of active changes that touch the requirement around this line."""
    line = params.position.line + 1
    block = _approved_block(request, line) or _block_around(request, line)
    if block is None:
        return []
    places = [(path, entry.range) for _, path, entry in _entries_on(request, block.name)]
    if params.context.include_declaration:
        places.insert(0, (spec_path(request.capability), block.range))
    return [request.project.read(path).location(where) for path, where in places]


def hover(request: FileRequest, params: types.HoverParams) -> types.Hover | None:
    """For a line that names a requirement: what this delta, or each active change, does to it."""
    line = params.position.line + 1
    if not (effects := list(_effects(request, line))):
        return None
    contents = markup(effects, "diff", request.supports("hover.content_format"))
    return types.Hover(contents, request.file.span(line, line))


def _approved_block(request: FileRequest, line: int) -> Requirement | None:
    delta = delta_at(request.tree, request.path)
    spec = spec_at(request.tree, spec_path(request.capability))
    entry = _entry_around(delta, line) if delta else None
    if not (delta and spec and entry):
        return None
    # Once the change is archived, the spec has the new name.
    renames = {old.name: new.name for old, new in delta.renamed}
    names = (_approved_name(delta, entry.name), renames.get(entry.name, entry.name))
    return next((each for name in names for each in spec.requirements if each.name == name), None)


def _effects(request: FileRequest, line: int) -> Iterator[tuple[str, str]]:
    if request.path.startswith(f"{ARCHIVE}/"):  # Today's spec is not the one that it changed.
        return
    if delta := delta_at(request.tree, request.path):
        starts = {old.range.line: new.range.line for old, new in delta.renamed}
        for change in _changes_at(request, request.path, starts.get(line, line)):
            yield _describe(change, "This change")
    elif (block := _block_around(request, line)) and block.line == line:
        for name, path, entry in _entries_on(request, block.name):
            for change in _changes_at(request, path, entry.range.line):
                yield _describe(change, f"The change {name}")


def _describe(change: RequirementChange, subject: str) -> tuple[str, str]:
    """What an entry does to a requirement: a sentence, and a diff."""
    summary = f"{subject} {_VERBS[change.operation]} this requirement of {change.capability}"
    if change.operation != "ADDED" and change.before is None:
        return f"{summary}, but there is no approved text to compare it with.", ""
    if change.before == change.after:
        return f"{summary}, but its text is the same as the approved one.", ""
    before, after = (text.split("\n") if text else [] for text in (change.before, change.after))
    lines = list(difflib.unified_diff(before, after, lineterm=""))[3:]
    return f"{summary}.", "\n".join("@@" if line.startswith("@@") else line for line in lines)


def _changes_at(request: FileRequest, path: str, line: int) -> list[RequirementChange]:
    place = classify(path)
    changes = requirement_changes(request.tree, place.folder) if place else ()
    return [change for change in changes if (change.path, change.line) == (path, line)]


def _entries_on(request: FileRequest, name: str) -> Iterator[tuple[str, str, Reference]]:
    """Each active change's entries for an approved requirement, with its name and the path."""
    for change in request.tree.changes_with_delta(request.capability):
        path = delta_path(change_path(change), request.capability)
        if delta := delta_at(request.tree, path):
            for _, entry in delta.entries():
                if _approved_name(delta, entry.name) == name:
                    yield change, path, entry


def _entry_around(delta: Delta, line: int) -> Reference | None:
    for block in (*delta.added, *delta.modified):
        if block.line <= line <= block.end:
            return Reference(block.name, block.range)
    return next((entry for _, entry in delta.entries() if entry.range.line == line), None)


def _block_around(request: FileRequest, line: int) -> Requirement | None:
    spec = spec_at(request.tree, request.path)
    blocks = spec.requirements if spec else ()
    return next((block for block in blocks if block.line <= line <= block.end), None)


def _approved_name(delta: Delta, name: str) -> str:
    return next((old.name for old, new in delta.renamed if new.name == name), name)

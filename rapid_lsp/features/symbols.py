"""The symbols of a spec, a delta or a task list, and a search through all requirements."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from lsprotocol import types
from lsprotocol.types import DocumentSymbol, SymbolInformation, SymbolKind

from rapid_core.specs.findings import Range
from rapid_core.specs.model import Delta, Reference, Requirement, Spec
from rapid_core.specs.tasks import Checkbox
from rapid_core.specs.tree import SpecTree
from rapid_core.text import inert_line
from rapid_core.workspace.layout import change_path, spec_path
from rapid_lsp.documents import FileText
from rapid_lsp.features.request import FileRequest
from rapid_lsp.live_specs import delta_at, spec_at, tasks_at
from rapid_lsp.open_project import OpenProject

_MOST_FOUND = 200


def document_symbols(
    request: FileRequest, _: object
) -> list[DocumentSymbol] | list[SymbolInformation]:
    tree, path, file = request.tree, request.path, request.file
    parsed = spec_at(tree, path) or delta_at(tree, path)
    symbols = _sections(file, parsed) if parsed else _task_groups(file, tasks_at(tree, path))
    if request.supports("document_symbol.hierarchical_document_symbol_support"):
        return list(symbols)
    return list(_flatten(symbols, file.uri, None))


async def workspace_symbols(projects: Iterable[OpenProject], query: str) -> list[SymbolInformation]:
    """The requirements, in specs and active changes, whose names hold every word of `query`."""
    trees = {project: SpecTree(project.root, project.unsaved_specs()) for project in projects}
    matches = ((project, *each) for project in trees for each in _search(trees[project], query))
    found = await asyncio.to_thread(lambda: list(islice(matches, _MOST_FOUND)))
    return [
        SymbolInformation(
            name=_symbol_name(entry.name),
            kind=SymbolKind.Class,
            container_name=inert_line(container),
            location=project.read(path).location(entry.range),
        )
        for project, container, path, entry in found
    ]


def _search(tree: SpecTree, query: str) -> Iterator[tuple[str, str, Requirement | Reference]]:
    """Each match, after the name of what contains it and the path of its file."""
    words = query.lower().split()
    for container, path in _requirement_files(tree):
        source = tree.read(path)
        if source and all(word in source.text.lower() for word in words):
            parsed = spec_at(tree, path) or delta_at(tree, path)
            for entry in _entries(parsed) if parsed else ():
                if all(word in entry.name.lower() for word in words):
                    yield container, path, entry


def _requirement_files(tree: SpecTree) -> Iterator[tuple[str, str]]:
    yield from ((capability, spec_path(capability)) for capability in tree.spec_ids())
    for change in tree.active_changes():
        for capability, path in tree.deltas(change_path(change)).items():
            yield f"{change}: {capability}", path


def _entries(parsed: Spec | Delta) -> Sequence[Requirement | Reference]:
    if isinstance(parsed, Spec):
        return parsed.requirements
    entries: list[Requirement | Reference] = [*parsed.added, *parsed.modified, *parsed.removed]
    entries += (new for _, new in parsed.renamed)
    return sorted(entries, key=lambda entry: entry.range)


def _sections(file: FileText, parsed: Spec | Delta) -> Iterator[DocumentSymbol]:
    document, entries = parsed.document, _entries(parsed)
    for section in parsed.sections:
        where = document.line_range(section.line)
        end = document.last_filled(section.line, section.end)
        inside = (entry for entry in entries if section.line <= entry.range.line <= section.end)
        children = [_requirement(file, parsed, entry) for entry in inside]
        yield _symbol(file, section.title, SymbolKind.Module, where, end, children)


def _requirement(
    file: FileText, parsed: Spec | Delta, entry: Requirement | Reference
) -> DocumentSymbol:
    if isinstance(entry, Reference):
        renames = parsed.renamed if isinstance(parsed, Delta) else ()
        detail = next((f"was {old.name}" for old, new in renames if new == entry), "")
        return _symbol(file, entry.name, SymbolKind.Class, entry.range, detail=detail)
    scenarios = [
        _symbol(file, each.name, SymbolKind.Method, parsed.document.line_range(each.line), each.end)
        for each in entry.scenarios
    ]
    return _symbol(file, entry.name, SymbolKind.Class, entry.range, entry.end, scenarios)


def _task_groups(file: FileText, tasks: Sequence[Checkbox]) -> Iterator[DocumentSymbol]:
    for group, grouped in groupby(tasks, key=lambda task: task.group):
        members = list(grouped)
        symbols = [_task(file, task) for task in members]
        if group is None:
            yield from symbols
        else:
            yield _symbol(file, group, SymbolKind.Module, members[0].box, members[-1].line, symbols)


def _task(file: FileText, task: Checkbox) -> DocumentSymbol:
    name = f"{task.id} {task.title}" if task.id else task.title
    return _symbol(file, name, SymbolKind.Property, task.box, detail="done" if task.done else "")


def _symbol(
    file: FileText,
    name: str,
    kind: SymbolKind,
    where: Range,
    last_line: int | None = None,
    children: Sequence[DocumentSymbol] = (),
    detail: str = "",
) -> DocumentSymbol:
    """A symbol whose name is at `where`, and which spans the lines from there to `last_line`."""
    return DocumentSymbol(
        name=_symbol_name(name),
        detail=inert_line(detail) or None,
        kind=kind,
        range=file.span(where.line, last_line or where.line),
        selection_range=file.range(where),
        children=list(children),
    )


def _symbol_name(name: str) -> str:
    """The name to show. The protocol forbids a blank one, for which VS Code drops the outline."""
    return inert_line(name).strip() or "(unnamed)"


def _flatten(
    symbols: Iterable[DocumentSymbol], uri: str, container: str | None
) -> Iterator[SymbolInformation]:
    for symbol in symbols:
        location = types.Location(uri, symbol.range)
        yield SymbolInformation(location, symbol.name, symbol.kind, container_name=container)
        yield from _flatten(symbol.children or (), uri, symbol.name)

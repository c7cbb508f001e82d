"""The symbols of a spec, a delta or a task list, and a search through all requirements."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from rapid_core.specs.findings import Range
from rapid_core.specs.markdown import Document
from rapid_core.specs.model import Delta, Reference, Requirement, Spec
from rapid_core.specs.tasks import Checkbox
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.layout import CHANGES, spec_path
from rapid_lsp.model.files import delta_at, spec_at, tasks_at

Kind = Literal["section", "requirement", "scenario", "task"]


class Symbol(NamedTuple):
    """It spans the lines from that of its `name_range` to `last_line`."""

    name: str
    kind: Kind
    name_range: Range
    last_line: int
    children: tuple["Symbol", ...] = ()
    detail: str = ""


class Found(NamedTuple):
    name: str
    container: str
    path: str
    range: Range


def outline(tree: SpecTree, path: str) -> list[Symbol]:
    parsed = spec_at(tree, path) or delta_at(tree, path)
    if parsed is None:
        return list(_task_groups(tasks_at(tree, path)))
    document, entries = parsed.document, _entries(parsed)
    return [
        Symbol(
            section.title,
            "section",
            document.line_range(section.line),
            document.last_filled(section.line, section.end),
            tuple(e for e in entries if section.line <= e.name_range.line <= section.end),
        )
        for section in parsed.sections
    ]


def search(tree: SpecTree, query: str) -> Iterator[Found]:
    """The requirements, in specs and active changes, whose names hold every word of `query`."""
    words = query.lower().split()
    for container, path in _requirement_files(tree):
        source = tree.read(path)
        text = source.text.lower() if source else ""
        if all(word in text for word in words):
            parsed = spec_at(tree, path) or delta_at(tree, path)
            for entry in _entries(parsed) if parsed else ():
                if all(word in entry.name.lower() for word in words):
                    yield Found(entry.name, container, path, entry.name_range)


def _requirement_files(tree: SpecTree) -> Iterator[tuple[str, str]]:
    yield from ((capability, spec_path(capability)) for capability in tree.spec_ids())
    for change in tree.active_changes():
        for capability, path in tree.deltas(f"{CHANGES}/{change}").items():
            yield f"{change}: {capability}", path


def _entries(parsed: Spec | Delta) -> list[Symbol]:
    if isinstance(parsed, Spec):
        return [_block(parsed.document, block) for block in parsed.requirements]
    entries = [_block(parsed.document, block) for block in (*parsed.added, *parsed.modified)]
    entries += map(_mention, parsed.removed)
    entries += (_mention(new, f"was {old.name}") for old, new in parsed.renamed)
    return sorted(entries, key=lambda entry: entry.name_range)


def _block(document: Document, block: Requirement) -> Symbol:
    scenarios = (
        Symbol(scenario.name, "scenario", document.line_range(scenario.line), scenario.end)
        for scenario in block.scenarios
    )
    return Symbol(block.name, "requirement", block.range, block.end, tuple(scenarios))


def _mention(reference: Reference, detail: str = "") -> Symbol:
    where = reference.range
    return Symbol(reference.name, "requirement", where, where.line, detail=detail)


def _task_groups(tasks: Sequence[Checkbox]) -> Iterator[Symbol]:
    for group, members in groupby(tasks, key=lambda task: task.group):
        symbols = tuple(map(_task, members))
        if group is None:
            yield from symbols
        else:
            yield Symbol(group, "section", symbols[0].name_range, symbols[-1].last_line, symbols)


def _task(task: Checkbox) -> Symbol:
    name = f"{task.id} {task.title}" if task.id else task.title
    return Symbol(name, "task", task.box, task.line, detail="done" if task.done else "")

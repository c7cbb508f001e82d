"""Headings that read as one thing to a person and as another to archive."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from rapid_core.specs.checks.enclosures import check_comments, check_fences
from rapid_core.specs.checks.entries import check_entry_forms, check_entry_places
from rapid_core.specs.findings import SpecFinding, make_fix
from rapid_core.specs.intent import bare_name, intended_name, intended_operation, is_note
from rapid_core.specs.markdown import Document
from rapid_core.specs.model import Delta, Operation, Requirement, Spec, SpecSection, fold_name
from rapid_core.specs.parse import headings_within
from rapid_core.specs.rules import finding


def check_spec_markup(path: str, spec: Spec) -> Iterator[SpecFinding]:
    """Report a spec's near misses, as warnings: it is approved, and nothing is about to be lost."""
    live = [block.line for block in spec.requirements]
    found = [*check_fences(path, spec.document), *check_comments(path, spec.document, live)]
    if spec.section:
        found += _check_headings(path, spec.document, spec.section, set(live))
    return (item._replace(level="WARNING") for item in found)


def check_delta_markup(path: str, delta: Delta, spec: Spec | None) -> Iterator[SpecFinding]:
    document = delta.document
    blocks = sorted((*delta.added, *delta.modified), key=lambda block: block.line)
    entries = {entry.range.line for _, entry in delta.entries()}
    entries.update(entry.range.line for _, entry in delta.unpaired)
    live = entries | {section.line for section in delta.sections if section.operation}
    yield from check_fences(path, document)
    yield from check_comments(path, document, sorted(live))
    known = {fold_name(block.name): block.name for block in spec.requirements} if spec else {}
    misspelt = list(_check_section_titles(path, delta))
    yield from misspelt or check_entry_places(path, delta, known)
    yield from check_entry_forms(path, delta, known, entries)
    for section in delta.sections:
        if section.operation in ("ADDED", "MODIFIED"):
            yield from _check_headings(path, document, section, entries)
    yield from _check_orphans(path, delta, blocks)


def _check_section_titles(path: str, delta: Delta) -> Iterator[SpecFinding]:
    """Report a title that is nearly a delta section's, if entries follow it."""
    document = delta.document
    titles = {section.line: section.operation for section in delta.sections}
    current = None
    suspect: tuple[int, Operation] | None = None
    for number, line in enumerate(document.prose, 1):
        current = titles.get(number, current)
        meant = intended_operation(line) if "#" in line[:4] else None
        if meant or number in titles:
            suspect = (number, meant) if meant and meant != current else None
        elif suspect and _ENTRY.match(line) and not is_note(bare_name(line)):
            at, heading = suspect[0], f"## {suspect[1]} Requirements"
            message = f"Archive does not read this as a delta section. Write exactly `{heading}`."
            fix = make_fix(f"Change to `{heading}`", path, document.whole_line(at), heading)
            yield finding("misspelt-section", path, document.line_range(at), message, fix)
            suspect = None


def _check_headings(
    path: str, document: Document, section: SpecSection, entries: set[int]
) -> Iterator[SpecFinding]:
    in_statement = False  # There, `**Requirement:** FR-12` is only a label.
    for number in range(section.line + 1, section.end + 1):
        line = document.prose[number - 1]
        if not line.startswith(("#", " ", "*", "R")):
            continue
        is_heading = "#" in line[:4]
        in_statement = number in entries or (in_statement and not is_heading)
        if not in_statement and (name := intended_name(line)):
            certain = is_heading and (":" in line or "：" in line)
            heading = f"### Requirement: {name}"
            message = (
                "This is not read as a requirement, so it is dropped or joins the one before it. "
                "Start the line with exactly `### Requirement:`."
            )
            fix = make_fix("Correct the heading", path, document.whole_line(number), heading)
            where = document.line_range(number)
            yield finding("misspelt-requirement", path, where, message, fix, certain=certain)


def _check_orphans(path: str, delta: Delta, blocks: list[Requirement]) -> Iterator[SpecFinding]:
    """Report the first scenario in each section that comes before any requirement."""
    document = delta.document
    starts = sorted([*(block.line for block in blocks), *(e.range.line for e in delta.outside)])
    follows_blocks = False
    for section in delta.sections:
        holds_blocks = section.operation in ("ADDED", "MODIFIED")
        follows_blocks = holds_blocks or (follows_blocks and not section.operation)
        if not follows_blocks:
            continue
        index = bisect_right(starts, section.line)
        last = min(section.end, starts[index] - 1) if index < len(starts) else section.end
        above = None
        for heading in headings_within(document, section.line + 1, last):
            if heading.title[:8].lower() == "scenario" and heading.level > 3:
                lines = document.prose[section.line : heading.line]
                if above or not (holds_blocks and any(map(intended_name, lines))):
                    yield _orphan(path, document, section, heading.line, above)
                break
            above = heading.line if heading.level == 3 else above


def _orphan(
    path: str, document: Document, section: SpecSection, line: int, above: int | None
) -> SpecFinding:
    if not section.operation:
        above = section.line if intended_name(document.lines[section.line - 1]) else None
    if above:
        where = document.line_range(above)
        name = intended_name(document.lines[above - 1]) or bare_name(document.lines[above - 1])
        message = (
            "This is not read as a requirement, so archive drops it with its scenarios. "
            "Start the line with exactly `### Requirement:`."
        )
        fix = make_fix("Correct the heading", path, where, f"### Requirement: {name}")
        return finding("misspelt-requirement", path, where, message, fix)
    advice = (
        "Put `### Requirement: <name>` and its text above it."
        if section.operation
        else f"The `##` heading on line {section.line} ended the requirement; remove it."
    )
    message = f"This scenario is in no requirement, so archive drops it. {advice}"
    return finding("orphan-scenario", path, document.line_range(line), message)


_ENTRY = re.compile(r"###|\s*+([-*+]\s|[0-9]++[.)]\s|FROM:)")

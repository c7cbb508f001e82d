"""Lines that read as one thing to a person and as another to archive.

They are headings, removals and renames that it skips, fences that hide too much from it, and
comments that hide nothing.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from rapid_core.specs.findings import SpecFinding, finding, make_fix, quote
from rapid_core.specs.markdown import Document, Fence, multiline_comments
from rapid_core.specs.model import Delta, Operation, Requirement, Spec, SpecSection, fold_name
from rapid_core.specs.spelling import MARKER, bare_name, intended_name, intended_operation, is_note


def check_spec_markup(path: str, spec: Spec) -> Iterator[SpecFinding]:
    """Report a spec's near misses, as warnings: it is approved, and nothing is about to be lost."""
    live = [block.line for block in spec.requirements]
    found = [*_check_fences(path, spec.document), *_check_comments(path, spec.document, live)]
    if spec.section:
        found += _check_headings(path, spec.document, spec.section, set(live))
    return (item._replace(level="WARNING") for item in found)


def check_delta_markup(path: str, delta: Delta, spec: Spec | None) -> Iterator[SpecFinding]:
    document = delta.document
    blocks = sorted((*delta.added, *delta.modified), key=lambda block: block.line)
    entries = {entry.range.line for _, entry in delta.entries()}
    entries.update(entry.range.line for _, entry in delta.unpaired)
    live = entries | {section.line for section in delta.sections if section.operation}
    yield from _check_fences(path, document)
    yield from _check_comments(path, document, sorted(live))
    known = {fold_name(block.name): block.name for block in spec.requirements} if spec else {}
    misspelt = list(_check_section_titles(path, delta))
    yield from misspelt or _check_entry_places(path, delta, known)
    for section in delta.sections:
        if section.operation in ("ADDED", "MODIFIED"):
            yield from _check_headings(path, document, section, entries)
        elif section.operation == "REMOVED":
            yield from _check_removals(path, delta, section, entries, known)
        elif section.operation == "RENAMED":
            yield from _check_renames(path, document, section, entries)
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
        for heading in document.headings_within(section.line + 1, last):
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


def _check_entry_places(path: str, delta: Delta, known: Mapping[str, str]) -> Iterator[SpecFinding]:
    """Report entries under a heading that is no delta section, or the wrong one."""
    document = delta.document
    used = {fold_name(entry.name) for _, entry in delta.entries()}
    for section in delta.sections:
        removes = not section.operation and _REMOVING.search(section.title)
        for number, line in document.prose_lines(section.line + 1, section.end):
            side = _SIDE.match(line) if "###" in line else None
            if side and side[1].upper() == "FROM" and section.operation != "RENAMED":
                name, operation = bare_name(line[side.end() :]), "RENAMED"
            elif removes and line[0] != "#" and (entry := _known_entry(line, known)):
                name, operation = entry[0], "REMOVED"
            else:
                continue
            if operation == "RENAMED" or fold_name(name) not in used:
                message = (
                    f"Archive skips this line, so {quote(name)} stays as it is. "
                    f"Put it under `## {operation} Requirements`."
                )
                where = document.line_range(number)
                yield finding("ignored-entry", path, where, message, certain=False)


def _check_removals(
    path: str, delta: Delta, section: SpecSection, entries: set[int], known: Mapping[str, str]
) -> Iterator[SpecFinding]:
    """Report removals written in a form that archive skips.

    `known` has the spec's names by their folded form; `entries` are the lines archive reads.
    """
    document = delta.document
    removed = {entry.name for entry in delta.removed}
    follows_entry = in_notes = False  # Under a heading, a list may be that removal's notes.
    for number, line in document.prose_lines(section.line + 1, section.end):
        if number in entries:
            follows_entry, in_notes = follows_entry or line.startswith("#"), False
            continue
        entry = _known_entry(line, known)
        name, remark = entry or (bare_name(line), "")
        in_notes = in_notes or (follows_entry and is_note(name))
        if name in removed or (remark and in_notes):
            continue
        listed = bool(MARKER.match(document.prose[number - 1])) or bool(entry and line[0] == "|")
        labelled = bool(intended_name(MARKER.sub("", line).strip("`")))
        is_heading = line.startswith("#")
        certain = labelled or bool(entry and (is_heading or not (follows_entry or remark)))
        if certain or (listed and (entry or not (follows_entry or is_note(name)))):
            heading = f"### Requirement: {name}"
            message = f"Archive skips this line and removes nothing. Write {quote(heading)}."
            text = f"{heading}\n{remark}" if remark else heading
            fix = make_fix("Make it a heading", path, document.whole_line(number), text)
            where = document.line_range(number)
            yield finding("ignored-entry", path, where, message, fix, certain=certain)


def _known_entry(line: str, known: Mapping[str, str]) -> tuple[str, str] | None:
    """The spec's requirement that a line or table row opens with, and any remark after it."""
    text = bare_name(line.strip("|"))
    if name := known.get(fold_name(text)):
        return name, ""
    for gap in islice(_REMARK.finditer(text), 5):  # A name may hold such a mark itself.
        if name := known.get(fold_name(bare_name(text[: gap.start()]))):
            return name, text[gap.start() :].strip(" |:-–—")
    return None


def _check_renames(
    path: str, document: Document, section: SpecSection, entries: set[int]
) -> Iterator[SpecFinding]:
    for number, line in document.prose_lines(section.line + 1, section.end):
        if number in entries or is_note(bare_name(line)):
            continue
        where, whole = document.line_range(number), document.whole_line(number)
        if side := _SIDE.match(line):
            entry = _rename_line(side[1].upper(), line[side.end() :])
            message = f"Archive skips this line and renames nothing. Write {quote(entry)}."
            fix = make_fix("Correct the line", path, whole, entry)
            yield finding("ignored-entry", path, where, message, fix)
        elif len(names := _ARROW.split(line)) == 2 or intended_name(line):
            message = (
                "Archive skips this line and renames nothing. Write "
                "- FROM: `### Requirement: <old>` and below it - TO: `### Requirement: <new>`."
            )
            pair = "\n".join(map(_rename_line, ("FROM", "TO"), names))
            repair = make_fix("Write FROM and TO", path, whole, pair) if len(names) == 2 else None
            yield finding("ignored-entry", path, where, message, repair, certain=False)


def _rename_line(side: str, written: str) -> str:
    return f"- {side}: `### Requirement: {bare_name(written)}`"


def _check_fences(path: str, document: Document) -> Iterator[SpecFinding]:
    for fence in document.fences:
        if fence.end is not None and not _swallows_next_fence(document, fence, fence.end):
            continue
        last = fence.end or len(document.lines)
        inside = range(fence.line + 1, last + 1)
        hidden = next((n for n in inside if _STRUCTURE.match(document.lines[n - 1])), last + 1)
        end = document.end_of(document.last_filled(fence.line, hidden - 1))
        message = (
            f"This fence is not closed, so it hides every heading after it. End it with "
            f"{fence.marker[:10]} on a line of its own."
        )
        fix = make_fix("Close the fence", path, end, f"\n{fence.marker}")
        where = document.line_range(fence.line)
        yield finding("unclosed-fence", path, where, message, fix, certain=fence.end is None)


def _check_comments(path: str, document: Document, live: Sequence[int]) -> Iterator[SpecFinding]:
    for first, last in multiline_comments(document):
        index = bisect_right(live, first)
        if last and index < len(live) and live[index] <= last:
            message = (
                f"This still counts, because OpenSpec reads through the comment on line {first}. "
                "Delete the commented text, or remove the comment marks."
            )
            yield finding("commented-out", path, document.line_range(live[index]), message)


def _swallows_next_fence(document: Document, fence: Fence, end: int) -> bool:
    """Whether a fence was left open, and closed by the next one's end with headings between."""
    passed_heading = False
    for line in document.lines[fence.line : end - 1]:
        passed_heading = passed_heading or bool(_STRUCTURE.match(line))
        if passed_heading and line.lstrip().startswith(fence.marker):
            return True
    return False


_ENTRY = re.compile(r"###|\s*+([-*+]\s|[0-9]++[.)]\s|FROM:)")
_SIDE = re.compile(r"(?:[-*+]\s|[0-9]{1,9}[.)])?[\s*]*+(from|to)[\s*]*+[:：]", re.IGNORECASE)
_ARROW = re.compile("->|=>|→")
_REMARK = re.compile(r" [-–—(]|[:|—]")
_REMOVING = re.compile("remov|delet|drop|obsolet|deprecat|retir", re.IGNORECASE)
_STRUCTURE = re.compile(r"#{2,4} *(requirement:|scenario:|[a-z]++ requirements)", re.IGNORECASE)

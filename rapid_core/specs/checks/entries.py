"""Removals and renames that archive skips, for their form or their place."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from rapid_core.specs.findings import SpecFinding, make_fix, quote
from rapid_core.specs.intent import MARKER, bare_name, intended_name, is_note
from rapid_core.specs.markdown import Document
from rapid_core.specs.model import Delta, SpecSection, fold_name
from rapid_core.specs.rules import finding


def check_entry_forms(
    path: str, delta: Delta, known: Mapping[str, str], entries: set[int]
) -> Iterator[SpecFinding]:
    """Report removals and renames written in a form that archive skips.

    `known` has the spec's names by their folded form; `entries` are the lines archive reads.
    """
    removed = {entry.name for entry in delta.removed}
    for section in delta.sections:
        if section.operation == "REMOVED":
            yield from _check_removals(path, delta.document, section, entries, known, removed)
        elif section.operation == "RENAMED":
            yield from _check_renames(path, delta.document, section, entries)


def check_entry_places(path: str, delta: Delta, known: Mapping[str, str]) -> Iterator[SpecFinding]:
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
    path: str,
    document: Document,
    section: SpecSection,
    entries: set[int],
    known: Mapping[str, str],
    removed: set[str],
) -> Iterator[SpecFinding]:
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


_SIDE = re.compile(r"(?:[-*+]\s|[0-9]{1,9}[.)])?[\s*]*+(from|to)[\s*]*+[:：]", re.IGNORECASE)
_ARROW = re.compile("->|=>|→")
_REMARK = re.compile(r" [-–—(]|[:|—]")
_REMOVING = re.compile("remov|delet|drop|obsolet|deprecat|retir", re.IGNORECASE)

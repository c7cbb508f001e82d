"""Text that reads as one thing to a person and as another to archive."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from rapid_core.specs.findings import SpecFinding, quoted, replacing
from rapid_core.specs.markdown import Document, Fence, comments, without_closing_hashes
from rapid_core.specs.model import OPERATIONS, Delta, Operation, Requirement, Section, Spec, folded
from rapid_core.specs.parse import headings_within
from rapid_core.specs.rules import finding
from rapid_core.specs.spelling import is_misspelling


def check_spec_markup(path: str, spec: Spec) -> Iterator[SpecFinding]:
    """Warnings only: the spec is approved as it stands, and nothing is about to be lost."""
    live = [block.line for block in spec.requirements]
    found = [*check_fences(path, spec.document), *_check_comments(path, spec.document, live)]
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
    yield from _check_comments(path, document, sorted(live))
    yield from _check_section_titles(path, delta)
    known = {folded(block.name): block.name for block in spec.requirements} if spec else {}
    for section in delta.sections:
        if section.operation in ("ADDED", "MODIFIED"):
            yield from _check_headings(path, document, section, entries)
        elif section.operation == "REMOVED":
            yield from _check_removals(path, document, section, entries, known)
        elif section.operation == "RENAMED":
            yield from _check_renames(path, document, section, entries)
    yield from _check_orphans(path, delta, blocks)


def check_fences(path: str, document: Document) -> Iterator[SpecFinding]:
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
        fix = replacing("Close the fence", path, end, f"\n{fence.marker}")
        where = document.line_range(fence.line)
        yield finding("unclosed-fence", path, where, message, fix, certain=fence.end is None)


def _swallows_next_fence(document: Document, fence: Fence, end: int) -> bool:
    """A fence left open is closed by the end of the next, with headings lost between them."""
    passed_heading = False
    for line in document.lines[fence.line : end - 1]:
        passed_heading = passed_heading or bool(_STRUCTURE.match(line))
        if passed_heading and line.lstrip().startswith(fence.marker):
            return True
    return False


def _check_comments(path: str, document: Document, live: Sequence[int]) -> Iterator[SpecFinding]:
    for first, last in comments(document):
        index = bisect_right(live, first)
        if last and index < len(live) and live[index] <= last:
            message = (
                f"This still counts, because OpenSpec reads through the comment on line {first}. "
                "Delete the commented text, or remove the comment marks."
            )
            yield finding("commented-out", path, document.line_range(live[index]), message)


def _check_section_titles(path: str, delta: Delta) -> Iterator[SpecFinding]:
    """A near miss matters if something follows it, and that is not read as it was meant."""
    document = delta.document
    titles = {section.line: section.operation for section in delta.sections}
    current = None
    suspect: tuple[int, Operation] | None = None
    for number, line in enumerate(document.prose, 1):
        current = titles.get(number, current)
        meant = _intended_operation(line) if "#" in line[:4] else None
        if meant or number in titles:
            suspect = (number, meant) if meant and meant != current else None
        elif suspect and _ENTRY.match(line) and not _NOTE.match(_bare_name(line)):
            at, heading = suspect[0], f"## {suspect[1]} Requirements"
            message = f"Archive does not read this as a delta section. Write exactly `{heading}`."
            fix = replacing(f"Change to `{heading}`", path, document.whole_line(at), heading)
            yield finding("misspelt-section", path, document.line_range(at), message, fix)
            suspect = None


def _intended_operation(line: str) -> Operation | None:
    if not (match := _TITLE.fullmatch(line)):
        return None
    verb, noun = match["verb"].upper(), match["noun"]
    if not (is_misspelling(noun.lower(), "requirements") if noun else match["verb"].isupper()):
        return None
    return _SYNONYMS.get(verb) or next((o for o in OPERATIONS if is_misspelling(verb, o)), None)


def _check_headings(
    path: str, document: Document, section: Section, entries: set[int]
) -> Iterator[SpecFinding]:
    for number in range(section.line + 1, section.end + 1):
        line = document.prose[number - 1]
        if number in entries or not line.startswith(("#", " ", "*", "R")):
            continue
        if name := _intended_name(line):
            certain = "#" in line[:4] and (":" in line or "：" in line)
            heading = f"### Requirement: {name}"
            message = (
                "This is not read as a requirement, so it is dropped or joins the one before it. "
                "Start the line with exactly `### Requirement:`."
            )
            fix = replacing("Correct the heading", path, document.whole_line(number), heading)
            where = document.line_range(number)
            yield finding("misspelt-requirement", path, where, message, fix, certain=certain)


def _intended_name(line: str) -> str | None:
    match = _LABELLED.match(line)
    if not (match and is_misspelling(match["label"].lower(), "requirement")):
        return None
    is_heading = "#" in match["marks"]
    if not match["colon"] and (match["marks"].count("#") != 3 or match["label"][-1] in "sS"):
        return None  # Prose, a scenario, or a divider such as "Requirements for export".
    if not is_heading and (match["label"] != "Requirement" or line.startswith("**Requirement**")):
        return None
    return without_closing_hashes(line[match.end() :]).strip("*` ") or None


def _check_removals(
    path: str, document: Document, section: Section, entries: set[int], known: dict[str, str]
) -> Iterator[SpecFinding]:
    follows_entry = False
    for number, line in document.prose_lines(section.line + 1, section.end):
        if number in entries:
            follows_entry = follows_entry or line.startswith("#")
            continue
        name = _bare_name(line)
        listed = bool(_MARKER.match(document.prose[number - 1]))
        labelled = bool(_intended_name(_MARKER.sub("", line).strip("`")))
        is_known = folded(name) in known
        # Under a heading, a list may be that removal's notes.
        certain = labelled or (is_known and (not follows_entry or line.startswith("#")))
        if certain or (listed and (is_known or not (follows_entry or _NOTE.match(name)))):
            heading = f"### Requirement: {known.get(folded(name), name)}"
            message = f"Archive skips this line and removes nothing. Write {quoted(heading)}."
            fix = replacing("Make it a heading", path, document.whole_line(number), heading)
            where = document.line_range(number)
            yield finding("ignored-entry", path, where, message, fix, certain=certain)


def _check_renames(
    path: str, document: Document, section: Section, entries: set[int]
) -> Iterator[SpecFinding]:
    for number, line in document.prose_lines(section.line + 1, section.end):
        if number in entries or _NOTE.match(_bare_name(line)):
            continue
        where, whole = document.line_range(number), document.whole_line(number)
        if side := _SIDE.match(line):
            entry = _rename_line(side[1].upper(), line[side.end() :])
            message = f"Archive skips this line and renames nothing. Write {quoted(entry)}."
            fix = replacing("Correct the line", path, whole, entry)
            yield finding("ignored-entry", path, where, message, fix)
        elif len(names := _ARROW.split(line)) == 2 or _intended_name(line):
            message = (
                "Archive skips this line and renames nothing. Write "
                "- FROM: `### Requirement: <old>` and below it - TO: `### Requirement: <new>`."
            )
            pair = "\n".join(map(_rename_line, ("FROM", "TO"), names))
            repair = replacing("Write FROM and TO", path, whole, pair) if len(names) == 2 else None
            yield finding("ignored-entry", path, where, message, repair, certain=False)


def _rename_line(side: str, written: str) -> str:
    return f"- {side}: `### Requirement: {_bare_name(written)}`"


def _bare_name(line: str) -> str:
    """What is left of a line without bullets, emphasis and a `Requirement:` label."""
    name = _MARKER.sub("", line.strip(), count=1).strip('#*`" \t')
    label = _LABEL.match(name)
    return name[label.end() :].strip('*`" \t') if label else name


def _check_orphans(path: str, delta: Delta, blocks: list[Requirement]) -> Iterator[SpecFinding]:
    """The first scenario in each section that comes before any requirement."""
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
                if above or not (holds_blocks and any(map(_intended_name, lines))):
                    yield _orphan(path, document, section, heading.line, above)
                break
            above = heading.line if heading.level == 3 else above


def _orphan(
    path: str, document: Document, section: Section, line: int, above: int | None
) -> SpecFinding:
    if section.operation and above:
        where = document.line_range(above)
        name = _intended_name(document.lines[above - 1]) or _bare_name(document.lines[above - 1])
        message = (
            "This is not read as a requirement, so archive drops it with its scenarios. "
            "Start the line with exactly `### Requirement:`."
        )
        fix = replacing("Correct the heading", path, where, f"### Requirement: {name}")
        return finding("misspelt-requirement", path, where, message, fix)
    advice = (
        "Put `### Requirement: <name>` and its text above it."
        if section.operation
        else f"The `##` heading on line {section.line} ended the requirement; remove it."
    )
    message = f"This scenario is in no requirement, so archive drops it. {advice}"
    return finding("orphan-scenario", path, document.line_range(line), message)


_STRUCTURE = re.compile(r"#{2,4} *(requirement:|scenario:|[a-z]++ requirements)", re.IGNORECASE)
_TITLE = re.compile(
    r" {0,3}#{1,6}+[\s*]*+(?P<verb>[A-Za-z]{3,10}+)\s*+(?P<noun>[A-Za-z]{9,14}+)?+"
    r"[\s*#:]*+(\([^()]*+\)\s*+)?"
)
_SYNONYMS: dict[str, Operation] = {
    "ADD": "ADDED",
    "NEW": "ADDED",
    "MODIFY": "MODIFIED",
    "CHANGED": "MODIFIED",
    "UPDATED": "MODIFIED",
    "REMOVE": "REMOVED",
    "DELETED": "REMOVED",
    "RENAME": "RENAMED",
}
_ENTRY = re.compile(r"###|\s*+([-*+]\s|[0-9]++[.)]\s|FROM:)")
_LABELLED = re.compile(
    r"(?P<marks> {0,3}#*+\s*+\**+)(?P<label>[A-Za-z]{9,13}+)\**+(\s++[0-9.]++)?+\s*+"
    r"(?P<colon>[:：])?+[-–—\s]*+"
)
_LABEL = re.compile(r"requirement\**+\s*+[:：]", re.IGNORECASE)
_MARKER = re.compile(r"^([-*+]|[0-9]{1,9}[.)])\s++")
_NOTE = re.compile(r"[(_]*+(none|n/a|no|nothing|reason|migration|note)(?![a-z])", re.IGNORECASE)
_SIDE = re.compile(r"(?:[-*+]\s|[0-9]{1,9}[.)])?[\s*]*+(from|to)[\s*]*+[:：]", re.IGNORECASE)
_ARROW = re.compile("->|=>|→")

"""What can be written at a place in a delta: a section, or an approved requirement's name."""

import re
from typing import NamedTuple

from rapid_core.specs.findings import Range
from rapid_core.specs.model import OPERATIONS, Delta, Operation, Requirement
from rapid_core.specs.tree import SpecTree
from rapid_lsp.model.files import approved_path, delta_at, spec_at

_LABEL = "### Requirement: "
_STARTED_SECTION = re.compile(r"#{0,2}|## [A-Za-z ]*")
_STARTED_HEADING = r"(?:#{0,3}|### ?[A-Za-z]*)"
_STARTED_ENTRY = {
    "MODIFIED": re.compile(_STARTED_HEADING),
    "REMOVED": re.compile(rf"(?:[-*+] `?)?{_STARTED_HEADING}"),
    "RENAMED": re.compile(rf"(?:[-*+] )?(?:FROM: ?)?`?{_STARTED_HEADING}"),
}
_BEFORE_NAME = re.compile(r"\s*[-*+]?\s*(?:FROM:\s*)?(`?)###\s*Requirement:( ?)", re.IGNORECASE)
_NEXT_BLOCK = re.compile(r"#{1,3}\s")


class Suggestion(NamedTuple):
    """`text` replaces `range`, which lies on the cursor's line, and is matched by `filter`."""

    label: str
    range: Range
    text: str
    filter: str
    approved_text: str | None = None


def suggestions(tree: SpecTree, path: str, line: int, column: int) -> list[Suggestion]:
    delta = delta_at(tree, path)
    if delta is None or line > len(delta.document.lines):
        return []
    written = delta.document.lines[line - 1]
    if written != delta.document.prose[line - 1]:  # Fenced.
        return []
    found: list[Suggestion] = []
    operation = next((s.operation for s in delta.sections if s.line < line <= s.end), None)
    spec = spec_at(tree, approved_path(path))
    if spec and operation and operation != "ADDED":
        for block in _unclaimed(delta, spec.requirements, operation, line):
            found += filter(None, [_entry(delta, block, operation, line, column)])
    if _STARTED_SECTION.fullmatch(written):
        titles = (f"## {operation} Requirements" for operation in OPERATIONS)
        found += (Suggestion(t, delta.document.whole_line(line), t, t) for t in titles)
    return found


def _unclaimed(
    delta: Delta, blocks: tuple[Requirement, ...], operation: Operation, line: int
) -> list[Requirement]:
    """The requirements that no other line names. A renamed one is modified under its new name."""
    if operation == "MODIFIED":
        renames = {old.name: new.name for old, new in delta.renamed}
        blocks = tuple(block._replace(name=renames.get(block.name, block.name)) for block in blocks)
    taken = {
        entry.name
        for kind, entry in delta.entries()
        if entry.range.line != line and {kind, operation} != {"MODIFIED", "RENAMED"}
    }
    return [block for block in blocks if block.name not in taken]


def _entry(
    delta: Delta, block: Requirement, operation: Operation, line: int, column: int
) -> Suggestion | None:
    """A MODIFIED block restates the whole requirement, so an empty one gets the approved text."""
    written = delta.document.lines[line - 1]
    whole = delta.document.whole_line(line)
    body = ""
    if operation == "MODIFIED" and _has_no_body(delta, line):
        body = block.text[len(block.text.partition("\n")[0]) :]
    if match := _BEFORE_NAME.match(written[: column - 1]):
        name = block.name if match[2] else f" {block.name}"
        where = whole._replace(column=match.end() + 1)
        return Suggestion(block.name, where, f"{name}{match[1]}{body}", name, block.text)
    if not _STARTED_ENTRY[operation].fullmatch(written):
        return None
    heading = f"{_LABEL}{block.name}"
    if operation != "RENAMED":
        text = f"{heading}{body}"
    elif "TO:" in delta.document.text(line + 1, line + 1):
        text = f"- FROM: `{heading}`"
    else:
        text = f"- FROM: `{heading}`\n- TO: `{heading}`"
    return Suggestion(block.name, whole, text, f"{written[: column - 1]}{block.name}", block.text)


def _has_no_body(delta: Delta, line: int) -> bool:
    following = next((text for text in delta.document.lines[line:] if text.strip()), None)
    return following is None or _NEXT_BLOCK.match(following) is not None

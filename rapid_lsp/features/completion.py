"""What can be written at a place in a delta: a section, or an approved requirement's name."""

import re

from lsprotocol import types

from rapid_core.specs.findings import Range
from rapid_core.specs.model import OPERATIONS, Delta, Operation, Requirement
from rapid_core.text import inert_line
from rapid_core.workspace.layout import spec_path
from rapid_lsp.features.request import FileRequest, markup
from rapid_lsp.live_specs import delta_at, spec_at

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


def completions(request: FileRequest, params: types.CompletionParams) -> list[types.CompletionItem]:
    line, column = request.file.line_and_column(params.position)
    delta = delta_at(request.tree, request.path)
    if delta is None or line > len(delta.document.lines):
        return []
    written = delta.document.lines[line - 1]
    if written != delta.document.prose[line - 1]:  # Fenced.
        return []
    items = []
    operation = next((s.operation for s in delta.sections if s.line < line <= s.end), None)
    spec = spec_at(request.tree, spec_path(request.capability))
    if spec and operation and operation != "ADDED":
        for block in _unclaimed(delta, spec.requirements, operation, line):
            if entry := _entry(delta, block, operation, line, column):
                items.append(_requirement_item(request, block, *entry))
    if _STARTED_SECTION.fullmatch(written):
        for title in (f"## {operation} Requirements" for operation in OPERATIONS):
            edit = request.file.edit(delta.document.whole_line(line), title)
            kind = types.CompletionItemKind.Keyword
            items.append(types.CompletionItem(title, kind=kind, text_edit=edit))
    for number, item in enumerate(items):
        item.sort_text = f"{number:05}"
    return items


def _requirement_item(
    request: FileRequest, block: Requirement, where: Range, text: str, filter_text: str
) -> types.CompletionItem:
    formats = request.supports("completion.completion_item.documentation_format")
    approved = markup([("", block.text)], "markdown", formats)
    item = types.CompletionItem(
        label=inert_line(block.name),
        kind=types.CompletionItemKind.Reference,
        documentation=approved if formats else approved.value,
        filter_text=filter_text,
    )
    # Neovim inserts only the first line of plain text.
    if "\n" in text and request.supports("completion.completion_item.snippet_support"):
        item.insert_text_format = types.InsertTextFormat.Snippet
        text = re.sub(r"[$}\\]", r"\\\g<0>", text)
    item.text_edit = types.TextEdit(request.file.range(where), text)
    return item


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
) -> tuple[Range, str, str] | None:
    """How to name a requirement on this line: what to replace, with what, and the text to match.

    A MODIFIED block restates the whole requirement, so an empty one gets the approved text.
    """
    written = delta.document.lines[line - 1]
    whole = delta.document.whole_line(line)
    body = ""
    if operation == "MODIFIED" and _has_no_body(delta, line):
        body = block.text[len(block.text.partition("\n")[0]) :]
    if match := _BEFORE_NAME.match(written[: column - 1]):
        name = block.name if match[2] else f" {block.name}"
        where = whole._replace(column=match.end() + 1)
        return where, f"{name}{match[1]}{body}", name
    if not _STARTED_ENTRY[operation].fullmatch(written):
        return None
    heading = f"{_LABEL}{block.name}"
    if operation != "RENAMED":
        text = f"{heading}{body}"
    elif "TO:" in delta.document.text(line + 1, line + 1):
        text = f"- FROM: `{heading}`"
    else:
        text = f"- FROM: `{heading}`\n- TO: `{heading}`"
    return whole, text, f"{written[: column - 1]}{block.name}"


def _has_no_body(delta: Delta, line: int) -> bool:
    following = next((text for text in delta.document.lines[line:] if text.strip()), None)
    return following is None or _NEXT_BLOCK.match(following) is not None

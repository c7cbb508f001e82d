"""What the answers about one file share: the request, and text that cannot become a link."""

import functools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types

from rapid_core.text import inert, inert_line
from rapid_core.workspace.layout import capability_of
from rapid_lsp.open_project import OpenProject


class FileRequest:
    """A request about a file that Rapid knows: one in `openspec/`, or a rapid.toml."""

    def __init__(self, project: OpenProject, path: Path, client: types.ClientCapabilities) -> None:
        self.project = project
        self.file = project.documents.read(path)
        self.path = project.relative(path)
        self.capability = capability_of(self.path) or ""  # Of a spec or a delta.
        self.tree = project.specs.tree()
        self._capabilities: Any = client.text_document

    def supports(self, name: str) -> Any:
        """A capability of the client's, by its path below `text_document`."""
        return functools.reduce(
            lambda o, n: o and getattr(o, n), name.split("."), self._capabilities
        )


def markup(
    parts: Iterable[tuple[str, str]], language: str, formats: Sequence[types.MarkupKind] | None
) -> types.MarkupContent:
    """Sentences, each with a quotation in `language`, in one of the client's `formats`."""
    is_markdown = types.MarkupKind.Markdown in (formats or ())
    blocks = []
    for sentence, quotation in parts:
        sentence, quotation = inert_line(sentence), inert(quotation)
        if is_markdown:
            sentence = re.sub(r"[\\`*_\[\]<>&~|$]", r"\\\g<0>", sentence)
            fence = "`" + max(re.findall("``+", quotation), key=len, default="``")
            quotation = quotation and f"{fence}{language}\n{quotation}\n{fence}"
        blocks += [sentence, quotation]
    kind = types.MarkupKind.Markdown if is_markdown else types.MarkupKind.PlainText
    return types.MarkupContent(kind, "\n\n".join(filter(None, blocks)))

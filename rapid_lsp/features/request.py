"""What every answer about one file starts from."""

import functools
from pathlib import Path
from typing import Any

from lsprotocol import types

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

"""Between the editor's URIs and positions, and Rapid's paths and ranges."""

import os
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from rapid_core.specs.findings import Range
from rapid_core.specs.markdown import BOM, split_lines
from rapid_lsp.model.buffers import Buffers
from rapid_lsp.model.roots import resolved


class Opened(NamedTuple):
    uri: str
    version: int


class Documents:
    def __init__(self, server: LanguageServer) -> None:
        self.buffers = Buffers()
        self.opened: dict[Path, Opened] = {}
        self._server = server
        self._paths: dict[str, Path] = {}
        self._folders: dict[Path, Path] = {}

    def folders(self) -> set[Path]:
        """The workspace folders with links followed, whose spelling `uri` then keeps."""
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()]
        spelt = (Path(path) for uri in uris if (path := to_fs_path(uri)))
        self._folders = {Path(os.path.realpath(folder)): folder for folder in spelt}
        return set(self._folders)

    def put(self, uri: str, version: int) -> Path | None:
        """Take a document's new text from pygls. None if it is not a file."""
        if path := self.path(uri):
            self._paths[uri], self.opened[path] = path, Opened(uri, version)
            self.buffers.put(path, self._server.workspace.get_text_document(uri).source)
        return path

    def close(self, uri: str) -> Path | None:
        if path := self._paths.pop(uri, None):
            self.opened.pop(path, None)
            self.buffers.close(path)
        return path

    def path(self, uri: str) -> Path | None:
        if uri in self._paths:
            return self._paths[uri]
        spelt = to_fs_path(uri)
        return resolved(Path(spelt)) if spelt else None

    def uri(self, path: Path) -> str:
        if path in self.opened:
            return self.opened[path].uri
        for real, spelt in self._folders.items():
            if path.is_relative_to(real):
                return (spelt / path.relative_to(real)).as_uri()
        return path.as_uri()

    def ruler(self, path: Path) -> "Ruler":
        return Ruler(self.buffers.text(path), self._server)


class Ruler:
    """Converts the positions of one text, in the encoding agreed with the client.

    pygls's own lines also end at characters such as U+2028, which no editor counts.
    """

    def __init__(self, text: str, server: LanguageServer) -> None:
        self._lines = split_lines(text)
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        self._units = server.workspace.position_codec.client_num_units
        self._bom = self._units(BOM) if text.startswith(BOM) else 0

    def range(self, where: Range) -> types.Range:
        return types.Range(self._position(*where[:2]), self._position(*where[2:]))

    def lines(self, first: int, last: int) -> types.Range:
        return types.Range(self._position(first, 1), self._position(last, None))

    def edit(self, where: Range, text: str) -> types.TextEdit:
        return types.TextEdit(self.range(where), text.replace("\n", self._line_end))

    def place(self, position: types.Position) -> tuple[int, int]:
        """A line and a column, from 1."""
        line = self._lines[position.line] if position.line < len(self._lines) else ""
        left, column = position.character - (0 if position.line else self._bom), 0
        while column < len(line) and left > 0:
            left, column = left - self._units(line[column]), column + 1
        return position.line + 1, column + 1

    def _position(self, line: int, column: int | None) -> types.Position:
        if line > len(self._lines):
            line, column = len(self._lines), None
        before = self._lines[line - 1][: column and column - 1]
        units = len(before) if before.isascii() else self._units(before)
        return types.Position(line - 1, units + (self._bom if line == 1 else 0))

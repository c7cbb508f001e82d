"""Files as the editor has them, and the way between its URIs and positions and Rapid's."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from rapid_core.specs.findings import Range
from rapid_core.specs.markdown import BOM, split_lines
from rapid_core.specs.tree import MAX_FILE_BYTES
from rapid_lsp.roots import holds, resolve_links


class Buffer(NamedTuple):
    uri: str
    version: int
    text: str


class FileText:
    """A file's lines, with its positions in the encoding agreed with the client.

    pygls's own lines also end at characters such as U+2028, which no editor counts.
    """

    def __init__(self, uri: str, text: str, codec: PositionCodec) -> None:
        self.uri = uri
        self.text = text
        self.lines = split_lines(text)
        self._units = codec.client_num_units
        self._bom = self._units(BOM) if text.startswith(BOM) else 0

    def range(self, where: Range) -> types.Range:
        return types.Range(self._position(*where[:2]), self._position(*where[2:]))

    def span(self, first_line: int, last_line: int) -> types.Range:
        return types.Range(self._position(first_line, 1), self._position(last_line, None))

    def location(self, where: Range) -> types.Location:
        return types.Location(self.uri, self.range(where))

    def edit(self, where: Range, text: str) -> types.TextEdit:
        line_end = "\r\n" if "\r\n" in self.text else "\n"
        return types.TextEdit(self.range(where), text.replace("\n", line_end))

    def line_and_column(self, position: types.Position) -> tuple[int, int]:
        line = self.lines[position.line] if position.line < len(self.lines) else ""
        left, column = position.character - (0 if position.line else self._bom), 0
        while column < len(line) and left > 0:
            left, column = left - self._units(line[column]), column + 1
        return position.line + 1, column + 1

    def _position(self, line: int, column: int | None) -> types.Position:
        if line > len(self.lines):
            line, column = len(self.lines), None
        before = self.lines[line - 1][: column and column - 1]
        units = len(before) if before.isascii() else self._units(before)
        return types.Position(line - 1, units + (self._bom if line == 1 else 0))


class Documents:
    """Open buffers first, then the disk. Paths have their links resolved."""

    def __init__(self) -> None:
        self.buffers: dict[Path, Buffer] = {}
        self.folders: dict[Path, Path] = {}  # The workspace's, and how the editor spells each.
        self.codec = PositionCodec()
        self._seen_on_disk: set[Path] = set()

    def put(self, path: Path, buffer: Buffer) -> None:
        self.buffers[path] = buffer
        self._is_deleted(path)

    def close(self, path: Path) -> None:
        self.buffers.pop(path, None)
        self._seen_on_disk.discard(path)

    def path(self, uri: str) -> Path | None:
        """The file at a URI; None for another scheme. An open one keeps the path it had."""
        for path, buffer in self.buffers.items():
            if buffer.uri == uri:
                return path
        return resolve_links(Path(spelt)) if (spelt := to_fs_path(uri)) else None

    def read(self, path: Path) -> FileText:
        if buffer := self.buffers.get(path):
            return FileText(buffer.uri, buffer.text, self.codec)
        return FileText(self.uri(path), _saved_text(path), self.codec)

    def uri(self, path: Path) -> str:
        """The URI by which the editor knows a place in one of its folders."""
        top = next((folder for folder in self.folders if holds(folder, path)), None)
        return (self.folders[top] / path.relative_to(top) if top else path).as_uri()

    def texts_below(self, folder: Path) -> dict[Path, str]:
        """The buffers in a folder, bar those that would bring back a deleted or archived file."""
        return {
            path: buffer.text
            for path, buffer in self.buffers.items()
            if holds(folder, path) and not self._is_deleted(path)
        }

    def is_unsaved(self, path: Path) -> bool:
        buffer = self.buffers.get(path)
        return buffer is not None and _normalize(buffer.text) != _normalize(_saved_text(path))

    def _is_deleted(self, path: Path) -> bool:
        if os.path.exists(path):
            self._seen_on_disk.add(path)
            return False
        return path in self._seen_on_disk


def _saved_text(path: Path) -> str:
    """The text on disk; nothing for whatever is not a readable file of a modest size."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_bytes().decode("utf-8-sig", errors="replace")
    return ""


def _normalize(text: str) -> str:
    """Level the byte order mark, line ends and final newline, in which editors differ."""
    return "\n".join(split_lines(text)).removesuffix("\n")

"""The text of files as the editor has them: open buffers first, then the disk."""

import contextlib
import os
from pathlib import Path

from rapid_core.specs.disk import MAX_FILE_BYTES
from rapid_core.specs.markdown import split_lines
from rapid_lsp.model.watch_scope import holds


class Buffers:
    def __init__(self) -> None:
        self.texts: dict[Path, str] = {}
        self._seen_on_disk: set[Path] = set()

    def put(self, path: Path, text: str) -> None:
        self.texts[path] = text
        self._is_deleted(path)

    def close(self, path: Path) -> None:
        self.texts.pop(path, None)
        self._seen_on_disk.discard(path)

    def below(self, folder: Path) -> dict[Path, str]:
        """A buffer whose file was deleted or archived is left out, or it would bring it back."""
        return {
            path: text
            for path, text in self.texts.items()
            if holds(folder, path) and not self._is_deleted(path)
        }

    def text(self, path: Path) -> str:
        return self.texts[path] if path in self.texts else _saved_text(path)

    def lines(self, path: Path) -> list[str]:
        return split_lines(self.text(path))

    def is_unsaved(self, path: Path) -> bool:
        """Editors differ in the byte order mark, line ends and final newline that they send."""
        return path in self.texts and _plain(self.texts[path]) != _plain(_saved_text(path))

    def _is_deleted(self, path: Path) -> bool:
        if os.path.exists(path):
            self._seen_on_disk.add(path)
            return False
        return path in self._seen_on_disk


def _saved_text(path: Path) -> str:
    """Nothing, for whatever is not a readable file of a modest size."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_bytes().decode("utf-8-sig", errors="replace")
    return ""


def _plain(text: str) -> str:
    return "\n".join(split_lines(text)).removesuffix("\n")

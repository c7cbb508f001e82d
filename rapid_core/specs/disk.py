"""Reading files and folders for validation, each once."""

import os
import stat
from pathlib import Path
from typing import Literal, NamedTuple

from rapid_core.specs.markdown import split_lines

MAX_FILE_BYTES = 5 * 1024 * 1024

Kind = Literal["file", "folder", "linked folder"]


class Source(NamedTuple):
    """A file's text. `refusal` says why there is none; `bad_byte` is the first that isn't UTF-8."""

    text: str
    refusal: str | None = None
    bad_byte: tuple[int, int] | None = None


class Disk:
    def __init__(self, root: Path) -> None:
        self._prefix = os.path.join(root, "")
        self._sources: dict[str, Source | None] = {}
        self._listings: dict[str, dict[str, Kind]] = {}

    def read(self, path: str) -> Source | None:
        if path not in self._sources:
            self._sources[path] = _read(self.locate(path))
        return self._sources[path]

    def entries(self, folder: str) -> dict[str, Kind]:
        if folder not in self._listings:
            self._listings[folder] = _list(self.locate(folder))
        return self._listings[folder]

    def holders(self, folder: str, inner: str) -> list[str]:
        """The folders in `folder` that hold the path `inner`."""
        base = self.locate(folder)
        names = os.listdir(base) if os.path.isdir(base) else []
        holding = [name for name in names if os.access(f"{base}/{name}/{inner}", os.F_OK)]
        return [name for name in holding if not os.path.islink(f"{base}/{name}")]

    def locate(self, path: str) -> str:
        """Paths in `openspec/` are the project's. The user's own schemas have absolute ones."""
        return self._prefix + path if path.startswith("openspec") else path


def unsaved(text: str) -> Source:
    return _decode(text[: MAX_FILE_BYTES + 1].encode(errors="replace"))


def _list(folder: str) -> dict[str, Kind]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name: _kind(entry) for entry in entries}
    except (FileNotFoundError, NotADirectoryError):
        return {}


def _kind(entry: os.DirEntry[str]) -> Kind:
    if entry.is_dir(follow_symlinks=False):
        return "folder"
    return "linked folder" if entry.is_symlink() and os.path.isdir(entry) else "file"


def _read(path: str) -> Source | None:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return Source("", "it is not a file")
        if status.st_size > MAX_FILE_BYTES:
            return _TOO_LARGE
        with open(path, "rb", buffering=0) as file:
            return _decode(file.readall())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return Source("", str(error.strerror).lower())


def _decode(content: bytes) -> Source:
    if len(content) > MAX_FILE_BYTES:
        return _TOO_LARGE
    try:
        return Source(content.decode())
    except UnicodeDecodeError as error:
        before = split_lines(content[: error.start].decode())
        return Source(content.decode(errors="replace"), None, (len(before), len(before[-1]) + 1))


_TOO_LARGE = Source("", "it is over the limit of 5 MB")

"""Reading files and folders for validation, each once."""

import os
import stat
from pathlib import Path
from typing import Literal, NamedTuple

from rapid_core.specs.findings import FILE_START, Range, SpecFinding
from rapid_core.specs.markdown import split_lines
from rapid_core.specs.rules import finding
from rapid_core.workspace.layout import OPENSPEC, classify

MAX_FILE_BYTES = 5 * 1024 * 1024

Kind = Literal["file", "folder", "other link"]


class Source(NamedTuple):
    """A file's text. `refusal` says why there is none; `bad_byte` is the first that isn't UTF-8."""

    text: str
    refusal: str | None = None
    bad_byte: tuple[int, int] | None = None


class FileCache:
    def __init__(self, root: Path) -> None:
        self._prefix = os.path.join(root, "")
        self._sources: dict[str, Source | None] = {}
        self._listings: dict[str, dict[str, Kind]] = {}

    def read(self, path: str) -> Source | None:
        if path not in self._sources:
            self._sources[path] = self._read(path)
        return self._sources[path]

    def entries(self, folder: str) -> dict[str, Kind]:
        if folder not in self._listings:
            self._listings[folder] = _list(self.locate(folder))
        return self._listings[folder]

    def folders_holding(self, folder: str, inner: str) -> list[str]:
        """The folders in `folder` that hold the path `inner`."""
        base = self.locate(folder)
        names = os.listdir(base) if os.path.isdir(base) else []
        holding = [name for name in names if os.access(f"{base}/{name}/{inner}", os.F_OK)]
        return [name for name in holding if not os.path.islink(f"{base}/{name}")]

    def locate(self, path: str) -> str:
        """The absolute path. Only the user's own schemas, outside `openspec/`, have one already."""
        return self._prefix + path if path.startswith(OPENSPEC) else path

    def _read(self, path: str) -> Source | None:
        location = self.locate(path)
        try:
            status = os.lstat(location)
            if stat.S_ISLNK(status.st_mode):
                status = os.stat(location)
                if home := self._folder_left_by(path):
                    return Source("", f"it is a link that leads out of {home}")
            if not stat.S_ISREG(status.st_mode):
                return Source("", "it is not a file")
            if status.st_size > MAX_FILE_BYTES:
                return _TOO_LARGE
            with open(location, "rb", buffering=0) as file:
                return _decode(file.readall())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return Source("", str(error.strerror).lower())

    def _folder_left_by(self, link: str) -> str | None:
        """The `specs/` or change that a link to Markdown leads out of, which OpenSpec refuses."""
        found = classify(link)
        if found is None or not found.inner.endswith(".md"):
            return None
        in_deltas = found.area != "approved" and found.inner.startswith("specs/")
        home = f"{found.folder}/specs" if in_deltas else found.folder
        target, folder = (os.path.realpath(self.locate(path)) for path in (link, home))
        return None if Path(target).is_relative_to(folder) else home


def unsaved_source(text: str) -> Source:
    return _decode(text[: MAX_FILE_BYTES + 1].encode(errors="replace"))


def unreadable_finding(path: str, source: Source, *, compat: bool) -> SpecFinding | None:
    """The finding for a file that cannot be read, if this is one.

    OpenSpec reads bytes that are not UTF-8, and archive then writes U+FFFD in their place.
    """
    if source.refusal:
        message = f"This cannot be read: {source.refusal}. Make it an ordinary file under 5 MB."
        return finding("unreadable-file", path, FILE_START, message)
    if source.bad_byte and not compat:
        line, column = source.bad_byte
        message = "This file is not UTF-8, starting here. Save it as UTF-8."
        return finding("unreadable-file", path, Range(line, column, line, column + 1), message)
    return None


def _list(folder: str) -> dict[str, Kind]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name: _kind(entry) for entry in entries}
    except (FileNotFoundError, NotADirectoryError):
        return {}


def _kind(entry: os.DirEntry[str]) -> Kind:
    if entry.is_dir(follow_symlinks=False):
        return "folder"
    return "other link" if entry.is_symlink() and not os.path.isfile(entry) else "file"


def _decode(content: bytes) -> Source:
    if len(content) > MAX_FILE_BYTES:
        return _TOO_LARGE
    try:
        return Source(content.decode())
    except UnicodeDecodeError as error:
        before = split_lines(content[: error.start].decode())
        return Source(content.decode(errors="replace"), None, (len(before), len(before[-1]) + 1))


_TOO_LARGE = Source("", "it is over the limit of 5 MB")

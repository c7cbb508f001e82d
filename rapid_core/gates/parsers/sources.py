"""Finding the project's file behind a path as some tool spelt it."""

import contextlib
import copy
import itertools
import os
import re
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from rapid_core.workspace.files import stored_size
from rapid_core.workspace.project import Repository, find_repository

DRIVE = r"(?:[A-Za-z]:(?=[/\\]))?"
"""How a path may begin on Windows, for patterns that otherwise end a path at a colon."""
_DEPENDENCIES = frozenset(("node_modules", "site-packages", "dist-packages"))
_NOT_SOURCES = _DEPENDENCIES | {"__pycache__", "build", "dist", "target", "vendor", "venv"}
_VENDORED = re.compile(r"vendor/.*\.(?:php|rb)")  # Where Composer and Bundler install.
_MOST_FOLDERS = 20_000
_MOST_SOURCE_BYTES = 5 * 1024 * 1024


class Sources:
    """Remembers what it has seen, so make a new one to see later changes.

    `cwd` is the folder below `root` that the tool ran in. Paths are always given from `root`.
    """

    def __init__(self, root: Path, cwd: str = "") -> None:
        self.root, self.cwd = str(root), cwd
        self._is_file: dict[str, bool] = {}
        self._found: dict[tuple[str, str], str | None] = {}
        self._lines: dict[str, Sequence[str]] = {}

    def inside(self, cwd: str) -> "Sources":
        """The same files, for a tool that ran in another folder."""
        other = copy.copy(self)
        other.cwd, other._found = cwd, {}
        return other

    def named(self, name: str) -> Sequence[str]:
        """The project's own files that have this name."""
        return self._by_name.get(name, ())

    def is_file(self, path: str) -> bool:
        if path not in self._is_file:
            self._is_file[path] = os.path.isfile(os.path.join(self.root, path))
        return self._is_file[path]

    def spelling(self, printed: str) -> str:
        """The file if it can be found, and otherwise the path as tidy as it gets."""
        return self.find(printed) or self._relative(printed)

    def find(self, printed: str, near: str = "") -> str | None:
        """An existing file. A tool that runs in a subfolder prints only the end of the path.

        `near`, a package or module, chooses between files of the same name.
        """
        if (printed, near) not in self._found:
            path = self._relative(printed)
            is_exact = self.is_file(path) and ("/" in path or not near)
            found = path if is_exact else self._by_ending(path, near) or self._from_above(path)
            self._found[printed, near] = found
        return self._found[printed, near]

    def own(self, printed: str, near: str = "") -> str | None:
        """Like `find`, but not a file of a dependency."""
        path = self.find(printed, near)
        return None if path is None or is_foreign(path) else path

    def lines(self, path: str) -> Sequence[str]:
        if path not in self._lines:
            self._lines[path] = ()
            file = Path(self.root, path)
            with contextlib.suppress(OSError):
                if 0 < stored_size(file) <= _MOST_SOURCE_BYTES:
                    self._lines[path] = file.read_text("utf-8-sig", "replace").split("\n")
        return self._lines[path]

    def _relative(self, printed: str) -> str:
        if printed.startswith("file:"):
            printed = unquote(re.sub(r"^file:(?://[^/]*)?(?:/(?=[A-Za-z]:))?", "", printed))
        path = os.path.normpath(printed)
        if os.path.isabs(path):
            with contextlib.suppress(OSError, ValueError):
                path = path if path.startswith(self.root + os.sep) else os.path.realpath(path)
            if path.startswith(self.root + os.sep):
                path = path[len(self.root) + 1 :]
            elif self._repository and path.startswith(f"{self._repository.worktree}{os.sep}"):
                path = os.path.relpath(path, self.root)
        elif self.cwd and self.is_file(inside := os.path.normpath(os.path.join(self.cwd, path))):
            path = inside
        return path.replace(os.sep, "/")

    def _by_ending(self, path: str, near: str) -> str | None:
        if os.path.isabs(path):
            return None
        named = self.named(path.rpartition("/")[2])
        candidates = [file for file in named if f"/{file}".endswith(f"/{path}")]
        candidates = [file for file in candidates if file.startswith(f"{self.cwd}/")] or candidates
        if near and len(candidates) > 1:
            inside = [file for file in candidates if f"/{near}/{path}".endswith(f"/{file}")]
            candidates = sorted(inside, key=len)[-1:]
        return candidates[0] if len(candidates) == 1 else None

    def _from_above(self, path: str) -> str | None:
        """In a workspace's member, Cargo prints paths from the workspace's root."""
        parts = Path(self.root).parts
        for depth in range(1, min(len(parts), path.count("/") + 1)):
            lead = "/".join(parts[-depth:]) + "/"
            if path.startswith(lead) and self.is_file(path.removeprefix(lead)):
                return path.removeprefix(lead)
        return None

    @cached_property
    def _repository(self) -> Repository | None:
        return find_repository(Path(self.root))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for folder, subfolders, names in itertools.islice(os.walk(self.root), _MOST_FOLDERS):
            subfolders[:] = [s for s in subfolders if s not in _NOT_SOURCES and s[0] != "."]
            prefix = f"{folder}/"[len(self.root) + 1 :].replace(os.sep, "/")
            for name in names:
                files.setdefault(name, []).append(prefix + name)
        return files


def without_root(text: str, root: str, instead: str) -> str:
    """The text with `instead` for the project's folder, so that it reads alike in any checkout."""
    if sys.platform != "win32":
        return text.replace(root, instead)
    spellings = r"[/\\]+".join(map(re.escape, re.split(r"[/\\]", root)))
    return re.sub(
        rf"(?i){spellings}(\S*)", lambda path: instead + re.sub(r"\\+", "/", path[1]), text
    )


def is_foreign(path: str) -> bool:
    """Whether a path from `Sources` lies outside the repository, or in a dependency."""
    is_installed = _VENDORED.fullmatch(path) or not _DEPENDENCIES.isdisjoint(path.split("/"))
    return os.path.isabs(path) or bool(is_installed)

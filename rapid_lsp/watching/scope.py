"""Which folders can hold a project or change a snapshot, and so are worth watching."""

import os
import re
from enum import Enum, auto
from pathlib import Path

from rapid_core.workspace import git
from rapid_core.workspace.plain_folder import is_skipped_folder
from rapid_core.workspace.project import CONFIG_FILE, find_repository
from rapid_lsp.roots import SPECS_FOLDER

_SPEC_PATH = re.compile(rf"[/\\]{SPECS_FOLDER}(?:\Z|[/\\](?:specs|changes|schemas|config)\b)")
_LIST_IGNORED = (
    *("-c", "core.fsmonitor=", "status", "--porcelain", "-z", "--no-renames"),
    *("--ignored=matching", "--untracked-files=all", "--ignore-submodules=all"),
)


class WatchMode(Enum):
    WATCH = auto()
    POLL = auto()
    """It is part of a snapshot, but likely to be huge."""
    SKIP = auto()


class IgnoredPaths:
    """The paths that git ignores, in each worktree met. Specs and rapid.toml never count."""

    def __init__(self) -> None:
        self._by_worktree: dict[str, set[str]] = {}
        self._all: set[str] = set()

    def __contains__(self, path: str) -> bool:
        return path in self._all

    def replace(self, worktree: str, paths: set[str]) -> set[str]:
        """Set what one worktree ignores. Returns the paths for which that is a change."""
        before = self._by_worktree.get(worktree, set())
        self._by_worktree[worktree] = paths
        self._all -= before
        self._all |= paths
        return before ^ paths

    def worktree_of(self, path: str) -> str | None:
        """The worktree whose snapshots would hold this path."""
        while path not in self._by_worktree:
            if path in self._all or path == (path := os.path.dirname(path)):
                return None
        return path

    def watch_mode(self, folder: str) -> WatchMode:
        parent, name = os.path.split(folder)
        if name == ".git" or folder in self._all:
            return WatchMode.SKIP
        if os.path.islink(folder):
            is_first_link = name == SPECS_FOLDER and os.path.realpath(parent) == parent
            return WatchMode.WATCH if is_first_link else WatchMode.SKIP
        if is_spec_path(folder):
            return WatchMode.WATCH
        if self.worktree_of(folder) is None:
            return WatchMode.SKIP if is_skipped_folder(name) else WatchMode.WATCH
        return WatchMode.POLL if name == "node_modules" else WatchMode.WATCH


def list_ignored(folder: str) -> tuple[str, set[str]] | None:
    """The worktree that holds a folder and what git ignores there; None without a working git."""
    try:
        if (repository := find_repository(Path(folder))) is None:
            return None
        report = os.fsdecode(git.run(repository.worktree, *_LIST_IGNORED))
    except (git.GitError, OSError):
        return None
    paths = (repository.worktree / line[3:] for line in report.split("\0") if line[:2] == "!!")
    kept = (path for path in paths if path.name != CONFIG_FILE and not is_spec_path(str(path)))
    return str(repository.worktree), set(map(str, kept))


def is_spec_path(path: str) -> bool:
    return _SPEC_PATH.search(path) is not None

"""Which folders can hold a project or change a snapshot, and so are worth watching."""

import os
from pathlib import Path

from rapid_core.workspace import git
from rapid_core.workspace.layout import CHANGES, CONFIG_FILES, OPENSPEC, SCHEMAS, SPECS
from rapid_core.workspace.project import CONFIG_FILE, find_repository
from rapid_core.workspace.snapshot import is_skipped_folder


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

    def skips(self, folder: str) -> bool:
        """Whether a folder is left out: it holds no spec, project or part of a snapshot."""
        parent, name = os.path.split(folder)
        if name == ".git" or folder in self._all:
            return True
        if os.path.islink(folder):
            return name != OPENSPEC or os.path.realpath(parent) != parent  # Follow one link only.
        return is_skipped_folder(name) and not (is_spec_path(folder) or self.worktree_of(folder))


def list_ignored(folder: str) -> tuple[str, set[str]] | None:
    """The worktree that holds a folder and what git ignores there; None without a working git."""
    try:
        if (repository := find_repository(Path(folder))) is None:
            return None
        ignored = git.ignored_paths(repository.worktree)
    except (git.GitError, OSError):
        return None
    paths = (repository.worktree / path for path in ignored)
    kept = (path for path in paths if path.name != CONFIG_FILE and not is_spec_path(str(path)))
    return str(repository.worktree), set(map(str, kept))


def is_spec_path(path: str) -> bool:
    """Whether an absolute path is an `openspec/`, or in a part of one that validation reads."""
    path = f"{path.replace(os.sep, '/')}/"
    parts = (SPECS, CHANGES, SCHEMAS, *CONFIG_FILES)
    return path.endswith(f"/{OPENSPEC}/") or any(f"/{part}/" in path for part in parts)

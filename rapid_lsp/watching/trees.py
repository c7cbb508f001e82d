"""Following whole trees: the folders that can hold a project or change a snapshot."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from rapid_core.workspace import git
from rapid_core.workspace.layout import CHANGES, CONFIG_FILES, OPENSPEC, SCHEMAS, SPECS
from rapid_core.workspace.project import CONFIG_FILE, find_repository
from rapid_core.workspace.snapshot import is_skipped_folder
from rapid_lsp.roots import MARKERS
from rapid_lsp.watching.notifier import POLL_SECONDS, SETTLE_SECONDS, FileEvent, create_notifier

_FOLDERS_PER_TURN = 50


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


class TreeWatcher:
    """Reports changed paths; a folder stands for everything below it.

    A walk also reports each marker that it meets, which is how projects are found. Folders that
    cannot be watched are reported every few seconds, changed or not.
    """

    def __init__(self, report: Callable[[set[str]], None]) -> None:
        self._report = report
        self._notifier = create_notifier(self._receive, recursive=True)
        self._ignored = IgnoredPaths()
        self._trees: set[str] = set()
        self._children: dict[str, set[str]] = {}  # Of every folder walked.
        self._unwatched: set[str] = set()
        self._unwalked: set[str] = set()
        self._outdated: set[str] = set()  # Worktrees where git may now ignore other paths.
        self._wake = asyncio.Event()

    def follow(self, folders: Iterable[Path]) -> None:
        """Replace the trees."""
        before, self._trees = self._trees, set(map(str, folders))
        for tree in before - self._trees:
            self.rewalk(tree)
        if added := self._trees - before:
            self._unwalked |= added
            self._wake.set()

    def covers(self, file: Path) -> bool:
        return str(file.parent) in self._children and str(file) not in self._ignored

    def rewalk(self, folder: str) -> None:
        """Forget what is known of a folder, and look at it again."""
        self._children.get(os.path.dirname(folder), set()).discard(folder)
        stack = [folder]
        while stack:
            current = stack.pop()
            stack += self._children.pop(current, ())
            self._unwatched.discard(current)
            self._notifier.remove(current)
            if current in self._trees:
                self._unwalked.add(current)
        self._unwalked.add(folder)
        self._wake.set()

    def reconsider(self, path: str) -> None:
        """Ask git again what it ignores in the worktree of this path."""
        if worktree := self._ignored.worktree_of(path):
            self._outdated.add(worktree)
            self._wake.set()

    async def run(self) -> None:
        try:
            while True:
                try:
                    async with asyncio.timeout(POLL_SECONDS if self._unwatched else None):
                        await self._wake.wait()
                except TimeoutError:
                    unwatched = self._unwatched
                    self._report({f for f in unwatched if os.path.dirname(f) not in unwatched})
                    continue
                await asyncio.sleep(SETTLE_SECONDS)
                self._wake.clear()
                folders, self._unwalked = self._unwalked, set()
                while self._outdated:
                    await self._ask_git(self._outdated.pop())
                await self._walk(folders)
        finally:
            self._notifier.close()

    def _receive(self, events: list[FileEvent]) -> None:
        for path, replaced in events:
            is_new_folder = replaced and os.path.isdir(path)
            if is_new_folder or (replaced and path in self._children):
                self.rewalk(path)
            if is_new_folder or os.path.basename(path) == ".gitignore":
                self.reconsider(path)
        if changed := {path for path, replaced in events if replaced or path not in self._ignored}:
            self._report(changed)

    async def _ask_git(self, folder: str) -> None:
        if found := await asyncio.to_thread(list_ignored, folder):
            for path in self._ignored.replace(*found):
                if os.path.isdir(path):
                    self.rewalk(path)

    async def _walk(self, starts: set[str]) -> None:
        """Watch these trees: breadth first and specs first, so that a full budget costs least."""
        queue, found = deque(sorted(starts)), set()
        while queue:
            subfolders, markers = await self._visit(queue.popleft())
            found |= markers
            for subfolder in subfolders:
                (queue.appendleft if is_spec_path(subfolder) else queue.append)(subfolder)
            if len(self._children) % _FOLDERS_PER_TURN == 0:  # Let the editor's messages in.
                await asyncio.sleep(0)
        # Whatever was written before its folder was watched is covered by this.
        if found := found | (starts & self._children.keys()):
            self._report(found)

    async def _visit(self, folder: str) -> tuple[list[str], set[str]]:
        """Watch one folder, if it is in scope. Returns its subfolders and its markers."""
        parent, is_tree = os.path.dirname(folder), folder in self._trees
        if not (is_tree or parent in self._children):
            return [], set()
        if (not is_tree and self._ignored.skips(folder)) or not os.path.isdir(folder):
            return [], set()
        self._children.get(parent, set()).add(folder)
        if folder in self._children:
            return [], set()
        self._children[folder] = set()
        if os.path.basename(folder) == "node_modules" and not (is_tree or is_spec_path(folder)):
            self._unwatched.add(folder)  # It is part of a snapshot, but likely to be huge.
            return [], set()
        if not self._notifier.add(folder):
            self._unwatched.add(folder)
        entries = _entries(folder)  # Only once it is watched, so that nothing falls between.
        is_worktree = any(entry.name == ".git" for entry in entries)
        if is_worktree or (is_tree and self._ignored.worktree_of(folder) is None):
            await self._ask_git(folder)
        subfolders = [e.path for e in entries if e.is_symlink() or e.is_dir()]
        return subfolders, {entry.path for entry in entries if entry.name in MARKERS}


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except OSError:
        return []

"""Following single files and folders, which need not exist yet: the records of git and Rapid."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rapid_core.gates.places import folder_of
from rapid_core.ledger.database import FILE_NAME
from rapid_core.ledger.streams import ledger_of
from rapid_core.runs.review_folder import review_folder
from rapid_core.workspace.project import Project
from rapid_lsp.roots import holds
from rapid_lsp.watching.notifier import POLL_SECONDS, FileEvent, create_notifier

IGNORE_RULES = ("index", "exclude")
"""Git's files whose change can alter what it ignores."""


class PathWatcher:
    """Reports a change to one of the paths, to an entry of one, or to a folder on the way.

    Each is seen through the nearest folder that exists, so call `follow` again after a report.
    """

    def __init__(self, report: Callable[[set[str]], None]) -> None:
        self._report = report
        self._notifier = create_notifier(self._receive, recursive=False)
        self._paths: set[str] = set()
        self._on_the_way: set[str] = set()
        self._folders: set[str] = set()
        self._poll: asyncio.TimerHandle | None = None

    def follow(self, paths: Iterable[Path]) -> bool:
        """Replace the paths. True if more is watched than before, so that they may be outdated."""
        wanted = set(paths)
        self._paths = set(map(str, wanted))
        self._on_the_way = {str(folder) for path in wanted for folder in path.parents}
        before, self._folders = self._folders, set(map(_nearest_folder, self._paths))
        for folder in before - self._folders:
            self._notifier.remove(folder)
        unwatched = {folder for folder in self._folders if not self._notifier.add(folder)}
        if unwatched and self._poll is None:
            self._poll = asyncio.get_running_loop().call_later(POLL_SECONDS, self._guess, unwatched)
        return not self._folders <= before

    def close(self) -> None:
        self._notifier.close()
        if self._poll:
            self._poll.cancel()

    def _guess(self, unwatched: set[str]) -> None:
        self._poll = None
        self._report(unwatched)

    def _receive(self, events: list[FileEvent]) -> None:
        changed = set()
        for path, replaced in events:
            for folder in [folder for folder in self._folders if replaced and holds(path, folder)]:
                self._folders.remove(folder)
                self._notifier.remove(folder)
            if path in self._on_the_way or not self._paths.isdisjoint(
                (path, os.path.dirname(path))
            ):
                changed.add(path)
        if changed:
            self._report(changed)


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def record_paths(project: Project) -> set[Path]:
    """Files, and folders whose entries count. No read by Rapid or git alters any of them."""
    paths = {folder_of(project, "records"), folder_of(project, "running"), review_folder(project)}
    paths.add(ledger_of(project).folder / FILE_NAME)
    repository = project.repository
    if repository is None:
        return {*paths, project.root / ".git" / "HEAD"}
    for git_dir in (repository.git_dir, *_submodules(repository.git_dir / "modules")):
        paths |= {git_dir / name for name in ("HEAD", "index", "reftable")}
    paths |= {
        repository.common_dir / n for n in ("packed-refs", "reftable", "config", "info/exclude")
    }
    for refs in (repository.common_dir / "refs" / kind for kind in ("heads", "remotes")):
        paths |= {refs, *(Path(folder) for folder, _, _ in os.walk(refs))}
    return paths


def is_affected(project: Project, changed: Iterable[Path]) -> bool:
    """Whether one of these paths lies in, or holds, the project's worktree or its records."""
    records = [project.repository.common_dir] if project.repository else []
    folders = (project.top, *(records or [project.cache_dir, project.data_dir]))
    return any(holds(folder, path) or holds(path, folder) for path in changed for folder in folders)


def _submodules(modules: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(modules):
        if "HEAD" in files:
            subfolders[:] = [name for name in subfolders if name == "modules"]
            yield Path(folder)

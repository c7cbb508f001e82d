"""When the hooks of an agent's session last fired."""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rapid_core.workspace import cache
from rapid_core.workspace.project import Project

MOST_SESSIONS = 200


class AgentSession:
    """One session's dealings with one project, in whichever worktree."""

    def __init__(self, project: Project, session_id: str) -> None:
        self._file = _folder(project) / file_name(session_id)

    def fired_at(self) -> float | None:
        try:
            return self._file.stat().st_mtime
        except OSError:
            return None

    def note_firing(self) -> None:
        try:
            os.utime(self._file)
        except OSError:
            cache.store(self._file, None)
            remove_files(file for _, file in newest_first(self._file.parent)[MOST_SESSIONS:])


def file_name(session_id: str) -> str:
    return hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:24]


def newest_first(folder: Path) -> list[tuple[float, Path]]:
    """A folder's files, each with when it was last written."""
    found = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                found.append((entry.stat().st_mtime, folder / entry.name))
    return sorted(found, reverse=True)


def remove_files(files: Iterable[Path]) -> None:
    for file in files:
        with contextlib.suppress(OSError):
            file.unlink()


def _folder(project: Project) -> Path:
    """The sessions' folder: in the main worktree's cache, since they move between worktrees."""
    if repository := project.repository:
        project = replace(project, repository=replace(repository, git_dir=repository.common_dir))
    return project.cache_dir / "sessions"

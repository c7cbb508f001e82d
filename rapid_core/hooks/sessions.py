"""What Rapid remembers of an agent's session. It spares checks, and never stands for a pass."""

import contextlib
import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rapid_core.workspace import cache
from rapid_core.workspace.project import Project

MOST_SESSIONS = 200


class SessionMemory(NamedTuple):
    began: str = ""
    """Identifies the files that the session began with, ignored ones included."""
    scope: str = ""
    """The same for just what concerns a project below the repository's root."""
    stopped: str = ""
    """The same at its last stop, whether or not the gates passed there."""
    ledger: str = ""
    """The version of the ledger at its last start or stop."""
    told: tuple[int, ...] = ()
    """Checksums of the latest notices that the person was shown after an edit."""


class AgentSession:
    """One session's dealings with one project, in whichever worktree."""

    def __init__(self, project: Project, session_id: str) -> None:
        name = hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:24]
        self._file = _folder(project) / name

    def fired_at(self) -> float | None:
        try:
            return self._file.stat().st_mtime
        except OSError:
            return None

    def note_firing(self) -> None:
        try:
            os.utime(self._file)
        except OSError:
            self.remember(self.recall())

    def note_edit(self) -> None:
        """Note a change. If the start was missed, nothing else shows one that is then committed."""
        if not (memory := self.recall()).scope:
            self.remember(memory._replace(scope="edited"))

    def recall(self) -> SessionMemory:
        return SessionMemory(*cache.load(self._file) or ())

    def remember(self, memory: SessionMemory) -> None:
        is_new = self.fired_at() is None
        cache.store(self._file, tuple(memory))
        if is_new:
            for _, file in _by_age(self._file.parent)[MOST_SESSIONS:]:
                with contextlib.suppress(OSError):
                    os.unlink(file)


def last_firing(project: Project) -> float | None:
    """When a hook of any session last ran for this project, in seconds since the epoch."""
    return next((at for at, _ in _by_age(_folder(project))), None)


def _folder(project: Project) -> Path:
    """The sessions' folder: in the main worktree's cache, since they move between worktrees."""
    if repository := project.repository:
        project = replace(project, repository=replace(repository, git_dir=repository.common_dir))
    return project.cache_dir / "sessions"


def _by_age(folder: Path) -> list[tuple[float, str]]:
    found = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                found.append((entry.stat().st_mtime, entry.path))
    return sorted(found, reverse=True)

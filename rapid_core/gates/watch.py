"""Following the content during a check, with as few snapshots as will do."""

import os
import time
from pathlib import Path

import anyio
import anyio.to_thread

from rapid_core.gates.inputs import surroundings_key
from rapid_core.text import listed
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot, uses_git


class Watch:
    """The snapshot after one gate is the one before the next; gates that end together share it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._turn = anyio.Lock()
        self._snapshot: Snapshot | None = None
        self._taken_at = 0.0
        self._surroundings: str | None = None
        self._steady = True

    @property
    def digest(self) -> str | None:
        """What every snapshot so far has shown, if they agree."""
        return self._snapshot.digest if self._snapshot and self._steady else None

    async def snapshot(self, *, after: float = 0) -> Snapshot:
        """A snapshot begun later than `after`, a `time.monotonic()`."""
        async with self._turn:
            if self._snapshot is None or self._taken_at <= after:
                self._taken_at = time.monotonic()
                taken = await anyio.to_thread.run_sync(take_snapshot, self._project)
                self._steady &= self._snapshot in (None, taken)
                self._snapshot, self._surroundings = taken, None
            return self._snapshot

    def surroundings(self) -> str:
        """The state of ignored dependencies, read again once another gate has run."""
        self._surroundings = self._surroundings or surroundings_key(self._project)
        return self._surroundings


def changed_paths(project: Project, before: Snapshot, after: Snapshot) -> tuple[str, ...]:
    """Relative to the project."""
    paths = (project.top / path for path in after.changes_since(before))
    return tuple(Path(os.path.relpath(path, project.root)).as_posix() for path in paths)


def drift_note(project: Project, changed: tuple[str, ...]) -> str:
    hide = "have git ignore them" if uses_git(project) else "have it write to a hidden folder"
    return (
        f"Files changed while it ran, so it proves nothing: {listed(list(changed))}. "
        f"If the gate wrote them, {hide} (or, for sources, make it only read); "
        "otherwise check again."
    )

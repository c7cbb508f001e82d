"""Following the content during a check, with as few snapshots as will do."""

import itertools
import os
import time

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
        self._turn = anyio.Lock(fast_acquire=True)
        self._seen: list[Snapshot] = []  # Each differs from the one before.
        self._taken_at = 0.0
        self._surroundings: str | None = None

    @property
    def digest(self) -> str | None:
        """What every snapshot so far has shown, if they agree."""
        return self._seen[0].digest if len(self._seen) == 1 else None

    async def snapshot(self) -> Snapshot:
        """The content as last seen."""
        async with self._turn:
            if not self._seen:
                await self._look()
            return self._seen[-1]

    async def changes_since(self, before: Snapshot) -> tuple[str, ...]:
        """The files, from the project's root, that were seen to differ between then and now."""
        now = time.perf_counter()
        async with self._turn:
            if self._taken_at <= now:
                await self._look()
        since = itertools.dropwhile(lambda snapshot: snapshot is not before, self._seen)
        paths = sorted({path for snapshot in since for path in snapshot.changes_since(before)})
        top, root = self._project.top, self._project.root
        return tuple(os.path.relpath(top / path, root).replace(os.sep, "/") for path in paths)

    def surroundings(self) -> str:
        """The state of ignored dependencies, read again once another gate has run."""
        self._surroundings = self._surroundings or surroundings_key(self._project)
        return self._surroundings

    async def _look(self) -> None:
        self._taken_at = time.perf_counter()
        taken = await anyio.to_thread.run_sync(take_snapshot, self._project)
        self._surroundings = None
        if [taken] != self._seen[-1:]:
            self._seen.append(taken)


def drift_note(project: Project, changed: tuple[str, ...]) -> str:
    hide = "have git ignore them" if uses_git(project) else "have it write to a hidden folder"
    return (
        f"Files changed while it ran, so it proves nothing: {listed(list(changed))}. "
        f"If the gate wrote them, {hide} (or, for sources, make it only read); "
        "otherwise check again."
    )

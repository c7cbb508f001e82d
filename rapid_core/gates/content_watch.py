"""Following the content during a check, with as few snapshots as will do."""

import contextlib
import functools
import itertools
import math
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from pathlib import Path

import anyio
import anyio.to_thread

from rapid_core.gates.results import GateResult
from rapid_core.text import listed
from rapid_core.workspace import cache
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot, uses_git, written_since


class ContentWatch:
    """The snapshot after one gate is the one before the next; gates that end together share it."""

    def __init__(self, project: Project, first: Snapshot | None = None) -> None:
        self._project = project
        self._turn = anyio.Lock(fast_acquire=True)
        self._seen = [first] if first else []
        self._taken_at = time.perf_counter() if first else -math.inf
        self._running: set[anyio.Event] = set()
        self._drifted = False

    @property
    def digest(self) -> str | None:
        """The content that the check saw, unless it changed meanwhile."""
        steady = self._seen and not self._drifted and not self._changes(self._seen[0])
        return self._seen[0].digest if steady else None

    async def snapshot(self) -> Snapshot:
        """The content as last seen."""
        await self._look(unless_since=-math.inf)
        return self._seen[-1]

    async def run_gate(
        self, before: Snapshot, execute: Callable[[], Awaitable[GateResult]]
    ) -> GateResult:
        """A gate's result, which is a failure if the content changed under it.

        A file that was written and is as before may have been seen otherwise, so the gate runs
        again. One that is written both times is the gate's own doing, and is remembered as that.
        """
        first = set[str]()
        while True:
            began = time.time_ns()
            with self._running_gate():
                result = await execute()
            if changed := await self._changes_since(before):
                return unless_changed(self._project, result, changed)
            written = await self._written_since(before, began)
            own = rewritten_by_gates(self._project)
            if not (written := written - own):
                return result
            if first:
                cache.store(_rewritten_file(self._project), own | (first & written))
                self._drifted |= bool(written - first)
                return unless_changed(self._project, result, self._from_root(written - first))
            first = written

    @contextlib.contextmanager
    def _running_gate(self) -> Iterator[None]:
        self._running.add(ended := anyio.Event())
        try:
            yield
        finally:
            self._running.remove(ended)
            ended.set()

    async def _changes_since(self, before: Snapshot) -> tuple[str, ...]:
        """The files, from the project's root, that were seen to differ between then and now."""
        await self._look(unless_since=time.perf_counter())
        if self._seen[-1] != before:  # It may be a scratch file that another gate will remove.
            for ended in list(self._running):
                await ended.wait()
            await self._look(unless_since=time.perf_counter())
        paths = self._changes(before)
        self._drifted |= bool(paths)
        return self._from_root(paths)

    async def _written_since(self, before: Snapshot, began: int) -> set[str]:
        look = functools.partial(written_since, self._project, before, began)
        written = await anyio.to_thread.run_sync(look)
        if written and self._running:  # Another gate may be half way through its own files.
            for ended in list(self._running):
                await ended.wait()
            written = await anyio.to_thread.run_sync(look)
        return written

    def _from_root(self, paths: set[str]) -> tuple[str, ...]:
        top, root = self._project.top, self._project.root
        return tuple(os.path.relpath(top / p, root).replace(os.sep, "/") for p in sorted(paths))

    async def _look(self, *, unless_since: float) -> None:
        async with self._turn:
            if self._taken_at > unless_since:
                return
            began = time.perf_counter()
            taken = await anyio.to_thread.run_sync(take_snapshot, self._project)
            self._taken_at = began
            self._seen.append(taken)

    def _changes(self, before: Snapshot) -> set[str]:
        """A file that came and went is no change; one that was altered and put back is."""
        since = itertools.dropwhile(lambda snapshot: snapshot is not before, self._seen)
        return {
            path
            for snapshot in since
            for path, (old, _) in snapshot.changes_since(before).items()
            if old or snapshot is self._seen[-1]
        }


def rewritten_by_gates(project: Project) -> set[str]:
    """The repository's files that a gate writes on every run, and leaves as they were."""
    return set(cache.load(_rewritten_file(project)) or ())


def _rewritten_file(project: Project) -> Path:
    return project.cache_dir / "gates" / "rewritten"


def unless_changed(project: Project, result: GateResult, changed: tuple[str, ...]) -> GateResult:
    """The result as it is; or, if files changed while its gate ran, a failure that names them."""
    if not changed:
        return result
    hide = "have git ignore them" if uses_git(project) else "have it write to a hidden folder"
    note = (
        f"Files changed while it ran: {listed(list(changed))}.\n"
        f"If the gate wrote them, {hide}; it must not rewrite sources.\n"
        f"Otherwise, check again.\n{result.note}"
    )
    hashes = {path: "" if path in changed else sha for path, sha in result.hashes.items()}
    result = replace(result, changed=changed, complete=False, note=note.strip(), hashes=hashes)
    if result.blocks:
        return result
    return replace(result, status="failed", exit_code=None, findings=())

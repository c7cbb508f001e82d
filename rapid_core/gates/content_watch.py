"""Following the content during a check, with as few snapshots as will do."""

import contextlib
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
from rapid_core.workspace.snapshot import take_snapshot, uses_git
from rapid_core.workspace.writes import is_untouched, rewritten_files, written_among


class ContentWatch:
    """The look after one gate is the one before the next; gates that end together share it."""

    def __init__(self, project: Project, first: Snapshot | None = None) -> None:
        self._project = project
        self._turn = anyio.Lock(fast_acquire=True)
        self._seen = [first] if first else []
        self._looked_at = -math.inf
        self._suspects: list[str] | None = None
        self._running: set[anyio.Event] = set()
        self._starts = 0
        self._was_overlapped = False
        self._drifted = False

    @property
    def digest(self) -> str | None:
        """The content that the check saw, unless it changed meanwhile."""
        steady = self._seen and not self._drifted and not self._changes(self._seen[0])
        return self._seen[0].digest if steady else None

    async def snapshot(self) -> Snapshot:
        """The content as last seen."""
        async with self._turn:
            if not self._seen:
                self._seen.append(await anyio.to_thread.run_sync(take_snapshot, self._project))
        return self._seen[-1]

    async def run_gate(
        self,
        before: Snapshot,
        execute: Callable[[], Awaitable[GateResult]],
        only_reads: Path | None = None,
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
            if only_reads and is_untouched(only_reads, before.taken_at):
                return result
            written = await self._look_after(before, began)
            if changed := self._changes(before):
                self._drifted = True
                return unless_changed(self._project, result, self._from_root(changed))
            if not written:
                return result
            if first:
                own = rewritten_by_gates(self._project) | (first & written)
                cache.store(_rewritten_file(self._project), own)
                self._drifted |= bool(written - first)
                return unless_changed(self._project, result, self._from_root(written - first))
            first = written

    @contextlib.contextmanager
    def _running_gate(self) -> Iterator[None]:
        self._starts += 1
        self._running.add(ended := anyio.Event())
        try:
            yield
        finally:
            self._running.remove(ended)
            ended.set()

    async def _look_after(self, before: Snapshot, began: int) -> set[str]:
        """Look at the content, and give the files that were written since a gate began.

        What differs may be another gate's scratch file, so then look again when none is running.
        """
        project, own = self._project, rewritten_by_gates(self._project)
        while True:
            await self._look(unless_since=time.perf_counter())
            written = written_among(project, before, self._suspects, began) - own
            if not (self._was_overlapped and (written or self._seen[-1] != before)):
                return written
            for ended in list(self._running):
                await ended.wait()

    async def _look(self, *, unless_since: float) -> None:
        async def find_suspects() -> None:
            self._suspects = await anyio.to_thread.run_sync(rewritten_files, self._project, last)

        async with self._turn:
            if self._looked_at > unless_since:
                return
            began, starts, was_running = time.perf_counter(), self._starts, bool(self._running)
            last = self._seen[-1]
            async with anyio.create_task_group() as group:
                group.start_soon(find_suspects)
                self._seen.append(await anyio.to_thread.run_sync(take_snapshot, self._project))
            self._looked_at, self._was_overlapped = began, was_running or starts != self._starts

    def _from_root(self, paths: set[str]) -> tuple[str, ...]:
        top, root = self._project.top, self._project.root
        return tuple(os.path.relpath(top / p, root).replace(os.sep, "/") for p in sorted(paths))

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

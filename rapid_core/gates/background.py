"""Running gates while the agent thinks, so that their results are ready when it stops.

A run that is overtaken by an edit, or whose confinement fails, leaves no trace: the gate then
runs when it is asked for.
"""

import contextlib
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import anyio
import anyio.to_thread

from rapid_core.config.models import Config
from rapid_core.gates.baseline.file import load_baseline
from rapid_core.gates.confined_results import (
    TestsRun,
    last_unconfined,
    note_confined,
    usual_seconds,
)
from rapid_core.gates.confinement import Confined, ConfinementError, find_confinement
from rapid_core.gates.content_watch import rewritten_by_gates
from rapid_core.gates.execute import Launch
from rapid_core.gates.job_runner import JobRunner
from rapid_core.gates.locks import hold_lock
from rapid_core.gates.places import gate_file
from rapid_core.gates.plan import Job, background_gates, is_untouched_member, stages
from rapid_core.gates.prose import is_unread_prose, note_prose
from rapid_core.gates.records import Conditions
from rapid_core.gates.request import CheckRequest, Turn
from rapid_core.gates.results import GateResult
from rapid_core.gates.running import (
    UNISOLATED,
    Order,
    background_mark,
    marked_as_running,
    place_order,
    read_order,
    remove_mark,
    stop_background,
)
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.processes import detach, is_alive
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot
from rapid_core.workspace.writes import written_since

OFF_SWITCH = "RAPID_NO_BACKGROUND"
# An agent that replies at once has not paused.
_PAUSE_SECONDS = 0.1
_POLL_SECONDS = 0.02
# The slowest gate decides the wait, so the others yield the processor to it.
_SLOWEST_NICENESS, _NICENESS = 10, 19


class Pause(NamedTuple):
    """A pause in an agent's edits."""

    session: str
    pid: int
    """The agent's process, with which the gates end; 0 if it is not known."""
    turn: Turn
    checked: str
    """The digest of a content that calls for no run."""
    has_commands: bool
    """Whether a command of an agent's is still running."""


def start_background(project: Project, config: Config, pause: Pause) -> None:
    """Order the background gates, and have another process run them."""
    gates = {
        name: gate
        for name, gate in background_gates(config).items()
        if not is_untouched_member(gate, pause.turn)
    }
    if not gates or os.environ.get(OFF_SWITCH, "0") not in ("", "0"):
        return
    token = os.urandom(8).hex()
    for name, gate in gates.items():
        place_order(project, Order(name, pause.session, token, only_reads=not gate.confine))
    detach(lambda: _work(project, config, pause, token))


def _work(project: Project, config: Config, pause: Pause, token: str) -> None:
    # The hook's caller kills whatever carries the hook's marker, should the hook be killed.
    for name in [name for name in os.environ if name.startswith("RAPID_GATE_")]:
        del os.environ[name]
    request = CheckRequest(background=True, turn=pause.turn)
    runner = JobRunner(project, config, request, load_baseline(project))
    anyio.run(_Background(project, runner, pause, token).run)


@dataclass
class _Background:
    project: Project
    runner: JobRunner
    pause: Pause
    token: str
    began: float = field(default_factory=time.time)

    async def run(self) -> None:
        await anyio.sleep(_PAUSE_SECONDS)
        jobs = [Job(name, gate) for name, gate in background_gates(self.runner.config).items()]
        if not (jobs := list(filter(self._is_ordered, jobs))):
            return
        snapshot = take_snapshot(self.project)
        if snapshot.digest == self.pause.checked:
            return
        for stage in stages(jobs):
            slowest = max(stage, key=lambda job: usual_seconds(self.project, job.name))
            async with anyio.create_task_group() as group:
                for job in stage:
                    niceness = _SLOWEST_NICENESS if job is slowest else _NICENESS
                    group.start_soon(self._run_job, job, snapshot, niceness)

    async def _run_job(self, job: Job, snapshot: Snapshot, niceness: int) -> None:
        launch, narrowing = self.runner.launch(job)
        if narrowing or not self._is_ordered(job) or self.runner.is_running(launch, snapshot):
            return
        if background_mark(self.project, job.name):
            remove_mark(self.project, job.name)
        try:
            isolated = job.gate.confine and find_confinement().isolated
            if self.pause.has_commands and not isolated:
                return
            confined = Confined(self.project) if job.gate.confine else None
            launch = replace(launch, confined=confined, niceness=niceness)
            async with _while(lambda: self._is_wanted(job)), contextlib.AsyncExitStack() as locks:
                for suffix in ("",) if isolated else ("", UNISOLATED):
                    lock = gate_file(self.project, "locks", job.name, suffix)
                    await locks.enter_async_context(hold_lock(lock))
                if self._is_ordered(job):
                    await self._run_locked(launch, snapshot, isolated=isolated)
        except* ConfinementError:
            pass

    async def _run_locked(self, launch: Launch, snapshot: Snapshot, *, isolated: bool) -> None:
        project, runner, job = self.project, self.runner, launch.job
        conditions = runner.conditions(launch, snapshot)
        if not conditions.inputs or runner.reuse(launch, snapshot, conditions):
            return
        unconfined = last_unconfined(project, job.name, job.gate, snapshot)
        if launch.confined and (
            not unconfined or runner.confined_result(launch, snapshot, conditions)
        ):
            return
        note_prose(project, job.name, snapshot)
        with marked_as_running(
            project, job.name, snapshot.digest, background=True, isolated=isolated
        ):
            async with _while(lambda: bool(background_mark(project, job.name))):
                result = await self._execute(launch, isolated=isolated)
                if await anyio.to_thread.run_sync(self._is_steady, launch, snapshot, conditions):
                    self._keep(launch, result, snapshot, conditions, unconfined)

    async def _execute(self, launch: Launch, *, isolated: bool) -> GateResult:
        """The tests that failed last go first; where they cannot collide, beside the rest."""
        runner, failed = self.runner, self.runner.last_failure(launch.job)
        if not (failed and isolated):
            return await runner.execute_failed_first(launch, failed)
        results, aside = [], replace(launch, niceness=_NICENESS)

        async def finish_with(run: Awaitable[GateResult | None]) -> None:
            if result := await run:
                results.append(result)
                group.cancel_scope.cancel()

        async with anyio.create_task_group() as group:
            group.start_soon(finish_with, runner.execute_failed(aside, failed))
            group.start_soon(finish_with, runner.execute(launch))
        return results[0]

    def _keep(
        self,
        launch: Launch,
        result: GateResult,
        snapshot: Snapshot,
        conditions: Conditions,
        unconfined: TestsRun | None,
    ) -> None:
        if launch.confined:
            counts = not result.blocks and unconfined and TestsRun.of(result).covers(unconfined)
        else:  # At low priority, running out of time says nothing of the content.
            counts = not result.blocks or result.fixable
        if counts:
            self.runner.record(launch.job, result, snapshot.digest, conditions)
        else:
            note_confined(self.project, result, conditions)
        if counts and result.blocks:  # The code is half written, or will be mended.
            stop_background(
                self.project, lambda order: order.token == self.token and not order.only_reads
            )

    def _is_steady(self, launch: Launch, before: Snapshot, conditions: Conditions) -> bool:
        """Whether nothing that the gate may have read has changed since the snapshot."""
        project, after = self.project, take_snapshot(self.project)
        written = written_since(project, before, before.taken_at) - rewritten_by_gates(project)
        touched = written.union(after.changes_since(before))
        if touched and not is_unread_prose(project, launch, touched):
            return False
        return self.runner.conditions(launch, replace(after, records=before.records)) == conditions

    def _is_ordered(self, job: Job) -> bool:
        order = read_order(self.project, job.name)
        return order is not None and order.token == self.token

    def _is_wanted(self, job: Job) -> bool:
        """Whether any order for the gate stands. A later one may be for the same content."""
        if self.pause.pid and not is_alive(self.pause.pid, self.began):
            return False
        return gate_file(self.project, "orders", job.name).exists()


@contextlib.asynccontextmanager
async def _while(condition: Callable[[], bool]) -> AsyncIterator[None]:
    """Cancel the body once the condition no longer holds."""

    async def watch() -> None:
        while condition():
            await anyio.sleep(_POLL_SECONDS)
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        yield
        group.cancel_scope.cancel()

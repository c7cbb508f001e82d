"""A check: running the planned gates in order, recording each, and never passing the unseen."""

import contextlib
import math
import os
import posixpath
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
import anyio.lowlevel
from filelock import FileLock, Timeout

from rapid_core.config.models import Config
from rapid_core.gates import unseen
from rapid_core.gates.baseline.compare import apply_baseline, known_for
from rapid_core.gates.baseline.file import Baseline, load_baseline
from rapid_core.gates.content_watch import ContentWatch, unless_changed
from rapid_core.gates.environment import gate_environment
from rapid_core.gates.execute import Launch, execute
from rapid_core.gates.inputs import inputs_digest, tools_digest
from rapid_core.gates.learning import count_episodes
from rapid_core.gates.narrowing import explain_narrowing, without_narrowing
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.plan import Job, plan_jobs, stages
from rapid_core.gates.records import Conditions, GateRecord, definition_digest
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport, GateResult
from rapid_core.gates.store import (
    add_record,
    forget_other_gates,
    gate_file,
    read_records,
    read_retired,
    retire,
)
from rapid_core.gates.verdict import reusable, verdict
from rapid_core.workspace.identity import file_hashes
from rapid_core.workspace.project import Project

_POLL_SECONDS = 0.025


async def run_check(
    project: Project,
    config: Config,
    request: CheckRequest,
    observer: Observer | None = None,
    baseline: Baseline | None = None,
) -> CheckReport:
    """Run or reuse the gates that a request asks for. `baseline` replaces the project's own."""
    paths = list(dict.fromkeys(_from_root(project, path) for path in request.paths))
    unseen.note_edits(project, (posixpath.normpath(project.prefix + path) for path in paths))
    jobs = plan_jobs(config, replace(request, paths=paths), Sources(project.root).is_file)
    check = _Check(
        project,
        config,
        request,
        observer or Observer(),
        baseline or load_baseline(project),
        ContentWatch(project),
    )
    try:
        await check.run(jobs)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    if not paths:
        forget_other_gates(project, config.gates)
    results = tuple(check.results[job.name] for job in jobs)
    return CheckReport(results, None if paths else check.watch.digest)


@dataclass
class _Check:
    project: Project
    config: Config
    request: CheckRequest
    observer: Observer
    baseline: Baseline
    watch: ContentWatch
    results: dict[str, GateResult] = field(default_factory=dict)

    async def run(self, jobs: Sequence[Job]) -> None:
        self.observer.planned([job.name for job in jobs])
        for job in jobs:
            if job.skip:
                self._finish(GateResult(job.name, "skipped", note=job.skip))
        deadline = self.request.deadline
        with anyio.move_on_after(math.inf if deadline is None else deadline - time.monotonic()):
            for stage in stages(job for job in jobs if not job.skip):
                async with anyio.create_task_group() as group:
                    # Narrowed gates go first, as they have no snapshot to wait for.
                    for job in sorted(stage, key=lambda job: not job.paths):
                        group.start_soon(self._run_job, job, group.cancel_scope)
                if self._failed_fast():
                    break
        failed_fast = self._failed_fast()
        for job in jobs:
            if job.name not in self.results:
                self._finish(_not_reached(job.name, failed_fast=failed_fast))

    async def _run_job(self, job: Job, stage: anyio.CancelScope) -> None:
        await anyio.lowlevel.checkpoint_if_cancelled()
        lock = gate_file(self.project, "locks", job.name)
        async with hold_lock(lock, on_wait=lambda: self.observer.waiting(job.name)):
            self.observer.started(job.name)
            result = await (self._run_narrowed(job) if job.paths else self._run_whole(job))
        self._finish(result)
        if self._failed_fast():
            stage.cancel()

    async def _run_narrowed(self, job: Job) -> GateResult:
        before = file_hashes(self.project, job.paths)
        result = await self._execute(self._launch(job)[0])
        after = file_hashes(self.project, job.paths)
        changed = tuple(path for path in before if before[path] != after[path])
        result = unless_changed(self.project, result, changed)
        if result.status != "skipped":
            self._record(job, result, None, Conditions(""))
        return result

    async def _run_whole(self, job: Job) -> GateResult:
        before = await self.watch.snapshot()
        launch, narrowing = self._launch(job)
        conditions = Conditions(definition_digest(self.config, job.gate, self.baseline))
        if launch.program:
            inputs = inputs_digest(self.project, job.gate, before, launch.env)
            tools = tools_digest(self.project, launch.program)
            conditions = conditions._replace(tools=tools, inputs=inputs)
        may_reuse = job.gate.cache and not (self.request.no_cache or self.request.signoff)
        records = read_records(self.project, job.name) if may_reuse else []
        earlier = reusable(records, before.digest, conditions)
        if earlier and self._retired(job) <= set(earlier.result.fixed):
            # The log on disk may be that of a later run.
            result = replace(earlier.result, cached=True, log=None)
            return self._record(job, result, before.digest, conditions)

        ignored = unseen.signatures(self.project, unseen.unseen_files(self.project, before))
        result = await self.watch.run_gate(before, lambda: self._execute(launch))
        result = explain_narrowing(result, narrowing, was_removed=self.request.signoff)
        after = await self.watch.snapshot()
        unseen.note_outputs(self.project, ignored, after)
        if result.changed and self.request.signoff:  # So that `next` says why, on either content.
            self._record(job, result, before.digest, conditions)
            return self._record(job, result, after.digest, conditions)
        if result.narrowed or (result.changed and not result.fixable):
            return self._record(job, result, None, conditions._replace(inputs=None))
        return self._record(job, result, before.digest, conditions)

    def _launch(self, job: Job) -> tuple[Launch, Mapping[str, str]]:
        """How to start a job, and the caller's variables that would narrow its tests."""
        if job.gate.uses:
            return Launch(job, self.project.root, {}), {}
        env = gate_environment(self.project, job.gate)
        narrowing = without_narrowing({k: v for k, v in env.items() if k not in job.gate.env})
        if self.request.signoff:
            env = {k: v for k, v in (env | narrowing).items() if v or k not in narrowing}
        return Launch(job, self.project.root, env), narrowing

    async def _execute(self, launch: Launch) -> GateResult:
        job, began = launch.job, time.monotonic()
        # Only the latest output is kept, whole and narrowed runs apart, so logs cannot pile up.
        log = gate_file(self.project, "logs", job.name, ".partial.log" if job.paths else ".log")
        result = await execute(launch, self.config.specs, log)
        sources = Sources(self.project.root)
        known = known_for(result, self.baseline, sources)
        result = apply_baseline(result, known, sources, self._retired(job))
        hashes = file_hashes(self.project, {f.path for f in result.findings if f.path})
        return replace(result, seconds=time.monotonic() - began, hashes=hashes)

    def _record(
        self, job: Job, result: GateResult, snapshot: str | None, conditions: Conditions
    ) -> GateResult:
        """Store a result, and give it back with what the gate's other runs add to it."""
        if self.request.trial:
            return result
        covered: Sequence[str] = job.paths
        if job.gate.uses and job.paths:
            from rapid_core.gates.spec_gate import item_files

            covered = item_files(self.project.root, job)
        record = GateRecord.of(result, self.request.trigger, snapshot, conditions)
        records = add_record(self.project, job.name, record, covered)
        count_episodes(self.project, result, covered)
        if snapshot and not (
            self.request.on_edit or result.changed
        ):  # Mid-edit, code is in transit.
            retire(self.project, job.name, self.baseline, result.fixed)
        return replace(result, flaky=verdict(records, snapshot, conditions.definition).flaky)

    def _retired(self, job: Job) -> set[str]:
        return read_retired(self.project, job.name, self.baseline)

    def _failed_fast(self) -> bool:
        return self.request.fail_fast and any(result.blocks for result in self.results.values())

    def _finish(self, result: GateResult) -> None:
        self.results[result.name] = result
        self.observer.finished(result)


def _not_reached(name: str, *, failed_fast: bool) -> GateResult:
    if failed_fast:
        return GateResult(name, "skipped", note="Another gate failed first.", reached=False)
    note = "Time ran out before it could finish. Run `rapid check` for its result."
    return GateResult(name, "timeout", note=note, reached=False)


def _from_root(project: Project, path: str) -> str:
    """A path as gates' globs see it. A folder ends in `/`."""
    location = project.root / path
    relative = project.relative(location) or os.path.relpath(location, project.root)
    return Path(relative).as_posix() + ("/" if os.path.isdir(location) else "")


@contextlib.asynccontextmanager
async def hold_lock(file: Path, on_wait: Callable[[], None]) -> AsyncIterator[None]:
    """Wait for the lock. Where its folder is read-only, go on without one."""
    lock = FileLock(file, blocking=False)
    try:
        if not _try_lock(lock):
            on_wait()
            while not _try_lock(lock):
                await anyio.sleep(_POLL_SECONDS)
        yield
    finally:
        lock.release()


def _try_lock(lock: FileLock) -> bool:
    try:
        lock.acquire()
    except OSError as error:
        return not isinstance(error, Timeout)
    return True

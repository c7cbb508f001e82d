"""A check: running the planned gates in order, recording each, and never passing the unseen."""

import functools
import math
import os
import posixpath
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
import anyio.lowlevel

from rapid_core.config.models import Config
from rapid_core.gates import unseen
from rapid_core.gates.baseline.file import Baseline, load_baseline
from rapid_core.gates.confined_results import note_unconfined
from rapid_core.gates.content_watch import ContentWatch, unless_changed
from rapid_core.gates.execute import Launch
from rapid_core.gates.job_runner import JobRunner
from rapid_core.gates.joining import await_background
from rapid_core.gates.locks import hold_lock
from rapid_core.gates.narrowing import explain_narrowing
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.places import forget_other_gates, gate_file
from rapid_core.gates.plan import Job, narrow_to_tests, plan_jobs, slow_suites, stages
from rapid_core.gates.prose import note_prose
from rapid_core.gates.records import Conditions
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport, GateResult
from rapid_core.gates.running import marked_as_running, read_order, stop_background
from rapid_core.gates.store import read_records
from rapid_core.workspace.identity import file_hashes
from rapid_core.workspace.layout import OPENSPEC
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project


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
    request = replace(request, paths=paths)
    jobs = plan_jobs(config, request, Sources(project.root).is_file)
    if request.turn_end:
        jobs += _slow_suite_jobs(project, config, request.turn.changed if request.turn else ())
    runner = JobRunner(project, config, request, baseline or load_baseline(project))
    watch = ContentWatch(project, request.turn.snapshot if request.turn else None)
    check = _Check(project, request, runner, observer or Observer(), watch)
    try:
        await check.run(jobs)
    except ExceptionGroup as errors:
        raise _first_of(errors) from None
    if not paths:
        forget_other_gates(project, config.gates)
    results = tuple(check.results[job.name] for job in jobs)
    return CheckReport(results, None if paths else check.watch.digest)


@dataclass
class _Check:
    project: Project
    request: CheckRequest
    runner: JobRunner
    observer: Observer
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
        launch, narrowing = self.runner.launch(job)
        if read_order(self.project, job.name):
            await self._join_background(launch)
            stop_background(self.project, lambda order: order.gate == job.name)
        lock = gate_file(self.project, "locks", job.name)
        async with hold_lock(lock, on_wait=lambda: self.observer.waiting(job.name)):
            self.observer.started(job.name)
            run = self._run_narrowed(launch) if job.paths else self._run_whole(launch, narrowing)
            result = await run
        self._finish(result)
        if self._failed_fast():
            stage.cancel()

    async def _join_background(self, launch: Launch) -> None:
        """Wait for a background run of this content, if there is one."""
        project, job = self.project, launch.job
        if job.paths or not self.runner.may_reuse(job):
            return
        if not self.runner.is_running(launch, await self.watch.snapshot()):
            return
        self.observer.waiting(job.name)
        await await_background(project, job.name)

    async def _run_narrowed(self, launch: Launch) -> GateResult:
        job = launch.job
        before = file_hashes(self.project, job.paths)
        result = await self.runner.execute(launch)
        after = file_hashes(self.project, job.paths)
        changed = tuple(path for path in before if before[path] != after[path])
        result = unless_changed(self.project, result, changed)
        if job.of_tests and result.fixable and not result.findings and _holds_no_tests(result):
            result = GateResult(job.name, "skipped", note="The files hold no test for it.")
        if result.status != "skipped":
            self.runner.record(job, result, None, Conditions(""))
        return result

    async def _run_whole(self, launch: Launch, narrowing: Mapping[str, str]) -> GateResult:
        project, runner, job = self.project, self.runner, launch.job
        before = await self.watch.snapshot()
        conditions = runner.conditions(launch, before)
        if reused := runner.reuse(launch, before, conditions):
            return reused

        ignored = unseen.signatures(project, unseen.unseen_files(project, before))
        failed = self._failure_to_confirm(launch, before, conditions)
        if conditions.inputs:
            note_prose(project, job.name, before)
        with marked_as_running(project, job.name, before.digest):
            specs = project.root / OPENSPEC if job.gate.uses else None
            execute = functools.partial(runner.execute_failed_first, launch, failed)
            result = await self.watch.run_gate(before, execute, specs)
            result = explain_narrowing(result, narrowing, was_removed=self.request.signoff)
            after = await self.watch.snapshot()
            unseen.note_outputs(project, ignored, after)
            if job.gate.background or self.request.trial:
                note_unconfined(project, job.gate, before, result)
            if result.changed and self.request.signoff:  # So `next` says why, on either content.
                runner.record(job, result, before.digest, conditions)
                return runner.record(job, result, after.digest, conditions)
            if result.narrowed or (result.changed and not result.fixable):
                return runner.record(job, result, None, conditions._replace(inputs=None))
            usable = conditions._replace(inputs=None) if result.changed else conditions
            return runner.record(job, result, before.digest, usable)

    def _failure_to_confirm(
        self, launch: Launch, snapshot: Snapshot, conditions: Conditions
    ) -> GateResult | None:
        """A result whose failing tests, if they fail again, are all that a turn's end needs."""
        if not (self.request.turn and launch.job.gate.test_files):
            return None
        confined = self.runner.confined_result(launch, snapshot, conditions)
        if confined and confined.blocks and (confined.complete or self.request.turn.is_last_word):
            return confined
        return self.runner.last_failure(launch.job)

    def _failed_fast(self) -> bool:
        return self.request.fail_fast and any(result.blocks for result in self.results.values())

    def _finish(self, result: GateResult) -> None:
        self.results[result.name] = result
        self.observer.finished(result)


def _slow_suite_jobs(project: Project, config: Config, changed: Sequence[str]) -> Iterator[Job]:
    """Of each suite that is too slow for a turn, the files that changed or failed last."""
    for name, gate in slow_suites(config).items():
        last = [record.result for record in read_records(project, name)[-1:]]
        failed = [path for result in last for found in result.findings for path in found.files]
        if job := narrow_to_tests(name, gate, [*changed, *failed], Sources(project.root).is_file):
            yield job


def _first_of(error: BaseException) -> BaseException:
    return _first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _holds_no_tests(result: GateResult) -> bool:
    """Whether a runner failed only for finding nothing to run, as in a file of helpers."""
    return bool(re.search(r"(?im)^no tests? (?:files )?(?:ran|found)|^\d+ deselected", result.note))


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

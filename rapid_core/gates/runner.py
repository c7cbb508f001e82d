"""A check: running the selected gates in order, and never passing what wasn't seen."""

import math
import os
import posixpath
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
import anyio.lowlevel

from rapid_core.config.models import Config
from rapid_core.gates import passes
from rapid_core.gates.baseline import Baseline, load_baseline
from rapid_core.gates.command_gate import Launch, prepare, run_command
from rapid_core.gates.inputs import content_key, digest
from rapid_core.gates.known import against_baseline
from rapid_core.gates.latest import record_latest
from rapid_core.gates.learning import count_episodes
from rapid_core.gates.lock import holding
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport, GateResult
from rapid_core.gates.selection import Job, narrow, select_gates, stages
from rapid_core.gates.storage import forget_other_gates, gate_file
from rapid_core.gates.unseen import note_edits
from rapid_core.gates.watch import Watch, drift_note
from rapid_core.workspace.identity import file_hashes, signature_of
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import uses_git


async def run_check(
    project: Project,
    config: Config,
    request: CheckRequest,
    observer: Observer | None = None,
    baseline: Baseline | None = None,
) -> CheckReport:
    """`baseline` replaces the project's own; the results are then not kept as its latest."""
    paths = list(dict.fromkeys(_from_root(project, path) for path in request.paths))
    note_edits(project, (posixpath.normpath(project.prefix + path) for path in paths))
    jobs = [
        narrow(name, gate, paths, on_edit=request.on_edit, is_file=Sources(project.root).is_file)
        for name, gate in select_gates(config, request).items()
    ]
    check = _Check(
        project,
        config,
        request,
        observer or Observer(),
        baseline or load_baseline(project),
        Watch(project),
        paths,
        remember=baseline is None,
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
    watch: Watch
    paths: Sequence[str]
    remember: bool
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
        async with holding(lock, on_wait=lambda: self.observer.waiting(job.name)):
            self.observer.started(job.name)
            result, seen = await (self._narrowed(job) if job.paths else self._whole(job))
            if self.remember and result.status != "skipped":
                covered = self._covered(job)
                record_latest(self.project, result, seen, covered)
                count_episodes(self.project, result, covered)
        self._finish(result)
        if self._failed_fast():
            stage.cancel()

    async def _narrowed(self, job: Job) -> tuple[GateResult, None]:
        before = file_hashes(self.project, job.paths)
        result = await self._execute(job, self._launch(job))
        after = file_hashes(self.project, job.paths)
        return self._unless_changed(result, tuple(p for p in before if before[p] != after[p])), None

    async def _whole(self, job: Job) -> tuple[GateResult, str | None]:
        """The result, and the digest of the content that it holds for."""
        before = await self.watch.snapshot()
        launch = self._launch(job)
        key = self._key(job, launch, before)
        file = gate_file(self.project, "passes", job.name)
        afresh = self.request.no_cache or self.request.signoff or self._names_unseen(before)
        if key and not afresh and (earlier := passes.recall(file, key)):
            return earlier, before.digest
        with self.watch.running():
            result = await self._execute(job, launch)
        result = self._unless_changed(result, await self.watch.changes_since(before))
        if key:
            passes.update(file, key, result)
        return result, None if result.changed else before.digest

    def _names_unseen(self, snapshot: Snapshot) -> bool:
        """Whether a named file is ignored or in a nested repository, where no key follows it."""
        files = filter(Sources(self.project.root).is_file, self.paths)
        return not all(snapshot.get(posixpath.normpath(self.project.prefix + p)) for p in files)

    def _launch(self, job: Job) -> Launch | None:
        return None if job.gate.uses else prepare(self.project, job)

    async def _execute(self, job: Job, launch: Launch | None) -> GateResult:
        began = time.monotonic()
        if launch:
            result = await run_command(self.project, job, launch)
        else:
            from rapid_core.gates.spec_gate import run_spec_gate

            result = await run_spec_gate(self.project, self.config, job)
        if result.findings:
            known = self.baseline.known_in(job.name, (f.path for f in result.findings))
            result = against_baseline(result, known, Sources(self.project.root).lines)
        return replace(result, seconds=time.monotonic() - began)

    def _covered(self, job: Job) -> Sequence[str]:
        """The files that a narrowed result speaks for."""
        if not job.gate.uses:
            return job.paths
        from rapid_core.gates.spec_gate import item_files

        return item_files(self.project, job)

    def _key(self, job: Job, launch: Launch | None, snapshot: Snapshot) -> str | None:
        # Without git, a snapshot leaves out too much to vouch for a pass.
        if not (launch and launch.program and job.gate.cache and uses_git(self.project)):
            return None
        surroundings = self.watch.surroundings()
        content = content_key(self.project, job.gate, snapshot, surroundings.ignored)
        return content and digest(
            (job.gate.model_dump(), content, self.baseline.digest, surroundings.key),
            (str(self.project.root), launch.program, signature_of(Path(launch.program))),
            launch.env.get("PATH"),
        )

    def _unless_changed(self, result: GateResult, changed: tuple[str, ...]) -> GateResult:
        if not changed:
            return result
        note = f"{drift_note(self.project, changed)}\n{result.note}".strip()
        result = replace(result, changed=changed, complete=False, note=note)
        if result.blocks:
            return result
        return replace(result, status="failed", exit_code=None, findings=())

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
    return Path(relative).as_posix() + "/" * os.path.isdir(location)

"""The steps of running one gate, which a check and the background share."""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import anyio

from rapid_core.config.models import Config
from rapid_core.gates.baseline.compare import compare_with_baseline
from rapid_core.gates.baseline.file import Baseline
from rapid_core.gates.confined_results import last_confined
from rapid_core.gates.environment import gate_environment, gate_folder
from rapid_core.gates.execute import Launch, execute
from rapid_core.gates.inputs import inputs_digest, tools_digest
from rapid_core.gates.learning import count_episodes
from rapid_core.gates.narrowing import without_narrowing
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.places import gate_file
from rapid_core.gates.plan import Job, is_deferred, narrow_to_failures
from rapid_core.gates.prose import as_last_run
from rapid_core.gates.records import Conditions, GateRecord, definition_digest
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import Finding, GateResult
from rapid_core.gates.running import background_mark
from rapid_core.gates.standby import Standby
from rapid_core.gates.store import add_record, read_records, read_retired, retire
from rapid_core.gates.verdict import reusable, verdict
from rapid_core.workspace.identity import file_hashes
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.processes import is_alive
from rapid_core.workspace.project import Project

# A workspace may have dozens of gates, each with a compiler's need of memory.
_MOST_MEMBERS = max(2, os.cpu_count() or 1)


@dataclass
class JobRunner:
    project: Project
    config: Config
    request: CheckRequest
    baseline: Baseline
    began: int = field(default_factory=time.time_ns)
    members_at_once: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(_MOST_MEMBERS))

    def launch(self, job: Job) -> tuple[Launch, Mapping[str, str]]:
        """How to start a job, and the caller's variables that would narrow its tests."""
        if job.gate.uses:
            return Launch(job, self.project.root, {}), {}
        env = gate_environment(self.project, job.gate)
        narrowing = without_narrowing({k: v for k, v in env.items() if k not in job.gate.env})
        if self.request.signoff:
            env = {k: v for k, v in (env | narrowing).items() if v or k not in narrowing}
        pid = self.request.agent_pid
        is_wanted = pid and job.gate.on_edit and job.gate.partial
        standby = Standby(self.project, job.name, pid, job.gate.directory) if is_wanted else None
        return Launch(job, self.project.root, env, standby=standby), narrowing

    def conditions(self, launch: Launch, snapshot: Snapshot) -> Conditions:
        gate = launch.job.gate
        definition = definition_digest(self.config, gate, self.baseline)
        if not launch.program:
            return Conditions(definition)
        inputs = inputs_digest(self.project, gate, snapshot, launch.env)
        tools = tools_digest(gate_folder(self.project, gate), launch.program)
        return Conditions(definition, tools, inputs)

    def may_reuse(self, job: Job) -> bool:
        return job.gate.cache and not (self.request.no_cache or self.request.signoff)

    def reuse(
        self, launch: Launch, snapshot: Snapshot, conditions: Conditions
    ) -> GateResult | None:
        """The result that a run would only repeat, now recorded for this content too."""
        job, turn = launch.job, self.request.turn
        if not (self.may_reuse(job) and conditions.inputs):
            return None
        records, since = read_records(self.project, job.name), turn.began if turn else self.began
        earlier = reusable(records, snapshot.digest, conditions, since)
        if not earlier and (alike := self._conditions_but_for_prose(launch, snapshot)):
            earlier = reusable(records, snapshot.digest, alike, since)
        if not earlier or not (earlier.blocks or self._retired(job) <= set(earlier.result.fixed)):
            return None
        # The log on disk may be that of a later run.
        result = replace(earlier.result, cached=True, log=None)
        return self.record(job, result, snapshot.digest, conditions)

    def is_running(self, launch: Launch, snapshot: Snapshot) -> bool:
        """Whether the background is running this gate on this content, or as good as."""
        mark = background_mark(self.project, launch.job.name)
        if not mark or not is_alive(mark.pid, mark.began):
            return False
        return mark.snapshot == (as_last_run(self.project, launch, snapshot) or snapshot).digest

    def confined_result(
        self, launch: Launch, snapshot: Snapshot, conditions: Conditions
    ) -> GateResult | None:
        """What a confined run made of this content, if that did not count."""
        record = last_confined(self.project, launch.job.name)
        if record and conditions.inputs:
            alike = self._conditions_but_for_prose(launch, snapshot)
            return record.result if record.conditions in (conditions, alike) else None
        return None

    def _conditions_but_for_prose(self, launch: Launch, snapshot: Snapshot) -> Conditions | None:
        earlier = as_last_run(self.project, launch, snapshot)
        return self.conditions(launch, earlier) if earlier else None

    async def execute(self, launch: Launch) -> GateResult:
        """Run a job, and take out what the baseline holds."""
        job = launch.job
        # Only the latest output of each sort is kept, so logs cannot pile up.
        suffix = ".confined.log" if launch.confined else ".partial.log" if job.paths else ".log"
        log = gate_file(self.project, "logs", job.name, suffix)
        async with self.members_at_once if job.gate.directory else contextlib.nullcontext():
            began = time.monotonic()
            result = await execute(launch, self.config.specs, log)
        sources = Sources(self.project.root)
        result = compare_with_baseline(result, self.baseline, sources, self._retired(job))
        hashes = file_hashes(self.project, {f.path for f in result.findings if f.path})
        return replace(result, seconds=time.monotonic() - began, hashes=hashes)

    async def execute_failed_first(self, launch: Launch, failed: GateResult | None) -> GateResult:
        """Run the files whose tests failed in a result, and the whole suite only if they pass."""
        return await self.execute_failed(launch, failed) or await self.execute(launch)

    async def execute_failed(self, launch: Launch, failed: GateResult | None) -> GateResult | None:
        """Run just those files. If one of the same tests fails, that is the suite's failure."""
        is_file = Sources(self.project.root).is_file
        if failed and (job := narrow_to_failures(launch.job.gate, failed, is_file)):
            result = await self.execute(replace(launch, job=job))
            tests = {finding.test or finding.path for finding in failed.findings}
            if result.fixable and any((f.test or f.path) in tests for f in result.findings):
                return replace(result, narrowed=False, complete=False, tests=None, fixed=())
        return None

    def last_failure(self, job: Job) -> GateResult | None:
        """The suite's latest result, if that failed and a failing test would say enough now."""
        if not (job.gate.test_files and self.request.turn and self.request.turn.is_last_word):
            return None
        records = read_records(self.project, job.name)
        return records[-1].result if records and records[-1].blocks else None

    def record(
        self, job: Job, result: GateResult, snapshot: str | None, conditions: Conditions
    ) -> GateResult:
        """Store a result, and give it back with what the gate's other runs add to it."""
        request = self.request
        if request.trial:
            return result
        covered: Sequence[str] = job.paths
        if job.gate.uses and job.paths:
            from rapid_core.gates.spec_gate import item_files

            covered = item_files(self.project.root, job)
        record = GateRecord.of(result, request.trigger, snapshot, conditions)
        records = add_record(self.project, job.name, record, covered)

        def is_mistake(finding: Finding) -> bool:
            is_elsewhere = request.on_edit and finding.path not in (*request.paths, *covered)
            return not (request.background or is_elsewhere or is_deferred(job.gate, finding))

        count_episodes(self.project, result, covered, is_mistake)
        is_in_transit = request.on_edit or request.background or result.changed
        if snapshot and not is_in_transit:
            retire(self.project, job.name, self.baseline, result.fixed)
        return replace(result, flaky=verdict(records, snapshot, conditions.definition).flaky)

    def _retired(self, job: Job) -> set[str]:
        return read_retired(self.project, job.name, self.baseline)

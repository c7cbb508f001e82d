"""Trying proposed gates, as quickly as their times and their writes can still be told apart."""

import os
import posixpath
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio

from rapid_core.config.models import Config, parse_config
from rapid_core.gates.baseline.compare import may_vary
from rapid_core.gates.baseline.file import NO_BASELINE
from rapid_core.gates.confinement import Confined, ConfinementError, find_confinement
from rapid_core.gates.environment import gate_environment
from rapid_core.gates.execute import Launch, execute
from rapid_core.gates.plan import Job
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import GateResult
from rapid_core.gates.runner import run_check
from rapid_core.setup.config_text import config_text
from rapid_core.setup.gitignore import add_ignore_lines, ignore_line_for
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.schedule import (
    EDIT_SECONDS,
    TURN_SECONDS,
    Trial,
    choose_background,
    confined_difference,
    is_uncounted,
    schedule_gate,
    suits_background,
)
from rapid_core.setup.stopwatch import Stopwatch, is_busy_now
from rapid_core.setup.suite_files import without_files_not_run
from rapid_core.setup.tools import tool_of
from rapid_core.workspace import git
from rapid_core.workspace.globs import matcher
from rapid_core.workspace.project import CONFIG_FILE, Project
from rapid_core.workspace.snapshot import uses_git

# How long a person is kept waiting for one gate, and for one that must first build everything.
_PATIENCE, _PATIENCE_TO_BUILD = 90, 300
_PATIENCE_WHEN_BUSY = 5
"""Times as long."""
_MOST_AT_ONCE = 6
# A tool brings these up to date once, and they are meant to be committed.
_LOCK_FILES = ("Cargo.lock", "go.sum", "go.work.sum")


@dataclass
class TrialRunner:
    project: Project
    files: ProjectFiles
    observer: Observer
    ignored: list[str] = field(default_factory=list)
    """The lines added to .gitignore."""
    second_runs: list[GateResult] = field(default_factory=list)
    confinement_error: ConfinementError | None = None
    is_busy: bool = False
    """Whether other work has been seen to keep the processors busy."""

    async def try_gates(self, gates: Sequence[Proposal]) -> dict[str, Trial]:
        """Builds go first. Known checkers then run side by side, and the rest one at a time."""
        self.is_busy = await is_busy_now()
        trials = {gate.name: await self._try(gate) for gate in gates if gate.prepares}
        checkers = [gate for gate in gates if _may_overlap(gate)]
        first = await self._together(checkers, self._run_beside_others)
        for gate in gates:
            if not gate.prepares:
                trials[gate.name] = await self._try(gate, first.get(gate.name))
        waiting = [gate for gate in checkers if self._needs_confined_run(gate, trials[gate.name])]
        for name, confined in (await self._confine_checkers(waiting, trials)).items():
            trials[name] = trials[name]._replace(confined=confined)
        return {gate.name: trials[gate.name] for gate in gates}

    def place_gate(self, gate: Proposal, trial: Trial, *, lacks_tools: bool) -> Proposal:
        """The gate as rapid.toml will have it."""
        gate = choose_background(schedule_gate(gate, trial, lacks_tools=lacks_tools), trial)
        if not gate.suite_files:
            return gate
        suite = without_files_not_run(gate.suite_files, self.files, trial.result.cases)
        return replace(gate, suite_files=suite)

    def ignore(self, lines: Sequence[str]) -> None:
        new = [line for line in dict.fromkeys(lines) if line not in self.ignored]
        add_ignore_lines(self.project, new)
        self.ignored += new

    async def _confine_checkers(
        self, gates: Sequence[Proposal], trials: Mapping[str, Trial]
    ) -> dict[str, GateResult | None]:
        """A command that is the same confined in one member is taken to be so in the others."""

        async def confine(gate: Proposal) -> GateResult | None:
            self.observer.started(gate.name)
            confined = await self._run_confined(gate, trials[gate.name])
            self.observer.finished(trials[gate.name].result)
            return confined

        slowest_first = sorted(gates, key=lambda gate: -trials[gate.name].result.seconds)
        samples = {tuple(gate.command): gate for gate in slowest_first}
        results = await self._together(list(samples.values()), confine)
        proven = {
            command
            for command, gate in samples.items()
            if (confined := results[gate.name])
            and not confined_difference(trials[gate.name].result, confined)
        }
        rest = [gate for gate in gates if gate.name not in results]
        results |= {g.name: trials[g.name].result for g in rest if tuple(g.command) in proven}
        return results | await self._together([g for g in rest if g.name not in results], confine)

    async def _together(
        self, gates: Sequence[Proposal], run: Callable[[Proposal], Awaitable[GateResult | None]]
    ) -> dict[str, GateResult | None]:
        results: dict[str, GateResult | None] = {}
        lanes = anyio.Semaphore(self._lanes)

        async def run_in_lane(gate: Proposal) -> None:
            async with lanes:
                results[gate.name] = await run(gate)

        try:
            async with anyio.create_task_group() as group:
                for gate in gates:
                    group.start_soon(run_in_lane, gate)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return results

    @property
    def _lanes(self) -> int:
        return 1 if self.is_busy else min(_MOST_AT_ONCE, max(2, (os.cpu_count() or 1) // 2))

    async def _run_beside_others(self, gate: Proposal) -> GateResult | None:
        """A result that a run alone would bear out, since that could only be quicker; or None."""
        if self._lanes == 1:
            return None
        self.observer.started(gate.name)
        result = await self._run(gate)
        self.observer.finished(result)
        limit = EDIT_SECONDS if gate.runs_on_edit and not gate.partial_command else TURN_SECONDS
        if [path for path in self._without_outputs(result.changed) if self._was_there(path)]:
            return result  # A second run would no longer show what it rewrote.
        return None if result.changed or result.seconds > limit else result

    async def _try(self, gate: Proposal, first: GateResult | None = None) -> Trial:
        """Run a gate, and again if the first run wrote files or filled a cache."""
        self.observer.started(gate.name)
        result = first or await self._run_timed(gate)
        written = self._without_outputs(result.changed)
        rewrote = [path for path in written if self._was_there(path)]
        limit = EDIT_SECONDS if gate.runs_on_edit else TURN_SECONDS
        was_cold = gate.builds and result.seconds > limit and result.status != "timeout"
        if (result.changed or (was_cold and not gate.prepares)) and not rewrote:
            result = await self._run_timed(gate)
            rewrote = list(result.changed)
        if result.exit_code in gate.fatal_exits:
            result = replace(result, complete=False, incomplete_reason="Mend its settings.")
        if may_vary(result):
            self.second_runs.append(await self._run(gate))
        edit_seconds = await self._edit_seconds(gate, result)
        trial = Trial(result, edit_seconds, [p for p in written if p not in rewrote], rewrote)
        if not _may_overlap(gate) and self._needs_confined_run(gate, trial):
            trial = trial._replace(confined=await self._run_confined(gate, trial))
        self.observer.finished(result)
        return trial

    async def _run_timed(self, gate: Proposal, paths: Sequence[str] = ()) -> GateResult:
        """A run whose time is the gate's own. One that other work may have slowed is repeated."""
        limit = EDIT_SECONDS if gate.runs_on_edit else TURN_SECONDS
        for _ in range(2):
            stopwatch, was_patient = Stopwatch(), self.is_busy
            result = await self._run(gate, paths)
            timing = stopwatch.stop(result.seconds)
            if not timing.was_crowded or result.seconds < 1:
                break
            # A gate's own daemon looks like other work, but rests when the gate ends.
            self.is_busy = await is_busy_now()
            if result.status == "timeout":
                if was_patient or not self.is_busy:
                    break
            elif self.is_busy and timing.processor:
                return replace(result, seconds=timing.when_idle)
            elif result.seconds <= limit or result.changed:
                break
        return result

    async def _run(self, gate: Proposal, paths: Sequence[str] = ()) -> GateResult:
        config = self._config(gate, _PATIENCE_TO_BUILD if gate.builds else _PATIENCE)
        request = CheckRequest(gates=[gate.name], paths=paths, no_cache=True, trial=True)
        return (await run_check(self.project, config, request, baseline=NO_BASELINE)).gates[0]

    def _config(self, gate: Proposal, seconds: int) -> Config:
        timeout = seconds * (_PATIENCE_WHEN_BUSY if self.is_busy else 1)
        return parse_config(config_text([replace(gate, timeout=timeout)]).encode(), CONFIG_FILE)

    def _needs_confined_run(self, gate: Proposal, trial: Trial) -> bool:
        """Whether that decides if it starts in the background."""
        scheduled = schedule_gate(gate, trial, lacks_tools=False)
        is_wanted = gate.confine and suits_background(scheduled, trial)
        return is_wanted and not trial.lacks_something and not is_uncounted(gate, trial)

    async def _run_confined(self, gate: Proposal, trial: Trial) -> GateResult | None:
        config, project = self._config(gate, round(5 * trial.result.seconds) + 15), self.project
        job = Job(gate.name, config.gates[gate.name])
        launch = Launch(job, project.root, gate_environment(project, job.gate), Confined(project))
        try:
            if find_confinement().means:  # A run without one would show nothing.
                return await execute(launch, config.specs, Path(os.devnull))
        except ConfinementError as error:
            self.confinement_error = error
        return None

    async def _edit_seconds(self, gate: Proposal, whole: GateResult) -> float:
        if not gate.partial_command or not EDIT_SECONDS < whole.seconds <= TURN_SECONDS:
            return whole.seconds
        concerned = filter(matcher(tuple(gate.match)), self.files.matching("*"))
        sample = max(concerned, key=lambda path: "/src/" in f"/{path}", default=None)
        return (await self._run_timed(gate, [sample])).seconds if sample else whole.seconds

    def _without_outputs(self, changed: Sequence[str]) -> list[str]:
        """Have git ignore the usual outputs among these files, and give the rest."""
        if not changed or not uses_git(self.project):
            return list(changed)
        # Before the first commit, only their having been there tells sources from outputs.
        sources = list(git.tracked_files(self.project.root) or self.files.texts)
        lines = {path: ignore_line_for(path, sources) for path in changed}
        self.ignore([line for line in lines.values() if line])
        return [path for path, line in lines.items() if not line]

    def _was_there(self, path: str) -> bool:
        return path in self.files and posixpath.basename(path) not in _LOCK_FILES


def _may_overlap(gate: Proposal) -> bool:
    """Whether it is a checker that Rapid knows to write no source, and to share no service."""
    is_checker = bool(tool_of(gate.command)) and not (gate.is_suite or gate.prepares)
    return is_checker and gate.parallel

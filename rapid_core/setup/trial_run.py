"""Trying proposed gates one at a time, and scheduling each by how its trial went."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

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
from rapid_core.setup.gitignore import add_ignore_lines, ignore_line_for
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal, config_text
from rapid_core.setup.suite_files import without_files_not_run
from rapid_core.text import counted, listed
from rapid_core.workspace import git
from rapid_core.workspace.globs import matcher
from rapid_core.workspace.project import CONFIG_FILE, Project
from rapid_core.workspace.snapshot import uses_git

EDIT_SECONDS = 5
TURN_SECONDS = 30
BACKGROUND_SECONDS = 2
_SLOW_TIMEOUT = 3600
# How long a person is kept waiting for one gate, and for one that must first build everything.
_PATIENCE, _PATIENCE_TO_BUILD = 90, 300
# A tool brings these up to date once, and they are meant to be committed.
_LOCK_FILES = ("Cargo.lock", "go.sum", "go.work.sum")


class Trial(NamedTuple):
    """How trying a gate went. `result` is of its last whole run."""

    result: GateResult
    edit_seconds: float
    wrote: Sequence[str] = ()
    """Files that it created once, and that git does not ignore."""
    rewrote: Sequence[str] = ()
    """Files that were there before and that it changed, or that it changes on every run."""
    confined: GateResult | None = None
    """The result of a further run, confined."""

    @property
    def lacks_something(self) -> bool:
        """A tool, or a package that the tests import, is not installed."""
        said = (self.result.note, *(finding.message for finding in self.result.findings))
        unimportable = self.result.blocks and any("ModuleNotFoundError" in text for text in said)
        return self.result.status == "unavailable" or unimportable

    @property
    def is_broken(self) -> bool:
        """It fails in a way that no baseline can hold."""
        return self.result.status == "failed" and not self.result.complete and not self.rewrote


def schedule_gate(gate: Proposal, trial: Trial, *, lacks_tools: bool) -> Proposal:
    """The gate, set to run where its trial shows that it belongs.

    With `lacks_tools`, a failure is put down to dependencies that are not installed yet.
    """
    result = trial.result
    if gate.uses or result.status == "unavailable":
        return gate
    if trial.rewrote:
        remark = f"Off, because it changed {listed(list(trial.rewrote), 3)}. A gate may only read."
        return replace(gate, enabled=False, remark=remark)
    if result.status == "timeout" or result.seconds > TURN_SECONDS:
        over = "over " if result.status == "timeout" else ""
        runs = "runs whole" if gate.suite_files else "runs"
        remark = f"It took {over}{result.seconds:.0f} s, so it {runs} only at sign-off."
        return replace(gate, signoff_only=True, timeout=_SLOW_TIMEOUT, remark=remark)
    if trial.is_broken and not lacks_tools:
        remark = (
            "It already fails, in a way that cannot be recorded as known, so it runs only at "
            f"sign-off. {result.incomplete_reason} Then remove its `profiles` line."
        )
        return replace(gate, signoff_only=True, suite_files=None, remark=remark)
    if gate.runs_on_edit and trial.edit_seconds > EDIT_SECONDS:
        remark = f"It took {trial.edit_seconds:.0f} s, so it waits for the end of a turn."
        return replace(gate, on_edit=False, remark=remark)
    return gate


def choose_background(gate: Proposal, trial: Trial) -> Proposal:
    """A scheduled gate, in the background if that is worth while and gives the same result."""
    if not _suits_background(gate, trial):
        return replace(gate, background=None)
    if not gate.confine:
        return replace(gate, background=True)
    if _is_uncounted(gate, trial):
        obstacle = "it does not say how many tests it ran"
    elif trial.confined is None:
        return replace(gate, background=None)
    elif not (obstacle := _confined_difference(trial.result, trial.confined)):
        return replace(gate, background=True)
    remark = f"{gate.remark} It stays out of the background: {obstacle}."
    return replace(gate, background=False, remark=remark.strip())


def _is_uncounted(gate: Proposal, trial: Trial) -> bool:
    return gate.is_suite and not trial.result.tests and not trial.lacks_something


def _suits_background(gate: Proposal, trial: Trial) -> bool:
    if not gate.command or not gate.enabled or gate.signoff_only:
        return False
    if gate.runs_on_edit and not gate.partial_command:  # Each edit runs it whole already.
        return False
    return gate.background or gate.is_suite or trial.result.seconds > BACKGROUND_SECONDS


def _confined_difference(plain: GateResult, confined: GateResult) -> str:
    """Why a gate's confined run is no stand-in for its plain one; or nothing."""
    if confined.status == "timeout":
        return "it hangs when confined"
    if (confined.status, _failures(confined)) != (plain.status, _failures(plain)):
        return "its result differs when confined, so it may need a service, the network or a .env"
    if confined.tests != plain.tests:
        ran = [t.total - t.skipped if t else 0 for t in (confined.tests, plain.tests)]
        return f"it runs {counted(ran[0], 'test')} when confined, and {ran[1]:,} otherwise"
    return ""


def _failures(result: GateResult) -> set[tuple[str | None, str]]:
    return {(finding.test or finding.path, finding.rule) for finding in result.findings}


@dataclass
class TrialRunner:
    project: Project
    files: ProjectFiles
    observer: Observer
    ignored: list[str] = field(default_factory=list)
    """The lines added to .gitignore."""
    second_runs: list[GateResult] = field(default_factory=list)
    confinement_error: ConfinementError | None = None

    async def try_gate(self, gate: Proposal) -> Trial:
        """Run a gate, and again if the first run wrote files or filled a cache."""
        self.observer.started(gate.name)
        result = await self._run(gate)
        written = self._without_outputs(result.changed)
        rewrote = [path for path in written if self._was_there(path)]
        limit = EDIT_SECONDS if gate.runs_on_edit else TURN_SECONDS
        was_cold = gate.builds and result.seconds > limit and result.status != "timeout"
        if (result.changed or was_cold) and not rewrote:
            result = await self._run(gate)
            rewrote = list(result.changed)
        if result.exit_code in gate.fatal_exits:
            result = replace(result, complete=False, incomplete_reason="Mend its settings.")
        if may_vary(result):
            self.second_runs.append(await self._run(gate))
        edit_seconds = await self._edit_seconds(gate, result)
        trial = Trial(result, edit_seconds, [p for p in written if p not in rewrote], rewrote)
        trial = trial._replace(confined=await self._run_confined(gate, trial))
        self.observer.finished(result)
        return trial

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

    async def _run(self, gate: Proposal, paths: Sequence[str] = ()) -> GateResult:
        config = _config_of(gate, _PATIENCE_TO_BUILD if gate.builds else _PATIENCE)
        request = CheckRequest(gates=[gate.name], paths=paths, no_cache=True, trial=True)
        return (await run_check(self.project, config, request, baseline=NO_BASELINE)).gates[0]

    async def _run_confined(self, gate: Proposal, trial: Trial) -> GateResult | None:
        """Run a gate confined, if that decides whether it starts in the background."""
        scheduled = schedule_gate(gate, trial, lacks_tools=False)
        is_wanted = gate.confine and _suits_background(scheduled, trial)
        if not is_wanted or trial.lacks_something or _is_uncounted(gate, trial):
            return None
        config, project = _config_of(gate, round(3 * trial.result.seconds) + 10), self.project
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
        sample = max(concerned, key=lambda path: path.startswith("src/"), default=None)
        return (await self._run(gate, [sample])).seconds if sample else whole.seconds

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


def _config_of(gate: Proposal, timeout: int) -> Config:
    return parse_config(config_text([replace(gate, timeout=timeout)]).encode(), CONFIG_FILE)

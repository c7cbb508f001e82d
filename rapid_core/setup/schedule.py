"""Where a gate belongs, by how its trial went: on edits, at a turn's end or at sign-off."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.gates.results import GateResult
from rapid_core.setup.proposal import Proposal
from rapid_core.text import counted, listed

EDIT_SECONDS = 5
TURN_SECONDS = 30
BACKGROUND_SECONDS = 0.5
SLOW_TIMEOUT = 3600


class Trial(NamedTuple):
    """How trying a gate went. `result` is of its last whole run, timed as on an idle machine."""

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
    if result.status == "timeout" or (result.seconds > TURN_SECONDS and not gate.prepares):
        over = "over " if result.status == "timeout" else ""
        runs = "runs whole" if gate.suite_files else "runs"
        remark = f"It took {over}{result.seconds:.0f} s, so it {runs} only at sign-off."
        return replace(gate, signoff_only=True, timeout=SLOW_TIMEOUT, remark=remark)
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
    if gate.waits_for_builds:
        return replace(gate, background=False)
    if not suits_background(gate, trial):
        return replace(gate, background=None)
    if not gate.confine:
        return replace(gate, background=True)
    if is_uncounted(gate, trial):
        obstacle = "it does not say how many tests it ran"
    elif trial.confined is None:
        return replace(gate, background=None)
    elif not (obstacle := confined_difference(trial.result, trial.confined)):
        return replace(gate, background=True)
    remark = f"{gate.remark} It stays out of the background: {obstacle}."
    return replace(gate, background=False, remark=remark.strip())


def is_uncounted(gate: Proposal, trial: Trial) -> bool:
    """Whether it is a suite that ran, and does not say how many tests."""
    could_run = not (trial.lacks_something or trial.is_broken)
    return gate.is_suite and could_run and not trial.result.tests


def suits_background(gate: Proposal, trial: Trial) -> bool:
    if not gate.command or not gate.enabled or gate.signoff_only:
        return False
    if gate.prepares or gate.waits_for_builds:
        return False
    if gate.runs_on_edit and not gate.partial_command:  # Each edit runs it whole already.
        return False
    return gate.background or gate.is_suite or trial.result.seconds > BACKGROUND_SECONDS


def confined_difference(plain: GateResult, confined: GateResult) -> str:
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

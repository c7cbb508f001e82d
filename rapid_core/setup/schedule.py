"""Where a gate belongs, given how its trial went: after edits, at turn end or at sign-off."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.gates.results import GateResult
from rapid_core.setup.proposal import Proposal
from rapid_core.text import listed

EDIT_SECONDS = 5
TURN_SECONDS = 30
_SLOW_TIMEOUT = 3600


class Trial(NamedTuple):
    """How trying a gate went. `result` is of its last whole run."""

    result: GateResult
    edit_seconds: float
    wrote: Sequence[str] = ()
    """Files that it created once, and that git does not ignore."""
    rewrote: Sequence[str] = ()
    """Files that were there before and that it changed, or that it changes on every run."""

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
        remark = f"It took {over}{result.seconds:.0f} s, so it runs only at sign-off."
        return replace(gate, signoff_only=True, timeout=_SLOW_TIMEOUT, remark=remark)
    if trial.is_broken and not lacks_tools:
        remark = (
            "It already fails, in a way that cannot be recorded as known, so it runs only at "
            "sign-off. Once it is fixed, remove its `profiles` line."
        )
        return replace(gate, signoff_only=True, remark=remark)
    if gate.runs_on_edit and trial.edit_seconds > EDIT_SECONDS:
        remark = f"It took {trial.edit_seconds:.0f} s, so it waits for the end of a turn."
        return replace(gate, on_edit=False, remark=remark)
    return gate

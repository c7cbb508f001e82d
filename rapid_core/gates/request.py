"""What a front end asks of a check, and how it follows one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rapid_core.gates.results import GateResult, Trigger
from rapid_core.workspace.listing import Snapshot


class Turn(NamedTuple):
    began: int
    """In nanoseconds since the epoch. Until the next turn, a content fails only once."""
    changed: Sequence[str] = ()
    """The project's files that the agent has changed."""
    is_last_word: bool = False
    """The agent will hear no more, so one failing test says enough."""
    snapshot: Snapshot | None = None
    """The content, if it has just been looked at."""


@dataclass(frozen=True)
class CheckRequest:
    profile: str = "default"
    gates: Sequence[str] = ()
    """Run just these. They must be in `profile`, unless that is the default."""
    paths: Sequence[str] = ()
    """The edited files, absolute or relative to the project. With none, every gate runs whole."""
    exclude_spec: bool = False
    fail_fast: bool = False
    no_cache: bool = False
    signoff: bool = False
    """The `default` and `signoff` profiles, whole and afresh."""
    turn_end: bool = False
    """The default profile, then each enabled spec gate, once each."""
    on_edit: bool = False
    """An edit prompted this check: skip gates that opt out, and narrow spec gates to the item."""
    deadline: float | None = None
    """The `time.monotonic()` at which gates are ended, and the rest reported as not reached."""
    trial: bool = False
    """Record nothing: the gates, or the baseline, are not yet the project's."""
    background: bool = False
    """Nobody waits for it, and the code may be half written."""
    turn: Turn | None = None
    """The agent's turn that this check is part of."""
    agent_pid: int = 0
    """The process of the agent whose edit this is. A linter may be started ahead of its next."""

    @property
    def trigger(self) -> Trigger:
        if self.signoff:
            return "signoff"
        if self.background:
            return "background"
        return "turn_end" if self.turn_end else "edit" if self.on_edit else "check"


class Observer:
    """Hears of a check's progress, on the event loop's thread. Override what you need."""

    def planned(self, names: Sequence[str]) -> None:
        """Each of these gates will be reported as finished, once."""

    def waiting(self, name: str) -> None:
        """Another process is running this gate."""

    def started(self, name: str) -> None: ...

    def finished(self, result: GateResult) -> None: ...

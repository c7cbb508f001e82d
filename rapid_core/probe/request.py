"""What a caller asks of a probe, and how it follows one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rapid_core.gates.results import GateResult


class ChangedScenario(NamedTuple):
    """A scenario that the change adds or modifies. `path` starts at the repository's root."""

    requirement: str
    scenario: str
    path: str
    line: int | None = None


@dataclass(frozen=True)
class ProbeRequest:
    base: str | None
    """The commit to compare the working tree with; None before the first commit."""
    budget: float | None = None
    """Seconds. By default three times the suite, and at least 20."""
    scenarios: Sequence[ChangedScenario] = ()
    bugfix: bool = False
    results: Sequence[GateResult] = ()
    """Whole results on the working tree as it is. They name the suites, and spare running them."""
    left_out: Collection[str] = ()
    """Paths, from the repository's root, that are no part of the change."""


class ProbeObserver:
    """Hears of a probe's progress, on the event loop's thread."""

    def advanced(self, share: float, doing: str) -> None:
        """`share` goes from 0 to 1, and is higher at each call."""

"""The probe's time, and word of how far it has got."""

import math
import time

from rapid_core.probe.request import ProbeObserver

_SUITES_IN_A_BUDGET = 3
_LEAST_SECONDS = 20


class OutOfTime(Exception):
    """The budget ended a run, or kept it from starting."""


class TimeBudget:
    """A budget that the caller names covers everything. The default begins after the suite."""

    def __init__(self, seconds: float | None, observer: ProbeObserver) -> None:
        self.seconds = math.inf if seconds is None else seconds
        self._start = time.monotonic()
        self._observer, self._share = observer, -1.0

    def set_default(self, suite_seconds: float) -> None:
        if self.seconds == math.inf:
            self.seconds = max(_LEAST_SECONDS, _SUITES_IN_A_BUDGET * suite_seconds)
            self._start = time.monotonic()

    @property
    def left(self) -> float:
        return self._start + self.seconds - time.monotonic()

    @property
    def ran_out(self) -> str:
        return f"The budget of {self.seconds:.3g} s ran out"

    def advance(self, share: float, doing: str) -> None:
        if share > self._share:
            self._share = share
            self._observer.advanced(share, doing)

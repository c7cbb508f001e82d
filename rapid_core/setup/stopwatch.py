"""Timing a command as it would run on an idle machine."""

import os
from typing import NamedTuple

import anyio
import psutil

_BUSY_SHARE = 0.75
_CROWDED_SHARE = 0.35
_WORST_SLOWDOWN = 25
_GLANCE_SECONDS = 0.1


class Timing(NamedTuple):
    wall: float
    processor: float
    """The command's own processor time. Windows does not give it."""
    others: float
    """The share of all the processors that other work took meanwhile."""

    @property
    def was_crowded(self) -> bool:
        return self.others > _CROWDED_SHARE

    @property
    def when_idle(self) -> float:
        """Its processor time; or, if it mostly slept, what no wait for a processor explains."""
        return min(self.wall, max(self.processor, self.wall - _WORST_SLOWDOWN * self.processor))


class Stopwatch:
    """Covers every child process that ends before `stop`, so time only one command at once."""

    def __init__(self) -> None:
        self._times, self._busy = os.times(), _busy_seconds()

    def stop(self, wall: float) -> Timing:
        user, system, children_user, children_system, elapsed = (
            now - then for now, then in zip(os.times(), self._times, strict=True)
        )
        processor = children_user + children_system
        others = _busy_seconds() - self._busy - processor - user - system
        capacity = max(elapsed, wall, 0.01) * (psutil.cpu_count() or 1)
        return Timing(wall, processor, others / capacity)


async def is_busy_now() -> bool:
    """Whether other work takes most of the processors."""
    stopwatch = Stopwatch()
    await anyio.sleep(_GLANCE_SECONDS)
    return stopwatch.stop(_GLANCE_SECONDS).others > _BUSY_SHARE


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.system + getattr(times, "nice", 0) + getattr(times, "steal", 0))

"""Waiting for a gate that is running in the background, unless other work starves it."""

import time

import anyio

from rapid_core.gates.confined_results import usual_seconds
from rapid_core.gates.running import RunningMark, background_mark
from rapid_core.workspace.processes import is_alive, restore_priority, spare_processor_seconds
from rapid_core.workspace.project import Project

_POLL_SECONDS = 0.01
_WINDOW_SECONDS = 1
_PATIENCE = 1.5
_STARVED_SHARE = 0.5


def is_starved(seconds: float, usual: float, spare: float) -> bool:
    """Whether a run is overdue, and other work leaves it too little of the processors.

    `spare` is how many of them were lately idle, or busy at low priority. The load average would
    not do: the background's own gates raise it, and a nearly finished run would be thrown away.
    """
    return seconds > _PATIENCE * usual + 1 and spare < _STARVED_SHARE


async def await_background(project: Project, gate: str) -> None:
    """Return once the gate's background run has ended, or is starved."""
    usual = usual_seconds(project, gate)
    while mark := _live_mark(project, gate):
        restore_priority(mark.pid)
        since, before = time.monotonic(), spare_processor_seconds()
        with anyio.move_on_after(_WINDOW_SECONDS):
            while _live_mark(project, gate):
                await anyio.sleep(_POLL_SECONDS)
            return
        spare = (spare_processor_seconds() - before) / (time.monotonic() - since)
        if is_starved(time.time() - mark.began, usual, spare):
            return


def _live_mark(project: Project, gate: str) -> RunningMark | None:
    mark = background_mark(project, gate)
    return mark if mark and is_alive(mark.pid, mark.began) else None

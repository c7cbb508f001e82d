"""Which gates are running now, and asking those in the background to stop.

A gate that runs whole leaves a mark. One in the background also has an order, and goes on only
while both files are there, so anyone can stop it without a signal.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rapid_core.gates.places import files_of, gate_file
from rapid_core.workspace import cache
from rapid_core.workspace.processes import is_alive
from rapid_core.workspace.project import Project

UNISOLATED = ".unisolated"
"""The suffix of a second lock, which a background gate holds if it could collide with a command."""
_LONGEST_TEARDOWN_SECONDS = 8
_POLL_SECONDS = 0.01


class RunningMark(NamedTuple):
    gate: str
    snapshot: str
    in_background: bool
    is_isolated: bool
    """Whether it can share no port or file with any other command."""
    pid: int
    began: float


class Order(NamedTuple):
    """A request to run a gate in the background."""

    gate: str
    session: str
    token: str
    """Tells it from a later order, which replaces it."""
    only_reads: bool
    """Whether it runs none of the code, as a type checker."""


def running_gates(project: Project) -> set[str]:
    rows = filter(None, map(cache.load, files_of(project, "running")))
    marks = (RunningMark(*row) for row in rows)
    return {mark.gate for mark in marks if is_alive(mark.pid, mark.began)}


@contextlib.contextmanager
def marked_as_running(
    project: Project, gate: str, snapshot: str, *, background: bool = False, isolated: bool = False
) -> Iterator[None]:
    """Leave the gate's mark meanwhile. The caller holds the gate's lock."""
    mark = (gate, snapshot, background, isolated, os.getpid(), time.time())
    cache.store(gate_file(project, "running", gate), mark)
    try:
        yield
    finally:
        remove_mark(project, gate)


def background_mark(project: Project, gate: str) -> RunningMark | None:
    row = cache.load(gate_file(project, "running", gate))
    return mark if row and (mark := RunningMark(*row)).in_background else None


def remove_mark(project: Project, gate: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(gate_file(project, "running", gate))


def place_order(project: Project, order: Order) -> None:
    cache.store(gate_file(project, "orders", order.gate), tuple(order))


def read_order(project: Project, gate: str) -> Order | None:
    row = cache.load(gate_file(project, "orders", gate))
    return Order(*row) if row else None


def stop_background(project: Project, which: Callable[[Order], bool] = bool) -> None:
    """Withdraw these orders, without waiting for their gates to end."""
    for file in files_of(project, "orders"):
        if (row := cache.load(file)) and which(order := Order(*row)):
            with contextlib.suppress(OSError):
                file.unlink()
            if background_mark(project, order.gate):
                remove_mark(project, order.gate)


def make_way_for_command(project: Project, *, only_tests: bool = False) -> None:
    """End the background gates that could share a port or file with a command, and await that.

    A test runner shares nothing with a gate that only reads.
    """
    spared = []

    def may_collide(order: Order) -> bool:
        if only_tests and order.only_reads:
            spared.append(gate_file(project, "locks", order.gate, UNISOLATED))
            return False
        return not ((mark := background_mark(project, order.gate)) and mark.is_isolated)

    stop_background(project, may_collide)
    # One that an edit has stopped may still be tidying up, too.
    for file in files_of(project, "locks"):
        if file.suffix == UNISOLATED and file not in spared:
            from filelock import FileLock

            lock = FileLock(file, _LONGEST_TEARDOWN_SECONDS, poll_interval=_POLL_SECONDS)
            with contextlib.suppress(OSError), lock:
                pass

"""Passing a check's progress on to the client."""

import contextlib
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import anyio

from rapid_core.gates.request import Observer
from rapid_core.gates.results import GateResult
from rapid_core.text import inert_line

Update = tuple[float, float, str]
Report = Callable[[float, float, str], Awaitable[None]]
"""Takes how many gates are done, how many there are, and a message."""


@contextlib.asynccontextmanager
async def reporting(report: Report) -> AsyncIterator[Observer]:
    """An observer whose every update has been sent by the time the block ends."""
    sender, updates = anyio.create_memory_object_stream[Update](math.inf)

    async def forward() -> None:
        with updates:
            async for update in updates:
                await report(*update)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(forward)
        with sender:
            yield _Progress(sender.send_nowait)


class _Progress(Observer):
    """The protocol requires each update to be higher, so a gate counts in part once it begins."""

    def __init__(self, send: Callable[[Update], None]) -> None:
        self._send = send
        self._done: dict[str, float] = {}

    def planned(self, names: Sequence[str]) -> None:
        self._done = dict.fromkeys(names, 0)

    def waiting(self, name: str) -> None:
        self._advance(name, 0.25, "waiting for another check")

    def started(self, name: str) -> None:
        self._advance(name, 0.5, "running")

    def finished(self, result: GateResult) -> None:
        self._advance(result.name, 1, result.status)

    def _advance(self, name: str, share: float, state: str) -> None:
        if share > self._done.get(name, 0):
            self._done[name] = share
            self._send((sum(self._done.values()), len(self._done), inert_line(f"{name}: {state}")))

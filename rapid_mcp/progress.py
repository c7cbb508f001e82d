"""Passing a check's progress on to the client."""

import contextlib
import math
from collections.abc import AsyncIterator, Awaitable, Callable

import anyio

from rapid_core.gates.request import Observer
from rapid_core.views.progress import Progress, Update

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
            yield Progress(sender.send_nowait)

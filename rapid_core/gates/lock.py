"""Keeping two processes from running one gate at once."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

_POLL_SECONDS = 0.025


@contextlib.asynccontextmanager
async def holding(file: Path, on_wait: Callable[[], None]) -> AsyncIterator[None]:
    """Wait for the lock. Where its folder is read-only, go on without one."""
    lock = FileLock(file, blocking=False)
    try:
        if not _try(lock):
            on_wait()
            while not _try(lock):
                await anyio.sleep(_POLL_SECONDS)
        yield
    finally:
        lock.release()


def _try(lock: FileLock) -> bool:
    try:
        lock.acquire()
    except OSError as error:
        return not isinstance(error, Timeout)
    return True

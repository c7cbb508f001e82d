"""Waiting for a lock file without holding up other gates."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

_POLL_SECONDS = 0.01


@contextlib.asynccontextmanager
async def hold_lock(file: Path, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
    """Wait for the lock. Where its folder is read-only, go on without one."""
    lock = FileLock(file, blocking=False)
    try:
        if not _try_lock(lock):
            on_wait()
            while not _try_lock(lock):
                await anyio.sleep(_POLL_SECONDS)
        yield
    finally:
        lock.release()


def _try_lock(lock: FileLock) -> bool:
    try:
        lock.acquire()
    except OSError as error:
        return not isinstance(error, Timeout)
    return True

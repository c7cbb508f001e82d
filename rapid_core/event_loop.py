"""An event loop for a sandbox that forbids `send`, even on a socket pair, as Codex's does.

asyncio sends itself a byte to wake up when a thread has finished, so there it would wait for ever.
"""

import asyncio
import contextlib
import io
import os
import sys
from typing import Any

assert sys.platform != "win32"


class _PipeLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__()
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        self._reader, self._writer = io.FileIO(reading), io.FileIO(writing, "w")
        self.add_reader(self._reader, self._reader.read, 4096)

    def call_soon_threadsafe(self, *args: Any, **options: Any) -> asyncio.Handle:  # type: ignore[override]
        handle = super().call_soon_threadsafe(*args, **options)
        with contextlib.suppress(ValueError):  # The loop has closed meanwhile.
            self._writer.write(b"\0")
        return handle

    def close(self) -> None:
        super().close()
        self._reader.close()
        self._writer.close()


def wake_by_pipe() -> None:
    """Have this process's event loops wake through a pipe."""
    # asyncio's runner calls this. Python 3.16 has no policy to set a process's loops by.
    asyncio.events.new_event_loop = _PipeLoop

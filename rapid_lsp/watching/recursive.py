"""macOS and Windows: the system reports on a whole tree for the price of one folder."""

import asyncio
import os

from watchfiles import Change, awatch

from rapid_lsp.watching.notifier import Event, Listener

_RETRY_SECONDS = 2


class Recursive:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._folders: set[str] = set()
        self._tops: set[str] = set()
        self._restart = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def add(self, folder: str) -> bool:
        self._folders.add(folder)
        if not any(_holds(top, folder) for top in self._tops):
            self._restart.set()
        return True

    def remove(self, folder: str) -> None:
        self._folders.discard(folder)
        if folder in self._tops:
            self._restart.set()

    def close(self) -> None:
        self._restart.set()
        self._task.cancel()

    async def _run(self) -> None:
        while True:
            await self._restart.wait()
            self._restart.clear()
            outer = {f for f in self._folders if os.path.dirname(f) not in self._folders}
            self._tops = {
                folder
                for folder in outer
                if os.path.isdir(folder)
                and not any(_holds(top, folder) for top in outer - {folder})
            }
            try:
                await self._follow()
            except (OSError, RuntimeError):  # A folder vanished, or a name could not be decoded.
                await asyncio.sleep(_RETRY_SECONDS)
                self._listener([Event(top, replaced=True) for top in self._tops])
                self._restart.set()

    async def _follow(self) -> None:
        if not self._tops:
            return
        # Runs once the watch has begun, and stands for whatever happened while there was none.
        missed = [Event(top, replaced=False) for top in self._tops]
        asyncio.get_running_loop().call_soon(self._listener, missed)
        async for changes in awatch(
            *self._tops,
            watch_filter=lambda _, path: (
                not self._folders.isdisjoint((path, os.path.dirname(path)))
            ),
            debounce=100,
            stop_event=self._restart,
            ignore_permission_denied=True,
        ):
            self._listener([Event(path, change != Change.modified) for change, path in changes])


def _holds(top: str, folder: str) -> bool:
    return folder == top or folder.startswith(os.path.join(top, ""))

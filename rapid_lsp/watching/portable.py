"""macOS and Windows, through watchfiles."""

import asyncio
import os

from watchfiles import Change, awatch

from rapid_lsp.roots import holds
from rapid_lsp.watching.notifier import POLL_SECONDS, FileEvent, Listener


class PortableNotifier:
    """These systems report on a whole tree for the price of one folder.

    So with `recursive` only the outermost folders are watched, and the events are filtered.
    """

    def __init__(self, listener: Listener, recursive: bool) -> None:
        self._listener = listener
        self._recursive = recursive
        self._folders: set[str] = set()
        self._watched: set[str] = set()
        self._restart = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def add(self, folder: str) -> bool:
        self._folders.add(folder)
        if folder not in self._watched and not self._is_below(folder, self._watched):
            self._restart.set()
        return True

    def remove(self, folder: str) -> None:
        self._folders.discard(folder)
        if folder in self._watched:
            self._restart.set()

    def close(self) -> None:
        self._restart.set()
        self._task.cancel()

    async def _run(self) -> None:
        while True:
            await self._restart.wait()
            self._restart.clear()
            self._watched = set()
            for folder in sorted(self._folders):
                if not self._is_below(folder, self._watched) and os.path.isdir(folder):
                    self._watched.add(folder)
            try:
                await self._follow()
            except (OSError, RuntimeError):  # A folder vanished, or a name could not be decoded.
                await asyncio.sleep(POLL_SECONDS)
                self._listener([FileEvent(folder, replaced=True) for folder in self._watched])
                self._restart.set()

    async def _follow(self) -> None:
        if not self._watched:
            return
        # Runs once the watch has begun, and stands for whatever happened while there was none.
        missed = [FileEvent(folder, replaced=False) for folder in self._watched]
        asyncio.get_running_loop().call_soon(self._listener, missed)
        async for changes in awatch(
            *self._watched,
            watch_filter=lambda _, path: bool({path, os.path.dirname(path)} & self._folders),
            debounce=100,
            stop_event=self._restart,
            recursive=self._recursive,
            ignore_permission_denied=True,
        ):
            self._listener([FileEvent(path, change != Change.modified) for change, path in changes])

    def _is_below(self, folder: str, others: set[str]) -> bool:
        return self._recursive and any(holds(other, folder) for other in others)

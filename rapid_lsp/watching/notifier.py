"""What the watcher needs from the operating system."""

import asyncio
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

SETTLE_SECONDS = 0.02
"""How long a burst of changes gets to end, such as a save by delete and rewrite."""
POLL_SECONDS = 5
"""How often a folder that cannot be watched is taken to have changed."""


class FileEvent(NamedTuple):
    path: str
    replaced: bool
    """It was created, deleted or moved, or events below it were lost."""


Listener = Callable[[list[FileEvent]], None]


class Notifier(Protocol):
    """Tells its listener, on the event loop, of changes to the entries of chosen folders."""

    def add(self, folder: str) -> bool:
        """False if there is no room for it."""

    def remove(self, folder: str) -> None: ...

    def close(self) -> None: ...


def create_notifier(listener: Listener, recursive: bool) -> Notifier:
    """This system's notifier. `recursive` says that the folders will form whole trees."""
    if sys.platform == "linux":
        from rapid_lsp.watching.inotify import InotifyNotifier

        return InotifyNotifier(listener)
    from rapid_lsp.watching.portable import PortableNotifier

    return PortableNotifier(listener, recursive)


def batch_reports(handle: Callable[[set[Path]], None]) -> Callable[[set[str]], None]:
    """A function that gathers changed paths, and hands each burst of them to `handle`."""
    pending: set[str] = set()

    def flush() -> None:
        paths = set(map(Path, pending))
        pending.clear()
        handle(paths)

    def report(paths: set[str]) -> None:
        if paths and not pending:
            asyncio.get_running_loop().call_later(SETTLE_SECONDS, flush)
        pending.update(paths)

    return report

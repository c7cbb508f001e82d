"""What the watcher needs from the operating system."""

import sys
from collections.abc import Callable
from typing import NamedTuple, Protocol

POLL_SECONDS = 5
"""How often a folder that cannot be watched is taken to have changed."""


class Event(NamedTuple):
    path: str
    replaced: bool
    """It was created, deleted or moved, or events below it were lost."""


Listener = Callable[[list[Event]], None]


class Notifier(Protocol):
    """Tells its listener, on the event loop, of changes to the entries of chosen folders."""

    def add(self, folder: str) -> bool:
        """False if there is no room for it."""

    def remove(self, folder: str) -> None: ...

    def close(self) -> None: ...


NotifierFactory = Callable[[Listener, bool], Notifier]


def system_notifier(listener: Listener, recursive: bool) -> Notifier:
    """`recursive` says that the folders will form whole trees."""
    if sys.platform == "linux":
        from rapid_lsp.watching.inotify import Inotify

        return Inotify(listener)
    from rapid_lsp.watching.portable import Portable

    return Portable(listener, recursive)

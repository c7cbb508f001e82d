"""Linux: one inotify watch per folder, within a share of the user's allowance.

watchfiles would poll its queue while idle, and start afresh for every folder that is added.
"""

import asyncio
import contextlib
import errno
import os
import sys
from pathlib import Path

from rapid_lsp.watching.notifier import FileEvent, Listener

assert sys.platform == "linux"

from inotify_simple import INotify, flags  # type: ignore[import-untyped]  # noqa: E402

_REPLACED = (
    flags.CREATE
    | flags.DELETE
    | flags.MOVED_FROM
    | flags.MOVED_TO
    | flags.DELETE_SELF
    | flags.MOVE_SELF
)
_MASK = _REPLACED | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.ONLYDIR
_SMALLEST_ALLOWANCE = 8192


class InotifyNotifier:
    def __init__(self, listener: Listener, budget: int | None = None) -> None:
        self._listener = listener
        self._budget = _allowance() // 4 if budget is None else budget
        self._watches: dict[str, int] = {}
        self._folders: dict[int, list[str]] = {}  # Links give one folder several names.
        self._queue: INotify | None = None
        with contextlib.suppress(OSError):  # The user's inotify instances are used up.
            self._queue = INotify()
            asyncio.get_running_loop().add_reader(self._queue, self._drain, self._queue)

    def add(self, folder: str) -> bool:
        if folder in self._watches:
            return True
        if self._queue is None or len(self._watches) >= self._budget:
            return False
        try:
            watch = self._queue.add_watch(folder, _MASK)
        except OSError as error:
            return error.errno not in (errno.ENOSPC, errno.ENOMEM)
        self._watches[folder] = watch
        self._folders.setdefault(watch, []).append(folder)
        return True

    def remove(self, folder: str) -> None:
        if self._queue is None or (watch := self._watches.pop(folder, None)) is None:
            return
        self._folders[watch].remove(folder)
        if not self._folders[watch]:
            del self._folders[watch]
            with contextlib.suppress(OSError):  # The kernel drops a deleted folder's watch itself.
                self._queue.rm_watch(watch)

    def close(self) -> None:
        if self._queue is not None:
            asyncio.get_running_loop().remove_reader(self._queue)
            self._queue.close()
            self._queue = None

    def _drain(self, queue: INotify) -> None:
        events: list[FileEvent] = []
        for watch, mask, _, name in queue.read(timeout=0):
            if mask & flags.Q_OVERFLOW:
                tops = (f for f in self._watches if os.path.dirname(f) not in self._watches)
                events += (FileEvent(top, replaced=True) for top in tops)
            for folder in self._folders.get(watch, ()):
                path = os.path.join(folder, name) if name else folder
                events.append(FileEvent(path, bool(mask & (_REPLACED | flags.IGNORED))))
        self._listener(list(dict.fromkeys(events)))


def _allowance() -> int:
    try:
        return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
    except OSError:
        return _SMALLEST_ALLOWANCE

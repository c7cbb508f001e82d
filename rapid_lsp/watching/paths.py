"""Following single files and folders, which need not exist yet."""

import asyncio
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from rapid_lsp.roots import holds
from rapid_lsp.watching.notifier import POLL_SECONDS, FileEvent, create_notifier


class PathWatcher:
    """Reports a change to one of the paths, to an entry of one, or to a folder on the way.

    Each is seen through the nearest folder that exists, so call `follow` again after a report.
    """

    def __init__(self, report: Callable[[set[str]], None]) -> None:
        self._report = report
        self._notifier = create_notifier(self._receive, recursive=False)
        self._paths: set[str] = set()
        self._on_the_way: set[str] = set()
        self._folders: set[str] = set()
        self._poll: asyncio.TimerHandle | None = None

    def follow(self, paths: Iterable[Path]) -> bool:
        """Replace the paths. True if more is watched than before, so that they may be outdated."""
        wanted = set(paths)
        self._paths = set(map(str, wanted))
        self._on_the_way = {str(folder) for path in wanted for folder in path.parents}
        before, self._folders = self._folders, set(map(_nearest_folder, self._paths))
        for folder in before - self._folders:
            self._notifier.remove(folder)
        unwatched = {folder for folder in self._folders if not self._notifier.add(folder)}
        if unwatched and self._poll is None:
            self._poll = asyncio.get_running_loop().call_later(POLL_SECONDS, self._guess, unwatched)
        return not self._folders <= before

    def close(self) -> None:
        self._notifier.close()
        if self._poll:
            self._poll.cancel()

    def _guess(self, unwatched: set[str]) -> None:
        self._poll = None
        self._report(unwatched)

    def _receive(self, events: list[FileEvent]) -> None:
        changed = set()
        for path, replaced in events:
            for folder in [folder for folder in self._folders if replaced and holds(path, folder)]:
                self._folders.remove(folder)
                self._notifier.remove(folder)
            if path in self._on_the_way or not self._paths.isdisjoint(
                (path, os.path.dirname(path))
            ):
                changed.add(path)
        if changed:
            self._report(changed)


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path

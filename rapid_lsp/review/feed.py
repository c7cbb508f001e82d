"""Following one project's review, and telling the editor when it changes."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any

from rapid_core.api.editor_review import Against, Changes, Findings, ReviewReader
from rapid_core.errors import RapidError, as_rapid_error
from rapid_core.workspace.project import Project
from rapid_lsp.review.state import ReviewState, with_notes
from rapid_lsp.review.view import ReviewView, failed_review

# Flags that take longer than this follow the list of files.
_PATIENCE_SECONDS = 0.15
_LONGEST_REST_SECONDS = 5


class ReviewFeed:
    """Reads a review off the event loop, and passes it to `deliver` with its notification.

    The flags are read beside the files, so that a long reading holds up neither the next list
    nor a comment. `top` gives the repository's URI.
    """

    def __init__(
        self,
        project: Project,
        top: Callable[[], str],
        deliver: Callable[[ReviewState | None, dict[str, Any]], None],
    ) -> None:
        self.project, self.top = project, top
        self.against: Against | None = None
        self._reader = ReviewReader(project)
        self._deliver = deliver
        self._state: ReviewState | None = None
        self._error: RapidError | None = None
        self._outdated, self._unread, self._read = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._changes: Changes | None = None
        self._findings: tuple[Changes, Findings] | None = None
        self._reading, self._sending = asyncio.Lock(), asyncio.Lock()

    def refresh(self) -> None:
        self._outdated.set()

    async def run(self) -> None:
        await asyncio.gather(self._follow_files(), self._follow_flags())

    async def current(self) -> ReviewState:
        """The review as the editor was last told of it."""
        if self._state is None:
            await self.read_again()
        if self._state is None:
            assert self._error
            raise self._error
        return self._state

    async def read_again(self, *, with_flags: bool = False) -> None:
        async with self._reading:
            self._outdated.clear()
            try:
                self._changes = await asyncio.to_thread(self._reader.changes, self.against)
            except Exception as error:
                self._fail(error)
                return
            self._read.clear()
            self._unread.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._read.wait(), _PATIENCE_SECONDS)
            await self.send()
        if with_flags:
            await self._read.wait()
            await self.send()

    async def send(self) -> None:
        """Tell the editor of the files as last read, with the marks and comments as they are."""
        async with self._sending:
            if changes := self._changes:
                try:
                    self._state, view = await asyncio.to_thread(self._view, changes, self.top())
                except Exception as error:
                    self._fail(error)
                else:
                    self._deliver(self._state, view)

    def _view(self, changes: Changes, top: str) -> tuple[ReviewState, dict[str, Any]]:
        """Flags are shown only with the content in which they were found."""
        read, findings = self._findings or (None, None)
        is_same = read and (read.work.base, read.work.snapshot) == (
            changes.work.base,
            changes.work.snapshot,
        )
        state = with_notes(self.project, changes, findings if is_same else None)
        return state, ReviewView(state, top).json()

    async def _follow_files(self) -> None:
        while True:
            await self._outdated.wait()
            await self.read_again()

    async def _follow_flags(self) -> None:
        while True:
            await self._unread.wait()
            self._unread.clear()
            began, changes = time.monotonic(), self._changes
            try:
                if changes:
                    findings = await asyncio.to_thread(self._reader.findings, changes)
                    self._findings = changes, findings
            except Exception as error:
                if changes is self._changes:
                    self._fail(error)
            if not self._unread.is_set():
                self._read.set()
            await self.send()
            if (seconds := time.monotonic() - began) > _PATIENCE_SECONDS:
                await asyncio.sleep(min(seconds, _LONGEST_REST_SECONDS))

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, RapidError | OSError):
            logging.getLogger(__name__).error("The review could not be read", exc_info=error)
        self._changes, self._state, self._error = None, None, as_rapid_error(error)
        self._deliver(None, failed_review(self._error))

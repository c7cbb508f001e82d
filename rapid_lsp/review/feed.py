"""Following one project's review, and telling the editor when it changes."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from typing import Any

from rapid_core.api.editor_review import Against, Changes, Findings, ReviewReader
from rapid_core.errors import RapidError, as_rapid_error
from rapid_core.workspace.project import Project
from rapid_lsp.review.flag_reader import FlagReader, is_large
from rapid_lsp.review.state import ReviewState, with_notes
from rapid_lsp.review.view import ReviewView, failed_review

_PATIENCE_SECONDS = 0.15  # How long a small change's files wait for its flags, to go out together.
_QUIET_SECONDS = 0.5  # How long a large change's edits must pause before it is read again.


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
        self._deliver = deliver
        self._flag_reader = FlagReader()
        self._reader = ReviewReader(project, self._flag_reader.read)
        self._changes: Changes | None = None
        self._findings: tuple[Changes, Findings] | None = None
        self._shown: ReviewState | RapidError | None = None
        self._files_outdated, self._flags_outdated = asyncio.Event(), asyncio.Event()
        self._flags_read = asyncio.Event()
        self._reading, self._sending = asyncio.Lock(), asyncio.Lock()

    def refresh(self) -> None:
        self._files_outdated.set()

    async def run(self) -> None:
        try:
            await asyncio.gather(self._follow_files(), self._follow_flags())
        finally:
            self._flag_reader.stop()

    async def current(self) -> ReviewState:
        """The review as the editor was last told of it."""
        if not isinstance(self._shown, ReviewState):
            await self.read_again()
        assert self._shown
        if isinstance(self._shown, RapidError):
            raise self._shown
        return self._shown

    async def read_again(self, *, with_flags: bool = False) -> None:
        async with self._reading:
            self._files_outdated.clear()
            try:
                changes = await asyncio.to_thread(self._reader.changes, self.against)
            except Exception as error:
                self._fail(error)
                return
            if not _is_same_content(self._changes, changes):
                self._flag_reader.stop()
            self._changes = changes
            self._flags_read.clear()
            self._flags_outdated.set()
            if not is_large(changes.diffs):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._flags_read.wait(), _PATIENCE_SECONDS)
            await self.send()
        if with_flags:
            await self._flags_read.wait()
            await self.send()

    async def send(self) -> None:
        """Tell the editor of the files as last read, with the marks and comments as they are."""
        async with self._sending:
            if changes := self._changes:
                try:
                    self._shown, view = await asyncio.to_thread(self._view, changes, self.top())
                except Exception as error:
                    self._fail(error)
                else:
                    self._deliver(self._shown, view)

    def _view(self, changes: Changes, top: str) -> tuple[ReviewState, dict[str, Any]]:
        state = with_notes(self.project, changes, self._findings_of(changes))
        return state, ReviewView(state, top).json()

    def _findings_of(self, changes: Changes) -> Findings | None:
        """Flags are shown only with the content in which they were found."""
        read, findings = self._findings or (None, None)
        return findings if _is_same_content(read, changes) else None

    async def _follow_files(self) -> None:
        while True:
            await self._files_outdated.wait()
            await self.read_again()

    async def _follow_flags(self) -> None:
        while True:
            await self._flags_outdated.wait()
            self._flags_outdated.clear()
            if changes := self._changes:
                await self._read_flags(changes)
            if not self._flags_outdated.is_set():
                self._flags_read.set()
            await self.send()

    async def _read_flags(self, changes: Changes) -> None:
        if self._findings and not self._findings_of(changes) and is_large(changes.diffs):
            await asyncio.sleep(_QUIET_SECONDS)
        try:
            if _is_same_content(self._changes, changes):
                self._findings = changes, await asyncio.to_thread(self._reader.findings, changes)
        except Exception as error:
            if changes is self._changes:
                self._fail(error)

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, RapidError | OSError):
            logging.getLogger(__name__).error("The review could not be read", exc_info=error)
        self._changes, self._shown = None, as_rapid_error(error)
        self._deliver(None, failed_review(self._shown))


def _is_same_content(one: Changes | None, other: Changes) -> bool:
    work = one.work if one else None
    return work is not None and (work.base, work.snapshot) == (other.work.base, other.work.snapshot)

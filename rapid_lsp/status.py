"""Following one project's status, and telling the editor when it changes."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rapid_core.errors import RapidError
from rapid_core.gates.results import Finding
from rapid_core.gates.running import running_gates
from rapid_core.text import inert
from rapid_core.views.shapes import StatusView
from rapid_core.workspace.project import Project
from rapid_lsp.watching.paths import record_paths

NOTIFICATION = "rapid/status"
_NO_STATUS: dict[str, Any] = {
    "run": None,
    "summary": {"label": "status unavailable", "tone": "bad", "tasks": "", "failing": ""},
    "tasks": [],
    "gates": [],
    "approvals": [],
    "next": None,
}
_HEAD_START_SECONDS = 0.03  # For the diagnostics of the file that started the server.
_SECOND_LOOK_SECONDS = 0.1
_LONGEST_REST_SECONDS = 2
_RUNNING_POLL_SECONDS = 1


class ProjectStatus(NamedTuple):
    view: StatusView | None = None
    error: RapidError | None = None
    findings: Mapping[Path, list[tuple[str, Finding, bool]]] = {}
    """By file: a gate's name, what it found, and whether the saved content has changed since."""


class StatusFeed:
    """Reads a project's status whenever it may have changed, and passes it to `deliver`.

    `watch` starts watching `paths`, and says whether that was news to it. `is_watched` says
    whether a file is watched anyway, which one that git ignores is not.
    """

    def __init__(
        self,
        server: LanguageServer,
        project: Project,
        watch: Callable[[], bool],
        is_watched: Callable[[Path], bool],
        deliver: Callable[[ProjectStatus], Awaitable[None]],
    ) -> None:
        self.project = project
        self.paths: set[Path] = set()
        self._server = server
        self._watch = watch
        self._is_watched = is_watched
        self._deliver = deliver
        self._unwatched_files: set[Path] = set()  # Of those with findings.
        self._sent = ProjectStatus()
        self._urgent = asyncio.Event()
        self._outdated = asyncio.Event()
        self._outdated.set()

    def refresh(self, *, urgent: bool) -> None:
        self._outdated.set()
        if urgent:
            self._urgent.set()

    def withdraw(self) -> None:
        self._notify({"removed": True})

    async def run(self) -> None:
        await asyncio.sleep(_HEAD_START_SECONDS)
        while True:
            await self._wait_for_change()
            self._outdated.clear()
            self._urgent.clear()
            records = await asyncio.to_thread(record_paths, self.project)
            self.paths = records | self._unwatched_files
            if self._watch():  # A folder of refs may have appeared before its parent was watched.
                self._outdated.set()
                continue
            status, seconds = await asyncio.to_thread(_read_and_time, self.project)
            if status.error and not self._sent.error:  # Perhaps a file was half written.
                await asyncio.sleep(_SECOND_LOOK_SECONDS)
                status, seconds = await asyncio.to_thread(_read_and_time, self.project)
            self._send(status)
            await self._deliver(status)
            self._follow_findings(status)
            # While source files keep changing, as in a build, leave the machine most of the time.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._urgent.wait(), min(3 * seconds, _LONGEST_REST_SECONDS))

    async def _wait_for_change(self) -> None:
        """A check that is killed changes no file, so look now and then while a gate runs."""
        gates = self._sent.view["gates"] if self._sent.view else []
        running = {gate["name"] for gate in gates if gate["running"]}
        while running and not self._outdated.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._outdated.wait(), _RUNNING_POLL_SECONDS)
            if not running <= running_gates(self.project):
                return
        await self._outdated.wait()

    def _follow_findings(self, status: ProjectStatus) -> None:
        unwatched = {file for file in status.findings if not self._is_watched(file)}
        if not unwatched <= self._unwatched_files:
            self._outdated.set()
        self._unwatched_files = unwatched

    def _send(self, status: ProjectStatus) -> None:
        before, error = self._sent, status.error
        view = None if error else status.view
        # A remedy may hold the time, so only the cause tells whether an error is the same.
        if (view, error and error.cause) == (before.view, before.error and before.error.cause):
            return
        self._sent = ProjectStatus(view, error)
        text = inert(str(error)) if error else None
        self._notify({**(view or _NO_STATUS), "error": text})
        if text and type(error) is not type(before.error):
            message = types.ShowMessageParams(types.MessageType.Error, f"Rapid: {text}")
            self._server.window_show_message(message)

    def _notify(self, fields: dict[str, Any]) -> None:
        self._server.protocol.notify(NOTIFICATION, {**fields, "directory": str(self.project.root)})


def _read_and_time(project: Project) -> tuple[ProjectStatus, float]:
    # Imported on this thread, so that a spec's first diagnostics do not wait for pydantic.
    from rapid_lsp.status_reader import read_status

    start = time.monotonic()
    return read_status(project), time.monotonic() - start

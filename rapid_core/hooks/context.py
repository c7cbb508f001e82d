"""What the handlers of all events have in common.

A turn that changed nothing runs no gate, so what gates need is imported late.
"""

import os
import time
import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from rapid_core.errors import RapidError
from rapid_core.hooks.events import HookEvent
from rapid_core.hooks.feedback import ByAudience, divide
from rapid_core.hooks.memory import AgentMemory, remember
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_core.config.models import Config
    from rapid_core.gates.request import CheckRequest, Turn
    from rapid_core.gates.results import CheckReport, GateResult

T = TypeVar("T")
_MOST_NOTICES_REMEMBERED = 64


class HookContext(NamedTuple):
    """One event, in one worktree."""

    event: HookEvent
    project: Project
    """In the worktree that the event concerns."""
    memory: AgentMemory
    """Of the agent or subagent whose event it is. It is saved when the event has been answered."""
    deadline: float
    """The `time.monotonic()` by which gates must have ended."""
    guarded: bool

    def save(self) -> bool:
        return remember(self.project, self.memory)

    def turn(self) -> "Turn":
        from rapid_core.gates.request import Turn

        prefix, memory = self.project.prefix, self.memory
        changed = [path.removeprefix(prefix) for path in memory.changed if path.startswith(prefix)]
        return Turn(memory.turn_began or time.time_ns(), changed, memory.cannot_block)

    def news(self, notices: Iterable[T], within: object = None) -> list[T]:
        """The notices that the person has not had yet, in this session or else `within` that."""
        told = self.memory.told
        checksums = {zlib.crc32(ascii((each, within)).encode()): each for each in notices}
        news = {key: notice for key, notice in checksums.items() if key not in told}
        self.memory.told = [*told, *news][-_MOST_NOTICES_REMEMBERED:]
        return list(news.values())

    @property
    def whereabouts(self) -> str:
        """A sentence to follow another, when the agent would otherwise look in the wrong place."""
        top = self.project.top
        return "" if os.path.realpath(self.event.cwd) == str(top) else f" Paths start at {top}."

    def check(self, config: "Config", *requests: "CheckRequest") -> list["GateResult"]:
        import anyio

        timed = [replace(r, deadline=self.deadline, agent_pid=self.event.pid) for r in requests]
        return anyio.run(_results, self.project, config, timed) if timed else []

    def divide(self, results: list["GateResult"]) -> ByAudience:
        """Divide the failures between the agent and the person."""
        if self.guarded and any(result.blocks for result in results):
            from rapid_core.hooks.guard import protects

            return divide(results, protects(self.project), self.project.prefix)
        return divide(results, lambda path: False, self.project.prefix)


async def _results(
    project: Project, config: "Config", requests: list["CheckRequest"]
) -> list["GateResult"]:
    from rapid_core.gates.runner import run_check

    results: list[GateResult] = []
    for request in requests:
        report = await _check_as_evidence(project, request) if request.turn_end else None
        results += (report or await run_check(project, config, request)).gates
    return results


async def _check_as_evidence(project: Project, request: "CheckRequest") -> "CheckReport | None":
    """Run a check and record it for the run. None if that fails.

    No trouble with the run may hide a finding. Any other cause fails the plain check too, and
    reading the next step reports the ledger's.
    """
    from rapid_core.runs.evidence import check_and_record

    try:
        return await check_and_record(project, request)
    except (RapidError, OSError):
        return None

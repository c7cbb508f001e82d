"""What the edit hook and the turn's hooks have in common.

A turn that changed nothing runs no gate, so what gates need is imported late.
"""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from rapid_core.errors import RapidError
from rapid_core.hooks.events import HookEvent
from rapid_core.hooks.feedback import ByAudience, divide
from rapid_core.hooks.sessions import AgentSession
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_core.config.models import Config
    from rapid_core.gates.request import CheckRequest
    from rapid_core.gates.results import CheckReport, GateResult


class HookContext(NamedTuple):
    """One event, in one worktree."""

    event: HookEvent
    project: Project
    """In the worktree that the event concerns."""
    session: AgentSession
    deadline: float
    """The `time.monotonic()` by which gates must have ended."""
    guarded: bool

    @property
    def whereabouts(self) -> str:
        """A sentence to follow another, when the agent would otherwise look in the wrong place."""
        top = self.project.top
        return "" if os.path.realpath(self.event.cwd) == str(top) else f" Paths start at {top}."

    def check(self, config: "Config", *requests: "CheckRequest") -> list["GateResult"]:
        import anyio

        timed = [replace(request, deadline=self.deadline) for request in requests]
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

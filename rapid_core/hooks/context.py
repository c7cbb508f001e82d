"""What the edit hook and the turn's hooks have in common.

A turn that changed nothing runs no gate, so what gates need is imported late.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rapid_core.errors import RapidError
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import CheckReport, GateResult
from rapid_core.hooks.feedback import ByAudience, divide
from rapid_core.hooks.sessions import Session
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_core.config.models import Config


@dataclass(frozen=True)
class HookContext:
    """One firing of a hook."""

    project: Project
    """In the worktree that the event concerns."""
    session: Session
    cwd: Path
    deadline: float
    """The `time.monotonic()` by which gates must have ended."""
    guarded: bool

    @property
    def whereabouts(self) -> str:
        """A sentence to follow another, when the agent would otherwise look in the wrong place."""
        top = self.project.top
        return "" if os.path.realpath(self.cwd) == str(top) else f" Paths start at {top}."

    def check(self, config: "Config", *requests: CheckRequest) -> list[GateResult]:
        import anyio

        timed = [replace(request, deadline=self.deadline) for request in requests]
        return anyio.run(_results, self.project, config, timed) if timed else []

    def shares(self, results: list[GateResult]) -> ByAudience:
        """Whose business each failure is."""
        if self.guarded and any(result.blocks for result in results):
            from rapid_core.hooks.guard import protects

            return divide(results, protects(self.project), self.project.prefix)
        return divide(results, lambda path: False, self.project.prefix)


async def _results(
    project: Project, config: "Config", requests: list[CheckRequest]
) -> list[GateResult]:
    from rapid_core.gates.runner import run_check

    results: list[GateResult] = []
    for request in requests:
        report = await _as_evidence(project, request) if request.turn_end else None
        results += (report or await run_check(project, config, request)).gates
    return results


async def _as_evidence(project: Project, request: CheckRequest) -> CheckReport | None:
    """None if that fails, so that no trouble with the run can hide a finding.

    Any other cause fails the plain check too, and reading the next step reports the ledger's.
    """
    from rapid_core.runs.evidence import check_and_record

    try:
        return await check_and_record(project, request)
    except (RapidError, OSError):
        return None

"""What the edit hook and the turn's hooks have in common.

A turn that changed nothing runs no gate, so what gates need is imported late.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from rapid_core.api.feedback import Shares, divide
from rapid_core.api.sessions import Session
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import GateResult
from rapid_core.workspace.project import Project


@dataclass(frozen=True)
class Occasion:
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

    def check(self, *requests: CheckRequest) -> Shares:
        """Run the gates, and say whose business each failure is."""
        import anyio

        timed = [replace(request, deadline=self.deadline) for request in requests]
        results = anyio.run(_results, self.project, timed) if timed else []
        if self.guarded and any(result.blocks for result in results):
            from rapid_core.api.guard import protects

            return divide(results, protects(self.project), self.project.prefix)
        return divide(results, lambda path: False, self.project.prefix)


async def _results(project: Project, requests: list[CheckRequest]) -> list[GateResult]:
    from rapid_core.api.check import check
    from rapid_core.gates.runner import run_check
    from rapid_core.ledger.database import LedgerDamaged, LedgerTooNew
    from rapid_core.workspace.config import load_config

    results: list[GateResult] = []
    for request in requests:
        try:
            report = await check(project, request)
        except (LedgerDamaged, LedgerTooNew):  # Reading the next step will tell the person.
            report = await run_check(project, load_config(project), request)
        results += report.gates
    return results

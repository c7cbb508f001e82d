"""Running gates, and keeping what they showed as the active run's evidence."""

from rapid_core.api.evidence import record_check
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport
from rapid_core.gates.runner import run_check
from rapid_core.runs.journal import active_journal
from rapid_core.runs.policy import working_policy
from rapid_core.workspace.config import load_config
from rapid_core.workspace.project import Project


async def check(
    project: Project, request: CheckRequest, observer: Observer | None = None
) -> CheckReport:
    # A check of some files is no evidence about a snapshot, so the edit hook opens no ledger.
    journal = None if request.paths else active_journal(project)
    policy = working_policy(project) if journal else {}
    report = await run_check(project, load_config(project), request, observer)
    if journal:
        record_check(project, journal, report, policy if request.signoff else None)
    return report

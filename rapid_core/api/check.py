"""Running the gates: by themselves, or to tick a task."""

from dataclasses import replace

from rapid_core.api.tasks import find_task
from rapid_core.errors import Refused
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport
from rapid_core.runs.change import Change
from rapid_core.runs.events import TaskDone
from rapid_core.runs.evidence import check_and_record, outcomes
from rapid_core.runs.journal import require_active_run
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.project import Project, path_to_check


async def check(
    project: Project, request: CheckRequest, observer: Observer | None = None
) -> CheckReport:
    paths = [path_to_check(project, project.root / path) for path in request.paths]
    return await check_and_record(project, replace(request, paths=paths), observer)


async def complete_task(
    project: Project, task_id: str, observer: Observer | None = None
) -> CheckReport:
    """The task is ticked exactly when the report passed."""
    journal = require_active_run(project)
    change = Change(SpecTree(project.root), journal.run.change)
    task = find_task(change, task_id)
    report = await check(project, CheckRequest(), observer)
    if not report.passed:
        return report
    if report.snapshot is None:
        raise Refused("Files changed while the gates ran.", "Run it again once they are still.")
    if not task.done:
        change.tick(task)
    gates = outcomes(report.gates)
    journal.record(TaskDone(task=task.id, title=task.title, snapshot=report.snapshot, gates=gates))
    return report

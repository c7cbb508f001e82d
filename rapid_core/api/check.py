"""Running gates, and keeping what they showed as the active run's evidence."""

from dataclasses import replace

from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport
from rapid_core.runs.evidence import check_and_record
from rapid_core.workspace.project import Project
from rapid_core.workspace.worktrees import path_to_check


async def check(
    project: Project, request: CheckRequest, observer: Observer | None = None
) -> CheckReport:
    paths = [path_to_check(project, project.root / path) for path in request.paths]
    return await check_and_record(project, replace(request, paths=paths), observer)

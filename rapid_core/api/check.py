"""Running the gates: by themselves, or to tick tasks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.api.tasks import find_task
from rapid_core.errors import Refused
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport
from rapid_core.gates.ticks import ticking
from rapid_core.probe.report import ProbeReport
from rapid_core.runs.change import Change
from rapid_core.runs.context import load_run_context
from rapid_core.runs.events import TaskDone
from rapid_core.runs.evidence import check_and_record, only_new_tests_fail, outcomes
from rapid_core.runs.journal import current_journal, require_active_run
from rapid_core.runs.tests_first import is_tests_first
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.project import Project, path_to_check


class Completion(NamedTuple):
    report: CheckReport
    done: bool
    failing_tests: Sequence[str] = ()
    """The new tests in spite of which a tests-first task is done."""


async def check(
    project: Project, request: CheckRequest, observer: Observer | None = None
) -> CheckReport:
    paths = [path_to_check(project, project.root / path) for path in request.paths]
    return await check_and_record(project, replace(request, paths=paths), observer)


async def complete_tasks(
    project: Project, ids: Sequence[str], observer: Observer | None = None
) -> Completion:
    """Check once, and tick all of the tasks or none."""
    journal = require_active_run(project)
    change = Change(SpecTree(project.root), journal.run.change)
    tasks = [find_task(change, task_id) for task_id in dict.fromkeys(ids)]
    report = await check(project, CheckRequest(), observer)
    failing: list[str] = []
    if not report.passed:
        if all(is_tests_first(task, change.tasks) for task in tasks):
            failing = only_new_tests_fail(load_run_context(project, journal), report)
        if not failing:
            return Completion(report, done=False)
    if report.snapshot is None:
        raise Refused("Files changed while the gates ran.", "Run it again once they are still.")
    gates = outcomes(report.gates)
    for task in tasks:
        if not task.done:
            with ticking(project, task.path):
                change.tick(task)
        journal.record(
            TaskDone(task=task.id, title=task.title, snapshot=report.snapshot, gates=gates)
        )
    return Completion(report, True, failing)


def probe_at_signoff(project: Project) -> ProbeReport | None:
    """What the probe found at the run's sign-off of this content."""
    journal = current_journal(project)
    return load_run_context(project, journal).probe if journal and journal.run.probed else None

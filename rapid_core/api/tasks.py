"""Showing a task with its requirements and evidence."""

from typing import Any, TypedDict

from rapid_core.errors import Refused
from rapid_core.runs.change import Change, Task
from rapid_core.runs.context import RunContext, load_run_context
from rapid_core.runs.events import TaskDone
from rapid_core.runs.journal import require_run
from rapid_core.specs.changes import requirement_changes
from rapid_core.text import inert_line, listed
from rapid_core.views.shapes import ActionView, TaskView
from rapid_core.views.status import next_view, task_view
from rapid_core.workspace.project import Project


class RequirementView(TypedDict):
    capability: str
    operation: str
    name: str
    text: str
    path: str
    line: int


class TaskDetail(TypedDict):
    task: TaskView | None
    """None when no id was given and no task is open."""
    requirements: list[RequirementView]
    evidence: list[dict[str, Any]]
    next: ActionView


def show_task(project: Project, task_id: str | None) -> TaskDetail:
    """A task, by default the first open one. This writes nothing."""
    context = load_run_context(project, require_run(project))
    change = context.change
    first_open = next((task for task in change.tasks if not task.done), None)
    task = find_task(change, task_id) if task_id else first_open
    return {
        "task": task_view(task) if task else None,
        "requirements": _requirements(change, task) if task else [],
        "evidence": _evidence(context, task) if task else [],
        "next": next_view(context)["action"],
    }


def find_task(change: Change, task_id: str) -> Task:
    for task in change.tasks:
        if task.id == task_id:
            return task
    ids = listed([task.id for task in change.tasks], most=20)
    raise Refused(
        f"{change.name} has no task {inert_line(task_id)}.",
        f"Its tasks are {ids}." if ids else f"Add tasks to {change.folder}/tasks.md.",
    )


def _requirements(change: Change, task: Task) -> list[RequirementView]:
    """Those that the task names, or else all of the change's."""
    every = requirement_changes(change.tree, change.folder)
    named = [entry for entry in every if entry.name.casefold() in task.title.casefold()]
    return [
        {
            "capability": entry.capability,
            "operation": entry.operation,
            "name": entry.name,
            "text": entry.after or entry.before or "",
            "path": entry.path,
            "line": entry.line,
        }
        for entry in named or every
    ]


def _evidence(context: RunContext, task: Task) -> list[dict[str, Any]]:
    now, evidence = context.snapshot.digest, []
    entry = context.run.tasks_done.get(task.title)
    if entry and isinstance(done := entry.event, TaskDone):
        gates = {gate.name: gate.status for gate in done.gates}
        seen = {"kind": "check", "source": "rapid", "at": entry.at, "gates": gates}
        evidence.append({**seen, "current": done.snapshot == now})
    for event in context.run.attachments:
        if event.attachment.task == task.id:
            given = {"kind": "attachment", "source": "agent", **event.attachment.model_dump()}
            evidence.append({**given, "current": event.snapshot == now})
    return evidence

"""A run's tasks and evidence: showing a task, and attaching a file."""

import os
from pathlib import Path
from typing import Any, TypedDict

from rapid_core.errors import RapidError, Refused
from rapid_core.gates.secrets import Secrets, is_env_file, mask_note
from rapid_core.ledger.contents import contents_of
from rapid_core.runs.approvals.statements import Attachment
from rapid_core.runs.change import Change, Task
from rapid_core.runs.context import RunContext, load_run_context
from rapid_core.runs.events import Attached, TaskDone
from rapid_core.runs.journal import require_active_run, require_run
from rapid_core.runs.probing import probe_request
from rapid_core.runs.weak_tests import CLAIMING_A_SCENARIO
from rapid_core.specs.changes import requirement_changes
from rapid_core.specs.tree import SpecTree
from rapid_core.text import inert_line, listed
from rapid_core.views.shapes import ActionView, TaskView
from rapid_core.views.status import next_view, task_view
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

LARGEST_ATTACHMENT = 25 * 1024 * 1024
_LONGEST_NOTE = 2000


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
    scenarios: list[dict[str, Any]]
    """Those that the change adds to these requirements or modifies, which need tests."""
    advice: str | None
    evidence: list[dict[str, Any]]
    next: ActionView


def show_task(project: Project, task_id: str | None) -> TaskDetail:
    """A task, by default the first open one. This writes nothing."""
    context = load_run_context(project, require_run(project))
    change = context.change
    first_open = next((task for task in change.tasks if not task.done), None)
    task = find_task(change, task_id) if task_id else first_open
    requirements = _requirements(change, task) if task else []
    names = {requirement["name"] for requirement in requirements}
    scenarios = [
        each._asdict() for each in probe_request(context).scenarios if each.requirement in names
    ]
    return {
        "task": task_view(task) if task else None,
        "requirements": requirements,
        "scenarios": scenarios,
        "advice": CLAIMING_A_SCENARIO if scenarios else None,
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


def attach(
    project: Project, file: Path, task: str | None = None, note: str | None = None
) -> dict[str, Any]:
    """`file` is absolute or relative to the project, and must lie inside it."""
    journal = require_active_run(project)
    if task:
        find_task(Change(SpecTree(project.root), journal.run.change), task)
    if note and len(note) > _LONGEST_NOTE:
        raise Refused(
            f"A note may have {_LONGEST_NOTE:,} characters.", "Put the rest in the file itself."
        )
    name, shown = project.relative(file), inert_line(str(file))
    if name is None or ".git" in name.casefold().split("/"):
        raise Refused(
            f"{shown} is not one of the project's files.",
            f"Copy it into {project.root} first; a folder that git ignores will do.",
        )
    if not (project.root / name).is_file():
        raise RapidError(f"{shown} is not a file.", "Name a file that exists.")
    if is_env_file(file.name) or is_env_file(Path(name).name):
        raise Refused(f"{shown} is where secrets are kept.", "Name the settings in a note instead.")
    with (project.root / name).open("rb") as source:
        content = source.read(LARGEST_ATTACHMENT + 1)
    if len(content) > LARGEST_ATTACHMENT:
        raise Refused(f"{shown} is over the 25 MB limit for attachments.", "Attach an excerpt.")
    content = _without_secrets(project, content, shown)
    name, note = mask_note(project, name), note and mask_note(project, note)
    stored = contents_of(project).put(content)
    attachment = Attachment(name=name, sha256=stored, size=len(content), task=task, note=note)
    journal.record(Attached(snapshot=take_snapshot(project).digest, attachment=attachment))
    return {"attachment": {**attachment.model_dump(), "source": "agent"}}


def _without_secrets(project: Project, content: bytes, shown: str) -> bytes:
    mask = Secrets(project.root, os.environ).mask
    if b"\0" not in content:
        return mask(content)
    text = content.replace(b"\0", b"")  # So that UTF-16 is seen too.
    if mask(text) != text:
        raise Refused(
            f"{shown} holds a secret, and masking it would damage the file.",
            "Attach it as UTF-8 text, or make it again without the secret.",
        )
    return content

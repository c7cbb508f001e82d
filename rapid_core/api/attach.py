"""Adding a file to a run's evidence, as the agent's word. It passes no gate."""

from pathlib import Path
from typing import Any

from rapid_core.api.tasks import find_task
from rapid_core.errors import RapidError, Refused
from rapid_core.ledger.contents import contents_of
from rapid_core.runs.approvals.statements import Attachment
from rapid_core.runs.change import Change
from rapid_core.runs.events import Attached
from rapid_core.runs.journal import require_active_run
from rapid_core.specs.tree import SpecTree
from rapid_core.text import inert_line
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

LARGEST_ATTACHMENT = 25 * 1024 * 1024
_LONGEST_NOTE = 2000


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
    with (project.root / name).open("rb") as source:
        content = source.read(LARGEST_ATTACHMENT + 1)
    if len(content) > LARGEST_ATTACHMENT:
        raise Refused(f"{shown} is over the 25 MB limit for attachments.", "Attach an excerpt.")
    stored = contents_of(project).put(content)
    attachment = Attachment(name=name, sha256=stored, size=len(content), task=task, note=note)
    journal.record(Attached(snapshot=take_snapshot(project).digest, attachment=attachment))
    return {"attachment": {**attachment.model_dump(), "source": "agent"}}

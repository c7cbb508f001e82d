"""Finding a run, to show what happened in it."""

from rapid_core.errors import Refused
from rapid_core.runs.journal import journals, require_run
from rapid_core.text import inert_line
from rapid_core.views.log import LogView, log_view
from rapid_core.workspace.project import Project


def log(project: Project, name: str | None) -> LogView:
    """The events of this branch's run, or of the latest with that id or change."""
    if name is None:
        journal = require_run(project)
    else:
        named = [j for _, j in journals(project, past=True) if name in (j.run.id, j.run.change)]
        if not named:
            raise Refused(f"There is no run `{inert_line(name)}`.", "Name its change, or its id.")
        journal = max(named, key=lambda candidate: candidate.run.started_at)
    return log_view(journal)

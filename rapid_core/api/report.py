"""Looking back on a run: its log, and what a pull request's reader needs to know."""

from dataclasses import replace

from rapid_core.errors import Refused
from rapid_core.runs.context import load_run_context
from rapid_core.runs.journal import journals, require_run
from rapid_core.runs.review import Review, review
from rapid_core.text import inert_line
from rapid_core.views.log import LogView, log_view
from rapid_core.views.shapes import StatusView
from rapid_core.views.status import status_view
from rapid_core.workspace.project import Project


def report(project: Project) -> tuple[StatusView, Review]:
    context = load_run_context(project, require_run(project))
    shown = review(context, "final")
    shown = replace(shown, gates=[g for g in shown.gates if g.name not in shown.without_signoff])
    # Archiving or rebasing changes the snapshot, but not the work that was signed off and approved.
    if (approval := context.approved.get("final")) and approval.final.gates and not shown.gates:
        seen = (d for d in context.run.waivers if d.id in approval.final.waivers)
        waived = {decision.waiver.gate: decision.statement.reason or "" for decision in seen}
        flaky = [entry.get("gate") for entry in approval.evidence("flaky")]
        gates = [replace(g.as_result(), flaky=g.name in flaky) for g in approval.final.gates]
        arrived = context.run.arrived
        when = "as its approval records it" if arrived else "before a rebase or the archive"
        shown = replace(shown, gates=gates, gates_are_earlier=when, waived=waived)
    return status_view(context), shown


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

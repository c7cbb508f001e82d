"""What a pull request's reader needs to know of a run."""

from dataclasses import replace

from rapid_core.api.situations import observe, require_run
from rapid_core.api.status import status_view
from rapid_core.api.views import StatusView
from rapid_core.runs.review import Review, review
from rapid_core.workspace.project import Project


def report(project: Project) -> tuple[StatusView, Review]:
    situation = observe(project, require_run(project))
    shown = review(situation, "final")
    # Archiving or rebasing changes the snapshot, but not the work that was signed off and approved.
    if (approval := situation.approved.get("final")) and not shown.gates:
        seen = (d for d in situation.run.waivers if d.id in approval.final.waivers)
        waived = {decision.waiver.gate: decision.statement.reason or "" for decision in seen}
        shown = replace(shown, gates=approval.final.gates, gates_are_earlier=True, waived=waived)
    return status_view(situation), shown

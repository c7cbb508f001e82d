"""Closing a run with a verdict. Its final approval has written the receipt already."""

from typing import TypedDict

from rapid_core.errors import Refused
from rapid_core.ledger.contents import contents_of
from rapid_core.probe.weakening import flaky_gates
from rapid_core.runs.context import RunContext, load_run_context
from rapid_core.runs.journal import require_run
from rapid_core.runs.next import next_action
from rapid_core.runs.paperwork import publish_receipt, receipt_of, record_finish
from rapid_core.runs.receipts.receipt import parse_receipt, receipt_path
from rapid_core.text import listed
from rapid_core.workspace import git
from rapid_core.workspace.project import Project


class FinishView(TypedDict):
    verdict: str
    receipt: str
    waived: list[str]
    notes: list[str]


def finish(project: Project) -> FinishView:
    """On a finished run whose content still stands, this only writes the receipt again."""
    context = load_run_context(project, require_run(project))
    run, action = context.run, next_action(context.facts)
    again = run.finished is not None and "final" in context.approved and not context.facts.failures
    if action.kind != "finish" and not again:
        step = action.kind.replace("_", " ") + (f" ({action.approval})" if action.approval else "")
        raise Refused(f"The run cannot finish; its next step is: {step}.", action.instructions)
    receipt = receipt_of(context)
    if not run.finished:
        record_finish(context, receipt)
    elif kept := contents_of(project).get(run.finished.receipt):
        receipt = parse_receipt(kept)
    publish_receipt(project, receipt)
    return {
        "verdict": receipt.verdict,
        "receipt": receipt_path(run.id),
        "waived": sorted({decision.waiver.gate for decision in receipt.of_kind("waiver")}),
        "notes": _notes(context),
    }


def _notes(context: RunContext) -> list[str]:
    notes = [
        f"`rapid verify` will refuse the change to {listed(paths)}, which has no {kind} approval. "
        f"To add one: `rapid approve {kind}`."
        for kind, paths in context.needed_by_verify.items()
    ]
    if (signers := context.config.verify.approvals) > 1:
        notes.append(f"`rapid verify` asks for {signers} signers. The others run `rapid approve`.")
    notes += flaky_gates(context.flaky_gates)
    path = receipt_path(context.run.id)
    if git.is_ignored(context.project.root, path):
        notes.append(f"Git ignores {path}. Add it with `git add -f`, or it will not reach CI.")
    return notes

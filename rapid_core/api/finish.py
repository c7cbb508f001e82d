"""Closing a run with a verdict and a receipt."""

from typing import TypedDict

from rapid_core.errors import Refused
from rapid_core.ledger.contents import contents_of
from rapid_core.probe.weakening import flaky_gates
from rapid_core.runs.context import RunContext, load_run_context
from rapid_core.runs.events import Finished
from rapid_core.runs.journal import require_run
from rapid_core.runs.next import next_action
from rapid_core.runs.receipts.receipt import Receipt, parse_receipt, receipt_for, receipt_path
from rapid_core.text import listed
from rapid_core.workspace import git
from rapid_core.workspace.files import write_atomically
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
    store, receipt = contents_of(project), _receipt(context)
    if run.finished:
        kept = store.get(run.finished.receipt)
        receipt = parse_receipt(kept) if kept else receipt
    else:
        stored = store.put(receipt.encode())
        event = Finished(verdict=receipt.verdict, snapshot=context.snapshot.digest, receipt=stored)
        context.journal.record_if_unchanged(event)
    write_atomically(project.root / receipt_path(run.id), receipt.encode())
    return {
        "verdict": receipt.verdict,
        "receipt": receipt_path(run.id),
        "waived": sorted({decision.waiver.gate for decision in receipt.of_kind("waiver")}),
        "notes": _notes(context),
    }


def _receipt(context: RunContext) -> Receipt:
    run, final = context.run, context.approved["final"]
    counted = {*final.final.waivers, *(decision.id for decision in context.waivers.values())}
    if run.finished:  # A waiver that it finished with may have lapsed since.
        then = (d for d in run.waivers if d.waiver.snapshot == run.finished.snapshot)
        counted |= {decision.id for decision in then if decision.is_waiver_for(final)}
    waivers = [decision for decision in run.waivers if decision.id in counted]
    others = [d for kind, d in run.approvals.items() if kind != "final" and context.is_trusted(d)]
    needed = [d for d in others if d.subject.kind != "spec" or "spec" in context.approved]
    return receipt_for([*needed, *waivers], final)


def _notes(context: RunContext) -> list[str]:
    notes = [
        f"`rapid verify` will refuse the change to {listed(paths)}, which has no {kind} approval. "
        f"To add one: `rapid start {context.run.change}`, `rapid approve {kind}`, `rapid finish`."
        for kind, paths in context.needed_by_verify.items()
    ]
    notes += flaky_gates(context.flaky_gates)
    path = receipt_path(context.run.id)
    if git.is_ignored(context.project.root, path):
        notes.append(f"Git ignores {path}. Add it with `git add -f`, or it will not reach CI.")
    return notes

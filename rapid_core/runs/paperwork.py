"""Keeping a run's files on the branch in step with it: its run file, and then its receipt."""

from rapid_core.ledger.contents import contents_of
from rapid_core.runs.branch_feedback import feedback_files
from rapid_core.runs.context import RunContext
from rapid_core.runs.events import Finished
from rapid_core.runs.receipts import files
from rapid_core.runs.receipts.audit import unsettled
from rapid_core.runs.receipts.receipt import Receipt, receipt_for, receipt_path
from rapid_core.runs.receipts.run_file import RunFile, run_file_path
from rapid_core.runs.state import Run
from rapid_core.workspace import sparse
from rapid_core.workspace.project import Project


def update_paperwork(context: RunContext) -> Receipt | None:
    """After a decision, write the receipt if the work is approved, and else the run file."""
    project, run = context.project, context.run
    needed = {"final"} if run.mode == "chore" else {"spec", "final"}
    if not needed <= context.approved.keys() or context.facts.unanswered:
        write_run_file(project, run)
        if run.rejections:
            files.remove_working(project, receipt_path(run.id))
        return None
    receipt = receipt_of(context)
    if run.finished:
        record_finish(context, receipt)
    publish_receipt(project, receipt)
    for file in feedback_files(project):
        if not unsettled(file, [receipt]):
            files.remove_working(project, run_file_path(file.run))
    return receipt


def write_run_file(project: Project, run: Run) -> None:
    """Write the run file, once the run has anything that its change's folder does not say."""
    has_news = run.approvals or run.waivers or run.mode == "bugfix"
    # Outside a sparse checkout it would make each `git add --all` fail.
    if not (run.rejections or (has_news and not sparse.left_out(project, ".rapid/"))):
        return
    approvals = (decision for kind, decision in run.approvals.items() if kind != "final")
    rejections = [each.model_copy(update={"copies": {}}) for each in run.rejections.values()]
    file = RunFile.of(run.id, run.change, run.mode, [*approvals, *run.waivers], rejections)
    files.write_working(project, run_file_path(run.id), file)


def publish_receipt(project: Project, receipt: Receipt) -> None:
    files.write_receipt(project, receipt)
    files.remove_working(project, run_file_path(receipt.run))


def withdraw_paperwork(project: Project, run: Run) -> None:
    """Remove what an aborted run wrote. A receipt that it once finished with stays."""
    files.remove_working(project, run_file_path(run.id))
    if "final" in run.approvals and not run.has_ever_finished:
        files.remove_working(project, receipt_path(run.id))


def record_finish(context: RunContext, receipt: Receipt) -> None:
    stored = contents_of(context.project).put(receipt.encode())
    event = Finished(verdict=receipt.verdict, snapshot=context.snapshot.digest, receipt=stored)
    if event != context.run.finished:
        context.journal.record_if_unchanged(event)


def receipt_of(context: RunContext) -> Receipt:
    run, final = context.run, context.approved["final"]
    counted = {*final.final.waivers, *(decision.id for decision in context.waivers.values())}
    if run.finished:  # A waiver that it finished with may have lapsed since.
        then = (d for d in run.waivers if d.waiver.snapshot == run.finished.snapshot)
        counted |= {decision.id for decision in then if decision.is_waiver_for(final)}
    waivers = [decision for decision in run.waivers if decision.id in counted]
    others = [d for kind, d in run.approvals.items() if kind != "final" and context.is_trusted(d)]
    needed = [d for d in others if d.subject.kind != "spec" or "spec" in context.approved]
    return receipt_for([*needed, *waivers], final)

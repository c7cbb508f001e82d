"""A person sends work back, with a reason or with the comments that they drafted in an editor."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from rapid_core.api.approve import (
    keep_shown,
    load_to_decide,
    pending_kind,
    record,
    refuse_chore_spec,
)
from rapid_core.api.asking import Outcome, require_reason
from rapid_core.errors import Refused
from rapid_core.gates.secrets import mask_note
from rapid_core.ledger.contents import contents_of
from rapid_core.runs import events
from rapid_core.runs.approvals.person import person_name, require_person
from rapid_core.runs.approvals.statements import ApprovalKind, canonical
from rapid_core.runs.branch_context import load_branch_context
from rapid_core.runs.comments import Comment, PlacedComment, place_in_working_files
from rapid_core.runs.drafts import Draft, fit_to_send, read_drafts, remove_drafts
from rapid_core.runs.journal import active_journal
from rapid_core.runs.next import due_approval
from rapid_core.runs.receipts import files
from rapid_core.runs.receipts.receipt import new_run_id, receipt_path
from rapid_core.runs.receipts.run_file import RunFile, run_file_path
from rapid_core.runs.review import review
from rapid_core.text import counted
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project

Answer = Literal["send", "leave"] | int
"""What the person says to a list of comments. A number is the index of one to discard."""


class Dialogue(NamedTuple):
    """How the person gives their feedback."""

    reason: str | None
    """The one on the command line."""
    ask_reason: Callable[[], str]
    confirm: Callable[[Sequence[PlacedComment]], Answer]


class _Feedback(NamedTuple):
    reason: str
    comments: list[Comment]
    drafts: list[Draft]

    @property
    def sent(self) -> str:
        return f", with {counted(len(self.comments), 'comment')}" if self.comments else ""


def reject(
    project: Project, kind: ApprovalKind | None, dialogue: Dialogue, base: str | None = None
) -> Outcome:
    require_person(spell_command(project, "approve", *filter(None, [kind]), "--reject"))
    if kind is None and active_journal(project) is None:
        branch = load_branch_context(project, base)
        if not branch.run_context or any(r.mode == "diff" for r in branch.audit.branch.live):
            return reject_diff(project, base, dialogue)
    context = load_to_decide(project)
    run = context.run
    due = due_approval(context.facts)
    has_receipt = files.read_working(project, receipt_path(run.id)) is not None
    is_of_receipt = has_receipt and not (context.journal.is_stored and due)
    if kind is None and not (due or has_receipt) and read_drafts(project, context.snapshot):
        kind = "final" if run.mode == "chore" or "spec" in context.approved else "spec"
    kind = kind or ("final" if is_of_receipt else pending_kind(context))
    refuse_chore_spec(context, kind)
    if not (context.is_at_issue(kind) or kind in run.approvals):
        raise Refused(f"There is no {kind} change to reject.", "`rapid status` shows what is due.")
    subject, shown = context.rejection_subject(kind), review(context, kind)
    feedback = _obtain_feedback(project, context.snapshot, dialogue)
    earlier = run.rejections.get(kind)
    withdrawn = [run.approvals[kind].id] if kind in run.approvals else []
    # Until the work comes back for approval, the agent may not have dealt with earlier comments.
    standing = earlier if due != kind or earlier in context.facts.unanswered else None
    rejection = events.Rejected(
        approval=kind,
        by=person_name(project),
        reason=feedback.reason or (standing.reason if standing else events.SEE_COMMENTS),
        subject=contents_of(project).put(canonical(subject)),
        copies=keep_shown(context, kind, shown),
        withdraws=[*(earlier.withdraws if earlier else ()), *withdrawn],
        comments=[*(standing.comments if standing else ()), *feedback.comments],
    )
    reopened = events.Reopened(id=run.id, mode=run.mode, origin=run.origin)
    record(context, *([reopened] if run.finished else []), rejection)
    remove_drafts(project, feedback.drafts)
    where = "`rapid next`, once .rapid/ is committed and pulled" if run.arrived else "`rapid next`"
    return Outcome(
        f"Rejected: {kind} of {run.change}{feedback.sent}. The agent sees why in {where}."
    )


def reject_diff(project: Project, base: str | None, dialogue: Dialogue) -> Outcome:
    """Leave feedback on a branch as such, and withdraw its diff approvals."""
    require_person(spell_command(project, "approve", "diff", "--reject"))
    context = load_branch_context(project, base)
    receipts = [receipt for receipt in context.audit.receipts if receipt.mode == "diff"]
    if not receipts and context.run_context:
        command = spell_command(project, "approve", "final", "--reject")
        raise Refused("This branch has a run, which takes the feedback.", f"Run `{command}`.")
    if not (receipts or context.paths or read_drafts(project, context.snapshot)):
        raise Refused(
            f"Nothing differs from {context.target.fork[:9]}, so there is nothing to reject.",
            "Name the branch that this will be merged into with --base.",
        )
    feedback = _obtain_feedback(project, context.snapshot, dialogue)
    earlier = [file for file in context.audit.run_files if file.mode == "diff"]
    content = context.snapshot.digest
    # One file holds it all. Feedback on other content has had its answer, but not its withdrawals.
    before = [rejection for file in earlier for rejection in file.rejections]
    standing = [rejection for rejection in before if rejection.subject == content]
    withdrawn = [identity for rejection in before for identity in rejection.withdraws]
    rejection = events.Rejected(
        approval="final",
        by=person_name(project),
        reason=feedback.reason or events.SEE_COMMENTS,
        subject=content,
        copies={},
        withdraws=list(dict.fromkeys([*withdrawn, *(r.decisions[-1].id for r in receipts)])),
        comments=feedback.comments,
    )
    runs = [*(receipt.run for receipt in receipts), *(file.run for file in earlier)]
    for number, run in enumerate(dict.fromkeys(runs or [new_run_id("diff")])):
        rejections = [rejection.model_copy(update={"comments": []})]
        file = RunFile.of(run, "", "diff", [], rejections if number else [*standing, rejection])
        files.write_working(project, run_file_path(run), file)
        files.remove_working(project, receipt_path(run))
    remove_drafts(project, feedback.drafts)
    what = "the diff's approval is withdrawn" if receipts else "the diff"
    return Outcome(
        f"Rejected: {what}{feedback.sent}. Tell the agent to run "
        f"`{spell_command(project, 'next')}`. Commit .rapid/ to pass it on to other clones."
    )


def _obtain_feedback(project: Project, snapshot: Snapshot, dialogue: Dialogue) -> _Feedback:
    """The drafts are read once, so what is sent is what was shown, whatever their file says now."""
    drafts = read_drafts(project, snapshot)
    placed = place_in_working_files(project, fit_to_send(project, (d.comment for d in drafts)))
    while drafts and (answer := dialogue.confirm(placed)) != "send":
        if not isinstance(answer, int):
            raise Refused("Nothing was rejected or sent.", "Your comments stay as drafts.")
        remove_drafts(project, [drafts.pop(answer)])
        del placed[answer]
    reason = (dialogue.reason or "").strip()
    if not drafts:
        reason = require_reason(reason or dialogue.ask_reason())
    return _Feedback(mask_note(project, reason), [each.comment for each in placed], drafts)

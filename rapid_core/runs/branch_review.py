"""What a person is shown of a branch: its work, its receipts, and what they leave uncovered."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.probe.report import ProbeReport
from rapid_core.probe.weakening import every
from rapid_core.runs.blobs import Transition, format_entry
from rapid_core.runs.branch_context import BranchContext
from rapid_core.runs.branch_feedback import rejections_in
from rapid_core.runs.changed_files import changed_files
from rapid_core.runs.context import RunContext
from rapid_core.runs.policy import policy_at
from rapid_core.runs.probing import probe_to_show, with_signed_flags
from rapid_core.runs.receipts.audit import Audit, what_changed
from rapid_core.runs.receipts.receipt import Receipt
from rapid_core.runs.receipts.unapproved_paths import Fault
from rapid_core.runs.review import ReceiptSummary, Review, feedback_rows, review_work, with_run
from rapid_core.text import inert_line
from rapid_core.workspace.diffs import FileDiff
from rapid_core.workspace.layout import OPENSPEC


class BranchReview(NamedTuple):
    name: str
    """The run's change, or else the branch."""
    mode: str | None
    base: str
    review: Review
    faults: list[Fault]
    """What `rapid verify` would refuse, but for the gates."""


def review_branch(context: BranchContext) -> Review:
    audit, run_context = context.audit, _run_of(context)
    files = changed_files(audit.branch.read, branch_paths(context))
    stored = run_context.probe if run_context and run_context.content == audit.content else None
    probe = probe_to_show(stored, files, context.config, context.project.prefix)
    since = uncovered_files(context) if audit.receipts and audit.uncovered else None
    return replace(review_branch_files(context, files, probe), since=since)


def branch_paths(context: BranchContext) -> dict[str, Transition]:
    """The code first, then the specs."""
    paperwork = f"{context.project.prefix}{OPENSPEC}/"
    return dict(sorted(context.paths.items(), key=lambda item: item[0].startswith(paperwork)))


def review_branch_files(
    context: BranchContext, files: Sequence[FileDiff], probe: ProbeReport
) -> Review:
    """The review of files that are already read and probed, but for `since`."""
    audit, run_context, paths = context.audit, _run_of(context), context.paths
    if context.is_covered:
        probe = with_signed_flags(probe, (receipt.decisions[-1] for receipt in audit.branch.live))
    shown = review_work(files, paths, context.snapshot, context.verdicts, probe)
    if run_context:
        shown = with_run(shown, run_context)
    waivers = (decision for r in audit.branch.live for decision in r.of_kind("waiver"))
    rejections = feedback_rows(rejections_in(audit.run_files))
    return replace(
        shown,
        flags=[*_governed_changes(context), *shown.flags],
        feedback=list(dict.fromkeys([*shown.feedback, *rejections])),
        waived={d.waiver.gate: d.statement.reason or "" for d in waivers} | dict(shown.waived),
        left_out=context.left_out,
        receipts=summaries(audit),
    )


def summaries(audit: Audit) -> list[ReceiptSummary]:
    def is_signed(receipt: Receipt) -> bool:
        decisions = (*receipt.decisions, *receipt.countersignatures)
        return audit.trust.signers is not None and all(each.signature for each in decisions)

    return [ReceiptSummary(r, audit.signers[r.run], is_signed(r)) for r in audit.receipts]


def _run_of(context: BranchContext) -> RunContext | None:
    """The run, unless the branch is compared with another base than its own."""
    run = context.run_context
    return run if run and run.base == context.target.fork else None


def _governed_changes(context: BranchContext) -> Iterator[str]:
    """What would have an approval of its own in a run."""
    audit, before = context.audit, policy_at(context.project, context.target.fork)
    for name in audit.changed_policy:
        yield f"The policy changes: {inert_line(what_changed(name, before, audit.policy))} ({name})"
    if edited := list(audit.branch.hand_edits):
        yield f"Approved specs edited: {every(edited)}"


def uncovered_files(context: BranchContext) -> list[FileDiff]:
    """Each path that no receipt covers, against its approved content if git still has that."""
    branch = context.audit.branch
    whole: dict[str, Transition] = {}
    approved: dict[str, Transition] = {}
    for path in dict.fromkeys(fault.path for fault in context.audit.uncovered if fault.path):
        base, now = format_entry(branch.base.get(path)), format_entry(branch.head.get(path))
        whole[path] = (base, now)
        # Against content from an earlier base, undoing the base's progress would not show.
        steps = (after for before, after in branch.approved.get(path, ()) if before == base)
        if (last := next(steps, base)) != now:
            approved[path] = (last, now)
    readable = branch.read((path, last) for path, (last, _) in approved.items() if last)
    known = {path: pair for path, pair in approved.items() if not pair[0] or pair[0] in readable}
    return changed_files(branch.read, whole | known)

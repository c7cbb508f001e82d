"""Decisions on a branch as it is, which need no run and execute none of its code."""

from collections.abc import Callable
from dataclasses import replace

from rapid_core.api.asking import Ask, Claim, Outcome, Question, obtain_decision
from rapid_core.errors import Refused
from rapid_core.runs.approvals import rule, signing, statements
from rapid_core.runs.approvals.person import person_name, require_person
from rapid_core.runs.branch_context import (
    BranchContext,
    load_branch_context,
    load_branch_to_approve,
)
from rapid_core.runs.branch_review import review_branch
from rapid_core.runs.evidence import outcomes
from rapid_core.runs.policy import keep_copies
from rapid_core.runs.receipts import files
from rapid_core.runs.receipts.receipt import Receipt, new_run_id, receipt_for, receipt_path
from rapid_core.runs.receipts.run_file import run_file_path
from rapid_core.runs.review import signoff_results
from rapid_core.text import counted, listed
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import Project


def approve_diff(project: Project, base: str | None, reason: str | None, ask: Ask) -> Outcome:
    """Approve all that the branch changes; or, if receipts cover that already, sign those."""
    require_person(spell_command(project, "approve", "diff"))
    context, unfinished = load_branch_to_approve(project, base)
    return approve_branch(
        context, lambda: load_branch_context(project, base, unfinished=unfinished), reason, ask
    )


def approve_branch(
    context: BranchContext, reload: Callable[[], BranchContext], reason: str | None, ask: Ask
) -> Outcome:
    decide = _countersign if context.is_covered else _approve_changes
    return decide(context, reload, reason, ask)


def _approve_changes(
    context: BranchContext, reload: Callable[[], BranchContext], reason: str | None, ask: Ask
) -> Outcome:
    project, audit, run = context.project, context.audit, new_run_id("diff")
    if not context.paths and not audit.file_faults:
        remedy = "Name the branch that this will be merged into with --base."
        if context.left_out:
            remedy += (
                f" Of the untracked files, `git add` any that belong: {listed(context.left_out)}."
            )
        raise Refused(f"Nothing differs from {context.target.fork[:9]}.", remedy)
    unsound = {path: why for path, why in audit.unsound.items() if path not in audit.at_fork}
    removals = [f"Approving removes {path}, as {why}" for path, why in unsound.items()]
    shown = review_branch(context)
    shown = replace(shown, flags=[*shown.flags, *removals], rest_is_approved=bool(shown.since))
    signers = audit.trust.signers
    question = Question("Approval", "diff", shown, None, context.target.fork, signers is not None)
    decision = obtain_decision(
        project,
        question,
        _diff_claim(context, run),
        lambda: _diff_claim(reload(), run),
        signers,
        reason,
        ask,
    )
    files.write_receipt(project, receipt_for([], decision))
    keep_copies(project, {path: audit.files[path] for path in unsound})
    answered = (run_file_path(file.run) for file in audit.run_files if file.mode == "diff")
    for path in (*unsound, *answered):
        files.remove_working(project, path)
    return Outcome(f"Approved: the diff.{_still_needed(reload())}", receipt_path(run))


def _diff_claim(context: BranchContext, run: str) -> Claim:
    audit, prefix = context.audit, context.project.prefix
    final = statements.Final(
        kind="final",
        work=statements.Work(spec={}, change_files={}, paths=context.paths),
        base=context.target.fork,
        snapshot=audit.content.digest,
        gates=outcomes(signoff_results(context.verdicts)),
        attachments=[],
        waivers=[],
        includes=sorted({r.run for r in audit.receipts} | {f.run for f in audit.run_files}),
    )
    edited = {path: context.paths[path][1] for path in audit.branch.hand_edits}
    contents = audit.branch.read((path, entry) for path, entry in edited.items() if entry)
    governed = {
        "policy": {name: audit.policy[name] for name in audit.changed_policy},
        "protected": {p.removeprefix(prefix): contents.get(e or "") for p, e in edited.items()},
    }
    flaky = [name for name, verdict in context.verdicts.items() if verdict.flaky]
    evidence = [
        *rule.of_final(flaky, context.snapshot.nested, is_signed_off=False),
        *rule.of_rejections(each.id for file in audit.run_files for each in file.rejections),
        *({"kind": k, "files": statements.fingerprints(v)} for k, v in governed.items() if v),
    ]
    return Claim(run, "", "diff", final, evidence)


def _countersign(
    context: BranchContext, reload: Callable[[], BranchContext], reason: str | None, ask: Ask
) -> Outcome:
    project, audit, signers = context.project, context.audit, context.audit.trust.signers
    assert project.repository
    names = signing.own_names(project.repository, signers) if signers else [person_name(project)]
    lacking = [r for r in audit.receipts if set(names).isdisjoint(audit.signers[r.run])]
    if not lacking:
        raise Refused(
            "You have approved this content already.",
            _still_needed(context).strip() or "Nothing is waiting for your approval.",
        )
    latest = audit.receipts[-1]
    question = Question(
        "Further signature",
        latest.change or "diff",
        review_branch(context),
        latest.mode if latest.change else None,
        context.target.fork,
        signers is not None,
    )
    claim = _countersignature_claim(context)
    decision = obtain_decision(
        project, question, claim, lambda: _countersignature_claim(reload()), signers, reason, ask
    )
    for receipt in _read_again(reload(), lacking):
        countersignatures = [*receipt.countersignatures, decision]
        signed = receipt.model_copy(update={"countersignatures": countersignatures})
        files.write_working(project, receipt_path(receipt.run), signed)
    paths = listed([receipt_path(receipt.run) for receipt in lacking])
    return Outcome(f"Approved: {question.name}.{_still_needed(reload())}", paths)


def _read_again(context: BranchContext, receipts: list[Receipt]) -> list[Receipt]:
    """The same receipts, with any countersignature that came while the person was deciding."""
    digests = {receipt.digest for receipt in receipts}
    return [receipt for receipt in context.audit.receipts if receipt.digest in digests]


def _countersignature_claim(context: BranchContext) -> Claim:
    if not context.is_covered:
        raise Refused("The receipts do not cover the branch.", "`rapid review` shows why.")
    receipts = context.audit.receipts
    named = {receipt.run: receipt.digest for receipt in receipts}
    subject = statements.Countersignature(kind="countersignature", receipts=named)
    content = {"kind": "content", "base": context.target.fork, "id": context.audit.content.digest}
    return Claim(receipts[-1].run, receipts[-1].change, receipts[-1].mode, subject, [content])


def _still_needed(context: BranchContext) -> str:
    audit = context.audit
    fewest = min(map(len, audit.signers.values()), default=audit.signers_needed)
    if (missing := audit.signers_needed - fewest) <= 0:
        return ""
    return f" It needs {counted(missing, 'more signer')}, by `rapid approve` on this branch."

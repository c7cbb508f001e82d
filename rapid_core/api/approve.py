"""A person's decisions: approving and waiving.

A finished run can be decided on too. When a fix follows a review, one approval amends its receipt,
and needs no sign-off: `rapid verify` runs the gates.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from rapid_core.api.approve_branch import approve_branch
from rapid_core.api.asking import (
    Ask,
    Claim,
    Outcome,
    Question,
    changed_meanwhile,
    obtain_decision,
    require_reason,
    require_yes,
)
from rapid_core.errors import Refused
from rapid_core.gates.secrets import Secrets
from rapid_core.guard.outcome.change_log import ProtectedChange, accept_changes, outstanding_changes
from rapid_core.runs import events
from rapid_core.runs.approvals import rule, statements
from rapid_core.runs.approvals.person import require_person
from rapid_core.runs.approvals.statements import REPRODUCE, ApprovalKind
from rapid_core.runs.branch_context import BranchContext, load_branch_context
from rapid_core.runs.context import RunContext, as_diff, load_run_context
from rapid_core.runs.evidence import outcomes
from rapid_core.runs.journal import active_journal, require_run, take_up
from rapid_core.runs.next import due_approval, next_action
from rapid_core.runs.paperwork import update_paperwork
from rapid_core.runs.policy import keep_copies
from rapid_core.runs.receipts.files import committed_paths, working_paths
from rapid_core.runs.receipts.receipt import receipt_path
from rapid_core.runs.review import Review, review, signoff_results
from rapid_core.runs.since import final_contents
from rapid_core.text import inert_line, listed
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.diffs import add_diff_lines
from rapid_core.workspace.project import Project


def approve(
    project: Project,
    kind: ApprovalKind | None,
    reason: str | None,
    ask: Ask,
    base: str | None = None,
) -> Outcome:
    """Put an approval to the person: by default the pending one, or a signature of the receipts."""
    require_person(spell_command(project, "approve", *filter(None, [kind])))
    changes = outstanding_changes(project)
    if changes and kind in (None, "protected") and active_journal(project) is None:
        return _accept_without_run(project, changes, ask)
    if kind is None and (branch := _branch_to_decide(project, base)):
        return approve_branch(branch, partial(load_branch_context, project, base), reason, ask)
    context = load_to_decide(project)
    _refuse_another_base(context, base)
    kind = kind or pending_kind(context)
    if kind in context.approved and not (kind == "protected" and changes):
        return Outcome(f"The {kind} approval already covers this content.")
    title, shown = f"{kind.capitalize()} approval", review(context, kind)
    receipt = _decide(context, lambda now: _approval_claim(now, kind), title, shown, reason, ask)
    if kind == "protected":
        seen = context.protected_changes
        accept_changes(project, [change for change in changes if as_diff(change) in seen])
    return Outcome(f"Approved: {kind} of {context.run.change}.", receipt)


def waive(project: Project, gate: str, get_reason: Callable[[], str], ask: Ask) -> Outcome:
    require_person(spell_command(project, "approve", "--waive", gate))
    context = load_to_decide(project)
    _waiver_claim(context, gate)
    failure = context.facts.failures.get(gate)
    findings = failure.explanation if failure else ()
    shown = replace(review(context, "final"), findings=findings, since=None)
    reason = require_reason(get_reason())
    claim_of = partial(_waiver_claim, gate=gate)
    receipt = _decide(context, claim_of, f"Waiver of {gate}", shown, reason, ask)
    return Outcome(f"Waived: {gate}.", receipt)


def _branch_to_decide(project: Project, base: str | None) -> BranchContext | None:
    """The branch, if what is left to decide concerns its receipts rather than a step of its run."""
    journal = active_journal(project)
    if journal and "final" not in journal.run.approvals:
        return None
    branch = load_branch_context(project, base)
    context = branch.run_context
    if journal and context and due_approval(context.facts):
        return None
    if branch.is_covered:
        return branch
    if context is None:
        if branch.audit.receipts:
            return branch
        raise Refused(
            "No run on this branch is waiting for you.",
            f"To approve the branch as it is: {spell_command(project, 'approve', 'diff')}",
        )
    is_superseded = any(context.run.id in r.final.includes for r in branch.audit.branch.live)
    is_settled = "final" in context.approved and not due_approval(context.facts)
    return branch if not journal and (is_superseded or is_settled) else None


def load_to_decide(project: Project) -> RunContext:
    context = load_run_context(project, require_run(project), deciding=True)
    run = context.run
    if run.state == "aborted" or context.is_merged:
        raise Refused(
            f"The run for {run.change} is {'aborted' if run.state == 'aborted' else 'merged'}.",
            f"Take it up again with `rapid start {run.change}`, or approve the branch as it is "
            "with `rapid approve diff`.",
        )
    return context


def _refuse_another_base(context: RunContext, base: str | None) -> None:
    if base and load_branch_context(context.project, base).target.fork != context.base:
        start = spell_command(context.project, "start", context.run.change, "--base", base)
        raise Refused(
            f"The run for {context.run.change} has another base than {inert_line(base)}.",
            f"Set it with `{inert_line(start)}`.",
        )


def _decide(
    context: RunContext,
    claim_of: Callable[[RunContext], Claim],
    title: str,
    shown: Review,
    reason: str | None,
    ask: Ask,
) -> str | None:
    """Ask, sign and record. Gives the receipt's path, if the work is approved by now."""
    project, run, signers = context.project, context.run, context.signers
    question = Question(title, run.change, shown, run.mode, context.base, signers is not None)
    decision = obtain_decision(
        project,
        question,
        claim_of(context),
        lambda: claim_of(load_to_decide(project)),
        signers,
        reason,
        ask,
    )
    subject = decision.subject
    copies: events.Copies = {}
    if isinstance(subject, statements.Files | statements.Final):
        copies = keep_shown(context, subject.kind, shown)
    titles = [task.title for task in context.change.tasks]
    return record(context, events.Decided(decision=decision, copies=copies, tasks=titles))


def record(context: RunContext, *happened: events.Event) -> str | None:
    project = context.project
    journal = take_up(project, context.journal)
    for event in happened:
        journal.record(event)
    receipt = update_paperwork(load_run_context(project, require_run(project), deciding=True))
    return receipt_path(receipt.run) if receipt else None


def pending_kind(context: RunContext) -> ApprovalKind:
    if kind := due_approval(context.facts):
        return kind
    instructions = next_action(context.facts).instructions
    raise Refused("Nothing is waiting for your approval.", f"Next: {instructions}")


def _approval_claim(context: RunContext, kind: ApprovalKind) -> Claim:
    """What an approval of this kind would say now. One that is not due is refused."""
    refuse_chore_spec(context, kind)
    facts = replace(context.facts, unanswered=[])  # The person may change their mind.
    if kind == "final":
        ready = due_approval(facts) == "final"
    elif kind == "spec":
        ready = bool(facts.tasks) and not facts.spec_errors
    else:
        ready = context.is_at_issue(kind)
    if not ready:
        raise Refused(f"No {kind} approval is due yet.", f"Next: {next_action(facts).instructions}")
    if kind != "final":
        fingerprints = statements.fingerprints(context.files(kind))
        return _claim(context, statements.Files(kind=kind, files=fingerprints), [])
    final = statements.Final(
        kind="final",
        work=context.work,
        base=context.base,
        snapshot=context.content.digest,
        gates=outcomes(signoff_results(facts.verdicts)),
        attachments=[event.attachment for event in context.run.attachments],
        waivers=[decision.id for decision in facts.waivers.values()],
        includes=_earlier_runs(context),
    )
    flaky, nested = context.flaky_gates, context.snapshot.nested
    evidence = [
        *rule.of_final(flaky, nested, is_signed_off=facts.is_signed_off),
        *rule.of_rejections(rejection.id for rejection in context.branch_rejections),
    ]
    return _claim(context, final, evidence)


def _claim(
    context: RunContext, subject: statements.Subject, evidence: list[statements.Evidence]
) -> Claim:
    run = context.run
    evidence = [*evidence, *rule.of_rejections(run.known_rejections)]
    return Claim(run.id, run.change, run.mode, subject, evidence)


def refuse_chore_spec(context: RunContext, kind: ApprovalKind) -> None:
    if kind == "spec" and context.run.mode == "chore":
        raise Refused("A chore has no spec approval.", "It needs only `rapid approve final`.")


def _waiver_claim(context: RunContext, gate: str) -> Claim:
    """What a waiver of this gate would say now. Without a failure to waive it is refused."""
    facts = context.facts
    failures = facts.failures
    choices = [name for name, result in failures.items() if not result.changed]
    if facts.awaits_reproduction:
        choices = [*choices, REPRODUCE]
    if gate not in choices:
        remedy = "A gate can be waived once it has failed `rapid check --signoff` on this content."
        raise Refused(
            f"There is no failure of `{inert_line(gate)}` to waive.",
            f"You can waive: {listed(choices)}." if choices else remedy,
        )
    final = facts.approved.get("final")
    follows = final.id if final else None
    waiver = statements.Waiver(
        kind="waiver", gate=gate, snapshot=context.snapshot.digest, follows=follows
    )
    return _claim(context, waiver, [rule.of_failure(failures[gate])] if gate in failures else [])


def _earlier_runs(context: RunContext) -> list[str]:
    """The runs whose receipts or run files are here but not at the base."""
    added = set(working_paths(context.project)) - set(
        committed_paths(context.project, context.base)
    )
    return sorted({PurePosixPath(path).stem for path in added} - {context.run.id})


def keep_shown(context: RunContext, kind: ApprovalKind, shown: Review) -> events.Copies:
    if kind != "final":
        return keep_copies(context.project, context.files(kind))
    # These only serve to show what is new, and the work may hold a `.env` that git doesn't ignore.
    mask, files = Secrets(context.project.root, os.environ).mask, final_contents(shown.files)
    return keep_copies(context.project, {name: text and mask(text) for name, text in files.items()})


def _accept_without_run(project: Project, changes: list[ProtectedChange], ask: Ask) -> Outcome:
    shown = Review(add_diff_lines(list(map(as_diff, changes))))
    require_yes(ask(Question("Protected approval", "protected", shown)))
    if outstanding_changes(project) != changes:
        raise changed_meanwhile()
    accept_changes(project, changes)
    return Outcome(f"Approved: {listed([change.path for change in changes])}.")

"""A person's decisions: approving, rejecting and waiving."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from rapid_core.errors import Refused
from rapid_core.gates.secrets import Secrets, mask_note
from rapid_core.guard.outcome.change_log import ProtectedChange, accept_changes, outstanding_changes
from rapid_core.ledger.streams import now
from rapid_core.runs import events
from rapid_core.runs.approvals import rule, signing, statements
from rapid_core.runs.approvals.person import person_name, require_person
from rapid_core.runs.approvals.statements import REPRODUCE, ApprovalKind
from rapid_core.runs.context import RunContext, as_diff, load_run_context
from rapid_core.runs.evidence import outcomes
from rapid_core.runs.journal import active_journal, require_active_run
from rapid_core.runs.next import next_action
from rapid_core.runs.policy import keep_copies
from rapid_core.runs.review import Review, final_contents, review, signoff_results
from rapid_core.text import inert_line, listed
from rapid_core.workspace import git, sparse
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.diffs import add_diff_lines
from rapid_core.workspace.project import RECEIPTS_FOLDER, Project


@dataclass(frozen=True)
class Question:
    """What is put to the person. They agree by typing `approve NAME`."""

    title: str
    name: str
    review: Review
    mode: str | None = None
    base: str | None = None
    signed: bool = False


Ask = Callable[[Question], bool]
_Claim = tuple[statements.Subject, list[statements.Evidence]]


def approve(project: Project, kind: ApprovalKind | None, reason: str | None, ask: Ask) -> str:
    """Put an approval to the person, by default the pending one. Says what was done."""
    require_person(spell_command(project, "approve", *filter(None, [kind])))
    changes = outstanding_changes(project)
    if changes and kind in (None, "protected") and active_journal(project) is None:
        return _accept_without_run(project, changes, ask)
    context = load_run_context(project, require_active_run(project))
    kind = kind or _pending_kind(context)
    if kind in context.approved and not (kind == "protected" and changes):
        return f"The {kind} approval already covers this content."
    title, shown = f"{kind.capitalize()} approval", review(context, kind)
    _decide(context, lambda now: _approval_claim(now, kind), title, shown, reason, ask)
    if kind == "protected":
        seen = context.protected_changes
        accept_changes(project, [change for change in changes if as_diff(change) in seen])
    return f"Approved: {kind} of {context.run.change}."


def waive(project: Project, gate: str, get_reason: Callable[[], str], ask: Ask) -> str:
    require_person(spell_command(project, "approve", "--waive", gate))
    context = load_run_context(project, require_active_run(project))
    _waiver_claim(context, gate)
    failure = context.facts.failures.get(gate)
    findings = failure.explanation if failure else ()
    shown = replace(review(context, "final"), findings=findings, since=None)
    reason = _require_reason(get_reason())
    _decide(
        context,
        lambda now: _waiver_claim(now, gate),
        f"Waiver of {gate}",
        shown,
        reason,
        ask,
    )
    return f"Waived: {gate}."


def reject(project: Project, kind: ApprovalKind | None, get_reason: Callable[[], str]) -> str:
    require_person(spell_command(project, "approve", *filter(None, [kind]), "--reject"))
    context = load_run_context(project, require_active_run(project))
    kind = kind or _pending_kind(context)
    _refuse_spec_of_chore(context, kind)
    if not (context.is_at_issue(kind) or kind in context.run.approvals):
        raise Refused(f"There is no {kind} change to reject.", "`rapid status` shows what is due.")
    subject = context.rejection_subject(kind)
    copies = _keep(context, kind, review(context, kind))
    reason = mask_note(project, _require_reason(get_reason()))
    rejection = events.Rejected(
        approval=kind, by=person_name(project), reason=reason, subject=subject, copies=copies
    )
    context.journal.record(rejection)
    return f"Rejected: {kind} of {context.run.change}. The agent sees why in `rapid next`."


def _decide(
    context: RunContext,
    claim_of: Callable[[RunContext], _Claim],
    title: str,
    shown: Review,
    reason: str | None,
    ask: Ask,
) -> None:
    project, run, claim = context.project, context.run, claim_of(context)
    subject, shown_evidence = claim
    signed = context.signers is not None
    if signed:
        signing.signing_key(context.repository)  # Fail before the person has read anything.
    _require_yes(ask(Question(title, run.change, shown, run.mode, context.base, signed)))
    _require_unchanged(context, claim, claim_of)
    statement = statements.Statement(
        version=statements.STATEMENT_VERSION,
        project=project.prefix,
        run=run.id,
        change=run.change,
        mode=run.mode,
        by=person_name(project),
        at=now(),
        reason=reason and mask_note(project, reason),
        subject=subject,
        evidence=shown_evidence,
    )
    decision = signing.decide(context.repository, statement, context.signers)
    if signed:  # A passphrase takes time.
        _require_unchanged(context, claim, claim_of)
    copies = {} if subject.kind == "waiver" else _keep(context, subject.kind, shown)
    titles = [task.title for task in context.change.tasks]
    context.journal.record(events.Decided(decision=decision, copies=copies, tasks=titles))


def _require_unchanged(
    before: RunContext, claim: _Claim, claim_of: Callable[[RunContext], _Claim]
) -> None:
    after = load_run_context(before.project, require_active_run(before.project))
    try:
        unchanged = after.run.id == before.run.id and claim_of(after) == claim
    except Refused:
        unchanged = False
    if not unchanged:
        raise _changed_meanwhile()


def _changed_meanwhile() -> Refused:
    return Refused(
        "The content changed while you were deciding, so nothing was recorded.",
        "Run the command again to see it as it is now.",
    )


def _pending_kind(context: RunContext) -> ApprovalKind:
    action = next_action(context.facts)
    if action.approval is None:
        raise Refused("Nothing is waiting for your approval.", f"Next: {action.instructions}")
    return action.approval


def _approval_claim(context: RunContext, kind: ApprovalKind) -> _Claim:
    """What an approval of this kind would say now. One that is not due is refused."""
    _refuse_spec_of_chore(context, kind)
    facts = replace(context.facts, unanswered=[])  # The person may change their mind.
    action = next_action(facts)
    if kind == "final":
        ready = action.approval == "final"
    elif kind == "spec":
        ready = bool(facts.tasks) and not facts.spec_errors
    else:
        ready = context.is_at_issue(kind)
    if not ready:
        raise Refused(f"No {kind} approval is due yet.", f"Next: {action.instructions}")
    if kind != "final":
        return statements.Files(kind=kind, files=statements.fingerprints(context.files(kind))), []
    final = statements.Final(
        kind="final",
        work=context.work,
        base=context.base,
        snapshot=context.content.digest,
        gates=outcomes(signoff_results(context)),
        attachments=[event.attachment for event in context.run.attachments],
        waivers=[decision.id for decision in facts.waivers.values()],
        includes=_earlier_runs(context),
    )
    return final, rule.of_final(context.flaky_gates, context.snapshot.nested)


def _refuse_spec_of_chore(context: RunContext, kind: ApprovalKind) -> None:
    if kind == "spec" and context.run.mode == "chore":
        raise Refused("A chore has no spec approval.", "It needs only `rapid approve final`.")


def _waiver_claim(context: RunContext, gate: str) -> _Claim:
    """What a waiver of this gate would say now. Without a failure to waive it is refused."""
    facts = context.facts
    failures = facts.failures
    choices = [name for name, result in failures.items() if not result.changed]
    if facts.run.mode == "bugfix" and not facts.run.reproduced and REPRODUCE not in facts.waivers:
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
    return waiver, [rule.of_failure(failures[gate])] if gate in failures else []


def _earlier_runs(context: RunContext) -> list[str]:
    """The runs whose receipts are here but not at the base."""
    project, folder = context.project, f"{RECEIPTS_FOLDER}/"
    here = {folder + file.name for file in (project.root / folder).glob("*.json")}
    merged = git.list_tree(project.root, context.base, [folder]).entries() if context.base else {}
    added = here.union(sparse.left_out(project, folder)).difference(merged)
    return sorted({PurePosixPath(path).stem for path in added} - {context.run.id})


def _keep(context: RunContext, kind: ApprovalKind, shown: Review) -> events.Copies:
    if kind != "final":
        return keep_copies(context.project, context.files(kind))
    # These only serve to show what is new, and the work may hold a `.env` that git doesn't ignore.
    mask, files = Secrets(context.project.root, os.environ).mask, final_contents(shown.files)
    return keep_copies(context.project, {name: text and mask(text) for name, text in files.items()})


def _accept_without_run(project: Project, changes: list[ProtectedChange], ask: Ask) -> str:
    shown = Review(add_diff_lines(list(map(as_diff, changes))))
    _require_yes(ask(Question("Protected approval", "protected", shown)))
    if outstanding_changes(project) != changes:
        raise _changed_meanwhile()
    accept_changes(project, changes)
    return f"Approved: {listed([change.path for change in changes])}."


def _require_yes(agreed: bool) -> None:
    if not agreed:
        raise Refused(
            "Nothing was approved.",
            'To send it back with feedback: rapid approve --reject --reason "…"',
        )


def _require_reason(reason: str) -> str:
    if not reason.strip():
        raise Refused("This needs a reason, so nothing was recorded.", "Give one with --reason.")
    return reason.strip()

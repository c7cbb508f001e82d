"""Putting a question to the person, and signing their answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rapid_core.errors import RapidError, Refused
from rapid_core.gates.secrets import mask_note
from rapid_core.ledger.streams import now
from rapid_core.runs.approvals import signing
from rapid_core.runs.approvals.person import person_name
from rapid_core.runs.approvals.rule import of_probe
from rapid_core.runs.approvals.statements import (
    STATEMENT_VERSION,
    Decision,
    Evidence,
    Statement,
    Subject,
    WorkMode,
)
from rapid_core.runs.comments import place_in_working_files
from rapid_core.runs.drafts import read_drafts
from rapid_core.runs.review import Review
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot


@dataclass(frozen=True)
class Question:
    """What is put to the person. They agree by typing `approve NAME`."""

    title: str
    name: str
    review: Review
    mode: str | None = None
    base: str | None = None
    signed: bool = False
    unsent: Sequence[str] = ()
    """The person's draft comments, which an approval does not send."""


Ask = Callable[[Question], bool]


class Claim(NamedTuple):
    """What a decision would say of the content as it is."""

    run: str
    change: str
    mode: WorkMode
    subject: Subject
    evidence: list[Evidence]


class Outcome(NamedTuple):
    said: str
    receipt: str | None = None
    """The path of the receipt that was written."""


def obtain_decision(
    project: Project,
    question: Question,
    claim: Claim,
    claim_now: Callable[[], Claim],
    signers: bytes | None,
    reason: str | None,
    ask: Ask,
) -> Decision:
    """Ask, and sign the claim if it is still what `claim_now` gives."""
    assert project.repository
    if signers is not None:
        signing.signing_key(project.repository)  # Fail before the person has read anything.
    require_yes(ask(replace(question, unsent=_unsent(project))))
    _require_unchanged(claim, claim_now)
    probe = None if claim.subject.kind == "waiver" else question.review.probe
    shown = claim._replace(evidence=[*claim.evidence, *(of_probe(probe) if probe else ())])
    statement = Statement(
        version=STATEMENT_VERSION,
        project=project.prefix,
        by=person_name(project),
        at=now(),
        reason=reason and mask_note(project, reason),
        **shown._asdict(),
    )
    decision = signing.decide(project.repository, statement, signers)
    if signers is not None:  # A passphrase takes time.
        _require_unchanged(claim, claim_now)
    return decision


def _unsent(project: Project) -> list[str]:
    """Damaged drafts are no reason to hold up an approval."""
    try:
        drafts = read_drafts(project, take_snapshot(project, read_only=True))
    except RapidError as error:
        return [f"{error.cause} {error.remedy}"]
    placed = place_in_working_files(project, (draft.comment for draft in drafts))
    return [each.in_a_line for each in placed]


def require_yes(agreed: bool) -> None:
    if not agreed:
        raise Refused(
            "Nothing was approved.",
            'To send it back with feedback: rapid approve --reject --reason "…"',
        )


def require_reason(reason: str) -> str:
    if not reason.strip():
        raise Refused("This needs a reason, so nothing was recorded.", "Give one with --reason.")
    return reason.strip()


def changed_meanwhile() -> Refused:
    return Refused(
        "The content changed while you were deciding, so nothing was recorded.",
        "Run the command again to see it as it is now.",
    )


def _require_unchanged(claim: Claim, claim_now: Callable[[], Claim]) -> None:
    try:
        unchanged = claim_now() == claim
    except Refused:
        unchanged = False
    if not unchanged:
        raise changed_meanwhile()

"""Whether a person's decision counts.

A decision is *trusted* if the base has no signers, or one of them signed it. A trusted approval
*holds* while the content that it names is there. Nothing is ever invalidated: an approval that
lapsed holds again if its content comes back.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from rapid_core.gates.results import GateResult
from rapid_core.runs.approvals.evidence import excuses
from rapid_core.runs.approvals.statements import REPRODUCE, ApprovalKind, Decision, Mode, Work
from rapid_core.runs.approvals.work import SameChange, is_same_work
from rapid_core.workspace.listing import Snapshot


class Content(NamedTuple):
    """What is there now. The parts that are slow to find are asked for only when needed."""

    mode: Mode
    base: str | None
    snapshot: Snapshot
    fingerprints: Callable[[ApprovalKind], Mapping[str, str | None]]
    """Those of the files that a `spec`, `policy` or `protected` approval would cover."""
    work: Callable[[], Work]
    same_change: SameChange


def is_trusted(
    decision: Decision, signers: bytes | None, is_signed_by: Callable[[Decision, bytes], bool]
) -> bool:
    return signers is None or is_signed_by(decision, signers)


def approval_holds(approval: Decision, now: Content) -> bool:
    """Whether the content that an approval names is what is there."""
    subject = approval.subject
    if subject.kind == "waiver":
        return False
    if subject.kind == "protected":  # Undoing one of the changes leaves the others approved.
        return now.fingerprints("protected").items() <= subject.files.items()
    if subject.kind != "final":
        return subject.files == now.fingerprints(subject.kind)
    if approval.statement.mode != now.mode or subject.work.spec != now.fingerprints("spec"):
        return False
    untouched = (subject.base, subject.snapshot) == (now.base, now.snapshot.digest)
    return untouched or is_same_work(subject.work, now.work(), now.snapshot, now.same_change)


def waivers_that_hold(
    waivers: Iterable[Decision],
    snapshot: str,
    failures: Mapping[str, GateResult | None],
    final: Decision | None,
) -> dict[str, Decision]:
    """By gate, the latest of these trusted waivers that is for this content and this failure.

    `failures` has every gate, with its failed sign-off if it has one. `final` is the final
    approval that holds. The waiver of a bugfix's failing test outlasts the content.
    """

    def holds(decision: Decision) -> bool:
        gate = decision.waiver.gate
        if final and not decision.is_waiver_for(final):
            return False
        if gate == REPRODUCE and gate not in failures:
            return True
        failure = failures.get(gate)
        return decision.waiver.snapshot == snapshot and (
            failure is None or excuses(decision, failure, final)
        )

    return {decision.waiver.gate: decision for decision in waivers if holds(decision)}

"""Whether a person's decision counts.

A decision is *trusted* if the base has no signers, or one of them signed it. A trusted approval
*holds* while the content that it names is there. Nothing is ever invalidated: an approval that
lapsed holds again if its content comes back. A waiver also names the failure that it excuses.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from rapid_core.gates.results import GateResult
from rapid_core.probe.report import ProbeReport
from rapid_core.runs.approvals.statements import (
    NO_SIGNOFF,
    REPRODUCE,
    ApprovalKind,
    Decision,
    Evidence,
    Final,
    Mode,
    Work,
)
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
    across_renames: Callable[[Final], Work] = lambda final: final.work


def is_trusted(
    decision: Decision, signers: bytes | None, is_signed_by: Callable[[Decision, bytes], bool]
) -> bool:
    return signers is None or is_signed_by(decision, signers)


def approval_holds(approval: Decision, now: Content) -> bool:
    """Whether the content that an approval names is what is there."""
    subject = approval.subject
    if subject.kind == "waiver" or subject.kind == "countersignature":
        return False
    if subject.kind == "protected":  # Undoing one of the changes leaves the others approved.
        return now.fingerprints("protected").items() <= subject.files.items()
    if subject.kind != "final":
        return subject.files == now.fingerprints(subject.kind)
    if approval.statement.mode != now.mode or subject.work.spec != now.fingerprints("spec"):
        return False
    untouched = (subject.base, subject.snapshot) == (now.base, now.snapshot.digest)
    return untouched or is_same_work(
        now.across_renames(subject), now.work(), now.snapshot, now.same_change
    )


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


def of_final(
    flaky_gates: Iterable[str], nested_repositories: Iterable[str], *, is_signed_off: bool
) -> list[Evidence]:
    return [
        *([] if is_signed_off else [{"kind": NO_SIGNOFF}]),
        *({"kind": "flaky", "gate": gate} for gate in flaky_gates),
        *({"kind": "nested-repository", "path": path} for path in nested_repositories),
    ]


def of_probe(report: ProbeReport) -> list[Evidence]:
    """Kinds, places and counts. A message or a test's name may hold a secret value."""
    return [
        *({"kind": "flag", "flag": f.kind, "path": f.path, "line": f.line} for f in report.flags),
        *({"kind": "untested", "path": u.path, "line": u.line} for u in report.untested),
        *({"kind": "scenario", **s._asdict(), "tests": len(s.tests)} for s in report.scenarios),
        *({"kind": "probe", "name": p.name, "status": p.status} for p in report.probes),
    ]


def of_rejections(ids: Iterable[str]) -> list[Evidence]:
    return [{"kind": "rejection", "id": identity} for identity in sorted(ids)]


def of_failure(result: GateResult) -> Evidence:
    """What tells the failure that is being waived from any other of the same gate."""
    from rapid_core.gates.baseline.identity import failure_digests

    return {
        "kind": "failure",
        "status": result.status,
        "exit_code": result.exit_code,
        "findings": failure_digests(result),
    }


def excuses(waiver: Decision, result: GateResult, final: Decision | None) -> bool:
    """Whether a gate's failure is the one that the person saw and waived, or a part of it."""
    if waiver.waiver.gate != result.name:
        return False
    if waiver.statement.version == 1:  # Only its final approval says how the gate had failed.
        gates = final.final.gates if final and waiver.id in final.final.waivers else []
        return all(gate.status == result.status for gate in gates if gate.name == result.name)
    now = of_failure(result)
    return any(_is_part_of(now, seen) for seen in waiver.evidence("failure"))


def _is_part_of(now: Evidence, seen: Evidence) -> bool:
    if not now["findings"]:
        return now == {key: seen.get(key) for key in now}
    new: Counter[str] = Counter(now["findings"]) - Counter(seen.get("findings", ()))
    return now["status"] == seen.get("status") and not new

"""A statement's `evidence`: the kind and place of what the person saw, and never its values."""

from collections import Counter
from collections.abc import Iterable

from rapid_core.gates.known import finding_digest
from rapid_core.gates.results import GateResult
from rapid_core.runs.approvals.statements import Decision, Evidence


def of_final(flaky_gates: Iterable[str], nested_repositories: Iterable[str]) -> list[Evidence]:
    return [
        *({"kind": "flaky", "gate": gate} for gate in flaky_gates),
        *({"kind": "nested-repository", "path": path} for path in nested_repositories),
    ]


def of_failure(result: GateResult) -> Evidence:
    """What tells the failure that is being waived from any other of the same gate."""
    return {
        "kind": "failure",
        "status": result.status,
        "exit_code": result.exit_code,
        "findings": sorted(map(finding_digest, result.findings)),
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

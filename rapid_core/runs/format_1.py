"""Reading the sign-off of a format 1 ledger, which held its results, as records of gates' runs."""

from dataclasses import replace

from rapid_core.gates.records import Conditions, GateRecord
from rapid_core.gates.results import Finding
from rapid_core.runs.events import SignedOff


def signoff_records(event: SignedOff, gate: str, definition: str) -> list[GateRecord]:
    """The gate's part in it, if any. The policy must be the one that the sign-off ran under."""
    findings = tuple(
        Finding(**{key: value for key, value in problem.items() if key != "gate"})
        for problem in event.problems
        if problem["gate"] == gate
    )
    results = (replace(g.as_result(), findings=findings) for g in event.gates if g.name == gate)
    return [GateRecord.of(r, "signoff", event.snapshot, Conditions(definition)) for r in results]

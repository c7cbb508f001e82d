"""How a gate, an approval, a step and a changed file are put in words, and in what tone."""

from rapid_core.gates.results import GateResult
from rapid_core.text import counted
from rapid_core.views.shapes import ApprovalState, Tone

_STEPS = {
    "start": "start a run",
    "address_feedback": "address the feedback",
    "author_spec": "write the spec",
    "reproduce": "reproduce the bug",
    "signoff": "sign off",
    "fix": "fix the sign-off",
}
APPROVAL_TONES: dict[ApprovalState, Tone] = {
    "approved": "good",
    "rejected": "bad",
    "lapsed": "outdated",
    "pending": "waiting",
    "upcoming": "neutral",
}


def gate_tone(result: GateResult, *, stale: bool = False, waived: bool = False) -> Tone:
    if result.blocks:
        return "warning" if waived else "bad"
    if result.status == "skipped":
        return "neutral"
    return "outdated" if stale else "warning" if result.flaky else "good"


def gate_facts(result: GateResult) -> list[str]:
    """What is said of a result after its status, such as `flaky`, `2 known` and `40 tests`."""
    noun = ("new " if result.known else "") + ("finding" if result.blocks else "warning")
    facts = [
        "flaky" if result.flaky else "",
        counted(len(result.findings), noun) if result.findings else "",
        f"{result.known:,} known" if result.known else "",
        counted(result.tests.total, "test") if result.tests else "",
        f"{result.tests.skipped:,} skipped" if result.tests and result.tests.skipped else "",
    ]
    return list(filter(None, facts))


def gate_label(result: GateResult | None, *, stale: bool = False, waived: bool = False) -> str:
    if result is None:
        return "not run"
    facts = [*gate_facts(result), "waived"] if waived else gate_facts(result)
    label = ", ".join([f"{result.status} earlier" if stale else result.status, *facts])
    return f"{label}; not on this content" if stale else label


def approval_label(state: ApprovalState, by: str | None, *, signed: bool) -> str:
    if state in ("approved", "rejected"):
        return f"{state} by {by}{', signed' if signed else ''}"
    waiting = "waiting for a person" if state == "pending" else "not due yet"
    return "lapsed: the content changed" if state == "lapsed" else waiting


def step_label(kind: str, approval: str | None, task: str | None) -> str:
    if kind == "await_approval":
        return f"{approval} approval by a person"
    return f"task {task}" if task else _STEPS.get(kind, kind)

"""How a gate, an approval, a step and the rows of a review are put in words, and in what tone."""

from collections import Counter
from typing import TYPE_CHECKING

from rapid_core.gates.results import Finding, GateResult
from rapid_core.probe.report import Flag, ProbeReport, ScenarioTests
from rapid_core.runs.approvals.statements import Attachment
from rapid_core.specs.changes import RequirementChange
from rapid_core.text import counted, listed, located, shorten
from rapid_core.views.shapes import ApprovalState, Tone
from rapid_core.workspace.diffs import FileDiff

if TYPE_CHECKING:
    from rapid_core.runs.review import ReceiptSummary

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
ATTACHED = "Attached by the agent, and not checked"
LEFT_OUT = "Left out, as untracked files from before this work; `git add` any that belong"
REPRODUCED = "Fails without the fix, and passes with it"
ONCE_FAILED = "Failed earlier in the run, perhaps in another form"


def gate_tone(result: GateResult, *, stale: bool = False, waived: bool = False) -> Tone:
    if result.blocks and not stale:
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
        f"{len(result.fixed):,} fixed since the baseline" if result.fixed else "",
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


def requirement_row(change: RequirementChange) -> str:
    name = f"{change.old_name} → {change.name}" if change.old_name else change.name
    return f"{change.operation} {change.capability}: {name}"


def rarest_first(probe: ProbeReport | None) -> list[Flag]:
    """The flags, those of the rarest kind first, so that no flood can bury one."""
    flags = probe.flags if probe else ()
    counts = Counter(flag.kind for flag in flags)
    return sorted(flags, key=lambda flag: counts[flag.kind])


def scenario_row(row: ScenarioTests) -> str:
    return f"{row.requirement}: {row.scenario} ({listed(list(row.tests), 3) or 'no passing test'})"


def receipt_row(summary: "ReceiptSummary") -> str:
    receipt, people = summary.receipt, ", ".join(summary.people)
    by = f"signed by {people}" if summary.signed else f"unsigned, in the name of {people}"
    no_signoff = " without a sign-off" if receipt.verdict == "APPROVED" else ""
    return f"{receipt.run}: {receipt.verdict}{no_signoff}, {by}"


def attachment_row(file: Attachment, most: int | None = None) -> str:
    note = f": {shorten(file.note, most)}" if file.note else ""
    return f"{file.name} ({file.size:,} bytes, SHA-256 {file.sha256[:12]}){note}"


def finding_row(finding: Finding, most: int | None = None) -> str:
    """A long message keeps its end, since it is often the tail of a tool's output."""
    message = f"…{finding.message[-most:]}" if most and finding.message[most:] else finding.message
    return f"{located(finding.path, finding.line)} {finding.rule} {message}".strip()


def file_facts(file: FileDiff) -> str:
    state = "deleted" if file.after is None else "new" if file.before is None else ""
    size = "not shown" if file.hidden else f"+{len(file.added)} -{len(file.removed)}"
    return ", ".join(filter(None, (size, state, file.remark)))

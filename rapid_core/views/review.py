"""A branch's review as JSON and as Markdown."""

from collections.abc import Sequence
from typing import Any

from rapid_core.gates.results import CheckReport
from rapid_core.runs.branch_review import BranchReview
from rapid_core.runs.receipts.unapproved_paths import Fault
from rapid_core.runs.review import ReceiptSummary, Review
from rapid_core.text import counted, inert_markdown
from rapid_core.views import labels
from rapid_core.views.check import result_json
from rapid_core.views.markdown import flag_sections, join_blocks, section, work_sections
from rapid_core.views.probe import flag_line, probe_json
from rapid_core.views.status import task_view
from rapid_core.workspace.diffs import FileDiff


def coverage_label(branch: BranchReview) -> str:
    if branch.faults:
        return f"`rapid verify` would refuse this branch: {counted(len(branch.faults), 'problem')}."
    if not branch.review.receipts:
        return "Nothing here needs a receipt. Only `rapid verify` runs the gates."
    is_signed = all(summary.signed for summary in branch.review.receipts)
    kind = "Signed" if is_signed else "Unsigned"
    return f"{kind} receipts cover this branch. Only `rapid verify` runs the gates."


def review_json(branch: BranchReview) -> dict[str, Any]:
    review = branch.review
    is_of_a_path = ("not-covered", "not-as-approved", "spec-edited", "policy-changed")
    return {
        "name": branch.name,
        "mode": branch.mode,
        "base": branch.base,
        "label": coverage_label(branch),
        "purpose": review.purpose,
        **flags_json(review),
        "feedback": list(review.feedback),
        "gates": list(map(result_json, review.gates)),
        "not_run": review.gates_not_run,
        "waived": dict(review.waived),
        "requirements": list(map(labels.requirement_row, review.requirements)),
        "tasks": list(map(task_view, review.tasks)),
        "files": list(map(_file_json, review.files)),
        "left_out": list(review.left_out),
        "receipts": list(map(receipt_json, review.receipts)),
        "uncovered": [fault.path for fault in branch.faults if fault.code in is_of_a_path],
        "problems": [fault._asdict() for fault in branch.faults],
        "markdown": review_markdown(branch),
    }


def flags_json(review: Review) -> dict[str, Any]:
    """Every flag in words, and the probe's report as `rapid probe --json` gives it."""
    probe = review.probe
    flags = [*map(flag_line, probe.flags if probe else ()), *review.flags]
    return {"flags": flags, "probe": probe_json(probe) if probe else None}


def receipt_json(summary: ReceiptSummary) -> dict[str, Any]:
    receipt = summary.receipt
    return {
        "run": receipt.run,
        "change": receipt.change,
        "mode": receipt.mode,
        "verdict": receipt.verdict,
        "by": receipt.decisions[-1].author,
        "signers": list(summary.people),
        "signed": summary.signed,
    }


def review_markdown(branch: BranchReview) -> str:
    results = (f"{inert_markdown(g.name)}: {labels.gate_label(g)}" for g in branch.review.gates)
    return join_blocks(
        f"## Rapid: {inert_markdown(branch.name)}",
        f"**{coverage_label(branch)}** Compared with `{branch.base[:9]}`.",
        *_fault_sections(branch.faults),
        section("Results on this content", results),
        *_review_sections(branch.review),
    )


def verification_markdown(
    faults: Sequence[Fault], check: CheckReport, branch: BranchReview | None
) -> str:
    gates = (f"{inert_markdown(gate.name)}: {labels.gate_label(gate)}" for gate in check.gates)
    return join_blocks(
        f"## Rapid: {'not verified' if faults else 'verified'}",
        *_fault_sections(faults),
        section("Gates", gates),
        *(_review_sections(branch.review) if branch else ()),
    )


def _fault_sections(faults: Sequence[Fault]) -> list[str]:
    return [
        section("Problems", (inert_markdown(f"{f.path or ''} {f.message}") for f in faults)),
        section("What mends them", map(inert_markdown, dict.fromkeys(f.remedy for f in faults))),
    ]


def _review_sections(review: Review) -> list[str]:
    return [
        section("Receipts", (inert_markdown(labels.receipt_row(r)) for r in review.receipts)),
        *flag_sections(review),
        section("Feedback", map(inert_markdown, review.feedback)),
        *work_sections(review),
    ]


def _file_json(file: FileDiff) -> dict[str, Any]:
    counts = {"added": len(file.added), "removed": len(file.removed)}
    return {"path": file.path, "label": labels.file_facts(file), **counts}

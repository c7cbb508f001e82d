"""`rapid verify`."""

import argparse
from collections.abc import Sequence
from functools import partial

import anyio

from rapid_core.api.verify import Verification, verify
from rapid_core.cli.check_report import progress, report_lines
from rapid_core.cli.output import Line, Styled, fold, paragraphs, reply
from rapid_core.runs.branch_review import summaries
from rapid_core.runs.receipts.unapproved_paths import Fault
from rapid_core.text import counted, inert_line, listed
from rapid_core.views.check import report_json
from rapid_core.views.labels import receipt_row
from rapid_core.views.review import receipt_json

_MOST_FAULTS = 50


def run_verify(args: argparse.Namespace) -> int:
    check = partial(verify, args.directory, args.base, allow_unsigned=args.allow_unsigned)
    with progress() as observer:
        result = anyio.run(partial(check, observer=observer))
    return reply(args, _as_json(result), verification_lines(result), result.passed)


def fault_lines(faults: Sequence[Fault]) -> list[Line]:
    """The faults, then each remedy once."""
    # Where a receipt does not count, that is the cause, and what it leaves uncovered only follows.
    has_cause = any(fault.code == "receipt" for fault in faults)
    causes = [fault for fault in faults if not (has_cause and fault.code == "not-covered")]
    lines: list[Line] = [
        [
            Styled("✗ ", "red"),
            Styled(inert_line(f"{fault.path} " if fault.path else ""), "bold"),
            inert_line(fault.message),
        ]
        for fault in causes[:_MOST_FAULTS]
    ]
    if more := len(faults) - len(lines):
        lines.append([Styled(f"  and {more:,} more; --json lists them", "dim")])
    remedies = dict.fromkeys(fault.remedy for fault in causes)
    return lines + [line for remedy in remedies for line in fold(remedy, "→ ", "  ")]


def _as_json(result: Verification) -> dict[str, object]:
    receipts = summaries(result.audit)
    return {
        "passed": result.passed,
        "base": result.audit.trust.target.fork,
        "signed": result.audit.trust.signers is not None and all(r.signed for r in receipts),
        "problems": [fault._asdict() for fault in result.faults],
        "receipts": list(map(receipt_json, receipts)),
        "waived": result.waived,
        "gates": report_json(result.check)["gates"],
    }


def verification_lines(result: Verification) -> list[Line]:
    audit, lines = result.audit, report_lines(result.check)[:-1]
    for summary in summaries(audit):
        lines += paragraphs(inert_line(f"Receipt {receipt_row(summary)}"))
    lines += [[Styled(inert_line(f"Waived: {gate}"), "yellow")] for gate in result.waived]
    if result.left_out:
        said = f"The gates also saw your untracked {listed(result.left_out)}, which CI will not."
        lines += paragraphs(said, style="yellow")
    lines += fault_lines(result.faults)
    changed = counted(len(audit.branch.changed), "path")
    since = f"{changed} changed since {audit.trust.target.fork[:9]}"
    if result.passed:
        return [*lines, [Styled("Verified", "green"), f": {since}."]]
    return [
        *lines,
        [Styled("Not verified", "red"), f": {counted(len(result.faults), 'problem')}; {since}."],
    ]

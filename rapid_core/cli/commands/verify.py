"""`rapid verify`."""

import argparse
from functools import partial

import anyio

from rapid_core.api.verify import Verification, verify
from rapid_core.cli.check_report import progress, report_lines
from rapid_core.cli.output import Line, Styled, paragraphs, reply
from rapid_core.text import counted, inert_line
from rapid_core.views.check import report_json

_MOST_FAULTS = 50


def run_verify(args: argparse.Namespace) -> int:

    check = partial(verify, args.directory, args.base, allow_unsigned=args.allow_unsigned)
    with progress() as observer:
        result = anyio.run(partial(check, observer=observer))
    return reply(args, _as_json(result), _as_lines(result), result.passed)


def _as_json(result: Verification) -> dict[str, object]:
    return {
        "passed": result.passed,
        "base": result.base,
        "signed": result.signed,
        "problems": [fault._asdict() for fault in result.faults],
        "receipts": [
            {"run": r.run, "change": r.change, "verdict": r.verdict, "by": r.decisions[-1].author}
            for r in result.receipts
        ],
        "waived": result.waived,
        "gates": report_json(result.check)["gates"],
    }


def _as_lines(result: Verification) -> list[Line]:
    lines = report_lines(result.check)[:-1]
    for receipt in result.receipts:
        final = receipt.decisions[-1]
        how = "signed" if result.signed else "unsigned, in the name of"
        by = f"{how} by" if result.signed else how
        lines += paragraphs(
            inert_line(f"Receipt {receipt.run}: {receipt.verdict}, {by} {final.author}")
        )
    lines += [[Styled(inert_line(f"Waived: {gate}"), "yellow")] for gate in result.waived]
    # Where a receipt does not count, that is the cause, and what it leaves uncovered only follows.
    has_cause = any(fault.code == "receipt" for fault in result.faults)
    faults = [fault for fault in result.faults if not (has_cause and fault.code == "not-covered")]
    for fault in faults[:_MOST_FAULTS]:
        path = f"{fault.path} " if fault.path else ""
        lines.append(
            [Styled("✗ ", "red"), Styled(inert_line(path), "bold"), inert_line(fault.message)]
        )
    if more := len(result.faults) - len(faults[:_MOST_FAULTS]):
        lines.append([Styled(f"  and {more:,} more; --json lists them", "dim")])
    since = f"{counted(result.changed, 'path')} changed since {result.base[:9]}"
    if result.passed:
        return [*lines, [Styled("Verified", "green"), f": {since}."]]
    return [
        *lines,
        [Styled("Not verified", "red"), f": {counted(len(result.faults), 'problem')}; {since}."],
    ]

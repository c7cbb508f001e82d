"""A check's results, for a person."""

import os
from collections import Counter
from typing import get_args

from rapid_core.cli.output import Line, Style, Styled, mark
from rapid_core.gates.results import CheckReport, Finding, GateResult, Status
from rapid_core.text import inert_line
from rapid_core.views.labels import gate_facts, gate_tone

_MOST_FINDINGS = 50


def report_lines(report: CheckReport) -> list[Line]:
    width = max((len(inert_line(gate.name)) for gate in report.gates), default=0)
    lines = [line for gate in report.gates for line in (headline(gate, width), *details(gate))]
    return [*lines, _verdict(report)]


def headline(result: GateResult, width: int = 0) -> Line:
    sign = mark(result.status, gate_tone(result))
    facts = [
        *gate_facts(result),
        ("" if result.blocks else result.note) or ("named files only" if result.narrowed else ""),
        "cached" if result.cached else f"{result.seconds:.1f} s" if result.seconds else "",
    ]
    said = ", ".join(filter(None, facts))
    return [
        sign,
        f" {inert_line(result.name):<{width}}  ",
        Styled(result.status, sign.style),
        Styled(f"  {said}" if said else "", "dim"),
    ]


def details(result: GateResult) -> list[Line]:
    """Why a gate blocks; nothing if it doesn't."""
    if not result.blocks:
        return []
    lines = [_finding(finding) for finding in result.findings[:_MOST_FINDINGS]]
    if (more := len(result.findings) - _MOST_FINDINGS) > 0:
        lines.append([Styled(f"    and {more:,} more; --json lists them all", "dim")])
    lines += [[f"    {line}"] for line in result.note.splitlines()]
    if result.log and (result.note or any(finding.test for finding in result.findings)):
        lines.append([Styled(f"    Log: {inert_line(_nearby(result.log))}", "dim")])
    return lines


def _finding(finding: Finding) -> Line:
    colour: Style = "red" if finding.severity == "error" else "yellow"
    labels = (Styled(finding.place, "bold"), Styled(finding.rule, colour))
    shown = [Styled(f"{inert_line(text)} ", style) for text, style in labels if text]
    return ["    ", *shown, inert_line(finding.message)]


def _verdict(report: CheckReport) -> Line:
    statuses = Counter(gate.status for gate in report.gates)
    if set(statuses) <= {"skipped"}:
        return [Styled("No gate applies to these files.", "dim")]
    tally = ", ".join(
        f"{statuses[status]} {status}" for status in get_args(Status) if statuses[status]
    )
    return [Styled("Passed", "green") if report.passed else Styled("Failed", "red"), f": {tally}."]


def _nearby(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)

"""A check's results as JSON, the same in every front end."""

from typing import Any

from rapid_core.gates.results import CheckReport, Finding, GateResult


def report_json(report: CheckReport, most: int | None = None) -> dict[str, Any]:
    """`most` bounds each gate's findings; `more_findings` then counts the rest."""
    return {
        "passed": report.passed,
        "snapshot": report.snapshot,
        "gates": [result_json(result, most) for result in report.gates],
    }


def result_json(result: GateResult, most: int | None = None) -> dict[str, Any]:
    shown = result.findings[:most]
    when_present = {
        "more_findings": len(result.findings) - len(shown),
        "flaky": result.flaky,
        "note": result.note,
        "log": result.log if result.blocks else None,
        "changed": list(result.changed[:most]),
        "tests": vars(result.tests) if result.tests else None,
    }
    return {
        "name": result.name,
        "status": result.status,
        "cached": result.cached,
        "narrowed": result.narrowed,
        "seconds": round(result.seconds, 3),
        "known": result.known,
        "findings": [finding_json(finding) for finding in shown],
    } | {key: value for key, value in when_present.items() if value}


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "path": finding.path,
        "line": finding.line,
        "column": finding.column,
        "message": finding.message,
    } | ({"test": finding.test} if finding.test else {})

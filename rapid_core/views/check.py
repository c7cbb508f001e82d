"""A check's results as JSON, and as SARIF 2.1.0 for code scanning services."""

import os
import posixpath
from typing import Any

from rapid_core.gates.results import CheckReport, Finding, GateResult
from rapid_core.views.sarif import Level, Result, sarif_log
from rapid_core.workspace.project import CONFIG_FILE

_LEVELS: dict[str, Level] = {"error": "error", "warning": "warning", "info": "note"}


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
        "fixed": len(result.fixed),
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


def report_sarif(report: CheckReport, prefix: str = "") -> dict[str, Any]:
    """`prefix` leads from the repository's root to the project, as services expect of paths."""
    results = [
        _result(gate.name, finding, prefix)
        for gate in report.gates
        for finding in gate.findings or gate.explanation
    ]
    ran = all(gate.fixable or not gate.blocks for gate in report.gates)
    return sarif_log("Rapid", results, finished=ran)


def _result(gate: str, finding: Finding, prefix: str) -> Result:
    rule, level = f"{gate}/{finding.rule}" if finding.rule else gate, _LEVELS[finding.severity]
    path = posixpath.normpath(prefix + (finding.path or CONFIG_FILE))
    if os.path.isabs(finding.path or "") or path.startswith("../"):
        # A service shows nothing that lies outside the repository.
        return Result(rule, level, f"{finding.place} {finding.message}", prefix + CONFIG_FILE)
    return Result(rule, level, finding.message, path, finding.line, finding.column)

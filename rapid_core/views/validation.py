"""The validator's reports as JSON."""

from collections.abc import Sequence
from typing import Any

from rapid_core.specs.findings import ItemReport, SpecFinding


def reports_json(reports: Sequence[ItemReport]) -> dict[str, Any]:
    passed = sum(report.valid for report in reports)
    return {
        "items": [
            {
                "id": report.id,
                "type": report.type,
                "valid": report.valid,
                "issues": list(map(_finding_json, report.findings)),
            }
            for report in reports
        ],
        "summary": {"items": len(reports), "passed": passed, "failed": len(reports) - passed},
    }


def _finding_json(found: SpecFinding) -> dict[str, Any]:
    return {
        "level": found.level,
        "code": found.code,
        "path": found.path,
        **found.range._asdict(),
        "message": found.message,
        "fixes": [
            {
                "title": fix.title,
                "path": fix.path,
                "edits": [{**edit.range._asdict(), "text": edit.text} for edit in fix.edits],
            }
            for fix in found.fixes
        ],
    }

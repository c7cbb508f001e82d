"""Faults, findings and flags as GitHub's workflow commands. Text from the branch stays text."""

from collections.abc import Iterable, Iterator
from typing import Literal

from rapid_core.gates.results import GateResult
from rapid_core.probe.report import ProbeReport
from rapid_core.runs.receipts.unapproved_paths import Fault
from rapid_core.text import inert_line

Level = Literal["error", "warning", "notice"]


def fault_annotations(faults: Iterable[Fault]) -> Iterator[str]:
    for fault in faults:
        message = f"{fault.path or ''} {fault.message}. {fault.remedy}".strip()
        yield annotation("error", fault.code, message, fault.path)


def finding_annotations(gates: Iterable[GateResult], prefix: str) -> Iterator[str]:
    for gate in gates:
        for found in gate.findings:
            level: Level = "error" if found.severity == "error" else "warning"
            path = found.path and prefix + found.path
            yield annotation(level, f"{gate.name} {found.rule}", found.message, path, found.line)


def probe_annotations(report: ProbeReport) -> Iterator[str]:
    for kind, path, line, message in report.flags:
        yield annotation("warning", kind, message, path, line)
    for path, line, message in report.untested:
        yield annotation("notice", "untested", message, path, line)


def annotation(
    level: Level, title: str, message: str, path: str | None = None, line: int | None = None
) -> str:
    given = {"title": f"Rapid: {title}".strip(), "file": path, "line": path and line}
    properties = (
        f"{key}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in given.items()
        if value
    )
    return f"::{level} {','.join(properties)}::{_escape(message)}"


def _escape(text: str) -> str:
    return inert_line(text).replace("%", "%25")

"""What the readers of every format return."""

from collections.abc import Iterable
from dataclasses import dataclass

from rapid_core.gates.results import Finding, Severity, TestCounts

TEST_FAILED = "test-failed"
_MOST_MESSAGE_CHARACTERS = 500
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("w", "warn", "warning"), "warning"),
    **dict.fromkeys(("help", "hint", "info", "information", "none", "note", "style"), "info"),
}


@dataclass(frozen=True)
class Reading:
    findings: tuple[Finding, ...] = ()
    tests: TestCounts | None = None
    gap: str = ""
    """Why the findings may not be all that is wrong, such as a tool that stopped early."""


def combined(readings: Iterable[Reading]) -> Reading:
    parts = list(readings)
    counts = [part.tests for part in parts if part.tests]
    tests = TestCounts(sum(c.total for c in counts), sum(c.skipped for c in counts))
    return Reading(
        tuple(finding for part in parts for finding in part.findings),
        tests if counts else None,
        next((part.gap for part in parts if part.gap), ""),
    )


def severity_of(word: str | None) -> Severity:
    return _SEVERITIES.get((word or "").lower(), "error")


def position(value: object) -> int | None:
    """A line or column, if this is one."""
    text = str(value)
    return int(text) or None if text.isdecimal() and len(text) < 10 else None


def brief(text: str) -> str:
    """One line, of a length that suits a finding."""
    line = " ".join(text[: 20 * _MOST_MESSAGE_CHARACTERS].split())
    fits = len(line) <= _MOST_MESSAGE_CHARACTERS
    return line if fits else f"{line[: _MOST_MESSAGE_CHARACTERS - 1]}…"

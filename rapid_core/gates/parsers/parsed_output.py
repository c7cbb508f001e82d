"""What the readers of every format return."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field
from typing import NamedTuple

from rapid_core.gates.parsers.spans import Span
from rapid_core.gates.results import Finding, Severity, TestCounts, TestOutcome
from rapid_core.text import counted

_MOST_MESSAGE_CHARACTERS = 500
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("w", "warn", "warning"), "warning"),
    **dict.fromkeys(
        ("help", "hint", "info", "information", "none", "note", "notice", "style"), "info"
    ),
}


@dataclass(frozen=True)
class ParsedOutput:
    findings: tuple[Finding, ...] = ()
    tests: TestCounts | None = None
    incomplete_reason: str = ""
    """Why the findings may not be all that is wrong, such as a tool that stopped early."""
    cases: Mapping[str, TestOutcome] = field(default_factory=dict)
    failures: int = 0
    """How many failures the test runners count themselves."""
    tail: str = ""
    """The end of the output, without any report in it."""
    unread: str = ""
    """The lines of the output that no reader accounted for, with any closing line of totals."""
    read_between: tuple[int, int] = (0, 0)
    """How many of those come before the first line that was read, and before the last."""


class RunnerLog(NamedTuple):
    """What a test runner printed, read."""

    parsed: ParsedOutput
    read: list[Span]
    """What the findings and the runner's totals account for."""
    hidden: list[Span]
    """Where tests may have printed, which can look like findings but is not."""


def combine(outputs: Iterable[ParsedOutput]) -> ParsedOutput:
    parts = list(outputs)
    counts = [part.tests for part in parts if part.tests]
    tests = TestCounts(sum(c.total for c in counts), sum(c.skipped for c in counts))
    return ParsedOutput(
        tuple(finding for part in parts for finding in part.findings),
        tests if counts else None,
        next((part.incomplete_reason for part in parts if part.incomplete_reason), ""),
        {name: outcome for part in parts for name, outcome in part.cases.items()},
        sum(part.failures for part in parts),
        unread="".join(part.unread for part in parts),
    )


def outcome_of(word: str) -> TestOutcome:
    """A runner's word for how a test went."""
    if word.lower() in ("ok", "pass", "passed", "xpass"):
        return "passed"
    return "failed" if word.lower() in ("fail", "failed", "error") else "skipped"


def severity_of(word: str | None) -> Severity:
    return _SEVERITIES.get((word or "").lower(), "error")


def position(value: object) -> int | None:
    """A line or column, if this is one."""
    text = str(value)
    return int(text) or None if text.isdecimal() and len(text) < 10 else None


def brief(text: str, most: int = _MOST_MESSAGE_CHARACTERS) -> str:
    """One line, of a length that suits a finding."""
    line = " ".join(text[: 20 * most].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def following(match: re.Match[str], most: int) -> Iterator[str]:
    """The lines after the one on which a match ends."""
    text, end = match.string, match.string.find("\n", match.end())
    for _ in range(most):
        if end < 0:
            return
        start, end = end + 1, text.find("\n", end + 1)
        yield text[start:end] if end >= 0 else text[start:]


def shortfall(stated: int, findings: Sized) -> str:
    """The gap, when a tool counts more faults than could be read."""
    if stated <= len(findings):
        return ""
    return f"It counts {counted(stated, 'failure')}, but {len(findings):,} could be read."

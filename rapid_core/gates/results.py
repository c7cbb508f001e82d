"""What a check found."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rapid_core.text import inert_line, located

Status = Literal["passed", "known", "failed", "skipped", "unavailable", "timeout"]
Trigger = Literal["edit", "turn_end", "check", "signoff", "baseline", "background"]
TestOutcome = Literal["passed", "failed", "skipped"]
Severity = Literal["error", "warning", "info"]
TEST_FAILED, TESTS_NOT_LOADED = TEST_RULES = ("test-failed", "collection-error")
UNREAD = "unread"
"""The rule of a line of output that no parser read."""


@dataclass(frozen=True)
class Finding:
    """`path` is relative to the project; positions count from 1; `rule` may be empty."""

    rule: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    column: int | None = None
    test: str | None = None
    """The id of the failing test, when the finding is one."""
    cause: str = ""
    """How a test fails or fails to load, in the runner's words and without the test's name."""
    suite: str = ""
    """What tells apart failing tests with the same id: a project, target, task or module."""

    @property
    def place(self) -> str:
        return located(self.path, self.line, self.column)

    @property
    def files(self) -> tuple[str, ...]:
        """The files that it may belong to. A test can fail outside its own, which its id names."""
        unloaded = self.message.partition(": ")[0] if self.rule == TESTS_NOT_LOADED else ""
        head = re.split(r"::| > | › ", self.test or unloaded)[0]
        dotted = head.split(".")
        modules = ("/".join(dotted[:end]) + ".py" for end in range(len(dotted), 0, -1))
        return tuple(filter(None, [*([head, *modules] if head else ()), self.path]))

    @property
    def one_line(self) -> str:
        """`path:line:col rule message`, inert."""
        return inert_line(" ".join(filter(None, (self.place, self.rule, self.message))))


@dataclass(frozen=True)
class TestCounts:
    total: int
    skipped: int


@dataclass(frozen=True)
class GateResult:
    name: str
    status: Status
    findings: tuple[Finding, ...] = ()
    """New findings only. A gate that passed may still have warnings."""
    known: int = 0
    """How many more findings the baseline holds."""
    cached: bool = False
    narrowed: bool = False
    """Whether it looked only at some files or tests, and so says nothing of the others."""
    seconds: float = 0
    note: str = ""
    """Why it has this status when findings don't say: a remedy, or the tail of its output."""
    log: str | None = None
    tests: TestCounts | None = None
    cases: Mapping[str, TestOutcome] = field(default_factory=dict)
    """The tests that it reported by name."""
    exit_code: int | None = None
    """None unless the gate gave a verdict that stands."""
    complete: bool = False
    """Whether the findings, new and known, are all that is wrong in what it looked at."""
    incomplete_reason: str = ""
    """Why they may not be, when the gate itself gives a reason."""
    changed: tuple[str, ...] = ()
    """Files that changed while it ran, which keeps it from passing."""
    reached: bool = True
    """False when the check ended before the gate could: at the deadline, or failing fast."""
    hashes: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 that each file with findings had, by which an editor sees them go stale."""
    unread: tuple[Finding, ...] = ()
    """The lines of a failure's output that no parser read, bar those that the baseline holds."""
    uncounted: int = 0
    """By how many the tool's own count of failures exceeds those that were read."""
    fixed: tuple[str, ...] = ()
    """The names of the known findings that it shows to be gone."""
    folder: str = ""
    """Where it ran, which its messages may mention."""
    flaky: bool = False
    """Whether the gate has both passed and failed on this content."""

    @property
    def blocks(self) -> bool:
        return blocks(self.status)

    @property
    def explanation(self) -> tuple[Finding, ...]:
        """Its findings; and if it blocks, its note as one more, so that there always is one."""
        if not self.blocks or (self.findings and not self.note):
            return self.findings
        note = self.note or "It failed without saying why."
        return (*self.findings, Finding(self.status, "error", note))

    @property
    def fixable(self) -> bool:
        """Whether the gate itself rejected the code. Whatever else blocks is for the person."""
        return self.status == "failed" and self.exit_code is not None


@dataclass(frozen=True)
class CheckReport:
    gates: tuple[GateResult, ...]
    snapshot: str | None
    """The digest of the content that every gate saw; None for a check of some paths, or if the
    content changed meanwhile."""

    @property
    def passed(self) -> bool:
        return not any(gate.blocks for gate in self.gates)


def blocks(status: str) -> bool:
    """Whether a gate with this status keeps a check from passing."""
    return status in ("failed", "unavailable", "timeout")

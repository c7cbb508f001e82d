"""What a check found."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "known", "failed", "skipped", "unavailable", "timeout"]
Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    """`path` is relative to the project; positions count from 1."""

    rule: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    column: int | None = None
    test: str | None = None
    """The id of the failing test, when the finding is one."""


@dataclass(frozen=True)
class TestCounts:
    total: int
    skipped: int


@dataclass(frozen=True)
class GateResult:
    name: str
    status: Status
    findings: tuple[Finding, ...] = ()
    """New findings only."""
    known: int = 0
    """How many more findings the baseline holds."""
    cached: bool = False
    narrowed: bool = False
    """Whether it looked only at some files, and so says nothing of the others."""
    seconds: float = 0
    note: str = ""
    """Why it has this status when findings don't say: a remedy, or the tail of its output."""
    log: str | None = None
    tests: TestCounts | None = None

    @property
    def blocks(self) -> bool:
        return self.status in ("failed", "unavailable", "timeout")


@dataclass(frozen=True)
class CheckReport:
    gates: tuple[GateResult, ...]
    snapshot: str | None
    """The digest of the content that every gate saw; None for a check of some paths, or if the
    content changed meanwhile."""

    @property
    def passed(self) -> bool:
        return not any(gate.blocks for gate in self.gates)

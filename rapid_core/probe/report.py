"""What a probe found."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

FlagKind = Literal[
    "behaviour-changed",
    "hollow-test",
    "special-cased",
    "stub",
    "weakened",
    "scenario-untested",
    "not-reproduced",
]
ProbeStatus = Literal["ran", "partial", "not_run"]


class Flag(NamedTuple):
    """A reason to doubt the green tests. `path` starts at the repository's root."""

    kind: FlagKind
    path: str
    line: int | None
    message: str


class UntestedLine(NamedTuple):
    """A changed line that can be broken without any test noticing."""

    path: str
    line: int
    message: str


class ScenarioTests(NamedTuple):
    requirement: str
    scenario: str
    tests: tuple[str, ...]
    """The passing tests that claim it."""


class ProbeOutcome(NamedTuple):
    """How far one of the probes got, and why no further."""

    name: str
    status: ProbeStatus
    note: str = ""


@dataclass(frozen=True)
class ProbeReport:
    base: str
    """The commit that the working tree was compared with."""
    flags: tuple[Flag, ...] = ()
    untested: tuple[UntestedLine, ...] = ()
    scenarios: tuple[ScenarioTests, ...] = ()
    probes: tuple[ProbeOutcome, ...] = ()
    reproducing: tuple[str, ...] = ()
    """In a bugfix, the change's tests that fail on the base's code and pass now."""

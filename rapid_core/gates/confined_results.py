"""When a confined run may stand for the gate, and what is kept of one that may not.

Confinement can make tests fail, and also make them skip. So a pass counts only beside an earlier
unconfined run of no more tests, and a failure only says which tests to run again.
"""

from typing import Any, NamedTuple, Self

from rapid_core.config.models import Gate, argv
from rapid_core.gates.places import gate_file
from rapid_core.gates.records import Conditions, GateRecord, digest_of
from rapid_core.gates.results import TESTS_NOT_LOADED, GateResult
from rapid_core.gates.unseen import env_files, signatures
from rapid_core.workspace import cache
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project


class TestsRun(NamedTuple):
    """Which tests a run ran and skipped. Not every runner names them."""

    ran_count: int
    skipped_count: int
    names: frozenset[str]
    skipped_names: frozenset[str]

    @classmethod
    def of(cls, result: GateResult) -> Self:
        total, skipped = (result.tests.total, result.tests.skipped) if result.tests else (0, 0)
        left_out = frozenset(name for name, how in result.cases.items() if how == "skipped")
        return cls(total - skipped, skipped, frozenset(result.cases) - left_out, left_out)

    def covers(self, unconfined: Self) -> bool:
        """Whether this ran all that the unconfined run did, and skipped nothing more."""
        return (
            self.ran_count >= unconfined.ran_count
            and self.skipped_count <= unconfined.skipped_count
            and self.names >= unconfined.names
            and self.skipped_names <= unconfined.skipped_names
        )


def note_unconfined(project: Project, gate: Gate, snapshot: Snapshot, result: GateResult) -> None:
    """Keep a whole, unconfined run to compare with, unless it may have stopped short."""
    is_short = result.blocks and (not result.complete or _failed_to_load(result))
    if not (is_short or result.narrowed or result.changed):
        kept = (_setting(project, gate, snapshot), tuple(TestsRun.of(result)), result.seconds)
        cache.store(gate_file(project, "unconfined", result.name), kept)


def last_unconfined(project: Project, name: str, gate: Gate, snapshot: Snapshot) -> TestsRun | None:
    setting, tests, _ = _unconfined(project, name)
    return TestsRun(*tests) if setting == _setting(project, gate, snapshot) else None


def usual_seconds(project: Project, name: str) -> float:
    """How long that run took; 0 if there was none."""
    return _unconfined(project, name)[2]


def note_confined(project: Project, result: GateResult, conditions: Conditions) -> None:
    """Keep a confined result that does not count."""
    record = GateRecord.of(result, "background", None, conditions)
    cache.store(gate_file(project, "confined", result.name), record.row)


def last_confined(project: Project, name: str) -> GateRecord | None:
    row = cache.load(gate_file(project, "confined", name))
    return GateRecord.from_row(row) if row else None


def _unconfined(project: Project, name: str) -> tuple[str, Any, float]:
    return cache.load(gate_file(project, "unconfined", name)) or ("", (), 0)


def _failed_to_load(result: GateResult) -> bool:
    return any(finding.rule == TESTS_NOT_LOADED for finding in result.findings)


def _setting(project: Project, gate: Gate, snapshot: Snapshot) -> str:
    """Identifies the command, and the `.env*` files that a confined run does without."""
    hidden = sorted(signatures(project, env_files(snapshot)).items())
    return digest_of(argv(gate.command or []), gate.env, hidden)

"""The record of one run of a gate, and which of a gate's records are worth keeping."""

import hashlib
import marshal
import time
import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from rapid_core.config.models import Config, Gate
from rapid_core.gates.baseline.file import Baseline
from rapid_core.gates.results import Finding, GateResult, Status, TestCounts, Trigger, blocks

_MOST_RECORDS = 32
_MOST_FINDINGS = 5_000


class Conditions(NamedTuple):
    """Digests of what a result depended on, besides the snapshot."""

    definition: str
    """The gate's table in rapid.toml, and the baseline."""
    tools: str = ""
    """Its program, and the installed packages."""
    inputs: str | None = None
    """The files that it may read, and its environment. None if they cannot all be seen."""


class GateRecord(NamedTuple):
    trigger: Trigger
    snapshot: str | None
    """The content that the result speaks for; None if it was narrowed or the content changed."""
    conditions: Conditions
    status: Status
    narrowed: bool
    packed: bytes
    """The result, which is large and seldom needed."""
    failed_at: int = 0
    """When it ended, in nanoseconds since the epoch, if it ran whole and blocks."""

    @classmethod
    def of(
        cls, result: GateResult, trigger: Trigger, snapshot: str | None, conditions: Conditions
    ) -> Self:
        plain = vars(result) | {
            "findings": [tuple(vars(found).values()) for found in result.findings[:_MOST_FINDINGS]],
            "unread": [tuple(vars(line).values()) for line in result.unread[:_MOST_FINDINGS]],
            "tests": result.tests and (result.tests.total, result.tests.skipped),
            "seconds": 0,
            "cached": False,
            "flaky": False,
        }
        # Version 2 shares no references, so equal results give equal bytes.
        packed = zlib.compress(marshal.dumps(plain, 2), 1)
        failed_at = time.time_ns() if snapshot and result.blocks else 0
        return cls(trigger, snapshot, conditions, result.status, result.narrowed, packed, failed_at)

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        trigger, snapshot, conditions, *rest = row
        return cls(trigger, snapshot, Conditions(*conditions), *rest)

    @property
    def row(self) -> tuple[object, ...]:
        """The record as plain values, for a cache file."""
        return (*self[:2], tuple(self.conditions), *self[3:])

    @property
    def blocks(self) -> bool:
        return blocks(self.status)

    @property
    def result(self) -> GateResult:
        plain = marshal.loads(zlib.decompress(self.packed))
        for key in ("findings", "unread"):
            plain[key] = tuple(Finding(*found) for found in plain[key])
        plain["tests"] = plain["tests"] and TestCounts(*plain["tests"])
        return GateResult(**plain)


def definition_digest(config: Config, gate: Gate, baseline: Baseline) -> str:
    """Identifies all of the policy that bears on a gate."""
    return digest_of(gate.model_dump(), gate.uses and config.specs.model_dump(), baseline.digest)


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def with_record(
    records: Sequence[GateRecord], new: GateRecord, covered: Collection[str] = ()
) -> list[GateRecord]:
    """A gate's records, oldest first, after one more run, without those that it makes needless.

    `covered` holds the files that a narrowed run speaks for.
    """
    if new.narrowed and records:
        merged = _merge(records[-1].result, new.result, covered)
        new = GateRecord.of(merged, new.trigger, None, new.conditions)
    kept = [old for old in records if old.snapshot and _circumstances(old) != _circumstances(new)]
    return [*kept, new][-_MOST_RECORDS:]


def _circumstances(record: GateRecord) -> object:
    """Of two records that agree in this, no verdict needs the earlier."""
    return record.snapshot, record.conditions, record.status, record.trigger == "signoff"


def _merge(old: GateResult, new: GateResult, covered: Collection[str]) -> GateResult:
    """What a narrowed run found, and whatever it had no chance to clear."""
    cleared = {*new.hashes, *(covered if new.complete else ())}
    others = tuple(found for found in old.findings if cleared.isdisjoint(found.files))
    unexplained = not old.findings and not old.narrowed
    stands = old.blocks and not new.blocks and (others or unexplained)
    hashes = {path: sha for path, sha in old.hashes.items() if path not in cleared}
    return replace(
        old if stands else new, findings=new.findings + others, hashes={**hashes, **new.hashes}
    )

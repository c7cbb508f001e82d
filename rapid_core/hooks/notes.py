"""When each finding of an edit is due, and saying it only once."""

import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import astuple, replace
from typing import Any, Literal, NamedTuple, Self

from rapid_core.config.models import Gate
from rapid_core.gates.baseline.identity import stable_message
from rapid_core.gates.plan import is_deferred
from rapid_core.gates.results import Finding, GateResult

Due = Literal["now", "batch_end", "turn_end"]
State = Due | Literal["said"]
_MOST_NOTES = 1000
_OUTPUT = "output"


class Note(NamedTuple):
    gate: str
    finding: Finding
    state: State
    is_new: bool = True
    """Whether the current batch brought it."""

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        gate, finding, state, is_new = row
        return cls(gate, Finding(*finding), state, is_new)

    @property
    def row(self) -> tuple[object, ...]:
        return self.gate, astuple(self.finding), self.state, self.is_new

    @property
    def key(self) -> tuple[object, ...]:
        """The same for as long as the finding is, wherever its line has moved."""
        found = self.finding
        return self.gate, found.path, found.rule, stable_message(found.message)


def schedule(gate: Gate, result: GateResult, is_here: Callable[[Finding], bool]) -> list[Note]:
    """A note for each finding of a failure. `is_here` tells those in the files just edited."""
    if not result.findings:
        return [Note(result.name, Finding(_OUTPUT, "error", result.note), "now")]

    def due(finding: Finding) -> Due:
        if is_deferred(gate, finding):
            return "turn_end"
        return "now" if is_here(finding) else "batch_end"

    notes = [Note(result.name, finding, due(finding)) for finding in result.findings]
    # Lesser findings only accompany those that made the gate fail.
    severities = {finding.severity for finding in result.findings}
    worst = next(each for each in ("error", "warning", "info") if each in severities)
    times = {note.state for note in notes if note.finding.severity == worst}
    return [note if note.state in times else note._replace(state="turn_end") for note in notes]


def update(
    notes: Sequence[Note], gate: str, new: Iterable[Note], covered: Collection[str]
) -> tuple[list[Note], list[Note]]:
    """The notes after a gate has run on `covered`, or else whole; and those that are now gone."""
    new = list(new)
    paths = {*covered, *(note.finding.path for note in new), None}
    is_replaced = [n.gate == gate and (not covered or n.finding.path in paths) for n in notes]
    kept = [note for note, replaced in zip(notes, is_replaced, strict=True) if not replaced]
    earlier: dict[object, list[Note]] = {}
    for note in itertools.compress(notes, is_replaced):
        earlier.setdefault(note.key, []).append(note)
    for note in new:
        same = earlier[note.key].pop() if earlier.get(note.key) else note
        state = same.state if same.state == "said" else note.state
        kept.append(note._replace(state=state, is_new=same.is_new))
    return kept, [note for gone in earlier.values() for note in gone]


def as_results(notes: Iterable[Note], originals: Iterable[GateResult] = ()) -> list[GateResult]:
    """A failure for each gate among the notes, with just their findings."""
    findings: dict[str, list[Finding]] = {}
    for note in notes:
        findings.setdefault(note.gate, []).append(note.finding)
    known = {result.name: result for result in originals}
    return [
        replace(
            known.get(gate) or GateResult(gate, "failed", exit_code=1),
            findings=tuple(finding for finding in found if finding.rule != _OUTPUT),
        )
        for gate, found in findings.items()
    ]


def mark_said(notes: Iterable[Note], due: Collection[State]) -> list[tuple[object, ...]]:
    """The notes as rows to remember, with those that were due now said."""
    marked = (note._replace(state="said") if note.state in due else note for note in notes)
    return [note.row for note in marked][-_MOST_NOTES:]

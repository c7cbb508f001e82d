"""Recording today's findings as known, and dropping those that were fixed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rapid_core.config.models import load_config
from rapid_core.gates.baseline import (
    NO_BASELINE,
    NOTHING_KNOWN,
    BaselineDamaged,
    KnownFindings,
    baseline_content,
    load_baseline,
)
from rapid_core.gates.known import apply_baseline, prune_findings, record_findings
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.plan import enabled_gates
from rapid_core.gates.records import Conditions, GateRecord
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import GateResult
from rapid_core.gates.runner import hold_lock, run_check
from rapid_core.gates.store import add_record, gate_file
from rapid_core.workspace.files import write_atomically
from rapid_core.workspace.project import BASELINE_FILE, Project


class GateBaseline(NamedTuple):
    result: GateResult
    """The gate's result under the new baseline."""
    before: int
    after: int
    """How many findings were known, and are now."""


class BaselineOutcome(NamedTuple):
    gates: list[GateBaseline]
    written: bool

    @property
    def unrecorded(self) -> list[GateResult]:
        """Gates whose findings could not all be read; what was known of them is kept."""
        return [gate.result for gate in self.gates if not gate.result.complete]


async def record_baseline(
    project: Project,
    *,
    prune: bool = False,
    gates: Sequence[str] = (),
    observer: Observer | None = None,
) -> BaselineOutcome:
    """Run the named gates, or all that are enabled, whole and afresh."""
    config = load_config(project)
    held = _held(project, prune=prune)
    names = gates or list(enabled_gates(config))
    if prune and not gates:
        names = [name for name in names if name in held]
    results: Sequence[GateResult] = ()
    if names or not prune:
        request = CheckRequest(gates=names, no_cache=True, trial=True)
        results = (await run_check(project, config, request, observer, NO_BASELINE)).gates
    kept = {name: known for name, known in held.items() if name in config.gates}
    return await _record(project, results, kept, prune=prune)


async def record_results(project: Project, results: Sequence[GateResult]) -> BaselineOutcome:
    """Record the results of a whole check that was run with NO_BASELINE."""
    return await _record(project, results, _held(project, prune=False), prune=False)


def _held(project: Project, *, prune: bool) -> Mapping[str, KnownFindings]:
    try:
        return load_baseline(project).gates
    except BaselineDamaged:
        if prune:
            raise
        return {}


async def _record(
    project: Project,
    results: Sequence[GateResult],
    held: Mapping[str, KnownFindings],
    *,
    prune: bool,
) -> BaselineOutcome:
    source = Sources(project.root).lines
    known, outcomes = dict(held), []
    for result in results:
        before = after = held.get(result.name, NOTHING_KNOWN)
        if result.complete:
            after = (
                prune_findings(before, result, source) if prune else record_findings(result, source)
            )
        known[result.name] = after
        judged = apply_baseline(result, after, source)
        async with hold_lock(gate_file(project, "locks", result.name), on_wait=lambda: None):
            # Writing the baseline changes the content, so this speaks for no snapshot.
            add_record(
                project, result.name, GateRecord.of(judged, "baseline", None, Conditions(""))
            )
        outcomes.append(GateBaseline(judged, _count(before), _count(after)))
    known = {name: gate for name, gate in known.items() if gate.findings}
    return BaselineOutcome(outcomes, _write(project, known))


def _write(project: Project, known: Mapping[str, KnownFindings]) -> bool:
    """Leave the file alone unless its meaning changes, since it is part of the policy."""
    try:
        if load_baseline(project).gates == known:
            return False
    except BaselineDamaged:
        pass
    write_atomically(project.root / BASELINE_FILE, baseline_content(known))
    return True


def _count(known: KnownFindings) -> int:
    return sum(occurrences.number for occurrences in known.findings.values())

"""Recording today's findings as known, and dropping those that were fixed."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rapid_core.config.models import load_config
from rapid_core.gates.baseline.compare import (
    apply_baseline,
    may_vary,
    prune_findings,
    record_findings,
)
from rapid_core.gates.baseline.file import (
    NO_BASELINE,
    BaselineDamaged,
    KnownFindings,
    baseline_content,
    load_baseline,
)
from rapid_core.gates.locks import hold_lock
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.places import gate_file
from rapid_core.gates.plan import enabled_gates
from rapid_core.gates.records import Conditions, GateRecord
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import GateResult
from rapid_core.gates.runner import run_check
from rapid_core.gates.store import add_record
from rapid_core.workspace.files import write_atomically
from rapid_core.workspace.json_style import json_style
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

    async def run(chosen: Sequence[str]) -> Sequence[GateResult]:
        request = CheckRequest(gates=chosen, no_cache=True, trial=True)
        return (await run_check(project, config, request, observer, NO_BASELINE)).gates

    results = await run(names) if names or not prune else ()
    repeats = [] if prune else [result.name for result in results if may_vary(result)]
    again = await run(repeats) if repeats else ()
    kept = {name: known for name, known in held.items() if name in config.gates}
    return await _record(project, results, again, kept, prune=prune)


async def record_results(
    project: Project, results: Sequence[GateResult], again: Sequence[GateResult]
) -> BaselineOutcome:
    """Record a whole check that was run with NO_BASELINE, and `again` for gates that `may_vary`."""
    return await _record(project, results, again, _held(project, prune=False), prune=False)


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
    again: Sequence[GateResult],
    held: Mapping[str, KnownFindings],
    *,
    prune: bool,
) -> BaselineOutcome:
    sources, second = Sources(project.root), {each.name: each for each in again if each.complete}
    known, outcomes = dict(held), []
    for result in results:
        before = after = held.get(result.name, KnownFindings())
        if result.complete and prune:
            after = prune_findings(before, result, sources)
        elif result.complete:
            after = record_findings(result, second.get(result.name, result), sources)
            gate_file(project, "retired", result.name).unlink(missing_ok=True)
        known[result.name] = after
        judged = apply_baseline(result, after, sources)
        # Writing the baseline changes the content, so this speaks for no snapshot.
        record = GateRecord.of(judged, "baseline", None, Conditions(""))
        async with hold_lock(gate_file(project, "locks", result.name), on_wait=lambda: None):
            add_record(project, result.name, record)
        outcomes.append(GateBaseline(judged, before.number, after.number))
    known = {name: gate for name, gate in known.items() if gate.findings}
    return BaselineOutcome(outcomes, _write(project, known))


def _write(project: Project, known: Mapping[str, KnownFindings]) -> bool:
    """Leave the file alone unless its meaning changes, since it is part of the policy."""
    content = baseline_content(known)
    try:
        old = load_baseline(project)
        if baseline_content(old.gates) == content and not old.is_format_1:
            return False
    except BaselineDamaged:
        pass
    if (style := json_style(project.root, project.top)).is_enforced:
        content = style.content(json.loads(content))
    write_atomically(project.root / BASELINE_FILE, content)
    return True

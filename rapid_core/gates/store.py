"""Keeping each gate's records, and the known findings that it has seen fixed."""

import contextlib
import os
from collections.abc import Callable, Collection, Sequence

from rapid_core.config.models import Config
from rapid_core.gates.baseline.file import Baseline, load_baseline
from rapid_core.gates.places import gate_file
from rapid_core.gates.plan import enabled_gates
from rapid_core.gates.records import GateRecord, definition_digest, with_record
from rapid_core.gates.verdict import Verdict, verdict
from rapid_core.workspace import cache, git
from rapid_core.workspace.project import Project

_MOST_BRANCHES = 20


def read_records(project: Project, gate: str) -> list[GateRecord]:
    """A gate's records, oldest first. A damaged file holds none, so the gate counts as not run."""
    rows = cache.load(gate_file(project, "records", gate)) or ()
    return list(map(GateRecord.from_row, rows))


def read_verdicts(
    project: Project,
    config: Config,
    snapshot: str | None,
    earlier: Callable[[str, str], Sequence[GateRecord]] = lambda gate, definition: (),
) -> dict[str, Verdict]:
    """Each enabled gate's verdict on a content. `earlier` gives records from before the store's."""
    baseline, verdicts = load_baseline(project), {}
    for name, gate in enabled_gates(config).items():
        definition = definition_digest(config, gate, baseline)
        records = [*earlier(name, definition), *read_records(project, name)]
        verdicts[name] = verdict(records, snapshot, definition)
    return verdicts


def add_record(
    project: Project, gate: str, record: GateRecord, covered: Collection[str] = ()
) -> list[GateRecord]:
    """Store a run, and give the gate's records. The caller holds the gate's lock."""
    file, before = gate_file(project, "records", gate), read_records(project, gate)
    after = with_record(before, record, covered)
    if after == before:  # As after most edits; writing would wake every editor.
        return after
    if not cache.store(file, [kept.row for kept in after]) and record.blocks:
        with contextlib.suppress(OSError):  # An earlier pass must not outlive it.
            os.unlink(file)
    return after


def read_retired(project: Project, gate: str, baseline: Baseline) -> set[str]:
    """The names of the known findings that were seen fixed on this branch."""
    retired = cache.load(gate_file(project, "retired", gate))
    return set(retired.get(_retired_key(project, baseline), ())) if retired else set()


def retire(project: Project, gate: str, baseline: Baseline, names: Collection[str]) -> None:
    """Have these known findings excuse nothing more, until the baseline is recorded again."""
    if names and not (before := read_retired(project, gate, baseline)).issuperset(names):
        file, key = gate_file(project, "retired", gate), _retired_key(project, baseline)
        others = [item for item in (cache.load(file) or {}).items() if item[0] != key]
        cache.store(file, dict(others[-_MOST_BRANCHES:]) | {key: before.union(names)})


def _retired_key(project: Project, baseline: Baseline) -> tuple[str | None, str]:
    return git.branch(project.repository) if project.repository else None, baseline.digest

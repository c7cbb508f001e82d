"""Turning what a check showed into a run's events, such as a bugfix's failing test."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rapid_core.config.models import load_config
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport, Finding, GateResult
from rapid_core.gates.runner import run_check
from rapid_core.runs import events
from rapid_core.runs.approvals.statements import GateOutcome
from rapid_core.runs.change import Change
from rapid_core.runs.context import load_run_context
from rapid_core.runs.journal import Journal, active_journal
from rapid_core.runs.review import changed_files
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.diffs import FileDiff
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

_MOST_TESTS = 50


async def check_and_record(
    project: Project, request: CheckRequest, observer: Observer | None = None
) -> CheckReport:
    """Run a check, and add what it showed to the active run, if there is one."""
    # A check of some files is no evidence about a snapshot, so the edit hook opens no ledger.
    journal = None if request.paths else active_journal(project)
    report = await run_check(project, load_config(project), request, observer)
    if journal:
        _log_check(project, journal, report, is_signoff=request.signoff)
    return report


def _log_check(
    project: Project, journal: Journal, report: CheckReport, *, is_signoff: bool
) -> None:
    gates = outcomes(report.gates)
    if is_signoff:
        snapshot = report.snapshot or take_snapshot(project).digest
        journal.record(
            events.SignedOff(snapshot=snapshot, steady=bool(report.snapshot), gates=gates)
        )
    elif report.snapshot and not all(gate.cached for gate in report.gates):
        journal.record(events.Checked(snapshot=report.snapshot, gates=gates))

    run = journal.run
    titles = [task.title for task in Change(SpecTree(project.root), run.change).tasks]
    if unseen := [title for title in titles if title not in run.tasks_seen]:
        journal.record(events.TasksSeen(titles=unseen))
    if run.mode == "bugfix" and not run.reproduced and report.snapshot:
        _record_reproduction(project, journal, report)


def outcomes(results: Iterable[GateResult]) -> list[GateOutcome]:
    """Results as the ledger and statements hold them: counts, and nothing that a tool said."""
    return [
        GateOutcome(
            name=gate.name,
            status=gate.status,
            known=gate.known,
            tests=(gate.tests.total, gate.tests.skipped) if gate.tests else None,
        )
        for gate in results
    ]


def _record_reproduction(project: Project, journal: Journal, report: CheckReport) -> None:
    failures = [f for gate in report.gates if gate.fixable for f in gate.findings if f.test]
    if not failures:
        return
    context = load_run_context(project, journal)
    changed = changed_files(context, context.work.paths)
    inside = [replace(file, path=file.path.removeprefix(project.prefix)) for file in changed]
    if tests := new_failing_tests(failures, inside):
        reproduced = events.Reproduced(snapshot=context.snapshot.digest, tests=tests[:_MOST_TESTS])
        journal.record(reproduced)


def new_failing_tests(failures: Sequence[Finding], changed: Sequence[FileDiff]) -> list[str]:
    """The failures whose name, case or failing line the run added. Paths are the project's."""
    additions = {file.path: dict(file.numbered_additions()) for file in changed}
    added_text = "\n".join(line for lines in additions.values() for line in lines.values())

    def is_new(failure: Finding) -> bool:
        if failure.line in additions.get(failure.path or "", {}):
            return True
        name, _, case = (failure.test or "").partition("[")
        own_name = re.split(r"::| > ", name)[-1]
        if " " not in own_name:
            own_name = re.split(r"[./#]", own_name.removesuffix("()"))[-1]
        if own_name and re.search(rf"(?<!\w){re.escape(own_name)}(?!\w)", added_text):
            return True
        values = case.removesuffix("]").split("-")
        lines = additions.get(failure.path or "", {}).values()
        return bool(case) and any(all(value in line for value in values) for line in lines)

    return list(dict.fromkeys(f.test for f in failures if f.test and is_new(f)))

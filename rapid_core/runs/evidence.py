"""Turning what a check showed into a run's events, such as a bugfix's failing test."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rapid_core.config.models import load_config
from rapid_core.errors import as_rapid_error
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import TESTS_NOT_LOADED, CheckReport, Finding, GateResult
from rapid_core.gates.runner import run_check
from rapid_core.gates.secrets import mask_note
from rapid_core.gates.store import read_records
from rapid_core.probe.reading.paths import is_test_side
from rapid_core.probe.report import ProbeOutcome, ProbeReport
from rapid_core.probe.request import ProbeObserver
from rapid_core.runs import events
from rapid_core.runs.approvals.statements import GateOutcome
from rapid_core.runs.change import Change
from rapid_core.runs.changed_files import changed_files
from rapid_core.runs.context import RunContext, load_run_context
from rapid_core.runs.journal import Journal, current_journal
from rapid_core.runs.probing import probe_request
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.diffs import FileDiff
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

_MOST_TESTS = 50


async def check_and_record(
    project: Project, request: CheckRequest, observer: Observer | None = None
) -> CheckReport:
    """Run a check, and add what it showed to the run, if there is one."""
    # A check of some files is no evidence about a snapshot, so the edit hook opens no ledger.
    journal = None if request.paths else current_journal(project)
    report = await run_check(project, load_config(project), request, observer)
    if journal and request.signoff and journal.run.state != "aborted":
        await _log_signoff(project, journal, report, observer)
    elif journal and journal.run.state == "active":
        if report.snapshot and not all(gate.cached for gate in report.gates):
            journal.record(events.Checked(snapshot=report.snapshot, gates=outcomes(report.gates)))
        _log_progress(project, journal, report)
    return report


async def _log_signoff(
    project: Project, journal: Journal, report: CheckReport, observer: Observer | None
) -> None:
    """Record a sign-off. If it passed and the person has yet to approve, probe the work first."""
    context = load_run_context(project, journal)
    is_approved = "final" in context.approved
    if journal.run.finished and (is_approved or context.is_merged):
        return
    probe = None
    passed = all(gate.name in context.waivers for gate in report.gates if gate.blocks)
    if passed and report.snapshot == context.snapshot.digest and not is_approved:
        probe = await _probe(context, report, observer)
    snapshot, gates = report.snapshot or context.snapshot.digest, outcomes(report.gates)
    steady = bool(report.snapshot)
    journal.record(events.SignedOff(snapshot=snapshot, steady=steady, gates=gates, probe=probe))
    if probe and probe.reproducing and not journal.run.reproduced:
        tests = list(probe.reproducing[:_MOST_TESTS])
        journal.record(events.Reproduced(snapshot=snapshot, tests=tests))
    _log_progress(project, journal, report)


async def _probe(
    context: RunContext, report: CheckReport, observer: Observer | None
) -> ProbeReport | None:
    """None if the files changed meanwhile. A probe of this content that could run is reused."""
    from rapid_core.probe.run import run_probe

    if context.probe and all(outcome.status != "not_run" for outcome in context.probe.probes):
        return context.probe
    follower = observer if isinstance(observer, ProbeObserver) else None
    request = probe_request(context, report.gates)
    try:
        probe = await run_probe(context.project, context.config, request, follower)
    except Exception as error:  # The gates have spoken, and the probe never blocks.
        why = mask_note(context.project, as_rapid_error(error).cause)
        probe = ProbeReport(context.base or "", probes=(ProbeOutcome("the probe", "not_run", why),))
    return probe if take_snapshot(context.project).digest == report.snapshot else None


def _log_progress(project: Project, journal: Journal, report: CheckReport) -> None:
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
    if new := in_new_tests(failures, _changed_in_project(context)):
        tests = _names(new)[:_MOST_TESTS]
        journal.record(events.Reproduced(snapshot=context.snapshot.digest, tests=tests))


def only_new_tests_fail(context: RunContext, report: CheckReport) -> list[str]:
    """The failing tests, if nothing else fails and each is new since the last task; else none."""
    failed = [gate for gate in report.gates if gate.blocks]
    if not all(gate.fixable and gate.findings and not gate.uncounted for gate in failed):
        return []
    failures = [f for gate in failed for f in gate.findings if f.severity == "error"]
    ticks = (entry.event for entry in context.run.tasks_done.values())
    ticked_at = {event.snapshot for event in ticks if isinstance(event, events.TaskDone)}
    records = (record for gate in failed for record in read_records(context.project, gate.name))
    cases = (record.result.cases for record in records if record.snapshot in ticked_at)
    passed = {test for each in cases for test, outcome in each.items() if outcome == "passed"}
    new = in_new_tests([f for f in failures if f.test not in passed], _changed_in_project(context))
    all_explained = all(any(f in new for f in gate.findings) for gate in failed)
    return _names(new) if all_explained and new == failures else []


def in_new_tests(failures: Sequence[Finding], changed: Sequence[FileDiff]) -> list[Finding]:
    """The failures of tests whose name, case or failing line the run added.

    A file of tests that cannot import what is not yet written counts too. Paths are the project's.
    """
    additions = {file.path: dict(file.numbered_additions()) for file in changed}
    new_files = {file.path for file in changed if file.before is None}
    added_text = "\n".join(line for lines in additions.values() for line in lines.values())

    def is_new(failure: Finding) -> bool:
        path = failure.path or ""
        in_tests = is_test_side(path) and (
            failure.line in additions.get(path, {}) or (failure.test is None and path in new_files)
        )
        if failure.test is None:
            is_broken = "SyntaxError" in failure.message and "export named" not in failure.message
            return in_tests and failure.rule == TESTS_NOT_LOADED and not is_broken
        name, _, case = failure.test.partition("[")
        own_name = re.split(r"::| > ", name)[-1]
        if " " not in own_name:
            own_name = re.split(r"[./#]", own_name.removesuffix("()"))[-1]
        if in_tests or (own_name and re.search(rf"(?<!\w){re.escape(own_name)}(?!\w)", added_text)):
            return True
        values = case.removesuffix("]").split("-")
        lines = additions.get(name.partition("::")[0], additions.get(path, {})).values()
        return bool(case) and any(all(value in line for value in values) for line in lines)

    return list(filter(is_new, failures))


def _changed_in_project(context: RunContext) -> list[FileDiff]:
    changed, prefix = changed_files(context.read, context.work.paths), context.project.prefix
    return [replace(file, path=file.path.removeprefix(prefix)) for file in changed]


def _names(failures: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(failure.test or failure.path or "" for failure in failures))

"""Turning what a check showed into a run's events."""

from dataclasses import replace

from rapid_core.config.models import load_config
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport, GateResult
from rapid_core.gates.runner import run_check
from rapid_core.runs import events
from rapid_core.runs.approvals.statements import GateOutcome, digest, fingerprints
from rapid_core.runs.change import Change
from rapid_core.runs.changed_files import changed_files
from rapid_core.runs.context import load_run_context
from rapid_core.runs.journal import Journal, active_journal
from rapid_core.runs.policy import Policy, working_policy
from rapid_core.runs.reproduction import new_failing_tests
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

_MOST_FINDINGS = 50
_LONGEST_MESSAGE = 2000


async def check_and_record(
    project: Project, request: CheckRequest, observer: Observer | None = None
) -> CheckReport:
    """Run a check, and add what it showed to the active run, if there is one."""
    # A check of some files is no evidence about a snapshot, so the edit hook opens no ledger.
    journal = None if request.paths else active_journal(project)
    policy = working_policy(project) if journal else {}
    report = await run_check(project, load_config(project), request, observer)
    if journal:
        record_check(project, journal, report, policy if request.signoff else None)
    return report


def record_check(
    project: Project, journal: Journal, report: CheckReport, signoff_policy: Policy | None
) -> None:
    """`signoff_policy` is the policy that a sign-off began with; None for any other check."""
    gates = outcomes(report)
    if signoff_policy is not None:
        signoff = events.SignedOff(
            snapshot=report.snapshot or take_snapshot(project).digest,
            policy=digest(fingerprints(signoff_policy)),
            steady=report.snapshot is not None,
            gates=gates,
            problems=[
                problem for gate in report.gates if gate.blocks for problem in _problems(gate)
            ],
        )
        journal.record(signoff)
    elif report.snapshot and not all(gate.cached for gate in report.gates):
        journal.record(events.Checked(snapshot=report.snapshot, gates=gates))
    run = journal.run
    titles = [task.title for task in Change(SpecTree(project.root), run.change).tasks]
    if unseen := [title for title in titles if title not in run.tasks_seen]:
        journal.record(events.TasksSeen(titles=unseen))
    if run.mode == "bugfix" and not run.reproduced and report.snapshot:
        _record_reproduction(project, journal, report)


def outcomes(report: CheckReport) -> list[GateOutcome]:
    return [
        GateOutcome(
            name=gate.name,
            status=gate.status,
            known=gate.known,
            tests=(gate.tests.total, gate.tests.skipped) if gate.tests else None,
        )
        for gate in report.gates
    ]


def _problems(gate: GateResult) -> list[events.Problem]:
    found = [
        events.Problem(
            gate=gate.name,
            rule=finding.rule,
            severity=finding.severity,
            path=finding.path,
            line=finding.line,
            column=finding.column,
            message=finding.message[:_LONGEST_MESSAGE],
        )
        for finding in gate.findings[:_MOST_FINDINGS]
    ]
    if gate.note or not found:
        message = (gate.note or "It failed without saying why.")[-_LONGEST_MESSAGE:]
        found.append(events.Problem.unplaced(gate.name, gate.status, message))
    return found


def _record_reproduction(project: Project, journal: Journal, report: CheckReport) -> None:
    failures = [f for gate in report.gates if gate.fixable for f in gate.findings if f.test]
    if not failures:
        return
    context = load_run_context(project, journal)
    changed = changed_files(context, context.work.paths)
    inside = [replace(file, path=file.path.removeprefix(project.prefix)) for file in changed]
    if tests := new_failing_tests(failures, inside):
        reproduced = events.Reproduced(
            snapshot=context.snapshot.digest, tests=tests[:_MOST_FINDINGS]
        )
        journal.record(reproduced)

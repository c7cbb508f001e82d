"""A run's state, as a fold over its events."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Literal, NamedTuple

from rapid_core.gates.records import Conditions, GateRecord
from rapid_core.gates.results import Finding, blocks
from rapid_core.runs import events
from rapid_core.runs.approvals.statements import (
    ApprovalKind,
    Decision,
    Files,
    Final,
    GateOutcome,
    Mode,
)
from rapid_core.runs.events import SignedOff
from rapid_core.runs.weak_tests import weak_tests


class TimedEvent(NamedTuple):
    at: str
    event: events.Event


@dataclass
class Run:
    id: str
    change: str
    mode: Mode
    origin: events.Origin
    started_at: str
    targets: list[str]
    branches: list[str | None]
    """The branches whose reflogs show the run's commits; it is on the last."""
    commits: list[str] = field(default_factory=list)
    """Those that it made before it came to these branches."""
    passed_over: list[str] = field(default_factory=list)
    state: Literal["active", "finished", "aborted"] = "active"
    finished: events.Finished | None = None
    has_ever_finished: bool = False
    arrived: bool = False
    format_1_signoff: events.SignedOff | None = None
    """The latest sign-off, if format 1 stored it and no check of its content has failed since."""
    probed: events.SignedOff | None = None
    """The latest sign-off that included the probe."""
    signoffs_with_weak_tests: int = 0
    reproduced: events.Reproduced | None = None
    approvals: dict[ApprovalKind, Decision] = field(default_factory=dict)
    """The latest of each kind, whether or not its content is still there."""
    waivers: list[Decision] = field(default_factory=list)
    rejections: dict[ApprovalKind, events.Rejected] = field(default_factory=dict)
    known_decisions: set[str] = field(default_factory=set)
    """The ids of all that were ever made or withdrawn."""
    known_rejections: set[str] = field(default_factory=set)
    shown: dict[ApprovalKind, events.Copies] = field(default_factory=dict)
    """What the person last decided on, to show them only what is new."""
    tasks_seen: list[str] = field(default_factory=list)
    tasks_done: dict[str, TimedEvent] = field(default_factory=dict)
    attachments: list[events.Attached] = field(default_factory=list)
    most_tests: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The most tests that each gate has reported, and how many of those it skipped."""

    @property
    def branch(self) -> str | None:
        return self.branches[-1]


def fold(entries: Iterable[TimedEvent], earlier: Run | None = None) -> Run | None:
    """The state after `entries`. `earlier` is left as it was."""
    run = earlier and Run(**{f.name: copy.copy(getattr(earlier, f.name)) for f in fields(Run)})
    for entry in entries:
        event = entry.event
        if isinstance(event, events.Started):
            origin = event.origin
            run = Run(
                event.id, event.change, event.mode, origin, entry.at, origin.targets, [event.branch]
            )
            run.arrived = event.arrived
        elif run:
            _apply_evidence(run, entry)
            _apply_decision(run, event)
            _apply_lifecycle(run, event)
    return run


def _apply_evidence(run: Run, entry: TimedEvent) -> None:
    match event := entry.event:
        case events.TasksSeen():
            run.tasks_seen = list(dict.fromkeys(run.tasks_seen + event.titles))
        case events.Checked():
            signoff = run.format_1_signoff
            if signoff and signoff.snapshot == event.snapshot and _fails_anew(event, signoff):
                run.format_1_signoff = None
            _count_tests(run, event.gates)
        case events.SignedOff():
            run.format_1_signoff = event if event.policy and event.steady else None
            if event.probe:
                run.probed = event
                run.signoffs_with_weak_tests += bool(weak_tests(event.probe))
            _count_tests(run, event.gates)
        case events.Reproduced():
            run.reproduced = event
        case events.TaskDone():
            run.tasks_done[event.title] = entry
        case events.Attached():
            run.attachments.append(event)


def _fails_anew(check: events.Checked, signoff: events.SignedOff) -> bool:
    failed = {gate.name for gate in signoff.gates if blocks(gate.status)}
    return any(blocks(gate.status) and gate.name not in failed for gate in check.gates)


def _count_tests(run: Run, gates: list[GateOutcome]) -> None:
    for gate in gates:
        if gate.tests and gate.tests[0] > run.most_tests.get(gate.name, (0, 0))[0]:
            run.most_tests[gate.name] = gate.tests


def _apply_decision(run: Run, event: events.Event) -> None:
    if isinstance(event, events.Rejected):
        run.rejections[event.approval] = event
        run.approvals.pop(event.approval, None)
        run.shown[event.approval] = event.copies
        run.known_rejections.add(event.id)
        run.known_decisions.update(event.withdraws)
    if not isinstance(event, events.Decided):
        return
    subject = event.decision.subject
    run.known_decisions.add(event.decision.id)
    run.known_rejections.update(event.decision.answers)
    if not isinstance(subject, Files | Final):
        run.waivers.append(event.decision)
        return
    run.approvals[subject.kind] = event.decision
    run.shown[subject.kind] = event.copies
    run.rejections.pop(subject.kind, None)
    if subject.kind == "final":  # It covers everything, so it answers every rejection.
        run.rejections.clear()
    if subject.kind in ("spec", "final"):
        run.tasks_seen = event.tasks


def _apply_lifecycle(run: Run, event: events.Event) -> None:
    match event:
        case events.Finished():
            run.state, run.finished, run.has_ever_finished = "finished", event, True
        case events.Aborted():
            run.state = "aborted"
        case events.Moved():
            run.branches = [*(run.branches if event.commits is None else ()), event.branch]
            run.targets, run.commits = event.targets, event.commits or run.commits
            run.passed_over += event.passed_over
            run.origin = run.origin.model_copy(update={"base": event.base or run.origin.base})
        case events.Reopened():
            run.state, run.finished, run.mode = "active", None, event.mode
            if event.id != run.id:
                run.id, run.origin, run.targets = event.id, event.origin, event.origin.targets
                run.approvals = {k: v for k, v in run.approvals.items() if k == "spec"}
                run.shown = {k: v for k, v in run.shown.items() if k == "spec"}
                run.waivers, run.attachments, run.reproduced = [], [], None
                run.commits, run.passed_over, run.has_ever_finished = [], [], False
                run.probed, run.signoffs_with_weak_tests = None, 0


def signoff_records(event: SignedOff, gate: str, definition: str) -> list[GateRecord]:
    """The gate's part in it, if any. The policy must be the one that the sign-off ran under."""
    findings = tuple(
        Finding(**{key: value for key, value in problem.items() if key != "gate"})
        for problem in event.problems
        if problem["gate"] == gate
    )
    results = (replace(g.as_result(), findings=findings) for g in event.gates if g.name == gate)
    return [GateRecord.of(r, "signoff", event.snapshot, Conditions(definition)) for r in results]

"""What happened in a run, in words."""

from typing import Any, TypedDict

from rapid_core.gates.results import blocks
from rapid_core.runs import events
from rapid_core.runs.approvals.statements import GateOutcome, Waiver
from rapid_core.runs.journal import Journal
from rapid_core.text import counted, listed
from rapid_core.views.probe import headline


class EventView(TypedDict):
    at: str
    kind: str
    summary: str
    data: dict[str, Any]


class LogView(TypedDict):
    run: str
    events: list[EventView]


def log_view(journal: Journal) -> LogView:
    return {
        "run": journal.run.id,
        "events": [
            {"at": at, "kind": event.KIND, "summary": _summary(event), "data": event.model_dump()}
            for at, event in journal.history()
        ],
    }


def _summary(event: events.Event) -> str:
    return _of_evidence(event) or _of_decision(event) or _of_lifecycle(event)


def _of_evidence(event: events.Event) -> str | None:
    match event:
        case events.TasksSeen():
            return f"Saw {counted(len(event.titles), 'new task')}"
        case events.Checked():
            return f"Check {_verdict(event.gates)}"
        case events.SignedOff():
            verdict = _verdict(event.gates) if event.steady else "void: files changed"
            probed = f". Probe: {headline(event.probe)}" if event.probe else ""
            return f"Sign-off {verdict}{probed}"
        case events.Reproduced():
            return f"Saw a new test fail: {listed(event.tests)}"
        case events.TaskDone():
            fails = any(blocks(gate.status) for gate in event.gates)
            how = ", with its tests failing" if fails else ""
            return f"Task {event.task} done{how}: {event.title}"
        case events.Attached(attachment=file):
            return f"The agent attached {file.name}{_because(file.note)}"
    return None


def _of_decision(event: events.Event) -> str | None:
    match event:
        case events.Decided(decision=decision):
            subject, signed = decision.subject, "signed" if decision.signature else "unsigned"
            what = (
                f"waived {subject.gate}"
                if isinstance(subject, Waiver)
                else f"approved {subject.kind}"
            )
            return f"{decision.author} {what} ({signed}){_because(decision.statement.reason)}"
        case events.Rejected():
            sent = f", with {counted(len(event.comments), 'comment')}" if event.comments else ""
            return f"{event.by} rejected {event.approval}{sent}{_because(event.reason)}"
        case events.Aborted():
            return f"{event.by} aborted the run{_because(event.reason)}"
    return None


def _of_lifecycle(event: events.Event) -> str:
    match event:
        case events.Started(origin=origin):
            base = origin.base[:9] if origin.base else "an empty repository"
            verb = "Came with the branch:" if event.arrived else "Started"
            return f"{verb} {event.mode} {event.change} from {base}"
        case events.Reopened():
            return f"Reopened as a {event.mode}"
        case events.Moved():
            base = f", from {event.base[:9]}" if event.base else ""
            return f"Moved to {event.branch or 'a detached HEAD'}{base}"
    assert isinstance(event, events.Finished)
    return f"Finished: {event.verdict}"


def _verdict(gates: list[GateOutcome]) -> str:
    failing = [gate for gate in gates if blocks(gate.status)]
    if failing:
        return "failed: " + listed(
            [g.name + (f" ({g.status})" if g.status != "failed" else "") for g in failing]
        )
    return "passed: " + listed([gate.name for gate in gates if gate.status != "skipped"])


def _because(reason: str | None) -> str:
    return f": {reason}" if reason else ""

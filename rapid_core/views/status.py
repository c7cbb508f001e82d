"""A project's status and next step as JSON, with the words that every front end shows."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import cast

from rapid_core.gates.results import blocks
from rapid_core.gates.running import running_gates
from rapid_core.gates.verdict import Verdict
from rapid_core.runs.approvals.statements import ApprovalKind
from rapid_core.runs.branch_feedback import feedback_action
from rapid_core.runs.change import Task
from rapid_core.runs.comments import PlacedComment
from rapid_core.runs.context import RunContext
from rapid_core.runs.next import PROBE, Action, next_action
from rapid_core.text import listed
from rapid_core.views import labels, shapes
from rapid_core.views.check import finding_json
from rapid_core.views.shapes import ActionView, GateView, RunView, StatusView, TaskView, Tone
from rapid_core.workspace.identity import file_hashes
from rapid_core.workspace.project import Project


def status_view(context: RunContext) -> StatusView:
    action = _action_of(context)
    gates = _gate_views(context.project, context.verdicts, context.waivers)
    tasks = list(map(task_view, context.change.tasks))
    return _status(_run_view(context), tasks, gates, _approval_views(context, action), action)


def status_without_run(
    project: Project, verdicts: Mapping[str, Verdict], action: Action
) -> StatusView:
    return _status(None, [], _gate_views(project, verdicts, ()), [], action)


def next_view(context: RunContext) -> shapes.NextView:
    return {"run": _run_view(context), "action": action_view(_action_of(context))}


def action_view(action: Action) -> ActionView:
    task = task_view(action.task) if action.task else None
    label = labels.step_label(action.kind, action.approval, task["id"] if task else None)
    return {
        "kind": action.kind,
        "label": "improve the tests" if PROBE in action.findings else label,
        "tone": "waiting" if action.kind == "await_approval" else "neutral",
        "instructions": action.instructions,
        "command": action.command,
        "task": task,
        "approval": action.approval,
        "findings": [
            {"gate": gate, **finding_json(finding)}
            for gate, findings in action.findings.items()
            for finding in findings
        ],
        "feedback": list(action.feedback),
        "comments": [_comment_view(comment, action.prefix) for comment in action.comments],
    }


def _action_of(context: RunContext) -> Action:
    """Feedback that came after a run had ended is not that run's to pass on."""
    has_ended = context.run.state != "active"
    return (feedback_action(context.project) if has_ended else None) or next_action(context.facts)


def _comment_view(placed: PlacedComment, prefix: str) -> shapes.CommentView:
    fields = placed.comment.model_dump(exclude={"anchor"})
    return cast(
        shapes.CommentView, fields | {"path": placed.path_from(prefix), "changed": placed.changed}
    )


def task_view(task: Task) -> TaskView:
    return cast(TaskView, dataclasses.asdict(task))


def _status(
    run: RunView | None,
    tasks: list[TaskView],
    gates: list[GateView],
    approvals: list[shapes.ApprovalView],
    action: Action,
) -> StatusView:
    step = action_view(action)
    return {
        "run": run,
        "summary": _summary(run, tasks, gates, step),
        "tasks": tasks,
        "gates": gates,
        "approvals": approvals,
        "next": step,
    }


def _summary(
    run: RunView | None, tasks: list[TaskView], gates: list[GateView], step: ActionView
) -> shapes.SummaryView:
    done = f"{sum(task['done'] for task in tasks)}/{len(tasks)}" if tasks else ""
    failing = [gate["name"] for gate in gates if gate["blocks"]]
    flaky = [gate["name"] for gate in gates if gate["flaky"]]
    parts = [run["label"] if run else "no run"]
    needs_you = f"needs you: rapid approve {step['approval']}"
    due = needs_you if step["tone"] == "waiting" else step["label"]
    if run and run["state"] == "active":
        parts = [done and f"{done} tasks", due]
    elif step["approval"] == "diff":
        parts = [due]
    failures = f"failing: {listed(failing, most=3)}" if failing else ""
    earlier = [g["name"] for g in gates if g["tone"] == "outdated" and blocks(g["status"])]
    parts += [failures, f"failed earlier: {listed(earlier, most=3)}" if earlier else ""]
    parts += [f"flaky: {listed(flaky, most=3)}" if flaky else ""]
    if running := [gate["name"] for gate in gates if gate["running"]]:
        parts.append(f"running: {listed(running, most=3)}")
    tone: Tone = "bad" if failing else "warning" if flaky else run["tone"] if run else "neutral"
    return {
        "label": " · ".join(filter(None, parts)),
        "tone": "waiting" if step["tone"] == "waiting" else tone,
        "tasks": done,
        "failing": failures,
    }


def _run_view(context: RunContext) -> RunView:
    run = context.run
    verdict: str | None = None
    label: str = run.state
    tone: Tone = "neutral"
    # A verdict speaks of content that was approved and that passes, so it is withheld from other.
    if run.finished and "final" not in context.approved:
        label, tone = "changed since it finished", "outdated"
    elif run.finished and context.facts.failures:
        label, tone = "failed since it finished", "bad"
    elif run.finished:
        label = verdict = run.finished.verdict
        tone = "good" if verdict == "PASS" else "warning"
    return {
        "id": run.id,
        "change": run.change,
        "mode": run.mode,
        "state": run.state,
        "verdict": verdict,
        "label": label,
        "tone": tone,
        "branch": run.branch,
        "base": context.base,
        "started_at": run.started_at,
        "folder": context.change.folder,
    }


def _gate_views(
    project: Project, verdicts: Mapping[str, Verdict], waived: Collection[str]
) -> list[GateView]:
    running = running_gates(project)
    views = (_gate_view(project, name, v, name in waived) for name, v in verdicts.items())
    return [
        {**view, "running": True, "label": "running", "tone": "neutral"}
        if view["name"] in running
        else view
        for view in views
    ]


def _gate_view(project: Project, name: str, verdict: Verdict, waived: bool) -> GateView:
    result = verdict.result
    stale = result is not None and not verdict.current
    fails = result is not None and result.blocks and (not stale or _still_fails(project, verdict))
    outdated = stale and not fails
    return {
        "name": name,
        "status": result.status if result else "not_run",
        "label": labels.gate_label(result, stale=outdated, waived=waived),
        "tone": labels.gate_tone(result, stale=outdated, waived=waived) if result else "neutral",
        "blocks": fails and not waived,
        "stale": stale,
        "flaky": verdict.flaky,
        "findings": len(result.findings) if result else 0,
        "known": result.known if result else 0,
        "waived": waived,
        "running": False,
    }


def _still_fails(project: Project, verdict: Verdict) -> bool:
    """Whether checks of single files left an error in one that is still as it was."""
    if not verdict.record or verdict.record.snapshot:
        return False
    result = verdict.record.result
    paths = {f.path for f in result.findings if f.severity == "error" and f.path and not f.test}
    now = file_hashes(project, paths)
    return any(digest and digest == result.hashes.get(path) for path, digest in now.items())


def _approval_views(context: RunContext, action: Action) -> list[shapes.ApprovalView]:
    run = context.run
    usual: list[ApprovalKind] = ["final"] if run.mode == "chore" else ["spec", "final"]
    is_awaited = action.kind == "await_approval"
    pending = action.approval if is_awaited and action.approval != "diff" else None
    kinds = dict.fromkeys([*usual, *run.approvals, *run.rejections, pending or "final"])
    return [_approval_view(context, kind, is_pending=kind == pending) for kind in kinds]


def _approval_view(
    context: RunContext, kind: ApprovalKind, *, is_pending: bool
) -> shapes.ApprovalView:
    state: shapes.ApprovalState = "upcoming"
    by, at, signed, reason = None, None, False, None
    if rejection := context.run.rejections.get(kind):
        state, by, reason = "rejected", rejection.by, rejection.reason
    elif decision := context.run.approvals.get(kind):
        state = "approved" if kind in context.approved else "lapsed"
        by, at, reason = decision.author, decision.statement.at, decision.statement.reason
        signed = decision.signature is not None
    if is_pending and state != "lapsed":
        state = "pending"
    return {
        "kind": kind,
        "state": state,
        "label": labels.approval_label(state, by, signed=signed),
        "tone": "waiting" if is_pending else labels.APPROVAL_TONES[state],
        "by": by,
        "at": at,
        "signed": signed,
        "reason": reason,
    }

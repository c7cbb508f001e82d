"""Where a run stands and what comes next. Nothing here writes anything."""

import dataclasses
from functools import partial
from typing import cast

from rapid_core.config.models import Config, load_config
from rapid_core.gates.latest import read_latest
from rapid_core.gates.selection import enabled_gates
from rapid_core.runs.approvals.statements import ApprovalKind
from rapid_core.runs.change import Task
from rapid_core.runs.context import RunContext, load_run_context
from rapid_core.runs.journal import current_journal, journals
from rapid_core.runs.next import Action, next_action, start_action
from rapid_core.views.shapes import (
    ActionView,
    ApprovalView,
    FindingView,
    GateView,
    NextView,
    RunView,
    StatusView,
    TaskView,
)
from rapid_core.workspace import git
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import CONFIG_FILE, Project, find_repository
from rapid_core.workspace.snapshot import take_snapshot


class PlacedStatus(StatusView):
    directory: str


def next_step(project: Project) -> NextView:
    journal = current_journal(project)
    if journal is None:
        load_config(project)
        return {"run": None, "action": _action_view(_before_a_run(project))}
    return next_view(load_run_context(project, journal))


def next_view(context: RunContext) -> NextView:
    return {"run": run_view(context), "action": _action_view(next_action(context.facts))}


def status(project: Project) -> StatusView:
    journal = current_journal(project)
    if journal is None:
        gates = _gates(project, load_config(project), None)
        action = _action_view(_before_a_run(project))
        return {"run": None, "tasks": [], "gates": gates, "approvals": [], "next": action}
    return status_view(load_run_context(project, journal))


def status_view(context: RunContext) -> StatusView:
    action = next_action(context.facts)
    return {
        "run": run_view(context),
        "tasks": [task_view(task) for task in context.change.tasks],
        "gates": _gates(context.project, context.config, context),
        "approvals": _approvals(context, action),
        "next": _action_view(action),
    }


def all_statuses(project: Project) -> list[PlacedStatus]:
    """The project's status in each worktree that has it."""
    folders = git.worktrees(project.repository) if project.repository else [project.root]
    copies = (Project(top / project.prefix, find_repository(top)) for top in folders)
    return [
        {**status(copy), "directory": str(copy.root)}
        for copy in copies
        if (copy.root / CONFIG_FILE).exists()
    ]


def parked_runs(project: Project, shown: list[PlacedStatus]) -> list[dict[str, str | None]]:
    """Active runs on branches that no worktree has checked out."""
    visible = {view["run"]["id"] for view in shown if view["run"]}
    runs = (journal.run for _, journal in journals(project))
    return [
        {"id": run.id, "change": run.change, "mode": run.mode, "branch": run.branch}
        for run in runs
        if run.state == "active" and run.id not in visible
    ]


def run_view(context: RunContext) -> RunView:
    run = context.run
    return {
        "id": run.id,
        "change": run.change,
        "mode": run.mode,
        "state": run.state,
        # A verdict speaks of the content that was approved, so it is withheld from any other.
        "verdict": run.finished.verdict if run.finished and "final" in context.approved else None,
        "branch": run.branch,
        "base": context.base,
        "started_at": run.started_at,
        "folder": context.change.folder,
    }


def task_view(task: Task) -> TaskView:
    return cast(TaskView, dataclasses.asdict(task))


def _before_a_run(project: Project) -> Action:
    if project.repository is None:
        return Action("start", "Runs need git: run `git init` first. Checks work without it.")
    here = project.repository.worktree_name
    runs = (journal.run for worktree, journal in journals(project) if worktree == here)
    active = [run for run in runs if run.state == "active"]
    return start_action(partial(spell_command, project), active)


def _action_view(action: Action) -> ActionView:
    return {
        "kind": action.kind,
        "instructions": action.instructions,
        "command": action.command,
        "task": task_view(action.task) if action.task else None,
        "approval": action.approval,
        "findings": [cast(FindingView, finding.model_dump()) for finding in action.findings],
        "feedback": list(action.feedback),
    }


def _gates(project: Project, config: Config, context: RunContext | None) -> list[GateView]:
    latest, signoff = read_latest(project), context and context.signoff
    signed_off = {gate.name: gate for gate in signoff.gates} if signoff and signoff.steady else {}
    snapshot = context.snapshot if context else None
    if snapshot is None and any(seen.snapshot for seen in latest.values()):
        snapshot = take_snapshot(project, read_only=True)
    views = []
    for name in enabled_gates(config):
        view: GateView = {
            "name": name,
            "status": "not_run",
            "stale": False,
            "findings": 0,
            "known": 0,
            "waived": context is not None and name in context.waivers,
        }
        if seen := latest.get(name):
            view["status"], view["known"] = seen.result.status, seen.result.known
            view["findings"] = len(seen.result.findings)
            view["stale"] = snapshot is None or seen.snapshot != snapshot.digest
        if signoff and name in signed_off and (seen is None or view["stale"]):
            view["status"], view["known"] = signed_off[name].status, signed_off[name].known
            view["findings"] = sum(problem.gate == name for problem in signoff.problems)
            view["stale"] = False
        views.append(view)
    return views


def _approvals(context: RunContext, action: Action) -> list[ApprovalView]:
    run = context.run
    usual: list[ApprovalKind] = ["final"] if run.mode == "chore" else ["spec", "final"]
    pending = action.approval if action.kind == "await_approval" else None
    views = []
    for kind in dict.fromkeys([*usual, *run.approvals, *run.rejections, pending or "final"]):
        view: ApprovalView = {
            "kind": kind,
            "state": "upcoming",
            "by": None,
            "at": None,
            "signed": False,
            "reason": None,
        }
        if rejection := run.rejections.get(kind):
            view["state"], view["by"], view["reason"] = "rejected", rejection.by, rejection.reason
        elif decision := run.approvals.get(kind):
            view["state"] = "approved" if kind in context.approved else "lapsed"
            view["by"], view["at"] = decision.author, decision.statement.at
            view["signed"], view["reason"] = bool(decision.signature), decision.statement.reason
        if kind == pending and view["state"] != "lapsed":
            view["state"] = "pending"
        views.append(view)
    return views

"""Where a run stands and what comes next. Nothing here writes anything."""

import time
from collections.abc import Mapping
from functools import partial

from rapid_core.config.models import load_config
from rapid_core.gates.store import read_verdicts
from rapid_core.gates.verdict import Verdict
from rapid_core.ledger.streams import ledger_of
from rapid_core.runs.branch_feedback import feedback_action
from rapid_core.runs.context import load_run_context
from rapid_core.runs.journal import journals, visible_journal
from rapid_core.runs.next import Action, start_action
from rapid_core.views.shapes import NextView, StatusView, WorktreeStatus
from rapid_core.views.status import action_view, next_view, status_view, status_without_run
from rapid_core.workspace import git
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import CONFIG_FILE, Project, find_repository
from rapid_core.workspace.snapshot import take_snapshot

_POLL_SECONDS = 0.1
_LOOK_SECONDS = 3


def next_step(project: Project) -> NextView:
    if journal := visible_journal(project):
        return next_view(load_run_context(project, journal))
    load_config(project)
    return {"run": None, "action": action_view(_before_a_run(project))}


def wait_for_decision(project: Project, waiting: NextView) -> NextView:
    """The next step, once the approval that `waiting` names is pending no more."""
    ledger = ledger_of(project)
    while True:
        began, version = time.monotonic(), ledger.version()
        step = next_step(project)
        if any(step["action"][key] != waiting["action"][key] for key in ("kind", "approval")):
            return step
        # A decision made here shows in the ledger. An edit or a pull costs more to look for.
        again = time.monotonic() + max(_LOOK_SECONDS, 20 * (time.monotonic() - began))
        while ledger.version() == version and time.monotonic() < again:
            time.sleep(_POLL_SECONDS)


def status(project: Project) -> StatusView:
    return status_and_verdicts(project)[0]


def status_and_verdicts(project: Project) -> tuple[StatusView, Mapping[str, Verdict]]:
    """The status, and the verdict behind each of its gates."""
    if journal := visible_journal(project):
        context = load_run_context(project, journal)
        return status_view(context), context.verdicts
    config = load_config(project)
    verdicts = read_verdicts(project, config, take_snapshot(project, read_only=True).digest)
    return status_without_run(project, verdicts, _before_a_run(project)), verdicts


def all_statuses(project: Project) -> list[WorktreeStatus]:
    """The project's status in each worktree that has it."""
    folders = git.worktrees(project.repository) if project.repository else [project.root]
    copies = (Project(top / project.prefix, find_repository(top)) for top in folders)
    return [
        {**status(copy), "directory": str(copy.root)}
        for copy in copies
        if (copy.root / CONFIG_FILE).exists()
    ]


def parked_runs(project: Project, shown: list[WorktreeStatus]) -> list[dict[str, str | None]]:
    """Active runs on branches that no worktree has checked out."""
    visible = {view["run"]["id"] for view in shown if view["run"]}
    runs = (journal.run for _, journal in journals(project))
    return [
        {"id": run.id, "change": run.change, "mode": run.mode, "branch": run.branch}
        for run in runs
        if run.state == "active" and run.id not in visible
    ]


def _before_a_run(project: Project) -> Action:
    if project.repository is None:
        return Action("start", "Runs need git: run `git init` first. Checks work without it.")
    if action := feedback_action(project):
        return action
    here = project.repository.worktree_name
    runs = (journal.run for worktree, journal in journals(project) if worktree == here)
    active = [run for run in runs if run.state == "active"]
    return start_action(partial(spell_command, project), active)

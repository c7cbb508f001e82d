"""Where a run stands and what comes next. Nothing here writes anything."""

from collections.abc import Mapping
from functools import partial

from rapid_core.config.models import load_config
from rapid_core.gates.store import read_verdicts
from rapid_core.gates.verdict import Verdict
from rapid_core.runs.context import load_run_context
from rapid_core.runs.journal import current_journal, journals
from rapid_core.runs.next import Action, start_action
from rapid_core.views.shapes import NextView, StatusView, WorktreeStatus
from rapid_core.views.status import action_view, next_view, status_view, status_without_run
from rapid_core.workspace import git
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import CONFIG_FILE, Project, find_repository
from rapid_core.workspace.snapshot import take_snapshot


def next_step(project: Project) -> NextView:
    if journal := current_journal(project):
        return next_view(load_run_context(project, journal))
    load_config(project)
    return {"run": None, "action": action_view(_before_a_run(project))}


def status(project: Project) -> StatusView:
    return status_and_verdicts(project)[0]


def status_and_verdicts(project: Project) -> tuple[StatusView, Mapping[str, Verdict]]:
    """The status, and the verdict behind each of its gates."""
    if journal := current_journal(project):
        context = load_run_context(project, journal)
        return status_view(context), context.verdicts
    config = load_config(project)
    verdicts = read_verdicts(project, config, take_snapshot(project, read_only=True).digest)
    return status_without_run(verdicts, _before_a_run(project)), verdicts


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
    here = project.repository.worktree_name
    runs = (journal.run for worktree, journal in journals(project) if worktree == here)
    active = [run for run in runs if run.state == "active"]
    return start_action(partial(spell_command, project), active)

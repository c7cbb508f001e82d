"""Starting, reopening and aborting runs."""

from typing import Literal

from rapid_core.config.models import load_config
from rapid_core.errors import Refused
from rapid_core.gates.secrets import mask_note
from rapid_core.runs import events, journal
from rapid_core.runs.approvals.person import person_name, require_person
from rapid_core.runs.approvals.statements import Mode
from rapid_core.runs.base import choose_base, move
from rapid_core.runs.change import Change, check_name, scaffold
from rapid_core.runs.journal import require_active_run, require_repository
from rapid_core.runs.paperwork import withdraw_paperwork, write_run_file
from rapid_core.runs.policy import keep_copies, working_policy
from rapid_core.runs.receipts.files import is_merged, read_working
from rapid_core.runs.receipts.receipt import new_run_id, receipt_path
from rapid_core.runs.untracked import untracked_entries
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace import git, sparse
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.layout import CHANGES
from rapid_core.workspace.project import Project, Repository
from rapid_core.workspace.snapshot import take_snapshot

Outcome = Literal["started", "resumed", "reopened", "moved"]


def start(project: Project, name: str, mode: Mode | None, base: str | None) -> Outcome:
    repository = require_repository(project)
    load_config(project)
    check_name(name, project.root)
    sparse.require_checked_out(project, f"{CHANGES}/{name}/")
    outcome = _enter(project, repository, name, mode, base)
    active = require_active_run(project)
    if read_working(project, receipt_path(active.run.id)) is None:
        write_run_file(project, active.run)
    return outcome


def abort(project: Project, reason: str | None) -> str:
    """End the run without a receipt, leaving the work as it is. Gives the change's name."""
    require_person(spell_command(project, "abort"))
    if (found := journal.require_run(project)).run.state == "active":
        journal.take_up(project, found)
    active = require_active_run(project)
    reason = reason and mask_note(project, reason)
    active.record(events.Aborted(by=person_name(project), reason=reason))
    withdraw_paperwork(project, active.run)
    return active.run.change


def _enter(
    project: Project, repository: Repository, name: str, mode: Mode | None, base: str | None
) -> Outcome:
    branch = git.branch(repository)
    seen = journal.slot_mark(project, branch)
    active = journal.active_journal(project)
    if active is None and (visiting := journal.visiting_journal(project, name, base)):
        if visiting.run.state == "active":
            _refuse_another(project, visiting, name, mode)
        journal.take_up(project, visiting)
        return _enter(project, repository, name, mode, None)
    if active:
        _refuse_another(project, active, name, mode)
        if base:
            active.record(move(repository, active.run, base))
        return "resumed"
    earlier = _earlier_run(project, repository, name)
    if earlier is None:
        stream = _open(project, repository, name, mode, base)
        journal.occupy_slot(project, branch, stream, seen)
        return "started"
    if earlier.run.state == "finished":
        reopened = _reopening(project, repository, earlier, mode, base)
        earlier.record_if_unchanged(reopened)
        if base and reopened.id == earlier.run.id:
            earlier.record(move(repository, earlier.run, base))
    else:
        _refuse_another(project, earlier, name, mode)
        earlier.record(move(repository, earlier.run, base))
    journal.occupy_slot(project, branch, earlier.stream, seen)
    return "reopened" if earlier.run.state == "finished" else "moved"


def _refuse_another(
    project: Project, active: journal.Journal, name: str, mode: Mode | None
) -> None:
    run = active.run
    if run.change != name or mode not in (None, run.mode):
        raise Refused(
            f"The {run.mode} run for {run.change} is still active.",
            "Finish it, or use another branch or worktree, or have the person run "
            f"`{spell_command(project, 'abort')}`.",
        )


def _earlier_run(project: Project, repository: Repository, name: str) -> journal.Journal | None:
    """This change's latest run on this branch, or its active one on a branch that we have left."""
    branch, found = git.branch(repository), []
    for worktree, candidate in journal.journals(project, past=True):
        if worktree == repository.worktree_name and candidate.run.change == name:
            found.append(candidate)
    here = next((candidate for candidate in found if candidate.run.branch == branch), None)
    here = here and journal.with_arrivals(project, here)
    if here and here.run.state == "finished" and SpecTree(project.root).change_folder(name):
        return here
    if not (project.root / CHANGES / name).is_dir():
        return None
    left = (c for c in found if c.run.state == "active" and c.run.branch != branch)
    return next(left, None)


def _open(
    project: Project, repository: Repository, name: str, mode: Mode | None, base: str | None
) -> str:
    origin = _origin(project, repository, name, base)
    tree = SpecTree(project.root)
    change = Change(tree, name)
    if change.archived or not change.names:
        mode = mode or "feature"
        scaffold(tree, name, mode)
    elif mode == "chore" and change.has_deltas:
        raise Refused(
            f"{name} has deltas, so it is not a chore.", "Start it as a feature or a bugfix."
        )
    elif mode is None:
        mode = change.default_mode
    branch = git.branch(repository)
    started = events.Started(
        id=new_run_id(name), change=name, mode=mode, branch=branch, origin=origin
    )
    return journal.open_stream(project, started)


def _reopening(
    project: Project,
    repository: Repository,
    earlier: journal.Journal,
    mode: Mode | None,
    base: str | None,
) -> events.Reopened:
    run, origin = earlier.run, _origin(project, repository, earlier.run.change, base)
    # After a squash merge, the target has the receipt although this branch's base does not.
    if is_merged(project, run.id, [origin.base, *origin.targets]):
        return events.Reopened(id=new_run_id(run.change), mode=mode or run.mode, origin=origin)
    return events.Reopened(id=run.id, mode=mode or run.mode, origin=run.origin)


def _origin(
    project: Project, repository: Repository, name: str, requested: str | None
) -> events.Origin:
    base, targets = choose_base(repository, requested)
    policy = keep_copies(project, working_policy(project))
    untracked = _untracked_before(project, name) if base else {}
    return events.Origin(base=base, targets=targets, policy=policy, untracked=untracked)


def _untracked_before(project: Project, name: str) -> dict[str, str]:
    """The untracked files, but for those that the branch's last run wrote."""
    untracked = untracked_entries(project, take_snapshot(project))
    if (last := journal.current_journal(project)) is None:
        return untracked
    if last.run.change == name:
        return dict(untracked.items() & last.run.origin.untracked.items())
    final = last.run.approvals.get("final")
    written = final.final.work.paths if final else {}
    return {path: entry for path, entry in untracked.items() if path not in written}

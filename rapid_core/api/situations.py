"""Gathering what the run use cases work on."""

import shutil
import stat

from rapid_core.api import protected
from rapid_core.api.validate import spec_options
from rapid_core.errors import RapidError, Refused
from rapid_core.gates.selection import spec_gates
from rapid_core.runs.diffs import FileDiff
from rapid_core.runs.journal import Journal, current_journal
from rapid_core.runs.situation import Situation
from rapid_core.workspace.config import load_config
from rapid_core.workspace.project import Project, Repository
from rapid_core.workspace.snapshot import take_snapshot


def observe(project: Project, journal: Journal) -> Situation:
    """A run's situation now. This writes nothing."""
    config = load_config(project)
    lenient = any(
        gate.uses == "openspec" and not gate.strict for gate in spec_gates(config).values()
    )
    return Situation(
        project,
        config,
        journal,
        take_snapshot(project, read_only=True),
        spec_options(project.root, strict=not lenient, compat=False),
        list(map(as_diff, protected.outstanding(project))),
    )


def as_diff(change: protected.ProtectedChange) -> FileDiff:
    """The guard keeps no content for an empty folder or a very large file."""
    sides = ((change.before, change.before_mode), (change.after, change.after_mode))
    before, after = ((content or b"") if mode else None for content, mode in sides)
    modes = [mode for _, mode in sides if mode]
    unread = any(mode and content is None and not stat.S_ISDIR(mode) for content, mode in sides)
    remark = " to ".join(map(stat.filemode, modes)) if len(set(modes)) == 2 else ""
    if not remark and all(map(stat.S_ISDIR, modes)):
        remark = "empty folder"
    return FileDiff(change.path, before, after, remark, hidden=unread)


def require_repository(project: Project) -> Repository:
    if shutil.which("git") is None:
        raise RapidError("Runs need git, which is not on PATH.", "Install git.")
    if project.repository is None:
        raise RapidError(
            f"Runs need git, and {project.root} is not in a repository.", "Run `git init` there."
        )
    return project.repository


def require_run(project: Project) -> Journal:
    """This branch's latest run, active or not."""
    require_repository(project)
    journal = current_journal(project)
    if journal is None:
        raise Refused("There is no run on this branch.", "Start one with `rapid start CHANGE`.")
    return journal


def require_active_run(project: Project) -> Journal:
    journal = require_run(project)
    if journal.run.state != "active":
        raise Refused(
            f"The run for {journal.run.change} is {journal.run.state}.",
            f"Take it up again with `rapid start {journal.run.change}`.",
        )
    return journal

"""Feedback on a branch that has no run. It stands in a run file, until the branch is approved."""

import contextlib
from collections.abc import Iterable
from functools import partial

from rapid_core.runs.base import choose_base, find_target
from rapid_core.runs.comments import place_in_working_files
from rapid_core.runs.events import Rejected
from rapid_core.runs.next import Action, branch_feedback_action
from rapid_core.runs.receipts import files
from rapid_core.runs.receipts.receipt import Unreadable, id_prefix
from rapid_core.runs.receipts.run_file import RunFile, parse_run_file
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import RUNS_FOLDER, Project
from rapid_core.workspace.snapshot import take_snapshot, uses_git


def feedback_files(project: Project) -> list[RunFile]:
    """The run files that hold rejections of this branch as such. Mostly there are none."""
    start = f"{RUNS_FOLDER}/{id_prefix('diff')}"
    if not (uses_git(project) and any(project.root.glob(f"{start}*.json"))):
        return []
    assert project.repository
    target = find_target(project.repository, choose_base(project.repository, None)[1])
    found = []
    for path, content in (files.new_working_files(project, target.fork) if target else {}).items():
        if path.startswith(start):
            with contextlib.suppress(Unreadable):  # `rapid review` says so.
                found.append(parse_run_file(content, path, project.prefix))
    return [file for file in found if file.mode == "diff"]


def rejections_in(run_files: Iterable[RunFile]) -> list[Rejected]:
    return [rejection for file in run_files for rejection in file.rejections]


def feedback_action(project: Project) -> Action | None:
    """What the agent is to do about such feedback, if any stands."""
    if not (rejections := rejections_in(feedback_files(project))):
        return None
    content = take_snapshot(project, read_only=True).digest
    return branch_feedback_action(
        partial(spell_command, project),
        rejections,
        place_in_working_files(project, (c for each in rejections for c in each.comments)),
        project.prefix,
        is_answered=all(rejection.subject != content for rejection in rejections),
    )

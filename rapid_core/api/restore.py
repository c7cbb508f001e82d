"""Putting back the protected files that the agent changed."""

import os
from collections.abc import Callable
from pathlib import Path

from rapid_core.errors import RapidError, Refused
from rapid_core.guard.outcome import restoring
from rapid_core.guard.outcome.versions import PathChange, without_implied_folders
from rapid_core.runs.approvals.person import require_person
from rapid_core.text import listed
from rapid_core.workspace.project import Project

Confirm = Callable[[list[PathChange], dict[str, str]], bool]
"""Asks about the changes to undo, and the archived changes that would be moved back."""


def restore(project: Project, paths: list[Path], confirm: Confirm) -> restoring.Restored:
    """Put back what is outstanding, or only `paths`, which are absolute. For a person only.

    Rapid cannot tell who wrote during a call, so it asks before it replaces a file not named.
    """
    require_person("rapid restore")
    # The last name is not resolved, because a symlink may be the very thing to undo.
    located = (Path(os.path.realpath(path.parent), path.name) for path in paths)
    names = [Path(os.path.relpath(path, project.root)).as_posix() for path in located]
    planned = restoring.preview(project, names)
    if names and not planned:
        raise RapidError(
            f"Rapid has no change to undo at {listed(names)}.",
            "Run `rapid restore` alone to undo all that the agent changed.",
        )
    if any(_loses_content(change) and change.path not in names for change in planned):
        moves = restoring.archived_changes(project, planned)
        if not confirm(without_implied_folders(planned), moves):
            raise Refused(
                "Nothing was restored.",
                "Name the files to put back, or keep them with `rapid approve protected`.",
            )
        if restoring.preview(project, names) != planned:
            raise Refused("The files changed meanwhile, so nothing was restored.", "Run it again.")
    done = restoring.restore(project, names)
    return done._replace(changes=without_implied_folders(done.changes))


def _loses_content(change: PathChange) -> bool:
    earlier = change.before.digest if change.before else ""
    return change.after is not None and change.after.digest not in ("", earlier)

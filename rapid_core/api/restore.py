"""Putting back the protected files that the agent changed."""

import os
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.guard.outcome import restoring
from rapid_core.guard.outcome.versions import PathChange, without_implied_folders
from rapid_core.ledger.contents import contents_of
from rapid_core.runs.approvals.person import require_person
from rapid_core.text import listed
from rapid_core.workspace.project import Project


def restore(project: Project, paths: list[Path]) -> dict[PathChange, Path | None]:
    """Put back what is outstanding, or only `paths`, which are absolute. For a person only.

    Gives each change that was undone, with the copy of what it replaced.
    """
    require_person("rapid restore")
    # The last name is not resolved, because a symlink may be the very thing to undo.
    located = (Path(os.path.realpath(path.parent), path.name) for path in paths)
    names = [Path(os.path.relpath(path, project.root)).as_posix() for path in located]
    changes = without_implied_folders(restoring.restore(project, names))
    if names and not changes:
        raise RapidError(
            f"Rapid has no change to undo at {listed(names)}.",
            "Run `rapid restore` alone to undo all that the agent changed.",
        )
    kept = contents_of(project).path
    return {c: kept(c.after.digest) if c.after and c.after.digest else None for c in changes}

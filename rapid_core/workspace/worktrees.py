"""Finding the project, and the worktree of its repository, that a path belongs to."""

import contextlib
import os
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.text import inert_line
from rapid_core.workspace.project import (
    NoProject,
    Project,
    Repository,
    find_project,
    find_repository,
)


def find_project_or_folder(directory: Path) -> Project:
    """The project at or above `directory`; failing that, one there whose rapid.toml is gone."""
    folder = Path(os.path.realpath(directory))
    if folder.is_dir():
        with contextlib.suppress(NoProject):
            return find_project(folder)
    return Project(folder, find_repository(folder))


def project_in_worktree(project: Project, path: Path) -> Project:
    """`project` in the worktree that holds `path`; unchanged if none of its worktrees does.

    This starts no git. The other worktree's branch may have no rapid.toml.
    """
    found = project.repository and worktree_holding(project.repository, path)
    return Project(found.worktree / project.prefix, found) if found else project


def path_to_check(project: Project, path: Path) -> str:
    """The absolute path. One outside the worktree is refused, or it would seem to pass."""
    location = Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))
    holder = project_in_worktree(project, location.parent if location.is_symlink() else location)
    if holder != project or not location.is_relative_to(project.top):
        raise RapidError(
            f"{inert_line(str(path))} is outside the worktree {project.top}.",
            "Name a file of this project, or name its project: -C, or `directory` over MCP.",
        )
    return str(location)


def worktree_holding(repository: Repository, path: Path) -> Repository | None:
    """The worktree of this repository that holds `path`, also inside a nested repository."""
    resolved = Path(os.path.realpath(path))
    for folder in (resolved, *resolved.parents):
        found = find_repository(folder) if os.path.lexists(folder / ".git") else None
        if found and found.common_dir == repository.common_dir:
            return found
    return None

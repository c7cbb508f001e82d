"""Which project a caller means, when one server serves all of a repository's worktrees."""

import contextlib
import functools
import os
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.text import listed
from rapid_core.workspace import git
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.project import (
    CONFIG_FILE,
    NoProject,
    Project,
    Repository,
    existing_folder,
    find_project,
    find_repository,
    worktree_holding,
)
from rapid_core.workspace.snapshot import uses_git


def choose_project(home: Path, directory: str | None, *, afresh: bool = False) -> Project:
    """The project that holds `directory`; without one, the only project that could be meant.

    `home` is where the server was started. Nothing outside its repository is served.
    Only `afresh` is sure to count a rapid.toml that git and Rapid have not yet touched.
    """
    if afresh:
        _project_roots.cache_clear()
    home = existing_folder(home)
    repository = find_repository(home)
    if directory is None:
        folder, candidates = home, _around(home) + _in_other_worktrees(home, repository)
    else:
        folder = existing_folder(home / directory)
        _require_served(folder, home, repository)
        candidates = _project_holding(folder, repository) or _below(folder)
    if len(candidates) > 1:
        raise RapidError(
            "More than one project could be meant.",
            "Pass `directory`: the absolute path of the folder you are working in. "
            f"The projects are {listed([str(project.root) for project in candidates], most=20)}.",
        )
    if not candidates and not afresh:
        return choose_project(home, directory, afresh=True)
    if not candidates:
        raise NoProject(
            f"There is no {CONFIG_FILE} in {folder}, above it or below it.",
            "Ask the person to run `rapid init` in the project's folder. "
            "If the project is elsewhere in this repository, pass its folder as `directory`.",
        )
    return candidates[0]


def _require_served(folder: Path, home: Path, repository: Repository | None) -> None:
    if repository:
        served = str(repository.worktree) + " and its worktrees"
        inside = worktree_holding(repository, folder) is not None
    else:
        root = next((project.root for project in _project_holding(home, None)), home)
        served, inside = str(root), folder.is_relative_to(root)
    if not inside:
        raise RapidError(
            f"{folder} is outside what this server serves: {served}.",
            "Pass a `directory` inside it, or run the `rapid` command in that folder.",
        )


def _around(folder: Path) -> list[Project]:
    return list(dict.fromkeys(_project_holding(folder, None) + _below(folder)))


def _project_holding(folder: Path, repository: Repository | None) -> list[Project]:
    with contextlib.suppress(NoProject):
        return [find_project(folder)]
    inner = find_repository(folder)
    if repository and inner and inner.common_dir != repository.common_dir:
        return _project_holding(inner.worktree.parent, repository)
    return []


def _in_other_worktrees(home: Path, repository: Repository | None) -> list[Project]:
    """An agent may have moved to one of these since the server started."""
    if repository is None or not uses_git(Project(home, repository)):
        return []
    others = [top for top in git.worktrees(repository) if top != repository.worktree]
    return [project for top in others for project in _below(top)]


def _below(folder: Path) -> list[Project]:
    repository = find_repository(folder)
    if repository is None or not uses_git(Project(folder, repository)):
        return []
    # Listing costs as much as a status, so it is repeated only when a project may have appeared:
    # git's index has changed, or Rapid has begun to keep a cache for another project.
    caches = os.listdir(repository.cache_dir) if repository.cache_dir.is_dir() else []
    version = (signature_of(repository.git_dir / "index"), frozenset(caches))
    return [
        Project(root, repository)
        for root in _project_roots(repository, version)
        if root.is_relative_to(folder) and (root / CONFIG_FILE).exists()
    ]


@functools.lru_cache(maxsize=64)
def _project_roots(repository: Repository, _version: object) -> list[Path]:
    paths = git.visible_files(repository.worktree)
    found = {path for path in paths if f"/{path}".endswith(f"/{CONFIG_FILE}")}
    return sorted((repository.worktree / path).parent for path in found)

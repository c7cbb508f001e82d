"""The folders an editor works in: each holds a rapid.toml, an `openspec/`, or both."""

import os
from collections.abc import Iterator
from pathlib import Path

from rapid_core.workspace.layout import OPENSPEC
from rapid_core.workspace.project import CONFIG_FILE, Project, find_repository

MARKERS = frozenset((CONFIG_FILE, OPENSPEC))


def holds(folder: str | Path, path: str | Path) -> bool:
    """Like `path.is_relative_to(folder)`, but fast enough for a checkout's flood of events."""
    return f"{path}{os.sep}".startswith(f"{str(folder).rstrip(os.sep)}{os.sep}")


def is_root(folder: Path) -> bool:
    return os.path.exists(folder / CONFIG_FILE) or os.path.isdir(folder / OPENSPEC)


def project_at(root: Path) -> Project | None:
    return Project(root, find_repository(root)) if os.path.exists(root / CONFIG_FILE) else None


def folders_above(start: Path) -> Iterator[Path]:
    """`start` and its parents, as far as the nearest project or the top of the worktree."""
    for folder in (start, *start.parents):
        yield folder
        if os.path.exists(folder / CONFIG_FILE) or os.path.exists(folder / ".git"):
            return


def markers_above(folder: Path) -> set[Path]:
    """Where a project that holds `folder` may appear: within its repository, if it has one."""
    above = folders_above(folder) if find_repository(folder) else ()
    return {each / marker for each in above for marker in MARKERS}


def resolve_links(path: Path) -> Path:
    """Follow links down to `openspec/` only, since a spec is known by its place in that."""
    specs = next((folder for folder in path.parents if folder.name == OPENSPEC), None)
    if specs is None:
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(specs.parent), path.relative_to(specs.parent))

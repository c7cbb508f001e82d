"""Remembering the boxes that Rapid itself has ticked, so that a tick reruns no command."""

import contextlib
import os
from collections.abc import Iterator

from rapid_core.workspace import cache, git
from rapid_core.workspace.listing import Entry, Snapshot
from rapid_core.workspace.project import Project

_MOST_TICKS = 200


@contextlib.contextmanager
def ticking(project: Project, path: str) -> Iterator[None]:
    """Have what is done to this project file meanwhile count as no change of a gate's inputs."""
    name = project.prefix + path
    before = _object_id(project, name)
    yield
    ticks = _load(project)
    ticks[name, _object_id(project, name)] = ticks.get((name, before), before)
    cache.store(project.cache_dir / "gates" / "ticks", dict(list(ticks.items())[-_MOST_TICKS:]))


def without_ticks(project: Project, snapshot: Snapshot) -> Snapshot:
    """The snapshot as it was before those ticks."""
    return snapshot.with_changes(
        {
            os.fsencode(path): Entry(entry.mode, unticked)
            for (path, ticked), unticked in _load(project).items()
            if (entry := snapshot.get(path)) and entry.id == ticked
        }
    )


def _load(project: Project) -> dict[tuple[str, str], str]:
    return cache.load(project.cache_dir / "gates" / "ticks") or {}


def _object_id(project: Project, path: str) -> str:
    (object_id,) = git.hash_files(project.top, [os.fsencode(path)], bool).values()
    return object_id

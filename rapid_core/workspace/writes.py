"""Finding the files that were written after a time, even if their content is back."""

import os
import stat
import time
from collections.abc import Sequence
from pathlib import Path

from rapid_core.workspace import git
from rapid_core.workspace.identity import CLOCK_LAG, changed_at
from rapid_core.workspace.listing import SUBMODULE, Snapshot
from rapid_core.workspace.project import Project, find_repository
from rapid_core.workspace.snapshot import take_snapshot, uses_git

_SMALL_LISTING = 50_000  # About 600 files.
_INDEX_MARGIN = 2_000_000_000


def written_since(project: Project, snapshot: Snapshot, since_ns: int) -> set[str]:
    """The snapshot's files that were written after a time."""
    return written_among(project, snapshot, rewritten_files(project, snapshot), since_ns)


def rewritten_files(project: Project, snapshot: Snapshot) -> list[str] | None:
    """The tracked files that were written since git last noted them; None if asking won't pay."""
    is_large = len(snapshot.records) > _SMALL_LISTING
    return git.rewritten_files(project.top) if is_large and uses_git(project) else None


def written_among(
    project: Project, snapshot: Snapshot, rewritten: Sequence[str] | None, since_ns: int
) -> set[str]:
    """Like `written_since`, given what `rewritten_files` said."""
    now = time.time_ns()

    def is_recent(path: str, margin: int = 0) -> bool:
        try:
            status = os.lstat(path)
        except OSError:
            return False
        times = () if stat.S_ISDIR(status.st_mode) else (status.st_mtime_ns, status.st_ctime_ns)
        return any(since_ns - margin < each <= now for each in times)

    unstaged, repository = list(map(os.fsdecode, snapshot.unstaged)), project.repository
    # Git finds the suspects only by an index that is over a second older than they.
    if rewritten is None or (
        repository and is_recent(f"{repository.git_dir}/index", _INDEX_MARGIN)
    ):
        suspects = snapshot.paths()
    else:
        suspects = list(filter(snapshot.get, [*rewritten, *unstaged]))
    top = f"{project.top}/"
    written = {path for path in suspects if is_recent(top + path)}
    for path in unstaged:
        entry, folder = snapshot.get(path), project.top / path
        if entry and entry.mode == SUBMODULE and (folder / ".git").exists():
            inner = Project(folder, find_repository(folder))
            written |= {f"{path}/{p}" for p in written_since(inner, take_snapshot(inner), since_ns)}
    return written


def is_untouched(folder: Path, since_ns: int) -> bool:
    """Whether it is sure that nothing in a folder was written, made or removed after a time."""
    try:
        paths = [folder, *folder.rglob("*")]
        return all(changed_at(os.stat(path)) < since_ns - CLOCK_LAG for path in paths)
    except OSError:
        return False

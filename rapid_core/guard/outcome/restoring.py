"""Putting protected files back. Whenever this is killed, nothing is lost and it can be rerun."""

import errno
import os
import shutil
import stat
import time
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from rapid_core.errors import RapidError
from rapid_core.guard.outcome.change_log import ChangeLog
from rapid_core.guard.outcome.check import state_folder
from rapid_core.guard.outcome.versions import PathChange, Version, is_folder, read_version
from rapid_core.guard.zones import CLUTTER
from rapid_core.ledger.contents import contents_of
from rapid_core.text import listed
from rapid_core.workspace.files import sync_folder, write_atomically
from rapid_core.workspace.layout import ARCHIVE, CHANGES, without_date
from rapid_core.workspace.project import Project


class Restored(NamedTuple):
    changes: list[PathChange]
    kept_in: Path
    """The folder that holds what was replaced, under its own paths."""
    unarchived: dict[str, str]
    """Each change that left the archive, and the folder that it is in again."""


def preview(project: Project, paths: list[str]) -> list[PathChange]:
    """What `restore` would undo. This writes nothing."""
    log = ChangeLog(project)
    disowned = (
        change._replace(after=read_version(str(project.root / change.path))[0])
        for change in _disowned(log, paths)
    )
    changes = [*_changes_at(log.outstanding(with_leftovers=True), paths), *disowned]
    return sorted(change for change in changes if change.before != change.after)


def restore(project: Project, paths: list[str]) -> Restored:
    """Undo the standing changes at or below `paths`, or all of them, keeping what is replaced."""
    staging = state_folder(project) / "staging"
    with FileLock(staging.with_suffix(".lock")):
        log = ChangeLog(project)
        log.add("changed", _disowned(log, paths))
        for change in _changes_at(log.outstanding(), paths):
            _make_readable(project.root / change.path, change.after)
        changes = _changes_at(log.outstanding(with_leftovers=True), paths)
        _require_copies(project, changes)
        name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(2).hex()}"
        kept_in = project.data_dir / "replaced" / name
        changes = [_keep_copy(project, change, kept_in) for change in changes]
        log.add("restoring", changes)
        unarchived = archived_changes(project, changes)
        for folder, active in unarchived.items():
            (project.root / folder).rename(project.root / active)
        _put_back(project, changes, staging)
        shutil.rmtree(staging, ignore_errors=True)
        log.close_what_is_back()
    return Restored(changes, kept_in, unarchived)


def archived_changes(project: Project, changes: list[PathChange]) -> dict[str, str]:
    """Each change that was archived whole among these, with its folder if that is still free."""
    added, found = {path for path, before, _ in changes if before is None}, dict[str, str]()
    for path in sorted(added):
        parent, _, name = path.rpartition("/")
        folder = project.root / path
        if parent != ARCHIVE or without_date(name) == name or folder.is_symlink():
            continue
        files = (each for each in folder.rglob("*") if not each.name.startswith(CLUTTER))
        inside = {each.relative_to(project.root).as_posix() for each in files}
        active = f"{CHANGES}/{without_date(name)}"
        is_free = active not in found.values() and not os.path.lexists(project.root / active)
        if is_free and inside and inside <= added:
            found[path] = active
    return found


def _disowned(log: ChangeLog, paths: list[str]) -> list[PathChange]:
    """Naming an unattributed change disowns it."""
    standing = {change.path for change in log.outstanding()}
    named = _changes_at(log.unattributed_changes(), paths) if paths else []
    return [change for change in named if change.path not in standing]


def _changes_at(changes: list[PathChange], paths: list[str]) -> list[PathChange]:
    """The changes at or below the paths, and those of the folders above them."""
    wanted = [f"{path}/".removeprefix("./") for path in paths] or [""]
    return [
        change
        for change in changes
        if any(f"{change.path}/".startswith(x) or x.startswith(f"{change.path}/") for x in wanted)
    ]


def _make_readable(path: Path, version: Version | None) -> None:
    """Give the owner back the permission to read a path, so that a copy can be kept."""
    if version and not stat.S_ISLNK(version.mode):
        needed = stat.S_IRWXU if is_folder(version) else stat.S_IRUSR
        if not os.access(path, needed >> 6):
            path.chmod(stat.S_IMODE(version.mode) | needed)


def _require_copies(project: Project, changes: list[PathChange]) -> None:
    lacking = [
        path
        for path, before, _ in changes
        if before and not is_folder(before) and contents_of(project).get(before.digest) is None
    ]
    if lacking:
        raise RapidError(
            f"Rapid has no copy of the earlier {listed(lacking)}, so nothing was restored. It "
            "copies readable files of up to 64 MB.",
            "Restore the others by naming them. Put these back from git or a backup, or accept "
            "them with `rapid approve protected`.",
        )


def _keep_copy(project: Project, change: PathChange, folder: Path) -> PathChange:
    if change.after is None or not change.after.digest:
        return change
    version, content = read_version(str(project.root / change.path))
    copy = folder / change.path.replace("../", "")
    if content is not None:
        contents_of(project).put(content)
        write_atomically(copy, content, mode=0o600)
    elif version:  # Too large to hold in memory.
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project.root / change.path, copy)
    return change._replace(after=version)


def _put_back(project: Project, changes: list[PathChange], staging: Path) -> None:
    for name, before, after in reversed(changes):
        if after and (before is None or is_folder(before) != is_folder(after)):
            _remove(project.root / name, after)
    for name, before, _ in changes:
        if is_folder(before):
            (project.root / name).mkdir(parents=True, exist_ok=True)
        elif before:
            content = contents_of(project).get(before.digest) or b""
            _replace(project.root / name, content, before.mode, staging / "next")
    for name, before, _ in reversed(changes):
        if before and is_folder(before):
            (project.root / name).chmod(stat.S_IMODE(before.mode))


def _remove(path: Path, version: Version) -> None:
    if not is_folder(version):
        path.unlink(missing_ok=True)
    elif path.exists() and not any(path.iterdir()):  # What is left in it is not the agent's.
        path.rmdir()


def _replace(path: Path, content: bytes, mode: int, staged: Path) -> None:
    """Replace a file with one made beside the ledger, so a kill leaves no stray among the specs."""
    staged.parent.mkdir(parents=True, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    staged.unlink(missing_ok=True)
    _create(staged, content, mode)
    try:
        staged.replace(path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        path.unlink(missing_ok=True)
        _create(path, content, mode)
    sync_folder(path.parent)


def _create(path: Path, content: bytes, mode: int) -> None:
    if stat.S_ISLNK(mode):
        path.symlink_to(os.fsdecode(content))
    else:
        write_atomically(path, content, mode=stat.S_IMODE(mode))

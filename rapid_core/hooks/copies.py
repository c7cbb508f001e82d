"""Copies of uncommitted files, by which to see later what an agent made of them."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from rapid_core.hooks.sessions import newest_first, remove_files
from rapid_core.workspace import git
from rapid_core.workspace.files import (
    read_if_present,
    stored_size,
    with_line_feeds,
    write_atomically,
)
from rapid_core.workspace.identity import blob_id
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project

_LARGEST = 1_000_000
_MOST_AT_ONCE = 200
_MOST_KEPT = 1000


def keep_copies(project: Project, snapshot: Snapshot) -> None:
    """Copy the snapshot's files that git does not have, within limits."""
    folder, is_new = _folder(project), False
    for path in map(os.fsdecode, snapshot.unstaged[:_MOST_AT_ONCE]):
        entry, file = snapshot.get(path), project.top / path
        if entry and not (folder / entry.id).exists() and _is_small_file(file):
            with contextlib.suppress(OSError):
                content = file.read_bytes()
                if entry.id in (
                    blob_id(c, like=entry.id) for c in (content, with_line_feeds(content))
                ):
                    write_atomically(folder / entry.id, content, mode=0o600, durable=False)
                    is_new = True
    if is_new:
        remove_files(file for _, file in newest_first(folder)[_MOST_KEPT:])


def read_contents(project: Project, ids: Collection[str]) -> dict[str, bytes]:
    """The contents with these object ids, as far as a copy or the repository has them."""
    copies = {id_: read_if_present(_folder(project) / id_) for id_ in ids if id_}
    found = {id_: content for id_, content in copies.items() if content is not None}
    if project.repository and (rest := copies.keys() - found.keys()):
        present = rest - git.unfetched(project.repository, rest)
        found |= git.read_objects(project.repository, present, largest=_LARGEST)
    return found


def _is_small_file(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and stored_size(file) <= _LARGEST


def _folder(project: Project) -> Path:
    return project.cache_dir / "copies"

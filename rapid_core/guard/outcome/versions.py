"""What a path held at one moment."""

import hashlib
import os
import stat
from typing import NamedTuple

from rapid_core.workspace.identity import file_hash

LARGEST_COPY = 64 * 1024 * 1024


class Version(NamedTuple):
    mode: int  # With the bits that tell a file from a folder or a symlink.
    digest: str  # Of the content, or of a symlink's target. Empty if there is none to read.


class PathChange(NamedTuple):
    """Two versions of a path, which is relative to the project. None means nothing is there."""

    path: str
    before: Version | None
    after: Version | None


def read_version(path: str) -> tuple[Version | None, bytes | None]:
    """What is there now, and its content unless it has none or is too large to keep."""
    try:
        status = os.lstat(path)
    except OSError:
        return None, None
    content = None
    try:
        if stat.S_ISLNK(status.st_mode):
            content = os.fsencode(os.readlink(path))
        elif stat.S_ISREG(status.st_mode):
            if status.st_size > LARGEST_COPY:
                return Version(status.st_mode, file_hash(path)), None
            with open(path, "rb") as file:
                content = file.read()
    except OSError:
        pass
    digest = "" if content is None else hashlib.sha256(content).hexdigest()
    return Version(status.st_mode, digest), content


def is_folder(version: Version | None) -> bool:
    return version is not None and stat.S_ISDIR(version.mode)


def folders_above(paths: list[str]) -> set[str]:
    return {path[:end] for path in paths for end, char in enumerate(path) if char == "/"}


def without_implied_folders(changes: list[PathChange]) -> list[PathChange]:
    """Leave out a folder that only came or went with the files in it."""
    above = folders_above([change.path for change in changes])
    return [
        change
        for change in changes
        if change.path not in above or None not in change[1:] or not any(map(is_folder, change[1:]))
    ]

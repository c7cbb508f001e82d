"""Telling whether a file changed: cheaply by its metadata, or surely by its content."""

import contextlib
import hashlib
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from rapid_core.workspace.files import is_absence, stored_size
from rapid_core.workspace.project import Project

Signature = tuple[int, int, int, int, int]

_SECOND = 1_000_000_000
CLOCK_LAG = _SECOND // 50
"""By how many nanoseconds a file's times may lag the clock."""


def signature(status: os.stat_result) -> Signature:
    """Metadata that any write changes, even one that restores the size and modification time."""
    return (status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def signature_of(path: Path) -> Signature | None:
    try:
        return signature(path.stat())
    except OSError as error:
        if is_absence(error):
            return None
        raise


def changed_at(status: os.stat_result) -> int:
    """When a file last changed, in nanoseconds. On Windows `st_ctime` is when it was made."""
    if sys.platform == "win32":
        return max(status.st_mtime_ns, status.st_ctime_ns)
    return status.st_ctime_ns


def is_settled(status: os.stat_result) -> bool:
    """Whether the file system's clock has ticked since the last write, so the next will show."""
    changed = changed_at(status)
    return time.time_ns() - changed > (2 * _SECOND if changed % _SECOND == 0 else CLOCK_LAG)


def file_hash(path: str | Path) -> str:
    """The SHA-256 of a file; empty if it cannot be read."""
    if not stored_size(path):
        return hashlib.sha256().hexdigest() if os.path.isfile(path) else ""
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def file_hashes(project: Project, paths: Iterable[str]) -> dict[str, str]:
    """The `file_hash` of each project path."""
    return {path: file_hash(os.path.join(project.root, path)) for path in paths}


def blob_id(content: bytes, *, like: str) -> str:
    """The id that git gives this content, in the object format of the id `like`."""
    algorithm = hashlib.sha256 if len(like) == 64 else hashlib.sha1
    return algorithm(b"blob %d\0%b" % (len(content), content)).hexdigest()

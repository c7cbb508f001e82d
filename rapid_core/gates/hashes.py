"""Telling by content whether single files changed."""

import contextlib
import hashlib
import os
from collections.abc import Iterable

from rapid_core.workspace.files import stored_size
from rapid_core.workspace.project import Project


def file_hashes(project: Project, paths: Iterable[str]) -> dict[str, str]:
    """The SHA-256 of each file; empty for one that cannot be read."""
    return {path: _sha256(os.path.join(project.root, path)) for path in paths}


def _sha256(path: str) -> str:
    if not stored_size(path):
        return hashlib.sha256().hexdigest() if os.path.isfile(path) else ""
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""

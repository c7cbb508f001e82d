"""File contents that events refer to, kept beside the ledger and out of `git gc`'s reach."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from rapid_core.workspace.files import read_if_present, write_atomically
from rapid_core.workspace.project import Project


@dataclass(frozen=True)
class Contents:
    folder: Path

    def put(self, content: bytes) -> str:
        """Store `content` durably, and return its SHA-256."""
        digest = hashlib.sha256(content).hexdigest()
        if read_if_present(self.path(digest)) != content:
            write_atomically(self.path(digest), content, mode=0o600)
        return digest

    def get(self, digest: str) -> bytes | None:
        """The content, or None if its copy is missing or damaged."""
        content = read_if_present(self.path(digest))
        intact = content is not None and hashlib.sha256(content).hexdigest() == digest
        return content if intact else None

    def path(self, digest: str) -> Path:
        return self.folder / digest


def contents_of(project: Project) -> Contents:
    return Contents(project.data_dir / "contents")

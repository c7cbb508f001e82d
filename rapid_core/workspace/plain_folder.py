"""A snapshot without git: file metadata stands in for content."""

import contextlib
import os
from pathlib import Path

from rapid_core.workspace.identity import signature
from rapid_core.workspace.listing import FILE, Entry, Snapshot

# With no ignore rules to ask, skip the usual homes of dependencies and build output.
_SKIPPED = frozenset(("__pycache__", "build", "dist", "node_modules", "target", "venv"))


def folder_snapshot(top: Path) -> Snapshot:
    entries: dict[bytes, Entry | None] = {}
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [s for s in subfolders if not is_skipped_folder(s)]
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(top).parts)
        for name in names:
            if not _is_hidden(name):
                with contextlib.suppress(FileNotFoundError):
                    facts = signature(os.lstat(os.path.join(folder, name)))
                    entries[os.fsencode(prefix + name)] = Entry(FILE, "-".join(map(str, facts)))
    return Snapshot().with_changes(entries)


def is_skipped_folder(name: str) -> bool:
    return name in _SKIPPED or _is_hidden(name)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") and name != ".rapid"

"""What a gate's verdict depends on, reduced to a cache key."""

import contextlib
import hashlib
import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from rapid_core.config.models import Gate
from rapid_core.gates.environment import dependency_folders
from rapid_core.workspace import git
from rapid_core.workspace.globs import Matcher, matcher
from rapid_core.workspace.identity import signature, signature_of
from rapid_core.workspace.listing import SUBMODULE, Snapshot
from rapid_core.workspace.project import Project

_GLOB_CHARACTER = re.compile(r"[*?\[\]{}!\\]")


class Surroundings(NamedTuple):
    """What gates may read although git ignores it."""

    key: str
    """Identifies the `.env*` files and the dependencies."""
    ignored: list[str]
    """The ignored files, from the repository's root, bar those in ignored folders."""


def input_matcher(project: Project, gate: Gate) -> Matcher:
    """Whether a repository path is among a gate's declared `inputs`."""
    prefix = _GLOB_CHARACTER.sub(r"\\\g<0>", project.prefix)
    return matcher(
        tuple(
            "!" * pattern.startswith("!") + _from_top(prefix, pattern.removeprefix("!"))
            for pattern in gate.inputs or ()
        )
    )


def content_key(project: Project, gate: Gate, snapshot: Snapshot, ignored: list[str]) -> str | None:
    """Identifies the content that the gate reads; None if the snapshot has none of it."""
    if not snapshot.under(project.prefix).records:  # Git ignores the whole project.
        return None
    if gate.inputs is None:
        return snapshot.digest
    is_input = input_matcher(project, gate)
    declared = snapshot.matching(is_input)
    unlisted = [
        state for glob in gate.inputs for state in _beyond_snapshot(project, glob, snapshot)
    ]
    unlisted += [(path, signature_of(project.top / path)) for path in filter(is_input, ignored)]
    if not declared.records and not unlisted:
        return None
    # A submodule is one entry, which a glob for files inside it would miss.
    submodules = re.findall(rb"\0%b [^\0]+" % SUBMODULE.encode(), b"\0" + snapshot.records)
    return digest(declared.digest, unlisted, submodules)


def read_surroundings(project: Project) -> Surroundings:
    listing = git.ignored_paths(project.top)
    ignored = [path for path in listing if not path.endswith("/")]
    env_files = [path for path in ignored if posixpath.basename(path).startswith(".env")]
    key = digest(
        [(path, signature_of(project.top / path)) for path in env_files],
        [(str(folder), _installed(folder)) for folder in dependency_folders(project)],
    )
    return Surroundings(key, ignored)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _from_top(prefix: str, pattern: str) -> str:
    path = posixpath.normpath(prefix + pattern)
    return "**" if path == "." else path


def _beyond_snapshot(project: Project, glob: str, snapshot: Snapshot) -> list[object]:
    """The state of the files where a glob begins, if that is ignored or outside the repository."""
    literal = _GLOB_CHARACTER.split(glob)[0]
    start = literal if literal == glob else posixpath.dirname(literal)
    base = posixpath.normpath(project.prefix + start)
    location = project.top / base
    listed = not location.is_symlink() and (
        snapshot.get(base) or snapshot.under(f"{base}/").records
    )
    if not start or base == "." or listed:
        return []
    files = [location] if location.is_file() else sorted(location.rglob("*"))
    return [(str(file), signature_of(file)) for file in files if file.is_file()]


def _installed(folder: Path) -> list[object]:
    """Installing, upgrading or removing a package shows in the folder's own entries."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return [
            (entry.name, signature(entry.stat(follow_symlinks=False)))
            for entry in sorted(entries, key=lambda entry: entry.name)
            if not _is_tool_cache(entry)
        ]
    return []


def _is_tool_cache(entry: os.DirEntry[str]) -> bool:
    hidden = entry.name.startswith(".") and entry.name not in (".bin", ".pnpm")
    return entry.name == "__pycache__" or (hidden and entry.is_dir())

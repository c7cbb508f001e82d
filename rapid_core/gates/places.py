"""Where each gate's records, logs, locks and other state are kept."""

import contextlib
import hashlib
import re
import time
from collections.abc import Collection
from pathlib import Path
from typing import Literal, get_args

from rapid_core.workspace.project import Project

Kind = Literal[
    "confined",
    "episodes",
    "locks",
    "logs",
    "orders",
    "prose",
    "records",
    "retired",
    "running",
    "standby",
    "unconfined",
]
# Records are no cache: sign-offs are among them. Editors watch the folder that holds these.
_RESULTS = ("records", "retired", "running")
# Another branch may still have the gate.
_KEEP_UNUSED_SECONDS = 14 * 24 * 3600


def folder_of(project: Project, kind: Kind) -> Path:
    return (project.results_dir if kind in _RESULTS else project.cache_dir / "gates") / kind


def gate_file(project: Project, kind: Kind, gate: str, suffix: str = "") -> Path:
    return folder_of(project, kind) / (_stem(gate) + suffix)


def files_of(project: Project, kind: Kind) -> list[Path]:
    with contextlib.suppress(OSError):
        return sorted(folder_of(project, kind).iterdir())
    return []


def forget_other_gates(project: Project, gates: Collection[str]) -> None:
    """Delete what is left of gates that were renamed or removed."""
    stems = set(map(_stem, gates))
    for file in (file for kind in get_args(Kind) for file in files_of(project, kind)):
        if file.name.partition(".")[0] not in stems:
            with contextlib.suppress(OSError):
                if time.time() - file.stat().st_mtime > _KEEP_UNUSED_SECONDS:
                    file.unlink()


def _stem(gate: str) -> str:
    """A name of its own on any file system, those that ignore case included."""
    plain = re.sub(r"[^a-z0-9_-]", "", gate.lower())[:40]
    return plain if plain == gate else f"{plain}+{hashlib.sha256(gate.encode()).hexdigest()[:8]}"

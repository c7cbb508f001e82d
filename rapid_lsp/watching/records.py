"""The records of git and Rapid, outside a project's tree, whose change can alter its status."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from rapid_core.gates.store import folder_of
from rapid_core.ledger.database import FILE_NAME
from rapid_core.ledger.streams import ledger_of
from rapid_core.workspace.project import Project
from rapid_lsp.roots import holds

IGNORE_RULES = ("index", "exclude")
"""Git's files whose change can alter what it ignores."""

# On Linux a writer shows by closing the database, and the log would also show each reader.
_LEDGER_FILES = (FILE_NAME,) if sys.platform == "linux" else (FILE_NAME, f"{FILE_NAME}-wal")


def record_paths(project: Project) -> set[Path]:
    """Files, and folders whose entries count. No read by Rapid or git alters any of them."""
    paths = {folder_of(project, "records"), *(ledger_of(project).folder / n for n in _LEDGER_FILES)}
    repository = project.repository
    if repository is None:
        return {*paths, project.root / ".git" / "HEAD"}
    for git_dir in (repository.git_dir, *_submodules(repository.git_dir / "modules")):
        paths |= {git_dir / name for name in ("HEAD", "index", "reftable")}
    paths |= {
        repository.common_dir / n for n in ("packed-refs", "reftable", "config", "info/exclude")
    }
    for refs in (repository.common_dir / "refs" / kind for kind in ("heads", "remotes")):
        paths |= {refs, *(Path(folder) for folder, _, _ in os.walk(refs))}
    return paths


def is_affected(project: Project, changed: Iterable[Path]) -> bool:
    """Whether one of these paths lies in, or holds, the project's worktree or its records."""
    records = [project.repository.common_dir] if project.repository else []
    folders = (project.top, *(records or [project.cache_dir, project.data_dir]))
    return any(holds(folder, path) or holds(path, folder) for path in changed for folder in folders)


def _submodules(modules: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(modules):
        if "HEAD" in files:
            subfolders[:] = [name for name in subfolders if name == "modules"]
            yield Path(folder)

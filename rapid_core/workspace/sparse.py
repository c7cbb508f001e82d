"""Tracked files that a sparse checkout leaves out. They are not there, and yet not deleted."""

import os
import re
import shlex

from rapid_core.errors import RapidError
from rapid_core.text import inert_line
from rapid_core.workspace import git
from rapid_core.workspace.files import read_if_present
from rapid_core.workspace.project import RECEIPTS_FOLDER, Project
from rapid_core.workspace.snapshot import left_out_paths, uses_git


def left_out(project: Project, start: str) -> list[str]:
    """The project's paths that begin with `start` and are left out."""
    return [path for path in _outside(project, start) if not os.path.lexists(project.root / path)]


def is_outside(project: Project, path: str) -> bool:
    """Whether git would leave a tracked file out, although something may have written it since."""
    return path in _outside(project, path)


def _outside(project: Project, start: str) -> list[str]:
    if not (project.repository and project.repository.may_be_sparse and uses_git(project)):
        return []
    pattern = rb"\0%b(%b[^\0]*)" % tuple(re.escape(os.fsencode(x)) for x in (project.prefix, start))
    paths = map(os.fsdecode, re.findall(pattern, left_out_paths(project.repository)))
    return list(filter(None, paths))


def read_left_out(project: Project, paths: list[str]) -> dict[str, bytes]:
    """What git holds for paths that are left out."""
    if not (project.repository and paths):
        return {}
    entries = git.tracked_files(project.root, paths)
    blobs = git.read_objects(project.repository, (entry.id for entry in entries.values()))
    return {path: blobs[entry.id] for path, entry in entries.items() if entry.id in blobs}


def read_project_file(project: Project, path: str) -> bytes | None:
    """A file's content, from git if it is left out."""
    content = read_if_present(project.root / path)
    if content is None and path in left_out(project, path):
        return read_left_out(project, [path]).get(path)
    return content


def read_receipts(project: Project, start: str) -> list[bytes | None]:
    """The receipts whose names begin with `start`, in order, left out or not."""
    files = (project.root / RECEIPTS_FOLDER).glob(f"{start}*.json")
    here = {f"{RECEIPTS_FOLDER}/{file.name}": read_if_present(file) for file in files}
    kept = read_left_out(project, left_out(project, f"{RECEIPTS_FOLDER}/{start}"))
    return [content for _, content in sorted((here | kept).items())]


def require_checked_out(project: Project, path: str) -> None:
    """Refuse to go on without a file, or without all of a folder, whose path ends in `/`."""
    if any(path.endswith("/") or each == path for each in left_out(project, path)):
        raise RapidError(
            f"The sparse checkout leaves out {inert_line(project.prefix + path)}.",
            f"Run `{add_command(project, path)}` in {project.top}.",
        )


def add_command(project: Project, path: str) -> str:
    """The command that brings a file or folder into the sparse checkout."""
    assert project.repository
    wanted = project.prefix + path
    is_cone = git.setting(project.repository, "core.sparseCheckoutCone", kind="bool") == "true"
    pattern = wanted.rpartition("/")[0] if is_cone else f"/{wanted}"
    return f"git sparse-checkout add {inert_line(shlex.quote(pattern))}"

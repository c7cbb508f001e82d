"""Reading and writing receipts and run files, in a commit or among the working files."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping, Set

from rapid_core.errors import RapidError
from rapid_core.runs.receipts.receipt import (
    LARGEST_RECEIPT,
    Receipt,
    Unreadable,
    id_prefix,
    receipt_path,
    receipts_of,
)
from rapid_core.runs.receipts.run_file import RunFile, parse_run_file, run_file_path
from rapid_core.text import inert_line
from rapid_core.workspace import git, sparse
from rapid_core.workspace.files import stored_size, with_line_feeds, write_atomically
from rapid_core.workspace.json_style import json_style
from rapid_core.workspace.project import RECEIPTS_FOLDER, RUNS_FOLDER, Project

_FOLDERS = (RECEIPTS_FOLDER, RUNS_FOLDER)


def committed_paths(project: Project, commit: str | None) -> dict[str, str]:
    """The project path and the blob of each receipt and run file in a commit."""
    folders = [f"{folder}/" for folder in _FOLDERS]
    entries = git.list_tree(project.root, commit, folders).entries() if commit else {}
    return {path: entry.id for path, entry in entries.items() if _is_ours(path)}


def read_committed(project: Project, blobs: Mapping[str, str]) -> dict[str, bytes | None]:
    assert project.repository
    contents = git.read_objects(project.repository, blobs.values(), largest=LARGEST_RECEIPT)
    return {path: contents.get(blob) for path, blob in blobs.items()}


def working_paths(project: Project) -> list[str]:
    """The receipts and run files among the working files, left out by a sparse checkout or not."""
    paths = []
    for folder in _FOLDERS:
        paths += [f"{folder}/{file.name}" for file in (project.root / folder).glob("*.json")]
        paths += filter(_is_ours, sparse.left_out(project, f"{folder}/"))
    return sorted(paths)


def new_working_files(project: Project, fork: str) -> dict[str, bytes | None]:
    """The receipts that the fork lacks, and the run files that it lacks or has otherwise."""
    merged = committed_paths(project, fork)
    paths = (p for p in working_paths(project) if p not in merged or p.startswith(RUNS_FOLDER))
    contents = {path: read_working(project, path) for path in paths}
    before = read_committed(project, {path: merged[path] for path in contents if path in merged})
    return {
        path: content
        for path, content in contents.items()
        if path not in before or with_line_feeds(content or b"") != before[path]
    }


def read_working(project: Project, path: str) -> bytes | None:
    """A file's content; None if it is missing, no regular file, or too large."""
    file = project.root / path
    if os.path.lexists(file) and (
        file.is_symlink() or not 0 < stored_size(file) <= LARGEST_RECEIPT
    ):
        return None
    return sparse.read_project_file(project, path)


def may_hold_news(project: Project, run_id: str, known: Set[str]) -> bool:
    """Whether a run's files have a rejection or an unknown decision, without checking them."""
    for path in (run_file_path(run_id), receipt_path(run_id)):
        with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
            data = json.loads(read_working(project, path) or b"")
            if {each["id"] for each in data["decisions"]} - known or data["rejections"]:
                return True
    return False


def write_working(project: Project, path: str, paper: Receipt | RunFile) -> None:
    """Write a receipt or a run file as the project's formatter would."""
    file = project.root / path
    content = json_style(project.root, project.top).content(paper.model_dump())
    if project.relative(file) != path:
        raise RapidError(
            f"{inert_line(path)} is behind a symbolic link, so Rapid will not write it.",
            "Remove the link. If it came with the branch, find out who put it there.",
        )
    if read_working(project, path) != content:
        write_atomically(file, content)


def remove_working(project: Project, path: str) -> None:
    file = project.root / path
    if project.relative(file.parent) == path.rpartition("/")[0]:
        file.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # As git does, once the folder is empty.
            file.parent.rmdir()


def write_receipt(project: Project, receipt: Receipt) -> None:
    """Write a receipt, keeping the countersignatures that its decisions have."""
    path = receipt_path(receipt.run)
    there = receipts_of(receipt.change, [read_working(project, path)])
    if not any(each.decisions == receipt.decisions for each in there):
        write_working(project, path, receipt)


def merged_receipts(project: Project, tip: str, change: str) -> list[Receipt]:
    """The base's receipts for a change. They were verified when they were merged."""
    start = f"{RECEIPTS_FOLDER}/{id_prefix(change)}"
    blobs = {p: blob for p, blob in committed_paths(project, tip).items() if p.startswith(start)}
    return receipts_of(change, read_committed(project, blobs).values())


def is_merged(project: Project, run_id: str, commits: Iterable[str | None]) -> bool:
    """Whether any of these commits or refs holds a run's receipt."""
    assert project.repository
    path = project.prefix + receipt_path(run_id)
    return bool(git.read_objects(project.repository, (f"{c}:{path}" for c in commits if c)))


def run_file_history(project: Project, fork: str | None, run_id: str) -> list[RunFile]:
    """Each readable version of a run's file that the branch has committed."""
    assert project.repository
    path, versions = run_file_path(run_id), []
    commits = git.commits_touching(project.repository, fork, project.prefix + path) if fork else []
    names = (f"{commit}:{project.prefix}{path}" for commit in commits)
    for content in git.read_objects(project.repository, names, largest=LARGEST_RECEIPT).values():
        with contextlib.suppress(Unreadable):
            versions.append(parse_run_file(content, path, project.prefix))
    return versions


def _is_ours(path: str) -> bool:
    return path.endswith(".json") and path.rpartition("/")[0] in _FOLDERS

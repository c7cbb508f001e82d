"""Untracked files that are the person's own, and so no part of the work that is approved."""

import os
from collections.abc import Collection, Mapping
from itertools import takewhile

from rapid_core.runs.blobs import format_entry
from rapid_core.workspace import git
from rapid_core.workspace.layout import OPENSPEC
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import POLICY_FILES, Project
from rapid_core.workspace.snapshot import commit_snapshot

_MOST_MOVES = 100


def untracked_entries(project: Project, snapshot: Snapshot) -> dict[str, str]:
    """Each untracked file's entry. Specs and the policy are always part of the work."""
    governed = tuple(project.prefix + name for name in (f"{OPENSPEC}/", *POLICY_FILES))
    paths = git.untracked_files(project.top, [], ignored="without")
    entries = {p: format_entry(snapshot.get(p)) for p in paths if not p.startswith(governed)}
    return {path: entry for path, entry in entries.items() if entry}


def still_untracked(project: Project, snapshot: Snapshot, before: Mapping[str, str]) -> list[str]:
    """Those of the files that are neither tracked nor changed by now."""
    now = untracked_entries(project, snapshot) if before else {}
    return [path for path, entry in before.items() if now.get(path) == entry]


def bystanders(project: Project, snapshot: Snapshot, *, may_be_committed: bool) -> list[str]:
    """The untracked files that are no part of a branch that has no run to say when work began.

    Beside work that is all committed, that is each of them. Otherwise it is those that were there
    already when HEAD last moved.
    """
    repository, untracked = project.repository, list(untracked_entries(project, snapshot))
    assert repository
    if not untracked:
        return []
    head = git.commit_id(repository, "HEAD")
    if may_be_committed and without(snapshot, untracked) == commit_snapshot(repository, head):
        return untracked
    reflog = reversed(git.reflog(repository, "HEAD", last=_MOST_MOVES))
    moved = min((e.time for e in takewhile(lambda e: e.commit == head, reflog)), default=0)
    return [path for path in untracked if (project.top / path).lstat().st_mtime < moved]


def without(snapshot: Snapshot, paths: Collection[str]) -> Snapshot:
    return snapshot.with_changes(dict.fromkeys(map(os.fsencode, paths)))

"""Branches, commits and the history between them."""

import os
import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from rapid_core.workspace.files import read_if_present
from rapid_core.workspace.git.objects import fetch_objects, is_partial_clone
from rapid_core.workspace.git.process import lines, text
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.project import Repository


class ReflogEntry(NamedTuple):
    """A commit that a ref moved to, when it did so, and git's words for the reason."""

    commit: str
    time: int
    message: str


def branch(repository: Repository) -> str | None:
    """The branch checked out, or being rebased or bisected; None on a detached HEAD."""
    for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"):
        content = os.fsdecode(read_if_present(repository.git_dir / name) or b"").strip()
        ref = content.removeprefix("ref: ")
        if ref == "refs/heads/.invalid":  # The reftable format keeps the real HEAD elsewhere.
            ref = text(repository.worktree, "symbolic-ref", "-q", "HEAD", ok=(0, 1))
        if ref.startswith("refs/heads/"):
            return ref.removeprefix("refs/heads/")
        if ref and name == "BISECT_START":
            return ref
    return None


def refs_version(repository: Repository, refs: Iterable[str]) -> Hashable:
    """Differs whenever HEAD or one of these full refs has moved, without starting git."""
    common, head = repository.common_dir, read_if_present(repository.git_dir / "HEAD") or b""
    names = (*refs, os.fsdecode(head).removeprefix("ref: ").strip())
    shared = (common / "packed-refs", common / "shallow", common / "reftable/tables.list")
    stores = map(signature_of, (*shared, repository.git_dir / "reftable/tables.list"))
    loose = (read_if_present(common / name) for name in names)
    return (head, merge_head(repository), *loose, *stores)


def merge_head(repository: Repository) -> str | None:
    """The commit that a merge in progress is bringing in."""
    commits = (read_if_present(repository.git_dir / "MERGE_HEAD") or b"").split()
    return os.fsdecode(commits[0]) if commits else None


def commit_id(repository: Repository, ref: str) -> str | None:
    args = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return text(repository.worktree, *args, ok=(0, 1)) or None


def full_ref_name(repository: Repository, revision: str) -> str:
    """`refs/heads/main` for `main`; empty for a revision that is not a ref."""
    args = ("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision)
    return text(repository.worktree, *args)


def list_refs(repository: Repository, patterns: Iterable[str]) -> dict[str, str]:
    """The refs that match, each with the ref that it points to if it is symbolic."""
    args = ("for-each-ref", "--format=%(refname) %(symref)", "--", *patterns)
    return dict(line.partition(" ")[::2] for line in lines(repository.worktree, *args))


def refs_named(repository: Repository, revision: str) -> list[str]:
    """Each ref that a revision could begin with. Git would quietly prefer a tag to a branch."""
    name = re.split(r"[~^]|@\{", revision)[0]
    meanings = [f"refs/{kind}{name}" for kind in ("", "tags/", "heads/", "remotes/")]
    meanings += [name, f"refs/remotes/{name}/HEAD"]
    return [ref for ref in list_refs(repository, meanings) if ref in meanings]


def merge_base(repository: Repository, *commits: str) -> str | None:
    """Where the first commit left the others."""
    return text(repository.worktree, "merge-base", "--", *commits, ok=(0, 1)) or None


def commits_between(repository: Repository, older: str, newer: str) -> dict[str, list[str]]:
    """The commits that `newer` has and `older` lacks, each with its parents. Parents come first."""
    args = ("rev-list", "--topo-order", "--reverse", "--parents", newer, f"^{older}", "--")
    rows = map(str.split, lines(repository.worktree, *args))
    return {commit: parents for commit, *parents in rows}


def was_ever_committed(repository: Repository, commit: str, path: str) -> bool:
    """Whether the commit or any of its ancestors holds the path."""
    if is_partial_clone(repository):  # One without trees would connect once for each commit.
        rows = lines(repository.worktree, "rev-list", "--format=%T", commit, "--")
        fetch_objects(repository, rows[1::2])
    return bool(text(repository.worktree, "rev-list", "-1", "--full-history", commit, "--", path))


def reflog(repository: Repository, ref: str, *, last: int = -1) -> list[ReflogEntry]:
    """Where the ref has been, oldest first; empty if it has no log. `last` keeps only so many."""
    walk = ("log", "--walk-reflogs", f"--max-count={last}", "--date=unix")
    rows = lines(repository.worktree, *walk, "--format=%H %gd %gs", ref, "--", ok=(0, 128))
    found = filter(None, map(re.compile(r"(\w+) [^ ]*@\{(\d+)\} ?(.*)").match, reversed(rows)))
    return [ReflogEntry(row[1], int(row[2]), row[3]) for row in found]


def reflog_length(repository: Repository, ref: str) -> int:
    args = ("rev-list", "--walk-reflogs", "--count", ref, "--")
    return int(text(repository.worktree, *args, ok=(0, 128)) or 0)

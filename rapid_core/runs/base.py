"""A run's base: the commit that its work is measured from."""

import functools
import os
import re
from collections.abc import Hashable, Iterable

from rapid_core.errors import RapidError
from rapid_core.runs.state import Run
from rapid_core.workspace import git
from rapid_core.workspace.project import Repository

_USUAL_TARGETS = ("main", "master", "trunk")
_MADE_HERE = re.compile(r"commit|cherry-pick|revert|am\b|.*: Merge made by")
_REBASED = re.compile(r".*\(finish\): .* onto ([0-9a-f]+)$")


def choose_base(repository: Repository, requested: str | None) -> tuple[str | None, list[str]]:
    """The base of a run that starts now, and the refs that it will follow."""
    head, branch = git.commit_id(repository, "HEAD"), git.branch(repository)
    if requested is None:
        targets = default_targets(repository)
        on_target = any(ref.split("/", 3)[-1] == branch for ref in targets)
        if head is None or on_target or not targets:
            return head, targets
        return git.merge_base(repository, head, *targets) or head, targets
    commit = git.commit_id(repository, requested)
    base = commit and head and git.merge_base(repository, head, commit)
    if not base:
        problem = "shares no history with HEAD" if commit else "is not a commit or branch here"
        raise RapidError(
            f"--base {requested} {problem}.",
            "Name the branch that this work will be merged into; fetch it first if need be.",
        )
    name = ("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", requested)
    ref = git.text(repository.worktree, *name)
    follows = ref.startswith(("refs/heads/", "refs/remotes/")) and ref != f"refs/heads/{branch}"
    return base, [ref] if follows else []


def default_targets(repository: Repository) -> list[str]:
    """The default branch, here and on the remotes, unless it is the one checked out."""
    patterns = [f"refs/{where}/{n}" for where in ("heads", "remotes/*") for n in _USUAL_TARGETS]
    listing = git.text(
        repository.worktree,
        *("for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/*/HEAD", *patterns),
    )
    refs = dict(line.partition(" ")[::2] for line in listing.splitlines())
    remote_default = refs.get("refs/remotes/origin/HEAD") or next(filter(None, refs.values()), "")
    names = [remote_default.split("/", 3)[-1]] if remote_default else _USUAL_TARGETS
    for name in names:
        found = {ref for ref in refs if ref.endswith(f"/{name}")} | {remote_default} - {""}
        if found:
            local = _existing(repository, [f"refs/heads/{name}"])
            return sorted((found | set(local)) - {f"refs/heads/{git.branch(repository)}"})
    return []


def current_base(repository: Repository, run: Run) -> str | None:
    """The base follows a rebase or a merge from the target, but never past the run's commits."""
    first = run.origin.base
    if first is None or not run.targets:
        return first
    targets = tuple(run.targets)
    return _followed(
        repository, first, targets, tuple(run.branches), git.refs_version(repository, targets)
    )


@functools.lru_cache(maxsize=16)
def _followed(
    repository: Repository,
    first: str,
    targets: tuple[str, ...],
    branches: tuple[str | None, ...],
    _version: Hashable,
) -> str:
    try:
        reached = git.merge_base(repository, "HEAD", first, *targets)
    except git.GitError:  # A target was deleted, or the first base was rebased away and pruned.
        remaining = _existing(repository, [first, *targets])
        reached = git.merge_base(repository, "HEAD", *remaining) if remaining else None
        if first not in remaining:
            return reached or first
    if reached is None or reached == first:
        return first
    own = _own_commits(repository, branches)
    if own is None:
        return first
    gained = git.text(
        repository.worktree, "rev-list", "--topo-order", "--parents", reached, f"^{first}"
    )
    history = [line.split() for line in gained.splitlines()]
    return newest_foreign(history, own) or (first if history else reached)


def newest_foreign(history: list[list[str]], own: set[str]) -> str | None:
    """The newest commit with none of `own` behind it. A row is a commit, then its parents."""
    tainted, newest = set(own), None
    for commit, *parents in reversed(history):
        if commit in tainted or tainted.intersection(parents):
            tainted.add(commit)
        else:
            newest = commit
    return newest


def _own_commits(repository: Repository, branches: Iterable[str | None]) -> set[str] | None:
    """The commits made on these branches, by their reflogs; None where there is none to ask."""
    lines = []
    for branch in set(branches):
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        reflog = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--")
        lines += os.fsdecode(git.run(repository.worktree, *reflog, ok=(0, 128))).split("\n")[:-1]
    own = set()
    for commit, _, action in (line.partition(" ") for line in lines):
        if _MADE_HERE.match(action):
            own.add(commit)
        elif rebased := _REBASED.match(action):
            own.update(git.text(repository.worktree, "rev-list", commit, f"^{rebased[1]}").split())
    return own if lines else None


def _existing(repository: Repository, refs: list[str]) -> list[str]:
    return [ref for ref in refs if git.commit_id(repository, ref)]

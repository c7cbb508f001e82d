"""A run's base: the commit that its work is measured from."""

import functools
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from rapid_core.errors import RapidError
from rapid_core.runs.events import Moved
from rapid_core.runs.state import Run
from rapid_core.workspace import git
from rapid_core.workspace.project import Repository

_USUAL_TARGETS = ("main", "master", "trunk")
_MADE_HERE = re.compile(r"commit|cherry-pick|revert|am\b|.*: Merge made by")
_REBASED = re.compile(r".*(?:\(finish\)| finished): .* onto ([0-9a-f]+)$")
_FAST_FORWARD = re.compile(r"merge (\S+): Fast-forward")


class Target(NamedTuple):
    """What a branch will be merged into. Its tip says who may sign."""

    tip: str
    fork: str


def find_target(repository: Repository, refs: Sequence[str]) -> Target | None:
    """Of these refs or commits, the one that HEAD left last; HEAD itself if there is none."""
    if (head := git.commit_id(repository, "HEAD")) is None:
        return None
    tips = [tip for ref in _published(refs) if (tip := git.commit_id(repository, ref))]
    if not (fork := tips and git.merge_base(repository, head, *tips)):
        return Target(head, head)
    holding = (tip for tip in tips[:-1] if git.merge_base(repository, fork, tip) == fork)
    return Target(next(holding, tips[-1]), fork)


def choose_base(repository: Repository, requested: str | None) -> tuple[str | None, list[str]]:
    """The base of a run that starts now, and the refs that it will follow."""
    head, branch = git.commit_id(repository, "HEAD"), git.branch(repository)
    if requested is None:
        targets = default_targets(repository)
        on_target = any(ref.split("/", 3)[-1] == branch for ref in targets)
        if head is None or on_target or not targets:
            return head, targets
        return git.merge_base(repository, head, *_published(targets)) or head, targets
    commit = git.commit_id(repository, requested)
    base = commit and head and git.merge_base(repository, head, commit)
    if not base:
        problem = "shares no history with HEAD" if commit else "is not a commit or branch here"
        raise RapidError(
            f"--base {requested} {problem}.",
            "Name the branch that this work will be merged into; fetch it first if need be.",
        )
    ref = git.full_ref_name(repository, requested)
    follows = ref.startswith(("refs/heads/", "refs/remotes/")) and ref != f"refs/heads/{branch}"
    return base, [ref] if follows else []


def default_targets(repository: Repository) -> list[str]:
    """The default branch, here and on the remotes, unless it is the one checked out."""
    patterns = [f"refs/{where}/{n}" for where in ("heads", "remotes/*") for n in _USUAL_TARGETS]
    refs = git.list_refs(repository, ["refs/remotes/*/HEAD", *patterns])
    remote_default = refs.get("refs/remotes/origin/HEAD") or next(filter(None, refs.values()), "")
    names = [remote_default.split("/", 3)[-1]] if remote_default else _USUAL_TARGETS
    for name in names:
        found = {ref for ref in refs if ref.endswith(f"/{name}")} | {remote_default} - {""}
        if found:
            local = _existing_refs(repository, [f"refs/heads/{name}"])
            return sorted((found | set(local)) - {f"refs/heads/{git.branch(repository)}"})
    return []


def current_base(repository: Repository, run: Run) -> str | None:
    """The run's base now. It follows a rebase or merge, but never past the run's own commits."""
    first = run.origin.base
    if first is None or not run.targets:
        return first
    targets, version = tuple(run.targets), git.refs_version(repository, run.targets)
    return _follow_base(
        repository, first, targets, tuple(run.branches), tuple(run.commits), version
    )


def move(repository: Repository, run: Run, requested: str | None) -> Moved:
    """The event that brings a run to the branch that is checked out, and to a requested base."""
    first, branch = run.origin.base, git.branch(repository)
    own = set(run.commits)
    if first:
        own |= _own_commits(repository, run.branches, first, run.targets) or set()
    if requested:
        base, targets = choose_base(repository, requested)
        exists = first and git.commit_id(repository, first)
        behind = git.commits_between(repository, exists, base) if exists and base else {}
        passed_over = sorted(own & behind.keys())
    else:
        targets = sorted({*run.targets, *default_targets(repository)} - {f"refs/heads/{branch}"})
        base, passed_over = first, []
        # What the target had not yet pushed when the run began on it is now this branch's.
        if first and run.targets and f"refs/heads/{run.branch}" in targets:
            base = git.merge_base(
                repository, first, *_existing_refs(repository, _published(targets))
            )
    return Moved(
        branch=branch, targets=targets, base=base, commits=sorted(own), passed_over=passed_over
    )


def _published(targets: Sequence[str]) -> list[str]:
    """A commit that is only on a target's local branch has not reached its remote."""
    return [ref for ref in targets if ref.startswith("refs/remotes/")] or list(targets)


@functools.lru_cache(maxsize=16)
def _follow_base(
    repository: Repository,
    first: str,
    targets: tuple[str, ...],
    branches: tuple[str | None, ...],
    earlier_commits: tuple[str, ...],
    _version: Hashable,
) -> str:
    known = [first, *_published(targets)]
    try:
        reached = _fork_point(repository, known)
    except git.GitError:  # A target was deleted, or the first base was rebased away and pruned.
        local = [] if _existing_refs(repository, _published(targets)) else targets
        known = _existing_refs(repository, list(dict.fromkeys([*known, *local])))
        reached = _fork_point(repository, known) if known else None
        if first not in known:
            return reached or first
    if reached is None or reached == first:
        return first
    own = _own_commits(repository, branches, first, targets)
    if own is None:
        return first
    history = git.commits_between(repository, first, reached)
    own = own.union(earlier_commits) - {first}
    return newest_foreign(history, own) or (first if history else reached)


def newest_foreign(history: dict[str, list[str]], own: set[str]) -> str | None:
    """The newest commit with none of `own` behind it. `history` is oldest first, with parents."""
    tainted, newest = set(own), None
    for commit, parents in history.items():
        if commit in tainted or tainted.intersection(parents):
            tainted.add(commit)
        else:
            newest = commit
    return newest


def _fork_point(repository: Repository, others: list[str]) -> str | None:
    """Where the files left the others. During a merge, they hold what it is bringing in."""
    from_head = git.merge_base(repository, "HEAD", *others)
    incoming = git.merge_head(repository)
    further = incoming and git.merge_base(repository, incoming, *others)
    if further and from_head and git.merge_base(repository, from_head, further) == from_head:
        return further
    return from_head


def _own_commits(
    repository: Repository, branches: Iterable[str | None], first: str, targets: Sequence[str]
) -> set[str] | None:
    """The commits made for these branches, by their reflogs; None where there is none to ask."""
    refs = {f"refs/heads/{branch}" if branch else "HEAD" for branch in branches}
    reflogs = [git.reflog(repository, ref) for ref in refs]
    own = set()
    for reflog in reflogs:
        commits = [entry.commit for entry in reflog]
        recent = reflog[commits.index(first) + 1 if first in commits else 0 :]
        earlier = first
        for commit, _, action in recent:
            if _MADE_HERE.match(action):
                own.add(commit)
            elif rebased := _REBASED.match(action):
                own.update(git.commits_between(repository, rebased[1], commit))
            elif action.startswith("rebase finished"):  # An older git does not say onto what.
                replaced = len(git.commits_between(repository, commit, earlier))
                own.update([*git.commits_between(repository, earlier, commit)][::-1][:replaced])
            elif (merged := _FAST_FORWARD.match(action)) and not _is_target(merged[1], targets):
                own.update(git.commits_between(repository, earlier, commit))
            earlier = commit
    return own if any(reflogs) else None


def _is_target(name: str, targets: Sequence[str]) -> bool:
    """Whether what was merged came from upstream, not from a side branch with the run's work."""
    upstream = name == "FETCH_HEAD" or "@{" in name
    return upstream or any(f"/{target}".endswith(f"/{name}") for target in targets)


def _existing_refs(repository: Repository, refs: list[str]) -> list[str]:
    return [ref for ref in refs if git.commit_id(repository, ref)]

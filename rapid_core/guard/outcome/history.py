"""Telling what git brought in from existing commits, by reading HEAD's reflog."""

import functools
import os
import re
import stat
from collections.abc import Callable
from typing import NamedTuple

from rapid_core.guard.outcome.versions import PathChange, Version, folders_above, is_folder
from rapid_core.workspace import git, sparse
from rapid_core.workspace.files import read_if_present
from rapid_core.workspace.identity import blob_id
from rapid_core.workspace.listing import Entry
from rapid_core.workspace.project import Project, Repository

# How the reflog's messages begin for moves that write no content of their own.
_ARRIVALS = ("checkout", "cherry-pick", "clone", "initial pull", "merge", "pull", "rebase", "reset")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "SQUASH_MSG", "rebase-merge", "rebase-apply")
_TAKING = re.compile(r"\bgit (?:merge|cherry-pick) ([^;&|\n]{1,200})")
_REVISION = re.compile(r"\w[\w./~^@-]*")
_MOST_TAKEN = 5
_TAIL = 400


class ReflogPosition(NamedTuple):
    """Where the reflog ended. Its last line finds the place again if `git gc` prunes it.

    In the reftable format, `size` counts entries and `last_line` is the list of tables.
    """

    size: int = 0
    last_line: bytes = b""
    merging: bool = False


class _Move(NamedTuple):
    old: str
    new: str
    message: str


def reflog_position(
    repository: Repository | None, earlier: ReflogPosition | None
) -> ReflogPosition:
    if repository is None:
        return ReflogPosition()
    merging = _is_merging(repository)
    try:
        with open(f"{repository.git_dir}/logs/HEAD", "rb") as log:
            size = log.seek(0, os.SEEK_END)
            log.seek(max(0, size - _TAIL))
            return ReflogPosition(size, b"".join(log.readlines()[-1:]), merging)
    except OSError:
        tables = read_if_present(repository.git_dir / "reftable/tables.list")
    if tables is None:
        return ReflogPosition(merging=merging)
    if earlier and earlier.last_line == tables:
        return earlier._replace(merging=merging)
    return ReflogPosition(git.reflog_length(repository, "HEAD"), tables, merging)


def without_changes_from_commits(
    project: Project,
    changes: list[PathChange],
    since: ReflogPosition,
    started: float,
    content: Callable[[Version], bytes | None],
    command: str,
) -> list[PathChange]:
    """The changes that no checkout, pull, merge or rebase accounts for."""
    repository = project.repository
    if repository is None or not changes:
        return changes
    moves, merging = _moves(repository, since, started), _is_merging(repository)
    taken = _commits_named_in(command)
    if not (moves or merging or since.merging or taken) or _is_rollback(repository, moves):
        return changes
    named = {os.path.normpath(project.prefix + c.path).replace(os.sep, "/"): c for c in changes}
    inside = [path for path in named if not path.startswith("../")]
    if not inside:
        return changes
    trees = _Trees(repository, inside, content)
    taken = list(filter(trees.exists, taken))
    authored = [move for move in moves if not move.message.startswith(_ARRIVALS)]
    began_merge = merging and (moves or not since.merging)
    sources = ["HEAD", *taken, *(_merge_sources(repository) if began_merge else [])]
    start = moves[0].old if moves else "HEAD"
    # What was uncommitted is safe in a commit of this call's, unless a reset dropped that again.
    dropped = any(move.message.startswith("reset") and move.old != move.new for move in moves)
    keepers = [start, *(move.new for move in authored if not dropped)]
    origins = {move: _origins(repository, move, taken) for move in authored}
    arrived = [
        change.path
        for path, change in named.items()
        if all(
            trees.agree(move.new, origins[move], path) or trees.holds(move.new, path, change.before)
            for move in authored
        )
        and any(trees.holds(source, path, change.after) for source in sources)
        and (since.merging or any(trees.holds(commit, path, change.before) for commit in keepers))
        and not all(version is None or is_folder(version) for version in change[1:])
    ]
    explained = {*arrived, *folders_above(arrived)}
    return [change for change in changes if change.path not in explained]


def without_sparse_changes(
    project: Project, changes: list[PathChange], content: Callable[[Version], bytes | None]
) -> list[PathChange]:
    """The changes, less committed files that came or went as a sparse checkout grew or shrank."""
    repository = project.repository
    if not (changes and repository and repository.may_be_sparse):
        return changes
    named = {project.prefix + c.path: c for c in changes if not c.path.startswith("../")}
    trees, gone = _Trees(repository, list(named), content), set(sparse.left_out(project, ""))
    moved = [
        name
        for path, (name, before, after) in named.items()
        if (name in gone or before is None)
        and not is_folder(before or after)
        and trees.holds("HEAD", path, before or after)
    ]
    explained = {*moved, *folders_above(moved)}
    return [change for change in changes if change.path not in explained]


def _commits_named_in(command: str) -> list[str]:
    """The commits of a squash or of `cherry-pick -n`, which only the command itself names."""
    lines = (arguments.split() for arguments in _TAKING.findall(command))
    quiet = (words for words in lines if {"--squash", "--no-commit", "-n"} & {*words})
    return [word for words in quiet for word in words if _REVISION.fullmatch(word)][:_MOST_TAKEN]


def _origins(repository: Repository, move: _Move, taken: list[str]) -> list[str]:
    """The earlier commits that a new commit may have its content from."""
    earlier = (name for name in taken if git.merge_base(repository, name, move.new) != move.new)
    return [move.old, *([f"{move.new}^2"] if "(merge)" in move.message else []), *earlier]


def _is_merging(repository: Repository) -> bool:
    return any(os.path.exists(f"{repository.git_dir}/{name}") for name in _UNFINISHED)


def _moves(repository: Repository, since: ReflogPosition, started: float) -> list[_Move]:
    log = read_if_present(repository.git_dir / "logs/HEAD")
    if log is None:
        moves = _moves_by_time(repository, started)
        added = git.reflog_length(repository, "HEAD") - since.size
        return moves if added < 0 else moves[max(0, len(moves) - added) :]
    if (found := log.rfind(since.last_line, 0, since.size)) < 0:
        return _moves_by_time(repository, started)
    lines = os.fsdecode(log[found + len(since.last_line) :]).split("\n")
    entries = ((*line.split(" ", 2)[:2], line.partition("\t")[2]) for line in lines)
    return [_Move(*entry) for entry in entries if len(entry) == 3]


def _merge_sources(repository: Repository) -> list[str]:
    """What an unfinished merge took content from. AUTO_MERGE has its conflict markers."""
    squashed = os.fsdecode(read_if_present(repository.git_dir / "SQUASH_MSG") or b"")
    return ["AUTO_MERGE", "MERGE_HEAD", *re.findall(r"(?m)^commit ([0-9a-f]{40,64})", squashed)[:1]]


def _moves_by_time(repository: Repository, started: float) -> list[_Move]:
    """HEAD's moves since a time, for a log that was rewritten or is in the reftable format."""
    entries = git.reflog(repository, "HEAD", last=1000)
    olds = ["", *(commit for commit, _, _ in entries)]
    return [
        _Move(old, new, message)
        for old, (new, when, message) in zip(olds, entries, strict=False)
        if when >= int(started)
    ]


def _is_rollback(repository: Repository, moves: list[_Move]) -> bool:
    """Whether HEAD only stepped back to an earlier commit, and not onto another branch."""
    if not moves or moves[0].old == moves[-1].new or not moves[0].old.strip("0"):
        return False
    to_branch = any(move.message.startswith(("checkout", "rebase", "pull")) for move in moves)
    if to_branch and git.branch(repository):
        return False
    return git.merge_base(repository, moves[0].old, moves[-1].new) == moves[-1].new


class _Trees:
    """What commits hold at the changed paths."""

    def __init__(
        self, repository: Repository, paths: list[str], content: Callable[[Version], bytes | None]
    ) -> None:
        self._top, self._content = repository.worktree, content
        self._scope = {"/".join(path.split("/")[:2]) for path in paths}
        self._tree = functools.cache(self._list)

    def exists(self, commit: str) -> bool:
        return self._tree(commit) is not None

    def entry(self, commit: str, path: str) -> Entry | None:
        return (self._tree(commit) or {}).get(path)

    def agree(self, commit: str, others: list[str], path: str) -> bool:
        """Whether `commit` has at `path` what one of the others has."""
        return self.entry(commit, path) in (self.entry(x, path) for x in others if self.exists(x))

    def holds(self, commit: str, path: str, version: Version | None) -> bool:
        entry = self.entry(commit, path)
        if version is None or is_folder(version):
            return entry is None and self.exists(commit)
        content = self._content(version)
        if entry is None or content is None or not _same_kind(int(entry.mode, 8), version.mode):
            return False
        is_same = blob_id(content, like=entry.id) == entry.id  # Line endings or LFS may differ.
        return is_same or git.hash_content(self._top, content, path) == entry.id

    def _list(self, commit: str) -> dict[str, Entry] | None:
        """A commit's entries; None if there is no such commit."""
        if not commit.strip("0"):
            return {}
        try:
            return git.list_tree(self._top, commit, self._scope).entries()
        except git.GitError:
            return None


def _same_kind(committed: int, actual: int) -> bool:
    compared = stat.S_IXUSR if stat.S_ISREG(actual) and os.name == "posix" else 0
    return stat.S_IFMT(committed) == stat.S_IFMT(actual) and not (committed ^ actual) & compared

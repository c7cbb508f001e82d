"""Git's commands that change the paths they are given.

Those that move HEAD are left to the outcome check, which can tell whose commits arrived.
"""

import contextlib
import fnmatch
import os
import posixpath
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from rapid_core.guard.programs.program import ProgramCall
from rapid_core.guard.shell.state import Write
from rapid_core.guard.shell.values import UNKNOWN, as_lines
from rapid_core.guard.shell.virtual_disk import is_glob
from rapid_core.workspace import git
from rapid_core.workspace.project import find_repository

_MAGIC = re.compile(r":(?:\(([^)]*)\)|([/!^]*):?)")
_STEPS_PER_SPAWN = 1_000


def remove(call: ProgramCall) -> None:
    for path in _matching_files(call, call.operands):
        call.shell.foresee(Write(path, removal=True))


def restore(call: ProgramCall) -> None:
    if call.given.has("-W --worktree") or not call.given.has("-S --staged"):
        _overwrite(call, call.operands, call.given.value("-s --source"))


def checkout(call: ProgramCall) -> None:
    if "--" in call.args:
        paths = call.args[call.args.index("--") + 1 :]
        commits = call.operands[: len(call.operands) - len(paths)]
    else:
        first = call.shell.locate(call.operands[0] if call.operands else UNKNOWN)
        is_path = call.disk.kind(first) != "absent" or call.disk.zones.zone(first)
        commits = [] if is_path else call.operands[:1]
        paths = call.operands[len(commits) :]
    _overwrite(call, paths, "".join(commits[:1]))


def reset(call: ProgramCall) -> None:
    if call.given.has("--hard"):
        _overwrite(call, [":/"], "")


def stash(call: ProgramCall) -> None:
    """Foresee a stash of named paths. A whole stash is routine, and is usually popped."""
    pushes = call.operands[:1] == ["push"]
    for pathspec in call.operands[pushes:] if pushes or "--" in call.args else []:
        call.replace(pathspec)


def clean(call: ProgramCall) -> None:
    ignored: Literal["without", "with", "only"] = (
        "with" if call.given.has("-x") else "only" if call.given.has("-X") else "without"
    )
    exclude = call.given.values("-e --exclude")
    query = partial(git.untracked_files, ignored=ignored, exclude=exclude)
    untracked = _ask_git(call, call.operands or ["."], query)
    call.shell.forecast.effects += (Write(path, removal=True) for path in untracked)


def list_files(call: ProgramCall) -> str:
    if call.given.has("-o --others -m --modified -d --deleted"):
        return UNKNOWN
    here = call.shell.locate(".")
    paths = _matching_files(call, call.operands or ["."])
    return as_lines(posixpath.relpath(path, here) for path in paths)


def differences(call: ProgramCall) -> str:
    """Stands for a patch to the guarded paths that are named, in case it is applied."""
    top, named = call.disk.zones.top, [*filter(call.is_guarded, call.operands)]
    paths = [posixpath.relpath(path, top) for path in _matching_files(call, named)]
    if not call.given.has("--name-only"):
        paths = [f"diff --git a/{path} b/{path}" for path in paths]
    return as_lines([*paths, UNKNOWN])


def locate(call: ProgramCall) -> str:
    """`git rev-parse`, asked where things are."""
    here = call.shell.locate(".")
    repository = None if UNKNOWN in here else find_repository(Path(here))
    if repository and call.given.has("--show-toplevel"):
        return f"{repository.worktree.as_posix()}\n"
    if repository and call.given.has("--git-dir --git-common-dir --absolute-git-dir"):
        return f"{repository.common_dir.as_posix()}\n"
    return UNKNOWN


def _overwrite(call: ProgramCall, pathspecs: list[str], commit: str) -> None:
    """Foresee writes to the guarded paths named, and to those that differ in a folder named."""
    for pathspec in pathspecs:
        if not pathspec.startswith(":"):
            call.replace(pathspec)
    differing = _ask_git(call, pathspecs, git.uncommitted_files)
    if commit and UNKNOWN not in commit and not commit.startswith("-"):
        differing += _ask_git(
            call,
            pathspecs,
            lambda top, paths: git.files_changed_between(top, "HEAD", commit, paths),
        )
    call.shell.forecast.effects += map(Write, differing)


def _ask_git(
    call: ProgramCall, pathspecs: list[str], query: Callable[[Path, list[str]], list[str]]
) -> list[str]:
    """Run a read-only query of ours, and return the guarded files it lists among the pathspecs."""
    included, excluded = _patterns(call, pathspecs)
    top = call.disk.zones.top
    guarded = [
        path
        for folder in map(_fixed_part, included)
        for path in call.disk.guarded_below(folder, folder)
        if path.startswith(f"{top}/") and "/.git/" not in path and UNKNOWN not in path
    ]
    listing = []
    if guarded and call.shell.locate(".").startswith(top):
        call.shell.budget.spend(_STEPS_PER_SPAWN)
        with contextlib.suppress(git.GitError, ValueError):
            listing = query(Path(top), guarded)
    paths = (f"{top}/{path}" for path in listing)
    return [path for path in paths if _covers(included, path) and not _covers(excluded, path)]


def _matching_files(call: ProgramCall, pathspecs: list[str]) -> list[str]:
    included, excluded = _patterns(call, pathspecs)
    return [
        path
        for path in call.expand([*map(_fixed_part, included)])
        if call.disk.kind(path) != "folder"
        and _covers(included, path)
        and not _covers(excluded, path)
    ]


def _patterns(call: ProgramCall, pathspecs: list[str]) -> tuple[list[str], list[str]]:
    """Absolute patterns to include, and to exclude."""
    found: tuple[list[str], list[str]] = ([], [])
    for pathspec in pathspecs[:50]:
        magic = _MAGIC.match(pathspec)
        words = "".join(magic.groups("")) if magic else ""
        base = call.disk.zones.top if re.search("top|/", words) else ""
        path = posixpath.join(base, pathspec[magic.end() if magic else 0 :][:1_000])
        found[bool(re.search(r"exclude|[!^]", words))].append(call.shell.locate(path, follow=False))
    return found


def _fixed_part(pattern: str) -> str:
    while is_glob(pattern) and not os.path.lexists(pattern):
        pattern = posixpath.dirname(pattern)
    return pattern


def _covers(patterns: list[str], path: str) -> bool:
    return any(
        f"{path}/".startswith(f"{pattern}/")
        or (is_glob(pattern) and fnmatch.fnmatch(path, pattern))
        for pattern in patterns
    )

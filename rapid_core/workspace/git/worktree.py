"""What git knows of the working files and the index. Paths start at the folder asked about."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from rapid_core.workspace.git.process import (
    fields,
    finish,
    lines,
    require_version,
    run,
    setting,
    start,
    text,
)
from rapid_core.workspace.listing import Entry, Snapshot, parse_records, without_receipts
from rapid_core.workspace.project import Repository

_STATUS = ("status", "--porcelain", "-z", "--no-renames")
_IGNORED_FILES = {
    "without": ["--exclude-standard"],
    "with": [],
    "only": ["--exclude-standard", "--ignored"],
}
# A row of `git ls-files --eol` whose staged content has CRLF, and which is not declared as text.
_STAGED_WITH_CRLF = r"(?s)i/(?:crlf|mixed) +w/\S* +attr/(?:text=auto[^\t]*| *)\t(.+)"
_MOST_ARGUMENTS = 100
# Patterns over `git ls-files -v --stage --debug -z`, whose records begin after a line feed.
# They are compiled on use, because most commands find the index in a cache.
_RECORD = rb"\n(%b) (?:%b) \w+ \d\t([^\0]+)\0"
_FLAGGED = _RECORD % (rb"[a-zS]", rb"\d+")
_SUBMODULE = _RECORD % (rb"\w", rb"160000")
_BACKDATED = _RECORD % (rb"H", rb"\d+") + rb"  ctime: (\d+):(\d+)\n  mtime: (?!\3:)"
_UNMERGED = rb"\d+ \w+ [123]\t[^\0]+\0"


def worktrees(repository: Repository) -> list[Path]:
    """The repository's worktrees that exist, the main one first."""
    if not (repository.common_dir / "worktrees").is_dir():
        return [repository.worktree]
    listing = lines(repository.worktree, "worktree", "list", "--porcelain")  # -z needs git 2.36.
    named = (line.removeprefix("worktree ") for line in listing if line.startswith("worktree "))
    return [Path(os.path.realpath(name)) for name in named if Path(name, ".git").exists()]


def start_status(top: Path) -> Callable[[], dict[bytes, bytes]]:
    """Start `git status`. The function returned waits for each path's code, such as `??`."""
    everything = ("--untracked-files=all", "--ignored=matching", "--ignore-submodules=all")
    process = start(top, "-c", "sparse.expectFilesOutsideOfPatterns=false", *_STATUS, *everything)
    return lambda: {row[3:]: row[:2] for row in finish(process).split(b"\0")[:-1]}


def ignored_paths(top: Path) -> list[str]:
    """What git ignores in a worktree. A folder that is ignored whole is one path, ending in `/`."""
    return [os.fsdecode(path) for path, code in start_status(top)().items() if code == b"!!"]


def uncommitted_files(top: Path, paths: Iterable[str]) -> list[str]:
    """The tracked files at or below `paths` that differ from HEAD, staged or not."""
    return [row[3:] for row in fields(top, *_STATUS, "--untracked-files=no", "--", *paths)]


def rewritten_files(top: Path) -> list[str]:
    """The tracked files whose metadata is not what the index holds, whatever their content."""
    return fields(top, "diff-files", "--name-only", "-z", "--ignore-submodules")


def tracked_files(folder: Path, paths: Iterable[str] = ()) -> dict[str, Entry]:
    """What the index holds: all of it, or what is at or below `paths`."""
    return parse_records(_list_files(folder, ["--stage"], paths))


def visible_files(folder: Path) -> list[str]:
    """The tracked files, and the untracked ones that git doesn't ignore."""
    return _list_files(folder, ["--cached", "--others", "--exclude-standard"])


def untracked_files(
    folder: Path,
    paths: Iterable[str],
    *,
    ignored: Literal["without", "with", "only"],
    exclude: Iterable[str] = (),
) -> list[str]:
    """The untracked files at or below `paths`. `exclude` adds patterns to the ignore rules."""
    excluding = [f"--exclude={pattern}" for pattern in exclude]
    return _list_files(folder, ["--others", *_IGNORED_FILES[ignored], *excluding], paths)


def is_ignored(folder: Path, path: str) -> bool:
    """Whether git ignores this file, which must exist."""
    return bool(untracked_files(folder, [path], ignored="only"))


def ignore_rule(folder: Path, path: str) -> str:
    """The rule that would ignore a path, as `FILE:LINE:PATTERN`; the user's global file apart."""
    without_personal_rules = ("-c", "core.excludesFile=", "--no-literal-pathspecs")
    question = ("check-ignore", "--no-index", "--verbose", path)
    rule = text(folder, *without_personal_rules, *question, ok=(0, 1)).partition("\t")[0]
    return "" if ":!" in rule else rule


def files_staged_with_crlf(top: Path, paths: Sequence[str]) -> list[str]:
    """Those of the paths whose CRLF line endings `git add` would leave as they are."""
    found = []
    for first in range(0, len(paths), _MOST_ARGUMENTS):
        rows = _list_files(top, ["--eol"], paths[first : first + _MOST_ARGUMENTS])
        found += [match[1] for row in rows if (match := re.match(_STAGED_WITH_CRLF, row))]
    return found


def _list_files(folder: Path, options: list[str], paths: Iterable[str] = ()) -> list[str]:
    return fields(folder, "ls-files", "-z", *options, "--", *paths)


class Index(NamedTuple):
    snapshot: Snapshot
    unwatched: list[bytes]
    """Paths that must be read, because git would not notice a change to them."""
    left_out: bytes
    """The paths that a sparse checkout leaves out, each between two NULs."""
    if_present: dict[bytes, list[bytes]]
    """Those of them that git would not notice if they appeared, by folder."""
    lasting: bool
    """Whether this holds until the index is next written."""


def read_index(repository: Repository) -> Index:
    version = require_version()
    listing = start(repository.worktree, "ls-files", "--stage", "-z")
    as_stored = ("-c", "sparse.expectFilesOutsideOfPatterns=true")
    detail = b"\n" + run(
        repository.worktree, *as_stored, "ls-files", "-v", "--stage", "--debug", "-z"
    )
    records = finish(listing)
    if b"\nM " in detail:
        records = re.sub(_UNMERGED, b"", records)
    flagged = re.findall(_FLAGGED, detail)
    skipped = []
    if flagged and setting(repository, "core.sparseCheckout", kind="bool") == "true":
        skipped = [(tag, path) for tag, path in flagged if tag in b"sS"]
        flagged = [(tag, path) for tag, path in flagged if tag not in b"sS"]
    left_out = b"\0".join([b"", *(path for _, path in skipped), b""]) if skipped else b""
    if_present: dict[bytes, list[bytes]] = {}
    for tag, path in skipped:
        # A newer git notices such a file, unless it is also assumed to be unchanged.
        if version < (2, 36) or tag == b"s":
            if_present.setdefault(os.path.dirname(path), []).append(path)
    unwatched = [path for _, path in flagged + re.findall(_SUBMODULE, detail)]

    # Git compares change times in whole seconds. It would miss an edit made within the second
    # it recorded if the modification time, which it otherwise falls back on, was set back.
    lasting, now = True, time.time()
    top = os.fsencode(repository.worktree)
    for _, path, seconds, nanoseconds in re.findall(_BACKDATED, detail):
        lasting = lasting and abs(now - int(seconds)) > 2
        with contextlib.suppress(OSError):
            second, fraction = divmod(os.lstat(top + b"/" + path).st_ctime_ns, 1_000_000_000)
            if second == int(seconds) and fraction != int(nanoseconds):
                unwatched.append(path)
    return Index(without_receipts(records), unwatched, left_out, if_present, lasting)

"""The object ids that `git add` would give working files, found without adding them."""

import os
import re
from collections.abc import Callable, Sequence

from rapid_core.workspace import git
from rapid_core.workspace.project import Repository

_LARGEST_TEXT = 5_000_000
_MOST_ARGUMENTS = 100
# A row of `git ls-files --eol -z` whose staged content has CRLF, and which is not declared as text.
_STAGED_WITH_CRLF = re.compile(rb"i/(?:crlf|mixed) +w/\S* +attr/(?:text=auto[^\t]*| *)\t([^\0]+)")


def object_ids(
    repository: Repository, paths: Sequence[bytes], is_tracked: Callable[[bytes], bool]
) -> dict[bytes, str]:
    """Line-ending and LFS filters are applied."""
    as_they_are = _keeping_crlf(repository, list(filter(is_tracked, paths)))
    filtered = [path for path in paths if path not in as_they_are]
    return _hashed(repository, filtered) | _hashed(repository, list(as_they_are), "--no-filters")


def _keeping_crlf(repository: Repository, tracked: Sequence[bytes]) -> set[bytes]:
    """Automatic conversion spares a file staged with CRLF; `git hash-object` doesn't know that."""
    candidates = [name for name in map(os.fsdecode, tracked) if _has_crlf(repository, name)]
    found: set[bytes] = set()
    for start in range(0, len(candidates), _MOST_ARGUMENTS):
        batch = candidates[start : start + _MOST_ARGUMENTS]
        rows = git.run(repository.worktree, "ls-files", "--eol", "-z", "--", *batch).split(b"\0")
        found.update(match[1] for match in map(_STAGED_WITH_CRLF.match, rows) if match)
    return found


def _has_crlf(repository: Repository, name: str) -> bool:
    with (repository.worktree / name).open("rb") as file:
        return b"\r\n" in file.read(_LARGEST_TEXT)


def _hashed(repository: Repository, paths: Sequence[bytes], *options: str) -> dict[bytes, str]:
    if not paths:
        return {}
    request = b"".join(map(_quoted_line, paths))
    answer = git.run(repository.worktree, "hash-object", *options, "--stdin-paths", stdin=request)
    return dict(zip(paths, answer.decode().split(), strict=True))


def _quoted_line(path: bytes) -> bytes:
    return b'"%b"\n' % re.sub(rb'[\0-\x1f"\\]', lambda match: b"\\%03o" % match[0][0], path)

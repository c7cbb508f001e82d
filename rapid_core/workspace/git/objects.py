"""Reading trees and blobs, and the ids that git would give content."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from rapid_core.workspace.git.process import GitError, fields, lines, run
from rapid_core.workspace.git.worktree import files_staged_with_crlf
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Repository

_LARGEST_TEXT = 5_000_000


def list_tree(folder: Path, commit: str, paths: Iterable[str] = ()) -> Snapshot:
    """The files of a commit, or those at or below `paths`. All paths are relative to `folder`."""
    tree = run(folder, "ls-tree", "-r", "-z", commit, "--", *paths)
    return Snapshot(re.sub(rb"(\d+) \w+ (\w+)(\t[^\0]+\0)", rb"\1 \2 0\3", tree))


def files_changed_between(top: Path, older: str, newer: str, paths: Iterable[str]) -> list[str]:
    """The files at or below `paths` that differ between two commits."""
    return fields(top, "diff-tree", "-r", "-z", "--name-only", older, newer, "--", *paths)


@functools.lru_cache(maxsize=4)
def renames_between(top: Path, older: str, newer: str) -> dict[str, str]:
    """The new path of each file that a merge would see as renamed between two commits."""
    options = ("-r", "-z", "--name-status", "--find-renames", "-l7000", "--diff-filter=R")
    found = fields(top, "diff-tree", *options, "--end-of-options", older, newer, "--")
    return dict(zip(found[1::3], found[2::3], strict=True))


def read_objects(
    repository: Repository, names: Iterable[str], *, largest: int | None = None
) -> dict[str, bytes]:
    """The blobs that exist among `names`, each an id or `COMMIT:PATH`, up to a size.

    A partial clone fetches those that it lacks, so name no id that may never have been committed.
    """
    wanted = [name for name in dict.fromkeys(names) if not re.search(r"[\0\r\n]", name)]
    if is_partial_clone(repository):
        fetch_objects(repository, _ids_of(repository, wanted))
    if wanted and largest is not None:
        request = os.fsencode("\n".join(wanted))
        sizes = run(repository.worktree, "cat-file", "--batch-check=%(objectsize)", stdin=request)
        pairs = zip(wanted, sizes.splitlines(), strict=True)
        wanted = [name for name, size in pairs if size.isdigit() and int(size) <= largest]
    if not wanted:
        return {}
    request = b"".join(os.fsencode(name) + b"\n" for name in wanted)
    output = run(
        repository.worktree, "cat-file", "--batch=%(objecttype) %(objectsize)", stdin=request
    )
    found, position = {}, 0
    for name in wanted:
        body = output.index(b"\n", position) + 1
        kind, _, size = output[position : body - 1].rpartition(b" ")
        position = body + int(size) + 1 if size.isdigit() else body
        if kind == b"blob" and size.isdigit():
            found[name] = output[body : position - 1]
    return found


def is_partial_clone(repository: Repository) -> bool:
    return any((repository.common_dir / "objects/pack").glob("*.promisor"))


def unfetched(repository: Repository, ids: Iterable[str]) -> set[str]:
    """Those of the ids that a partial clone lacks. This never connects to its remote."""
    if not (wanted := set(ids)) or not is_partial_clone(repository):
        return set()
    only_these = ("--objects", "--no-walk", "--filter=tree:0", "--no-object-names")
    question = ("rev-list", *only_these, "--missing=allow-any", "--ignore-missing", "--stdin")
    answer = run(repository.worktree, *question, stdin="\n".join(wanted).encode() + b"\n")
    return wanted - set(answer.decode().split())


def fetch_objects(repository: Repository, ids: Iterable[str]) -> None:
    """Fetch what a partial clone lacks of these at once. Git would connect again for each."""
    if not (missing := unfetched(repository, ids)) or os.environ.get("GIT_NO_LAZY_FETCH") == "1":
        return
    keys = r"^remote\..*\.promisor$|^extensions\.partialclone$"
    rows = map(str.split, lines(repository.worktree, "config", "--get-regexp", keys, ok=(0, 1)))
    remotes = [key[7:-9] if key.startswith("remote.") else rest[0] for key, *rest in rows]
    fetch = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--filter=blob:none", "--stdin")
    nothing_else = ("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--no-auto-gc")
    failure = None
    for remote in dict.fromkeys(remotes):
        try:
            request = "\n".join(missing).encode() + b"\n"
            run(repository.worktree, *fetch, *nothing_else, "--", remote, stdin=request)
            return
        except GitError as error:
            failure = error
    if failure:
        raise GitError(
            f"This partial clone lacks content that it could not fetch. {failure.cause}",
            "Try again when its remote can be reached.",
        )


def _ids_of(repository: Repository, names: list[str]) -> list[str]:
    """The ids that the names stand for, learnt from trees alone."""
    ids = [name for name in names if ":" not in name]
    places = [name.split(":", 1) for name in names if ":" in name]
    for commit in {commit for commit, _ in places}:
        paths = [path for each, path in places if each == commit]
        with contextlib.suppress(GitError):  # There is no such commit.
            ids += [e.id for e in list_tree(repository.worktree, commit, paths).entries().values()]
    return ids


def hash_content(top: Path, content: bytes, path: str | None = None) -> str:
    """The id that git gives this content; with `path`, after that path's filters, such as LFS."""
    filters = [] if path is None else [f"--path={path}"]
    return run(top, "hash-object", "--stdin", *filters, stdin=content).decode().strip()


def hash_files(
    top: Path, paths: Sequence[bytes], is_tracked: Callable[[bytes], bool]
) -> dict[bytes, str]:
    """The ids that `git add` would give these working files."""
    # Automatic conversion spares a file staged with CRLF; `git hash-object` doesn't know that.
    tracked = map(os.fsdecode, filter(is_tracked, paths))
    with_crlf = [name for name in tracked if _has_crlf(top / name)]
    spared = set(map(os.fsencode, files_staged_with_crlf(top, with_crlf)))
    filtered = [path for path in paths if path not in spared]
    return _hash_paths(top, filtered) | _hash_paths(top, list(spared), "--no-filters")


def _has_crlf(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\r\n" in file.read(_LARGEST_TEXT)


def _hash_paths(top: Path, paths: Sequence[bytes], *options: str) -> dict[bytes, str]:
    if not paths:
        return {}
    request = b"".join(map(_quoted_line, paths))
    answer = run(top, "hash-object", *options, "--stdin-paths", stdin=request)
    return dict(zip(paths, answer.decode().split(), strict=True))


def _quoted_line(path: bytes) -> bytes:
    return b'"%b"\n' % re.sub(rb'[\0-\x1f"\\]', lambda match: b"\\%03o" % match[0][0], path)

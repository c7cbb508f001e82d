"""Reading, hashing, comparing and merging contents. No object is written."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rapid_core.workspace.git.process import GitError, fields, run
from rapid_core.workspace.git.worktree import files_staged_with_crlf
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Repository

_LARGEST_TEXT = 5_000_000
_DIFF = (
    *("-c", "core.autocrlf=false", "-c", "diff.suppressBlankEmpty=false"),
    *("diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames"),
    *("--text", "--unified=3", "--src-prefix=", "--dst-prefix=", "--patience"),
)


def list_tree(folder: Path, commit: str, paths: Iterable[str] = ()) -> Snapshot:
    """The files of a commit, or those at or below `paths`. All paths are relative to `folder`."""
    tree = run(folder, "ls-tree", "-r", "-z", commit, "--", *paths)
    return Snapshot(re.sub(rb"(\d+) \w+ (\w+)(\t[^\0]+\0)", rb"\1 \2 0\3", tree))


def files_changed_between(top: Path, older: str, newer: str, paths: Iterable[str]) -> list[str]:
    """The files at or below `paths` that differ between two commits."""
    return fields(top, "diff-tree", "-r", "-z", "--name-only", older, newer, "--", *paths)


def read_objects(
    repository: Repository, names: Iterable[str], *, largest: int | None = None
) -> dict[str, bytes]:
    """The blobs that exist among `names`, each an id or `COMMIT:PATH`, up to a size."""
    wanted = [name for name in dict.fromkeys(names) if not re.search(r"[\0\r\n]", name)]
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


def diff_contents(pairs: Sequence[tuple[bytes, bytes]]) -> list[tuple[str, ...]]:
    """The lines of each pair's unified diff, from its first `@@`, all by one run of git."""
    diffs: list[tuple[str, ...]] = [()] * len(pairs)
    files: dict[str, bytes] = {}
    for number, (before, after) in enumerate(pairs):
        if before != after:
            files |= {f"a/{number}": before, f"b/{number}": after}
    if not files:
        return diffs
    with _scratch_folder(files) as folder:
        output = run(folder, *_DIFF, "a", "b", ok=(0, 1)).decode(errors="backslashreplace")
    for section in f"\n{output}".split("\ndiff --git a/")[1:]:
        hunks = section[section.index("\n@@") + 1 :].removesuffix("\n").removesuffix("\r")
        diffs[int(section.partition(" ")[0])] = tuple(re.split(r"\r?\n", hunks))
    return diffs


def merge_contents(ours: bytes, ancestor: bytes, theirs: bytes) -> bytes | None:
    """A three-way merge, or None if it conflicts."""
    if ancestor in (ours, theirs):
        return theirs if ancestor == ours else ours
    with _scratch_folder({"a": ours, "b": ancestor, "c": theirs}) as folder:
        try:
            return run(folder, "merge-file", "--stdout", "--quiet", "a", "b", "c")
        except GitError:
            return None


@contextlib.contextmanager
def _scratch_folder(files: Mapping[str, bytes]) -> Iterator[Path]:
    import tempfile  # Slow to import, and the hooks load this module.

    with tempfile.TemporaryDirectory(prefix="rapid-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        yield Path(folder)

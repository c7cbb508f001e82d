"""Comparing and merging contents, outside any repository, whose attributes could interfere."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rapid_core.workspace.git.process import GitError, run

_DIFF = (
    *("-c", "core.autocrlf=false", "-c", "diff.suppressBlankEmpty=false"),
    *("diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames"),
    *("--text", "--unified=3", "--src-prefix=", "--dst-prefix=", "--patience"),
)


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

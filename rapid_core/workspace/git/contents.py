"""Comparing contents, away from any repository or setting that could interfere."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rapid_core.workspace.git.process import finish, start

ALGORITHMS = ("histogram", "myers", "patience")
"""Git merges by the first since 2.34, and by the others before that or when told to."""


class Edit(NamedTuple):
    """The lines from `start` up to `end`, counted from 0, become `lines`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def diff_contents(pairs: Sequence[tuple[bytes, bytes]]) -> list[tuple[str, ...]]:
    """The lines of each pair's unified diff, from its first `@@`, all by one run of git."""
    texts = (diff.decode(errors="backslashreplace") for diff in _diffs(pairs, "--patience"))
    return [tuple(re.split(r"\r?\n", text)[:-1]) for text in texts]


def line_edits(pairs: Sequence[tuple[bytes, bytes]], algorithm: str) -> list[list[Edit]]:
    """What turns each pair's first content into its second, as git sees it when it merges."""
    diffs = _diffs(pairs, f"--diff-algorithm={algorithm}", "--no-indent-heuristic")
    return [_edits(diff, split_lines(after)) for diff, (_, after) in zip(diffs, pairs, strict=True)]


def split_lines(content: bytes) -> tuple[bytes, ...]:
    """Lines as git counts them, with their line feeds."""
    return tuple(re.findall(rb"[^\n]*\n|[^\n]+", content))


def _edits(diff: bytes, after: tuple[bytes, ...]) -> list[Edit]:
    edits = []
    for hunk in (b"\n" + diff).split(b"\n@@ ")[1:]:
        old, new = (max(0, int(n) - 1) for n in re.findall(rb"[-+](\d+)", hunk[:60])[:2])
        signs = b"".join(re.findall(rb"\n([-+ ])", hunk))
        for same, removed, added in re.findall(rb"( *)(-*)(\+*)", signs):
            old, new = old + len(same), new + len(same)
            if removed or added:
                edits.append(Edit(old, old + len(removed), after[new : new + len(added)]))
            old, new = old + len(removed), new + len(added)
    return edits


def _diffs(pairs: Sequence[tuple[bytes, bytes]], *options: str) -> list[bytes]:
    import tempfile  # Slow to import, and the hooks load this module.

    diffs = [b""] * len(pairs)
    if all(before == after for before, after in pairs):
        return diffs
    with tempfile.TemporaryDirectory(prefix="rapid-") as folder:
        for side, contents in zip("ab", zip(*pairs, strict=True), strict=True):
            Path(folder, side).mkdir()
            for number, content in enumerate(contents):
                Path(folder, side, str(number)).write_bytes(content)
        command = ("diff", "--no-index", "--no-renames", "--no-prefix", "--text", *options)
        output = finish(start(Path(folder), *command, "a", "b", alone=True), ok=(0, 1))
    for section in re.split(rb"(?m)^diff --git a/", output)[1:]:
        diffs[int(section.partition(b" ")[0])] = section[section.index(b"\n@@") + 1 :]
    return diffs

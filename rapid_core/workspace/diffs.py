"""Line differences between contents. A repository's attributes cannot hide or reshape them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rapid_core.workspace import git


@dataclass(frozen=True)
class FileDiff:
    """How one file differs. `before` and `after` are None where there is no file."""

    path: str
    before: bytes | None
    after: bytes | None
    remark: str = ""
    """What the lines don't show, such as a change of mode."""
    hidden: bool = False
    """The content is binary or too large, so there are no lines."""
    lines: tuple[str, ...] = ()

    @property
    def added(self) -> list[str]:
        return [line[1:] for line in self.lines if line.startswith("+")]

    @property
    def removed(self) -> list[str]:
        return [line[1:] for line in self.lines if line.startswith("-")]

    def numbered_additions(self) -> Iterator[tuple[int, str]]:
        number = 0
        for line in self.lines:
            if hunk := re.match(r"@@ \S+ \+(\d+)", line):
                number = int(hunk[1])
            elif line.startswith(("+", " ")):
                if line.startswith("+"):
                    yield number, line[1:]
                number += 1


def add_diff_lines(files: Sequence[FileDiff]) -> list[FileDiff]:
    """The same files, with their unified diffs filled in by one run of git."""
    files = [
        replace(f, hidden=f.hidden or any(map(_is_binary, (f.before, f.after)))) for f in files
    ]
    pairs = [(b"", b"") if f.hidden else (f.before or b"", f.after or b"") for f in files]
    diffs = git.diff_contents(pairs)
    return [replace(file, lines=lines) for file, lines in zip(files, diffs, strict=True)]


def _is_binary(content: bytes | None) -> bool:
    """Whether it is binary. A stray NUL is not enough, or it would keep code off the screen."""
    sample = (content or b"")[:8000]
    if b"\0" not in sample:
        return False
    text = sample.decode(errors="replace")
    return text.count("\0") + text.count("\ufffd") > len(text) // 10

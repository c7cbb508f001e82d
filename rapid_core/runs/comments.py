"""A reviewer's comment on some lines of a file, and finding those lines after the file changed."""

import codecs
import posixpath
import re
import zlib
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from rapid_core.runs.approvals.statements import Stored
from rapid_core.runs.blobs import LARGEST_READ
from rapid_core.text import inert, inert_line
from rapid_core.workspace.files import read_if_present, stored_size
from rapid_core.workspace.project import Project

Side = Literal["before", "after"]
LONGEST_COMMENT = 4_000
_MOST_ANCHORED_LINES = 50
_FEWEST_TELLING_CHARACTERS = 8


def _inside_repository(path: str) -> str:
    if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise ValueError("not a path from the repository's root")
    return path


class Comment(Stored):
    """Part of the ledger's and the run file's formats."""

    path: Annotated[str, AfterValidator(_inside_repository)]
    line: int = Field(ge=1)
    end_line: int = Field(ge=1)
    side: Side
    """`before` for lines of the earlier version."""
    text: str
    quote: str
    """The beginning of its lines, to show."""
    anchor: list[int] = Field(min_length=3, max_length=_MOST_ANCHORED_LINES + 2)
    """Short checksums of the line above, its own lines and the line below."""


class PlacedComment(NamedTuple):
    """A comment, with its lines where they are now."""

    comment: Comment
    changed: bool = False
    """Its lines are no longer there, so their numbers are the old ones."""

    def where(self, prefix: str = "") -> str:
        """`cart.py:3-5`, from the project that `prefix` leads to."""
        comment = self.comment
        last = f"-{comment.end_line}" if comment.end_line > comment.line else ""
        remark = " (these lines have changed since)" if self.changed else ""
        remark = " (in the earlier version)" if comment.side == "before" else remark
        return f"{inert_line(self.path_from(prefix))}:{comment.line}{last}{remark}"

    @property
    def in_a_line(self) -> str:
        return f"{self.where()} {' '.join(self.comment.text.split())}"

    def path_from(self, prefix: str) -> str:
        return posixpath.relpath(f"/{self.comment.path}", f"/{prefix}")


def decode(content: bytes) -> str:
    """A file's text as an editor would show it, with line feeds."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n")


def working_lines(project: Project, path: str) -> list[str]:
    file = project.top / path
    content = read_if_present(file) if 0 < stored_size(file) <= LARGEST_READ else None
    return decode(content or b"").split("\n")


def anchor_at(lines: Sequence[str], line: int, end_line: int) -> list[int]:
    last = min(end_line, line + _MOST_ANCHORED_LINES - 1)
    return [
        _checksum(lines[n - 1] if 0 < n <= len(lines) else "") for n in range(line - 1, last + 2)
    ]


def place(comment: Comment, lines: Sequence[str]) -> PlacedComment:
    """Follow a comment's lines. A line such as `}` is recognised only by one of its neighbours."""
    above, *own, below = comment.anchor
    sums = [_checksum(line) for line in ("", *lines, "")]
    starts = [n for n in range(1, len(sums) - len(own)) if sums[n : n + len(own)] == own]

    def neighbours(start: int) -> int:
        return (sums[start - 1] == above) + (sums[start + len(own)] == below)

    best = max(starts, key=lambda n: (neighbours(n), -abs(n - comment.line)), default=0)
    is_telling = len(re.findall(r"\w", comment.quote)) >= _FEWEST_TELLING_CHARACTERS
    if not best or not (
        neighbours(best) or best == comment.line or (is_telling and not starts[1:])
    ):
        return PlacedComment(comment, changed=True)
    moved = {"line": best, "end_line": comment.end_line + best - comment.line}
    return PlacedComment(comment.model_copy(update=moved))


def place_in_working_files(project: Project, comments: Iterable[Comment]) -> list[PlacedComment]:
    return [
        place(each, working_lines(project, each.path))
        if each.side == "after"
        else PlacedComment(each)
        for each in comments
    ]


def comment_lines(placed: PlacedComment, prefix: str) -> list[str]:
    """A comment for the agent. Only the line with its place starts at the margin."""
    quote = [f"  > {line}" for line in inert(placed.comment.quote).split("\n") if line.strip()]
    text = [f"  {line}" for line in inert(placed.comment.text).split("\n")]
    return [f"- {placed.where(prefix)}", *quote, *text]


def _checksum(line: str) -> int:
    """Blind to indentation, and too short to give a secret away."""
    return zlib.crc32(line.strip().encode(errors="replace")) & 0xFFFF

"""Fences that hide too much from archive, and comments that hide nothing."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from rapid_core.specs.findings import SpecFinding, make_fix
from rapid_core.specs.markdown import Document, Fence, multiline_comments
from rapid_core.specs.rules import finding


def check_fences(path: str, document: Document) -> Iterator[SpecFinding]:
    for fence in document.fences:
        if fence.end is not None and not _swallows_next_fence(document, fence, fence.end):
            continue
        last = fence.end or len(document.lines)
        inside = range(fence.line + 1, last + 1)
        hidden = next((n for n in inside if _STRUCTURE.match(document.lines[n - 1])), last + 1)
        end = document.end_of(document.last_filled(fence.line, hidden - 1))
        message = (
            f"This fence is not closed, so it hides every heading after it. End it with "
            f"{fence.marker[:10]} on a line of its own."
        )
        fix = make_fix("Close the fence", path, end, f"\n{fence.marker}")
        where = document.line_range(fence.line)
        yield finding("unclosed-fence", path, where, message, fix, certain=fence.end is None)


def check_comments(path: str, document: Document, live: Sequence[int]) -> Iterator[SpecFinding]:
    for first, last in multiline_comments(document):
        index = bisect_right(live, first)
        if last and index < len(live) and live[index] <= last:
            message = (
                f"This still counts, because OpenSpec reads through the comment on line {first}. "
                "Delete the commented text, or remove the comment marks."
            )
            yield finding("commented-out", path, document.line_range(live[index]), message)


def _swallows_next_fence(document: Document, fence: Fence, end: int) -> bool:
    """Whether a fence was left open, and closed by the next one's end with headings between."""
    passed_heading = False
    for line in document.lines[fence.line : end - 1]:
        passed_heading = passed_heading or bool(_STRUCTURE.match(line))
        if passed_heading and line.lstrip().startswith(fence.marker):
            return True
    return False


_STRUCTURE = re.compile(r"#{2,4} *(requirement:|scenario:|[a-z]++ requirements)", re.IGNORECASE)

"""Lines, fences and headings, as OpenSpec sees them. This is not CommonMark."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from rapid_core.specs.findings import Range

# JavaScript's white space, which differs from Python's at both ends.
SPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
BOM = "\ufeff"


class Heading(NamedTuple):
    """A heading, whose `end` is the last line before the next one of this level or higher.

    A bare heading, such as `## ` alone, ends what is above it but starts nothing.
    """

    level: int
    title: str
    line: int
    end: int
    is_bare: bool


class Fence(NamedTuple):
    """A fenced block, whose `end` is the closing line, or None if there is none."""

    marker: str
    line: int
    end: int | None


class Document(NamedTuple):
    """A Markdown file's lines. They count from 1, and spans of them include both ends."""

    lines: list[str]
    prose: list[str]  # The same lines, with fenced ones blank.
    headings: list[Heading]
    fences: list[Fence]
    has_bom: bool
    has_comments: bool

    def text(self, first: int, last: int) -> str:
        return "\n".join(self.lines[first - 1 : last])

    def content(self, heading: Heading) -> str:
        return self.text(heading.line + 1, heading.end).strip(SPACE)

    def prose_lines(self, first: int, last: int) -> Iterator[tuple[int, str]]:
        """The lines that are neither blank nor fenced, trimmed, with their numbers."""
        for number in range(first, last + 1):
            if line := self.prose[number - 1].strip(SPACE):
                yield number, line

    def headings_within(self, first: int, last: int) -> list[Heading]:
        start = bisect_right(self.headings, first - 1, key=_LINE)
        return self.headings[start : bisect_right(self.headings, last, key=_LINE)]

    def first_titled(self, title: str) -> Heading | None:
        return next((h for h in self.headings if h.title.lower() == title), None)

    def last_filled(self, first: int, last: int) -> int:
        while last > first and not self.lines[last - 1].strip(SPACE):
            last -= 1
        return last

    def line_range(self, number: int) -> Range:
        """The line without its outer space."""
        line = self.lines[number - 1].rstrip(SPACE)
        return Range(number, len(line) - len(line.lstrip(SPACE)) + 1, number, len(line) + 1)

    def whole_line(self, number: int) -> Range:
        return Range(number, 1, number, len(self.lines[number - 1]) + 1)

    def end_of(self, number: int) -> Range:
        column = len(self.lines[number - 1]) + 1
        return Range(number, column, number, column)


def read_document(text: str) -> Document:
    lines = split_lines(text)
    fences = _fences(lines) if "```" in text or "~~~" in text else []
    prose = lines.copy() if fences else lines
    for fence in fences:
        end = fence.end or len(lines)
        prose[fence.line - 1 : end] = [""] * (end - fence.line + 1)
    return Document(lines, prose, _headings(prose), fences, text.startswith(BOM), "<!--" in text)


def split_lines(text: str) -> list[str]:
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def squeeze_blank_lines(text: str) -> str:
    """The text with each run of empty lines as one, but for those in fences."""
    if "\n\n\n" not in f"\n{text}":
        return text
    lines = text.split("\n")
    fenced = {n for fence in _fences(lines) for n in range(fence.line, fence.end or len(lines))}
    pairs = enumerate(pairwise(["first", *lines]), 1)
    return "\n".join(line for number, (above, line) in pairs if above or line or number in fenced)


def multiline_comments(document: Document) -> list[tuple[int, int | None]]:
    """The first and last line of each HTML comment that spans several; None if it never ends."""
    spans: list[tuple[int, int | None]] = []
    opened = None
    for number, line in enumerate(document.prose if document.has_comments else [], 1):
        for mark in _COMMENT_MARK.findall(line):
            if mark == "<!--" and opened is None:
                opened = number
            elif mark == "-->" and opened is not None:
                if opened < number:
                    spans.append((opened, number))
                opened = None
    return [*spans, (opened, None)] if opened else spans


def commented_lines(document: Document) -> set[int]:
    """The lines that follow a `<!--` at the start of a line, up to its end or the file's."""
    return {
        line
        for first, last in multiline_comments(document)
        if document.lines[first - 1].lstrip(SPACE).startswith("<!--")
        for line in range(first + 1, (last or len(document.lines)) + 1)
    }


def without_closing_hashes(title: str) -> str:
    title = title.strip(SPACE)
    bare = title.rstrip("#")
    return bare.rstrip(SPACE) if bare.endswith((" ", "\t")) else title


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def _fences(lines: list[str]) -> list[Fence]:
    fences = []
    marker, opened = "", 0
    for number, line in enumerate(lines, 1):
        if not (match := _FENCE.match(line)):
            continue
        if not marker:
            marker, opened = match[1], number
        elif match[1].startswith(marker) and not line[match.end() :].strip(SPACE):
            fences.append(Fence(marker, opened, number))
            marker = ""
    return [*fences, Fence(marker, opened, None)] if marker else fences


def _headings(prose: list[str]) -> list[Heading]:
    headings = []
    ends = [len(prose)] * 7  # Read backwards: where a section of each level would end.
    for index in reversed([i for i, line in enumerate(prose) if line[:1] == "#"]):
        if match := _HEADING.match(prose[index]):
            level = len(match[1])
            title = (match[2] or "").strip(SPACE)
            headings.append(Heading(level, title, index + 1, ends[level], match[2] is None))
            ends[level:] = [index] * (7 - level)
    return headings[::-1]


_HEADING = re.compile(f"(#{{1,6}})[{SPACE}](?:([{SPACE}]++|[{SPACE}]*+[^\u2028\u2029]++)$)?")
_LINE = attrgetter("line")
_FENCE = re.compile(f"[{SPACE}]*+(`{{3,}}|~{{3,}})")
_COMMENT_MARK = re.compile("`[^`]*`|<!--|-->")

"""Stretches of an output, by which readers say what they have accounted for."""

import re
from collections.abc import Iterable, Iterator

Span = tuple[int, int]
"""Offsets into a text. A span stands for all of each line that it touches."""


def sections(heading: re.Pattern[str], text: str, within: Span) -> list[tuple[re.Match[str], Span]]:
    """Each heading, with the span of what follows it up to the next."""
    found = list(heading.finditer(text, *within))
    ends = [*(each.start() for each in found[1:]), within[1]]
    return [(each, (each.end(), end)) for each, end in zip(found, ends, strict=False)]


def spans_of(pattern: re.Pattern[str], text: str, within: Span | None = None) -> list[Span]:
    return [found.span() for found in pattern.finditer(text, *(within or (0, len(text))))]


def up_to(stop: re.Pattern[str], text: str, within: Span) -> int:
    """Where a pattern first matches in a span, or else the span's end."""
    found = stop.search(text, *within)
    return found.start() if found else within[1]


def line_numbers(text: str, spans: Iterable[Span]) -> Iterator[int]:
    """The lines that the spans touch, counted from 0."""
    line = at = 0
    for start, end in sorted(set(spans)):
        if start < end:
            line, at = line + text.count("\n", at, start), start
            yield from range(line, line + text.count("\n", start, end - 1) + 1)


def blank_out(text: str, spans: Iterable[Span]) -> str:
    """The text with the spans emptied, and every other line at its old number."""
    pieces, at = [], 0
    for start, end in sorted(spans):
        if end > at:
            pieces += [text[at:start], "\n" * text.count("\n", max(at, start), end)]
            at = end
    return "".join([*pieces, text[at:]])

"""Text to model. Any text parses: what is wrong with it is for the checks to say."""

import functools
import re
from bisect import bisect_right
from collections.abc import Callable
from operator import attrgetter
from typing import TypeVar

from rapid_core.specs.findings import Range
from rapid_core.specs.markdown import (
    SPACE,
    Document,
    Heading,
    read_document,
    without_closing_hashes,
)
from rapid_core.specs.model import (
    OPERATIONS,
    Delta,
    Reference,
    Rename,
    Requirement,
    Scenario,
    Spec,
    SpecSection,
)

T = TypeVar("T")


def memoise(parse: Callable[[str], T]) -> Callable[[str], T]:
    """Remember recent results by text: many small ones and a few large, so memory is bounded."""
    small, large = (functools.lru_cache(size)(parse) for size in (64, 4))
    return lambda text: (small if len(text) < 32_000 else large)(text)


def read_spec(text: str) -> Spec:
    document = read_document(text)
    sections = _sections(document, [h for h in document.headings if h.level == 2])
    home = next((s for s in sections if s.title.lower() == "requirements"), None)
    first, last = (home.line, home.end) if home else (0, 0)
    outside = _requirement_headings(document, 1, first - 1)
    outside += _requirement_headings(document, last + 1, len(document.lines))
    return Spec(
        document,
        first_titled(document, "purpose"),
        home,
        tuple(_blocks(document, home)) if home else (),
        tuple(outside),
        sections,
    )


def read_delta(text: str) -> Delta:
    document = read_document(text)
    sections = _sections(document, [h for h in document.headings if h.level == 2 and not h.is_bare])
    blocks: dict[str, list[Requirement]] = {"ADDED": [], "MODIFIED": []}
    removed: list[Reference] = []
    renamed: list[Rename] = []
    unpaired: list[tuple[str, Reference]] = []
    preamble_end = sections[0].line - 1 if sections else len(document.lines)
    outside = _requirement_headings(document, 1, preamble_end)
    for section in sections:
        if section.operation is None:
            outside += _requirement_headings(document, section.line, section.end)
        elif section.operation == "REMOVED":
            removed += _removals(document, section)
        elif section.operation == "RENAMED":
            pairs, halves = _renames(document, section)
            renamed += pairs
            unpaired += halves
        else:
            blocks[section.operation] += _blocks(document, section)
    return Delta(
        document,
        sections,
        tuple(blocks["ADDED"]),
        tuple(blocks["MODIFIED"]),
        tuple(removed),
        tuple(renamed),
        tuple(unpaired),
        tuple(outside),
    )


parse_spec = memoise(read_spec)
parse_delta = memoise(read_delta)


def first_titled(document: Document, title: str) -> Heading | None:
    return next((h for h in document.headings if h.title.lower() == title), None)


def headings_within(document: Document, first: int, last: int) -> list[Heading]:
    headings = document.headings
    return headings[
        bisect_right(headings, first - 1, key=_LINE) : bisect_right(headings, last, key=_LINE)
    ]


def statement(document: Document, heading_line: int, last: int) -> str:
    """The text under a heading. `**Label**:` lines count only where there is nothing else."""
    lines = []
    for number in range(heading_line, last):
        line = document.prose[number]
        if line[:1] == "#" and _ANY_HEADING.match(line):
            break
        if line := line.strip(SPACE):
            lines.append(line)
    return "\n".join([line for line in lines if not _LABEL.match(line)] or lines)


def _sections(document: Document, headings: list[Heading]) -> tuple[SpecSection, ...]:
    ends = [*(heading.line - 1 for heading in headings[1:]), len(document.lines)]
    return tuple(
        SpecSection(heading.title, _OPERATIONS.get(heading.title.lower()), heading.line, end)
        for heading, end in zip(headings, ends, strict=False)
    )


def _requirement_headings(document: Document, first: int, last: int) -> list[Reference]:
    return [
        _reference(match, number)
        for number, line in enumerate(document.prose[first - 1 : max(last, 0)], first)
        if line[:3] == "###" and (match := _REQUIREMENT.match(line))
    ]


def _reference(match: re.Match[str], line: int) -> Reference:
    written = match["name"]
    name = without_closing_hashes(written)
    column = match.start("name") + 1 + (len(written) - len(written.lstrip(SPACE)) if name else 0)
    return Reference(name, Range(line, column, line, column + len(name)))


def _blocks(document: Document, section: SpecSection) -> list[Requirement]:
    starts = _requirement_headings(document, section.line, section.end)
    limits = [*(start.range.line - 1 for start in starts[1:]), section.end]
    blocks = []
    for (name, where), limit in zip(starts, limits, strict=False):
        below = headings_within(document, where.line, limit)
        end = document.last_filled(
            where.line, next((h.line - 1 for h in below if h.level == 2), limit)
        )
        scenarios = tuple(
            _scenario(document, heading, min(heading.end, end))
            for heading in below
            if heading.level == 4
            and (heading.line < end or (heading.line == end and heading.title))
        )
        text = document.text(where.line, end).rstrip(SPACE)
        blocks.append(
            Requirement(name, where, end, statement(document, where.line, end), scenarios, text)
        )
    return blocks


def _scenario(document: Document, heading: Heading, limit: int) -> Scenario:
    name = without_closing_hashes(heading.title)
    if name[:9].lower() == "scenario:":
        name = name[9:].strip(SPACE)
    end = document.last_filled(heading.line, limit)
    return Scenario(name, heading.line, end, has_steps=end > heading.line)


def _removals(document: Document, section: SpecSection) -> list[Reference]:
    return [
        _reference(match, number)
        for number, line in enumerate(document.prose[section.line : section.end], section.line + 1)
        if (match := _REQUIREMENT.match(line) or _match_entry(_REMOVAL, line))
    ]


def _renames(
    document: Document, section: SpecSection
) -> tuple[list[Rename], list[tuple[str, Reference]]]:
    pairs = []
    halves = []
    old = None
    for number, line in enumerate(document.prose[section.line : section.end], section.line + 1):
        if not (match := _match_entry(_RENAME, line)):
            continue
        reference = _reference(match, number)
        if match["side"] == "FROM":
            if old:
                halves.append(("FROM", old))
            old = reference
        elif old:
            pairs.append(Rename(old, reference))
            old = None
        else:
            halves.append(("TO", reference))
    return pairs, [*halves, ("FROM", old)] if old else halves


def _match_entry(pattern: re.Pattern[str], line: str) -> re.Match[str] | None:
    return pattern.match(line.rstrip(SPACE).removesuffix("`"))


_S = f"[{SPACE}]*+"
_NAMED = f"###{_S}Requirement:(?P<name>[{SPACE}]++$|{_S}[^\u2028\u2029]++(?={_S}$))"
_REQUIREMENT = re.compile(_NAMED, re.IGNORECASE | re.ASCII)
_REMOVAL = re.compile(f"{_S}[-*+]{_S}`?{_NAMED}")
_RENAME = re.compile(f"{_S}[-*+]?{_S}(?P<side>FROM|TO):{_S}`?{_NAMED}")
_ANY_HEADING = re.compile(f"#{{1,6}}[{SPACE}]")
_LABEL = re.compile(r"\*\*[^*]+\*\*:")
_OPERATIONS = {f"{operation.lower()} requirements": operation for operation in OPERATIONS}
_LINE = attrgetter("line")

"""Specs and deltas as values, with positions, and parsing them.

Any text parses: what is wrong with it is for the checks to say.
"""

import functools
import re
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from rapid_core.specs import markdown
from rapid_core.specs.findings import Range
from rapid_core.specs.markdown import SPACE, Document, Heading

Operation = Literal["ADDED", "MODIFIED", "REMOVED", "RENAMED"]
OPERATIONS: tuple[Operation, ...] = ("ADDED", "MODIFIED", "REMOVED", "RENAMED")
T = TypeVar("T")


class Reference(NamedTuple):
    """A requirement's name, and where it is written."""

    name: str
    range: Range


class Scenario(NamedTuple):
    name: str
    line: int
    end: int
    has_steps: bool


class Requirement(NamedTuple):
    """A block from its heading to its last filled line, `end`. `range` covers the name."""

    name: str
    range: Range
    end: int
    statement: str
    scenarios: tuple[Scenario, ...]
    text: str

    @property
    def line(self) -> int:
        return self.range.line


class Rename(NamedTuple):
    old: Reference
    new: Reference


class SpecSection(NamedTuple):
    """A `##` heading and its lines. `operation` is None unless it is a delta section."""

    title: str
    operation: Operation | None
    line: int
    end: int


class Spec(NamedTuple):
    """An approved spec. `section` is its first `## Requirements`, the only one archive reads."""

    document: Document
    purpose: Heading | None
    section: SpecSection | None
    requirements: tuple[Requirement, ...]
    outside: tuple[Reference, ...]
    sections: tuple[SpecSection, ...]


class Delta(NamedTuple):
    document: Document
    sections: tuple[SpecSection, ...]
    added: tuple[Requirement, ...]
    modified: tuple[Requirement, ...]
    removed: tuple[Reference, ...]
    renamed: tuple[Rename, ...]
    unpaired: tuple[tuple[str, Reference], ...]  # FROM or TO, and its name.
    outside: tuple[Reference, ...]

    @property
    def has_entries(self) -> bool:
        return bool(self.added or self.modified or self.removed or self.renamed)

    def entries(self) -> list[tuple[Operation, Reference]]:
        """Every name the delta uses, both sides of a rename included."""
        entries: list[tuple[Operation, Reference]] = []
        entries += (("ADDED", Reference(block.name, block.range)) for block in self.added)
        entries += (("MODIFIED", Reference(block.name, block.range)) for block in self.modified)
        entries += (("REMOVED", reference) for reference in self.removed)
        entries += (("RENAMED", side) for rename in self.renamed for side in rename)
        return entries


def fold_name(name: str) -> str:
    """Drop case and spacing from a name. Archive refuses names that are then equal."""
    return _SPACES.sub(" ", name.lower()).strip(" ")


def memoise(parse: Callable[[str], T]) -> Callable[[str], T]:
    """Remember recent results by text: many small ones and a few large, so memory is bounded."""
    small, large = (functools.lru_cache(size)(parse) for size in (64, 4))
    return lambda text: (small if len(text) < 32_000 else large)(text)


def read_spec(text: str) -> Spec:
    document = markdown.read_document(text)
    sections = _sections(document, [h for h in document.headings if h.level == 2])
    home = next((s for s in sections if s.title.lower() == "requirements"), None)
    first, last = (home.line, home.end) if home else (0, 0)
    outside = _requirement_headings(document, 1, first - 1)
    outside += _requirement_headings(document, last + 1, len(document.lines))
    purpose = document.first_titled("purpose")
    requirements = tuple(_blocks(document, home)) if home else ()
    return Spec(document, purpose, home, requirements, tuple(outside), sections)


def read_delta(text: str) -> Delta:
    document = markdown.read_document(text)
    sections = _sections(document, [h for h in document.headings if h.level == 2 and not h.is_bare])

    def read(kind: Operation, reader: Callable[..., list[T]]) -> tuple[T, ...]:
        return tuple(
            entry for s in sections if s.operation == kind for entry in reader(document, s)
        )

    preamble_end = sections[0].line - 1 if sections else len(document.lines)
    outside = _requirement_headings(document, 1, preamble_end)
    for section in sections:
        if section.operation is None:
            outside += _requirement_headings(document, section.line, section.end)
    renames = [_renames(document, s) for s in sections if s.operation == "RENAMED"]
    return Delta(
        document,
        sections,
        added=read("ADDED", _blocks),
        modified=read("MODIFIED", _blocks),
        removed=read("REMOVED", _removals),
        renamed=tuple(pair for pairs, _ in renames for pair in pairs),
        unpaired=tuple(half for _, halves in renames for half in halves),
        outside=tuple(outside),
    )


parse_spec = memoise(read_spec)
parse_delta = memoise(read_delta)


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
    name = markdown.without_closing_hashes(written)
    column = match.start("name") + 1 + (len(written) - len(written.lstrip(SPACE)) if name else 0)
    return Reference(name, Range(line, column, line, column + len(name)))


def _blocks(document: Document, section: SpecSection) -> list[Requirement]:
    starts = _requirement_headings(document, section.line, section.end)
    limits = [*(start.range.line - 1 for start in starts[1:]), section.end]
    blocks = []
    for (name, where), limit in zip(starts, limits, strict=False):
        below = document.headings_within(where.line, limit)
        last = next((h.line - 1 for h in below if h.level == 2), limit)
        end = document.last_filled(where.line, last)
        scenarios = tuple(
            _scenario(document, heading, min(heading.end, end))
            for heading in below
            if heading.level == 4
            and (heading.line < end or (heading.line == end and heading.title))
        )
        text = document.text(where.line, end).rstrip(SPACE)
        stated = statement(document, where.line, end)
        blocks.append(Requirement(name, where, end, stated, scenarios, text))
    return blocks


def _scenario(document: Document, heading: Heading, limit: int) -> Scenario:
    name = markdown.without_closing_hashes(heading.title)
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


_SPACES = re.compile(f"[{SPACE}]+")
_S = f"[{SPACE}]*+"
_NAMED = f"###{_S}Requirement:(?P<name>[{SPACE}]++$|{_S}[^\u2028\u2029]++(?={_S}$))"
_REQUIREMENT = re.compile(_NAMED, re.IGNORECASE | re.ASCII)
_REMOVAL = re.compile(f"{_S}[-*+]{_S}`?{_NAMED}")
_RENAME = re.compile(f"{_S}[-*+]?{_S}(?P<side>FROM|TO):{_S}`?{_NAMED}")
_ANY_HEADING = re.compile(f"#{{1,6}}[{SPACE}]")
_LABEL = re.compile(r"\*\*[^*]+\*\*:")
_OPERATIONS = {f"{operation.lower()} requirements": operation for operation in OPERATIONS}

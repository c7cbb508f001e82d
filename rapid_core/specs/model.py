"""Specs and deltas as values, with positions. `parse` builds them from any text."""

import re
from typing import Literal, NamedTuple

from rapid_core.specs.findings import Range
from rapid_core.specs.markdown import SPACE, Document, Heading

Operation = Literal["ADDED", "MODIFIED", "REMOVED", "RENAMED"]
OPERATIONS: tuple[Operation, ...] = ("ADDED", "MODIFIED", "REMOVED", "RENAMED")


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
    def has_sections(self) -> bool:
        return any(section.operation for section in self.sections)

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


_SPACES = re.compile(f"[{SPACE}]+")

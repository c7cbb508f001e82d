"""What validation reports: findings with their place and their repairs."""

from typing import Literal, NamedTuple

from rapid_core.specs.rules import RULES, Level

ItemType = Literal["spec", "change"]


class Range(NamedTuple):
    """A span, its end exclusive. Lines and columns count from 1, in code points, after a BOM."""

    line: int
    column: int
    end_line: int
    end_column: int


class TextEdit(NamedTuple):
    range: Range
    text: str


class Fix(NamedTuple):
    """Edits to one existing file, which need not be the finding's."""

    title: str
    path: str
    edits: tuple[TextEdit, ...]


class SpecFinding(NamedTuple):
    """One problem. `path` is from the project's root; a folder only if no file is to blame."""

    level: Level
    code: str
    path: str
    range: Range
    message: str
    fixes: tuple[Fix, ...] = ()
    subject: str = ""  # The requirement concerned, where an allow comment may name one.


class Item(NamedTuple):
    id: str
    type: ItemType


class ItemReport(NamedTuple):
    id: str
    type: ItemType
    findings: tuple[SpecFinding, ...]
    valid: bool


FILE_START = Range(1, 1, 1, 1)


def finding(
    code: str,
    path: str,
    where: Range,
    message: str,
    *fixes: Fix | None,
    subject: str = "",
    certain: bool = True,
) -> SpecFinding:
    """A finding at its rule's level, or a warning if the author may have meant it."""
    level = RULES[code].level if certain else "WARNING"
    return SpecFinding(level, code, path, where, message, tuple(filter(None, fixes)), subject)


def make_fix(title: str, path: str, where: Range, text: str) -> Fix:
    return Fix(title, path, (TextEdit(where, text),))


def quote(text: str) -> str:
    """Put someone's words in quotes, cut short enough for a message."""
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'

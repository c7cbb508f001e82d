"""The pieces of a message."""

from collections.abc import Sequence
from typing import NamedTuple

from rapid_core.text import inert_line, shorten


class Remark(NamedTuple):
    """What a rule has to say of a line."""

    line: int
    text: str


def quoted(code: str, most: int = 60) -> str:
    """Code on one line, short, and in backticks."""
    return f"`{inert_line(shorten(' '.join(code.split()), most))}`"


def first_few(phrases: Sequence[str], most: int = 3) -> str:
    shown = ", ".join(phrases[:most])
    return f"{shown} and {len(phrases) - most:,} more" if len(phrases) > most else shown

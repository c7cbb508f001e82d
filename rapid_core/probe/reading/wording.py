"""How code is shown in a message."""

from rapid_core.text import inert_line, shorten


def quoted(code: str, most: int = 60) -> str:
    """On one line, short, and in backticks."""
    return f"`{inert_line(shorten(' '.join(code.split()), most))}`"


def first_few(phrases: list[str] | tuple[str, ...], most: int = 3) -> str:
    shown = ", ".join(phrases[:most])
    return f"{shown} and {len(phrases) - most:,} more" if len(phrases) > most else shown

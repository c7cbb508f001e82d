"""Writing to the terminal. Every piece of text is made inert here, folded, and then coloured."""

import argparse
import json
import os
import re
import shutil
import sys
from typing import Literal, NamedTuple, TextIO

from rapid_core.errors import as_rapid_error
from rapid_core.text import inert, inert_line
from rapid_core.views.shapes import Tone

Style = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]
_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
TONE_STYLES: dict[Tone, Style] = {
    "good": "green",
    "bad": "red",
    "warning": "yellow",
    "waiting": "yellow",
    "outdated": "dim",
    "neutral": "dim",
}
_SIGNS = {
    **dict.fromkeys(("passed", "known", "approved"), "✓"),
    **dict.fromkeys(("failed", "rejected"), "✗"),
    **dict.fromkeys(("unavailable", "timeout"), "!"),
    **dict.fromkeys(("pending", "lapsed"), "?"),
    "skipped": "-",
}
_WIDEST_PROSE = 100


class Styled(NamedTuple):
    text: str
    style: Style


Line = list[str | Styled]


def say(*parts: str | Styled, to: TextIO | None = None) -> None:
    """Print one line."""
    stream = to or sys.stdout
    print(render(list(parts), colour=wants_colour(stream)), file=stream)


def show(lines: list[Line]) -> None:
    for line in lines:
        say(*line)


def render(line: Line, *, colour: bool) -> str:
    pieces = (Styled(part, "") if isinstance(part, str) else part for part in line)
    return "".join(
        f"\x1b[{_CODES[style]}m{inert(text)}\x1b[0m" if colour and style else inert(text)
        for text, style in pieces
    )


def mark(state: str, tone: Tone) -> Styled:
    """The sign before a gate's status, or an approval's state."""
    sign = _SIGNS.get(state, "·")
    return Styled("·" if sign == "✓" and tone == "outdated" else sign, TONE_STYLES[tone])


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def reply(args: argparse.Namespace, as_json: object, lines: list[Line], passed: bool = True) -> int:
    """Print a command's answer in the form that was asked for, and give its exit code."""
    if args.json:
        print_json(as_json)
    else:
        show(lines)
    return 0 if passed else 1


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def report_error(failure: Exception, *, as_json: bool) -> int:
    error = as_rapid_error(failure)
    if as_json:
        print_json({"error": {"message": error.cause, "remedy": error.remedy}})
    label = "refused: " if error.exit_code == 1 else "error: "
    say(Styled(label, "red"), error.cause, to=sys.stderr)
    say(error.remedy, to=sys.stderr)
    return error.exit_code


def fold(text: str, margin: str, more: str, style: Style = "", *, chop: bool = False) -> list[Line]:
    """`text` behind `margin`, going on behind `more`. Off a terminal it stays one line.

    Rows break after a space, and a `quoted command` stays whole. With `chop`, for text that must
    never reach the terminal's own left edge, anything too long for a row is cut as well.
    """
    rows = [inert_line(text)]
    if chop or sys.stdout.isatty():
        from rich.cells import cell_len, chop_cells

        columns = shutil.get_terminal_size().columns
        room = max(20, (columns if chop else min(columns, _WIDEST_PROSE)) - len(more))
        words, rows = re.findall(r"[^ ]* ?" if chop else r"(?:`[^`]*`|[^ ])* ?", rows[0]), [""]
        for piece in (p for word in words for p in (chop_cells(word, room) if chop else [word])):
            if rows[-1] and cell_len(rows[-1] + (piece if chop else piece.rstrip())) > room:
                rows[-1:] = [rows[-1] if chop else rows[-1].rstrip(), ""]
            rows[-1] += piece
    return [[Styled((more if number else margin) + row, style)] for number, row in enumerate(rows)]


def paragraphs(text: str, margin: str = "", style: Style = "") -> list[Line]:
    """Each line of `text` that is not blank, folded."""
    lines = filter(str.strip, inert(text).expandtabs().split("\n"))
    return [row for line in lines for row in fold(line.rstrip(), margin, margin, style)]

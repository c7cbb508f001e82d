"""Writing to the terminal. Every piece of text is made inert here, and then coloured."""

import argparse
import json
import os
import sys
from typing import Literal, NamedTuple, TextIO

from rapid_core.errors import as_rapid_error
from rapid_core.text import inert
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

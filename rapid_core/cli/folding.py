"""Breaking a line of text into rows that fit the terminal."""

import re
import shutil
import sys

from rapid_core.cli.output import Line, Style, Styled
from rapid_core.text import inert, inert_line

_WIDEST_PROSE = 100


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

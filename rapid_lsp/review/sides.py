"""The two sides of a changed file, for the editor's own diff."""

import codecs
import hashlib
import os
import re
from typing import Any

from rapid_core.runs.comments import decode
from rapid_core.runs.file_review import ReviewedFile
from rapid_core.text import inert_line
from rapid_lsp.review.state import ReviewState, file_id
from rapid_lsp.review.view import comparison_label

_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def diff_sides(state: ReviewState, file: ReviewedFile, top: str) -> dict[str, Any]:
    diff, against = file.diff, comparison_label(state, state.changes.against)
    is_text = not diff.hidden or all(c.startswith(_WIDE) for c in (diff.before, diff.after) if c)
    place = state.project.top / file.path
    is_plain = diff.after is not None and os.path.isfile(place) and not os.path.islink(place)
    uri = f"{top.rstrip('/')}/{file_id(file.path)}" if is_text and is_plain else None
    before, after = (_text(content, is_text) for content in (diff.before, diff.after))
    return {
        "title": inert_line(f"{file.path.rpartition('/')[2]} ({file.change} since {against})"),
        "version": file.version,
        "line": _first_difference(diff.lines),
        "before": {"label": against, "uri": None, "text": before},
        "after": {"label": "now", "uri": uri, "text": None if uri else after},
    }


def _text(content: bytes | None, is_text: bool) -> str:
    if content is None or is_text:
        return decode(content or b"")
    if re.fullmatch(rb"\d{6} [0-9a-f]{40,64}", content):  # An entry stands for what was not read.
        return f"Too large to show: {content.decode()}\n"
    digest = hashlib.sha256(content).hexdigest()[:12]
    return f"Not shown as text: {len(content):,} bytes, SHA-256 {digest}\n"


def _first_difference(lines: tuple[str, ...]) -> int:
    if not (hunk := lines and re.match(r"@@ \S+ \+(\d+)", lines[0])):
        return 1
    return max(1, int(hunk[1]) + next(n for n, line in enumerate(lines[1:]) if line[:1] != " "))

"""Text for hovers and completions, in which a spec's words cannot become links or images."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lsprotocol import types

from rapid_core.text import inert, inert_line


class Part(NamedTuple):
    sentence: str
    quoted: str
    language: str = "markdown"


def content(
    parts: Sequence[Part], formats: Sequence[types.MarkupKind] | None
) -> types.MarkupContent:
    """`formats` are those the client can show."""
    if types.MarkupKind.Markdown in (formats or ()):
        kind = types.MarkupKind.Markdown
        blocks = [block for part in parts for block in (_escaped(part.sentence), _fenced(part))]
    else:
        kind = types.MarkupKind.PlainText
        blocks = [
            text for part in parts for text in (inert_line(part.sentence), inert(part.quoted))
        ]
    return types.MarkupContent(kind, "\n\n".join(filter(None, blocks)))


def _escaped(sentence: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|$]", r"\\\g<0>", inert_line(sentence))


def _fenced(part: Part) -> str:
    fence = "`" + max(re.findall("``+", part.quoted), key=len, default="``")
    return f"{fence}{part.language}\n{inert(part.quoted)}\n{fence}" if part.quoted else ""

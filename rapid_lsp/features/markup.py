"""Text for hovers and completions, in which a spec's words cannot become links or images."""

import re
from collections.abc import Iterable, Sequence

from lsprotocol import types

from rapid_core.text import inert, inert_line


def markup(
    parts: Iterable[tuple[str, str]], language: str, formats: Sequence[types.MarkupKind] | None
) -> types.MarkupContent:
    """Sentences, each with a quotation in `language`, in one of the client's `formats`."""
    is_markdown = types.MarkupKind.Markdown in (formats or ())
    blocks = []
    for sentence, quotation in parts:
        sentence, quotation = inert_line(sentence), inert(quotation)
        if is_markdown:
            sentence = re.sub(r"[\\`*_\[\]<>&~|$]", r"\\\g<0>", sentence)
            fence = "`" + max(re.findall("``+", quotation), key=len, default="``")
            quotation = quotation and f"{fence}{language}\n{quotation}\n{fence}"
        blocks += [sentence, quotation]
    kind = types.MarkupKind.Markdown if is_markdown else types.MarkupKind.PlainText
    return types.MarkupContent(kind, "\n\n".join(filter(None, blocks)))

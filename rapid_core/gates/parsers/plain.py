"""A program's output as the text that a terminal would have shown."""

import re

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0-9A-Z])")
_FOREIGN_FRAME = re.compile(r"\n +at .*(?:\bnode:internal/|[/\\]node_modules[/\\]).*")
_TAIL_LINES = 20
_TAIL_CHARACTERS = 2_000


def plain_text(output: bytes) -> str:
    return without_escapes(output.decode("utf-8-sig", errors="replace"))


def without_escapes(text: str) -> str:
    text = ESCAPE.sub("", text)
    if "\r" not in text:
        return text
    # A progress bar returns to the start of its line, and what follows covers it.
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def tail(text: str) -> str:
    """The last lines, less the frames of Node and its packages, which would push out the error."""
    end = _FOREIGN_FRAME.sub("", text.rstrip()[-10 * _TAIL_CHARACTERS :])
    lines = end[-_TAIL_CHARACTERS:].split("\n")
    return "\n".join([line.rstrip() for line in lines if line.strip()][-_TAIL_LINES:])

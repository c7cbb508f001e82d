"""Keeping other people's text inert, and wording counts."""

import re

# Controls (bar tab and line feed), direction overrides, zero-width and tag characters, and the
# surrogates that stand for undecodable bytes in file names.
_ACTIVE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def inert(text: str) -> str:
    """Spell out each character that could drive a terminal, or hide or reorder text."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def inert_line(text: str) -> str:
    """Like `inert`, for a name that must not be able to start a line of its own."""
    return inert(text).replace("\n", "\\n").replace("\t", "\\t")


def inert_markdown(words: str) -> str:
    """Nothing in it becomes markup or a link, mentions someone, or closes an issue."""
    escaped = re.sub(
        r"[\\`*_{}\[\]<>()!|~&$#]|^[-+=]|(?<=^\d)[.]", r"\\\g<0>", inert_line(words).strip()
    )
    # Forges find these after escapes are resolved; an empty comment splits the text they look at.
    return re.sub(r"@|#|:(?=//|\w+:)|\bwww(?=\.)|\bGH(?=-\d)", r"\g<0><!---->", escaped)


def located(path: str | None, line: int | None = None, column: int | None = None) -> str:
    """`path:line:col`, as far as it is known."""
    parts = (path, line, column if line else None)
    return ":".join(str(part) for part in parts if part) if path else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(map(inert_line, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def shorten(text: str, most: int | None) -> str:
    return text if most is None or len(text) <= most else f"{text[:most]}…"

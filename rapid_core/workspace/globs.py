"""The one meaning of a glob in rapid.toml."""

import functools
import re
import unicodedata
from collections.abc import Callable

Matcher = Callable[[str], bool]


@functools.cache
def matcher(patterns: tuple[str, ...]) -> Matcher:
    """Match whole `/`-separated paths, or anything below a folder that matches.

    `**` crosses folders, `{a,b}` lists choices, dot files are ordinary, and `!` excludes. An
    accent matches however it is encoded: macOS keeps some names decomposed.
    """
    if not patterns:
        return lambda path: False
    from wcmatch import glob  # Slow to import.

    flags = (
        glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.NEGATE | glob.NEGATEALL | glob.FORCEUNIX
    )
    bare = [re.sub(r"^(!?)\./", r"\1", composed(pattern)).rstrip("/") for pattern in patterns]
    wanted, excluded = (
        re.compile("|".join(expressions) or "(?!)")
        for expressions in glob.translate([*bare, *(f"{p}/**" for p in bare)], flags=flags)
    )
    return lambda path: bool(wanted.match(name := composed(path))) and not excluded.match(name)


def composed(text: str) -> str:
    """The text with each accent and its letter as one character."""
    return unicodedata.normalize("NFC", text)

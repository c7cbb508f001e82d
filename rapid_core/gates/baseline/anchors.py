"""The code that a finding is on, in a form that outlasts edits around it and names no code."""

import re
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

WHOLE_FILE = "file"
"""The scope of a finding that has no line."""

_LAYOUT = re.compile(r"[\s'\",;]")
_NOT_CODE = re.compile(r"[)\]}{]|#|//|/?\*|@|\"\"\"|'''|$")
_CONTROL = re.compile(
    r"(?:if|else|elif|elsif|for|foreach|while|do|loop|switch|match|case|try|catch|except|finally"
    r"|with|using|return|await|when|unless)\b"
)
_KEYWORD = re.compile(
    r"\b(?:def|class|function\*?|func|fn|fun|sub|impl|mod|module|namespace|struct|interface|enum"
    r"|trait|object)(?: +\([^)]*\))? +([\w.$]+)"
)
_TITLED_BLOCK = re.compile(r"""[\w.]+[( ]["'`](.*?)["'`].*(?:\{|\bdo)$""")
_NAMED_BLOCK = re.compile(r"(?:[^(={:<]*\s)?([\w.$#-]+)\s*[(={:<]")
_LINES_OF_A_FILE = 5
_LONGEST_HEADER = 300


class Anchor(NamedTuple):
    """Checksums; each is empty where there is no such thing."""

    scope: str = ""
    """Of the names of the classes and functions around it."""
    line: str = ""
    before: str = ""
    """Of the nearest lines that are not blank."""
    after: str = ""


class Code:
    """One file's lines, in any language that indents its blocks."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines

    def anchor(self, line: int | None, *, scoped: bool = True) -> Anchor:
        """Finding the scope takes a pass over the file, which `scoped=False` spares."""
        if line is None:
            count, code = _LINES_OF_A_FILE, list(filter(str.strip, self._lines))
            parts = (code[:count], code[count : 2 * count], code[count:][-count:])
            return Anchor(WHOLE_FILE, *(_checksum("".join(part)) for part in parts))
        index = min(line, len(self._lines)) - 1
        if index < 0:
            return Anchor()
        before, after = (
            next((_checksum(self._lines[i]) for i in indexes if self._lines[i].strip()), "")
            for indexes in (range(index - 1, -1, -1), range(index + 1, len(self._lines)))
        )
        scope = self.scopes[index] if scoped else ""
        return Anchor(scope, _checksum(self._lines[index]), before, after)

    def format_1_anchor(self, line: int | None) -> Anchor:
        """Format 1 held checksums of the line, and of four lines around it."""
        if line is None:
            return Anchor()
        spans = (self._lines[line - 1 : line], self._lines[max(line - 3, 0) : line + 1])
        texts = ("".join(text.strip() for text in span) for span in spans)
        own, around = (f"{zlib.crc32(text.encode()) & 0xFFF:03x}" for text in texts)
        return Anchor("", own, around, around)

    @cached_property
    def scopes(self) -> list[str]:
        """Each line's scope. A definition's first line is inside it."""
        stack: list[tuple[int, str]] = []
        scopes = []
        for index, text in enumerate(self._lines):
            code = text.strip()
            if not _NOT_CODE.match(code):
                indent = len(text) - len(text.lstrip())
                while stack and stack[-1][0] >= indent:
                    stack.pop()
                opens = (
                    code[-1] == "{" or "".join(self._lines[index + 1 : index + 2]).strip() == "{"
                )
                if name := _defined_name(code[:_LONGEST_HEADER], opens_block=opens):
                    stack.append((indent, _checksum(f"{stack[-1][1] if stack else ''} {name}")))
            scopes.append(stack[-1][1] if stack else "")
        return scopes


def _defined_name(code: str, *, opens_block: bool) -> str | None:
    if _CONTROL.match(code):
        return None
    found = _KEYWORD.search(code.partition("(")[0] if code[:5] != "func " else code)
    if found and not re.search(r"[\"'=]", code[: found.start()]):
        return found[1]
    found = _TITLED_BLOCK.match(code) or (_NAMED_BLOCK.match(code + "{") if opens_block else None)
    return found and found[1]


def _checksum(code: str) -> str:
    """The same however a formatter would space, quote or punctuate the code."""
    bare = _LAYOUT.sub("", code)
    return f"{zlib.crc32(bare.encode()) & 0xFFFFF:05x}" if bare else ""

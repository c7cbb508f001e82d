"""The code that a finding is on, in a form that outlasts edits around it and names no code."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from rapid_core.gates.baseline.identity import name_digest

EDGE = "-"
"""In place of a neighbouring line, where the definition or the file begins or ends."""

_WORD = re.compile(r"\w+")
_LAYOUT = re.compile(r"[\s'\",;()]+")
_BRACKETS = (")", "]", "}", "{")
_ASIDES = ("#", "//", "/*", "*", '"""', "'''")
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
_LITERAL = re.compile(r"[=(,:\[] ?\{$")
_TITLES = {
    (".md", ".mdx", ".markdown"): re.compile(r"#{1,6} +(\S.*)"),
    (".yml", ".yaml"): re.compile(r"(?:  )?([\w.-]+):\s*$"),
    (".toml", ".ini", ".cfg"): re.compile(r"\[+([^\]]+)\]"),
}
_LONGEST_HEADER = 300
_MOST_PARAMETERS = 30
_WORDS_NEARBY = 8
_SAMPLES = 8


class Anchor(NamedTuple):
    """Checksums; each is empty where there is no such thing."""

    scope: str = ""
    """The names of the classes and functions around it, by `name_digest`."""
    line: str = ""
    before: str = ""
    """Of the nearest lines that hold a word."""
    after: str = ""
    whole: str = ""
    """Of all the words of the innermost definition, or else of the file. Formatters keep those."""
    words: str = ""
    """A sketch of the line. Similar code has a similar sketch."""
    near: str = ""
    """A sketch of the line with the words around it."""
    body: str = ""
    """A sketch of the definition or file."""


@dataclass(eq=False)
class _Block:
    """A definition, or the whole file. `start` and `end` are a range of indexes of lines."""

    name: str
    scope: str
    indent: int
    start: int
    end: int


class Code:
    """One file's lines, in any language that indents its blocks. A title opens one too."""

    def __init__(self, lines: Sequence[str], path: str = "") -> None:
        self._lines = lines
        self._title = next((title for ends, title in _TITLES.items() if path.endswith(ends)), None)
        self._checksums: dict[int, str] = {}
        self._words: dict[int, list[str]] = {}
        self._nearby: dict[int, tuple[str, str]] = {}
        self._bodies: dict[_Block, tuple[str, str]] = {}

    def anchor(self, line: int | None, *, sketched: bool = True) -> Anchor:
        """Sketches are the costly part, which `sketched=False` leaves out."""
        if not self._worded:
            return Anchor()
        if not line:
            whole, body = self._body(self._file) if sketched else ("", "")
            return Anchor("", "", EDGE, EDGE, whole, body=body)
        index = max(min(line, len(self._lines)) - 1, 0)
        block = self._blocks[index]
        before, after = (
            self._checksum(side[0]) if side else EDGE for side in self._around(index, 1)
        )
        place = (block.scope, self._checksum(index), before, after)
        if not sketched:
            return Anchor(*place)
        whole, body = self._body(block)
        return Anchor(*place, whole, *self._line_sketches(index), body)

    def format_1_anchor(self, line: int | None) -> Anchor:
        """Format 1 held checksums of the line, and of four lines around it."""
        if line is None:
            return Anchor()
        spans = (self._lines[line - 1 : line], self._lines[max(line - 3, 0) : line + 1])
        texts = ("".join(text.strip() for text in span) for span in spans)
        own, around = (f"{zlib.crc32(text.encode()) & 0xFFF:03x}" for text in texts)
        return Anchor("", own, around, around)

    @cached_property
    def scopes(self) -> dict[str, set[str]]:
        """Each scope, with the checksums that a line in it can have as a neighbour."""
        scopes = {"": {EDGE}}
        worded = self._worded
        for place, index in enumerate(worded):
            checksums = map(self._checksum, worded[max(place - 1, 0) : place + 2])
            scopes.setdefault(self._blocks[index].scope, {EDGE}).update(checksums)
        return scopes

    @cached_property
    def _file(self) -> _Block:
        return _Block("", "", -1, 0, len(self._lines))

    @cached_property
    def _worded(self) -> list[int]:
        return [index for index, text in enumerate(self._lines) if _WORD.search(text)]

    @cached_property
    def _blocks(self) -> list[_Block]:
        """Each line's innermost block. A definition's first and closing lines are inside it."""
        if self._title:
            return self._sections(self._title)
        stack, blocks = [self._file], []
        for index, text in enumerate(self._lines):
            code = text.strip()
            indent = len(text) - len(text.lstrip())
            if not code:
                blocks.append(stack[-1])
                continue
            if code.startswith(_BRACKETS):
                indent += 1
            elif not code.startswith(_ASIDES):  # A comment in the margin ends no definition.
                while stack[-1].indent >= indent:
                    stack.pop()
                if name := _defined_name(self._header(index, indent)):
                    scope = stack[-1].scope + "".join(map(name_digest, name.split(".")))
                    stack.append(_Block(name, scope, indent, index, index))
                    indent += 1
            for block in stack:
                if block.indent < indent:
                    innermost, block.end = block, max(block.end, index + 1)
            blocks.append(innermost)
        return blocks

    def _sections(self, title: re.Pattern[str]) -> list[_Block]:
        """Each line's block in prose or data, where a block lasts until the next title."""
        blocks, block = [], self._file
        for index, text in enumerate(self._lines):
            if found := title.match(text):
                block = _Block(found[1], name_digest(found[1]), 0, index, index)
            block.end = max(block.end, index + 1)
            blocks.append(block)
        return blocks

    def _header(self, index: int, indent: int) -> str:
        """A line, joined with the end of its parameters or with a brace that stands below it."""
        code = self._lines[index].strip()[:_LONGEST_HEADER]
        below = self._lines[index + 1 : index + (_MOST_PARAMETERS if code[-1] == "(" else 2)]
        end = next((text.strip() for text in below if text[indent : indent + 1].strip()), "")
        return code + end if end == "{" or (code[-1] == "(" and end[:1] == ")") else code

    def _around(self, index: int, count: int) -> tuple[list[int], list[int]]:
        """The lines with words before and after one, in its block, nearest first."""
        block, worded = self._blocks[index], self._worded
        first, last = bisect_left(worded, index), bisect_left(worded, index + 1)
        before = [i for i in worded[max(first - count, 0) : first] if i >= block.start]
        return before[::-1], [i for i in worded[last : last + count] if i < block.end]

    def _line_sketches(self, index: int) -> tuple[str, str]:
        if index not in self._nearby:
            count = _WORDS_NEARBY
            before, after = self._around(index, count)
            earlier = [word for i in reversed(before) for word in self._words_in(i)[-count:]]
            later = [word for i in after for word in self._words_in(i)[:count]]
            own = self._words_in(index)
            nearby = _pairs(earlier[-count:] + own + later[:count])
            self._nearby[index] = _sketch(own), _sketch(nearby)
        return self._nearby[index]

    def _body(self, block: _Block) -> tuple[str, str]:
        if block not in self._bodies:
            indexes = range(block.start, block.end)
            words = [word for index in indexes for word in self._words_in(index)]
            self._bodies[block] = _checksum(" ".join(words)), _sketch(_pairs(words))
        return self._bodies[block]

    def _words_in(self, index: int) -> list[str]:
        """A line's words, but for the name that it defines."""
        if index not in self._words:
            text, block = self._lines[index], self._blocks[index]
            bare = text.replace(block.name, "", 1) if index == block.start else text
            self._words[index] = _WORD.findall(bare)
        return self._words[index]

    def _checksum(self, index: int) -> str:
        if index not in self._checksums:
            self._checksums[index] = _checksum(self._lines[index])
        return self._checksums[index]


def samples(sketch: str) -> set[str]:
    return {sketch[start : start + 3] for start in range(0, len(sketch), 3)}


def likeness(first: str, second: str) -> float:
    """About how much of their code two sketches share, from 0 to 1."""
    ours, theirs = samples(first), samples(second)
    return len(ours & theirs) / max(len(ours), len(theirs), 1)


def is_partly_in(first: str, second: str) -> bool:
    """Whether half of the shorter code is in the longer, as when a line is split or joined."""
    ours, theirs = samples(first), samples(second)
    return 2 * len(ours & theirs) >= min(len(ours), len(theirs))


def _checksum(code: str) -> str:
    """The same however a formatter would space, quote or punctuate the code."""
    bare = _LAYOUT.sub("", code)
    return f"{zlib.crc32(bare.encode()) & 0xFFFFF:05x}" if bare else ""


def _sketch(texts: Iterable[str]) -> str:
    """Twelve bits of each of the lowest checksums (a bottom-k MinHash)."""
    checksums = sorted(set(map(zlib.crc32, map(str.encode, texts))))
    return "".join([f"{each & 0xFFF:03x}" for each in checksums[:_SAMPLES]])


def _pairs(words: Sequence[str]) -> Iterable[str]:
    return map(" ".join, pairwise(["", *words]))


def _defined_name(code: str) -> str | None:
    if _CONTROL.match(code):
        return None
    found = _KEYWORD.search(code.partition("(")[0] if code[:5] != "func " else code)
    if found and not re.search(r"[\"'=]", code[: found.start()]):
        return found[1]
    if found := _TITLED_BLOCK.match(code):
        return found[1]
    if code[-1] != "{" or _LITERAL.search(code) or not (found := _NAMED_BLOCK.match(code)):
        return None
    is_callback = found[0][-1] == "(" and code.count("(") > code.count(")")
    return None if is_callback or found[1] == "function" else found[1]

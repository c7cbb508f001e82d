"""The code that a finding is on, in a form that outlasts edits around it and names no code."""

import re
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rapid_core.gates.baseline.identity import name_digest
from rapid_core.gates.parsers.sources import Sources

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
_LINES_NEARBY = 3
_SAMPLES = 8
_read_by: "WeakKeyDictionary[Sources, dict[str, Code]]" = WeakKeyDictionary()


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

    @property
    def name(self) -> str:
        """Of the innermost definition."""
        return self.scope.rpartition(":")[2]


class Site(NamedTuple):
    """A line as it is today, with more of what is near it than a baseline holds."""

    anchor: Anchor
    neighbours: set[str]
    """Checksums of the lines around it, in whatever definition."""
    words_nearby: Counter[str]
    """How many of those have each word, by its sample."""
    is_common: bool
    """Its file has the same line elsewhere."""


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
            self._checksum(side[0]) if side else EDGE for side in self._around(index, 1, block)
        )
        place = (block.scope, self._checksum(index), before, after)
        if not sketched:
            return Anchor(*place)
        whole, body = self._body(block)
        return Anchor(*place, whole, *self._line_sketches(index), body)

    def site(self, line: int | None) -> Site:
        anchor = self.anchor(line)
        if not (line and self._worded):
            return Site(anchor, set(), Counter(), is_common=False)
        index = max(min(line, len(self._lines)) - 1, 0)
        before, after = self._around(index, _LINES_NEARBY, self._file)
        neighbours = set(map(self._checksum, before + after))
        words = Counter(each for i in before + after for each in _all_samples(self._words_in(i)))
        return Site(anchor, neighbours, words, is_common=self._occurrences[anchor.line] > 1)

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
    def _occurrences(self) -> Counter[str]:
        return Counter(map(self._checksum, range(len(self._lines))))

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
        for index, (text, below) in enumerate(pairwise([*self._lines, ""])):
            if not (code := text.strip()):
                blocks.append(stack[-1])
                continue
            indent = text.index(code[0])
            if code.startswith(_BRACKETS):
                indent += 1
            elif not code.startswith(_ASIDES):  # A comment in the margin ends no definition.
                while stack[-1].indent >= indent:
                    stack.pop()
                may_open = code.endswith(("(", "{", "do")) or "{" in below or _KEYWORD.search(code)
                if may_open and (name := _defined_name(self._header(index, indent))):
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

    def _around(self, index: int, count: int, block: _Block) -> tuple[list[int], list[int]]:
        """The lines with words before and after one, nearest first."""
        worded = self._worded
        first, last = bisect_left(worded, index), bisect_left(worded, index + 1)
        before = [i for i in worded[max(first - count, 0) : first] if i >= block.start]
        return before[::-1], [i for i in worded[last : last + count] if i < block.end]

    def _words_around(self, index: int) -> list[str]:
        """A line's words, and a few of its definition's on either side."""
        count = _WORDS_NEARBY
        before, after = self._around(index, count, self._blocks[index])
        earlier = (word for i in before for word in reversed(self._words_in(i)))
        later = (word for i in after for word in self._words_in(i))
        return [*[*islice(earlier, count)][::-1], *self._words_in(index), *islice(later, count)]

    def _line_sketches(self, index: int) -> tuple[str, str]:
        if index not in self._nearby:
            nearby = self._words_around(index)
            self._nearby[index] = _sketch(self._words_in(index)), _sketch(_pairs(nearby))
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


def code_in(sources: Sources, path: str) -> Code:
    """A file's code, which is read once for as long as `sources` lasts."""
    files = _read_by.setdefault(sources, {})
    if path not in files:
        files[path] = Code(sources.lines(path), path)
    return files[path]


@lru_cache(maxsize=4096)
def samples(sketch: str) -> frozenset[str]:
    return frozenset(sketch[start : start + 3] for start in range(0, len(sketch), 3))


def _checksum(code: str) -> str:
    """The same however a formatter would space, quote or punctuate the code."""
    bare = _LAYOUT.sub("", code)
    return f"{zlib.crc32(bare.encode()) & 0xFFFFF:05x}" if bare else ""


def _sketch(texts: Iterable[str]) -> str:
    """Twelve bits of each of the lowest checksums (a bottom-k MinHash)."""
    checksums = sorted(set(map(zlib.crc32, map(str.encode, texts))))
    return "".join([f"{each & 0xFFF:03x}" for each in checksums[:_SAMPLES]])


def _all_samples(words: Sequence[str]) -> set[str]:
    """Whatever a sketch of these words could hold."""
    return {f"{zlib.crc32(word.encode()) & 0xFFF:03x}" for word in words}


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

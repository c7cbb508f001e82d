"""A file's code as a baseline keeps it: a number for each word, in each definition.

Formatters keep the words, so layout, quotes and punctuation play no part.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from rapid_core.gates.baseline.identity import name_digest

Lines = dict[int, str]
"""Lines by their number, each with a character for each of its words."""
Outline = dict[str, Lines]
"""Each definition's own lines, by its scope: the names around them, each by `name_digest`."""

_LINES_KEPT = 15
_NUMBERS, _FIRST_WORD = 1000, 10  # The lowest stand for lines without a word.
_WORD = re.compile(r"\w+")
_BRACKETS = (")", "]", "}", "{")
_ASIDES = ("#", "//", "/*", "*", '"""', "'''")
_CONTROL = re.compile(
    r"(?:if|else|elif|elsif|for|foreach|while|do|loop|switch|match|case|try|catch|except|finally"
    r"|with|using|return|when|unless)\b"
)
_KEYWORD = re.compile(
    r"\b(?:def|class|function\*?|func|fn|fun|sub|impl|mod|module|namespace|struct|interface|enum"
    r"|trait|object)(?: +\([^)]*\))? +([\w.$]+)"
)
_TITLED_BLOCK = re.compile(r"""[\w.]+[( ]["'`](.*?)["'`].*(?:\{|\bdo)$""")
_NAMED_BLOCK = re.compile(r"(?:[^(={:<]*\s)?([\w.$#-]+)\s*(?!=>)[(={:<]")
_LITERAL = re.compile(r"[=(,:\[] ?\{$")
_TITLES = {
    (".md", ".mdx", ".markdown"): re.compile(r"#{1,6} +(\S.*)"),
    (".yml", ".yaml"): re.compile(r"(?:  )?([\w.-]+):\s*$"),
    (".toml", ".ini", ".cfg"): re.compile(r"\[+([^\]]+)\]"),
}
_DEEPEST = 30
_LONGEST_HEADER = 300
_MOST_PARAMETERS = 30


def outline(lines: Sequence[str], path: str) -> Outline:
    """Read any language that indents its blocks. In prose or data, a title opens one."""
    title = next((title for ends, title in _TITLES.items() if path.endswith(ends)), None)
    scopes = _sections(lines, title) if title else _definitions(lines)
    found: Outline = {}
    for number, (text, (scope, name)) in enumerate(zip(lines, scopes, strict=True), 1):
        # Without the name that it defines, which is in the scope.
        own = words_of(text.replace(name, "", 1) if name else text)
        found.setdefault(scope, {})[number] = own or _wordless(text)
    return found


def words_of(text: str) -> str:
    return "".join(map(_word, _WORD.findall(text)))


def has_words(line: str) -> bool:
    return line >= chr(_FIRST_WORD)


def place_in(lines: Sequence[str], line: int | None, column: int | None) -> tuple[int, int]:
    """The line and the word that a finding is at; line 0 if it is on none."""
    if not (line and lines):
        return 0, 0
    line = min(line, len(lines))
    if not column or column == 1:
        return line, 0
    ends = [word.end() for word in _WORD.finditer(lines[line - 1])]
    return line, sum(end < column for end in ends[:-1])


def checksum(lines: Sequence[str]) -> str:
    """What an excerpt of these lines begins with."""
    text = "\n".join(lines)
    return f"{zlib.crc32(text.encode()):08x}"


def excerpt(lines: Sequence[str], path: str, around: Iterable[int]) -> str:
    """The part of a file's outline that is near some lines, as text."""
    if not lines:
        return ""
    kept = {n for line in set(around) for n in range(line - _LINES_KEPT, line + _LINES_KEPT + 1)}
    pieces = []
    for scope, own in outline(lines, path).items():
        for _, run in groupby(enumerate(sorted(kept & own.keys())), lambda at: at[1] - at[0]):
            numbers = [number for _, number in run]
            digits = ("".join(f"{ord(word):03}" for word in own[number]) for number in numbers)
            pieces.append((numbers[0], f"|{numbers[0]}{scope} {' '.join(digits)}"))
    return checksum(lines) + "".join(piece for _, piece in sorted(pieces))


def read_excerpt(text: str) -> Outline:
    found: Outline = {}
    for first, scope, lines in re.findall(r"\|(\d{1,9})((?::\w+)*) ([0-9 ]*)", text):
        for number, digits in enumerate(lines.split(), int(first)):
            words = (chr(int(digits[at : at + 3])) for at in range(0, len(digits), 3))
            found.setdefault(scope, {})[number] = "".join(words)
    return found


@lru_cache(maxsize=8192)
def _word(word: str) -> str:
    return chr(_FIRST_WORD + zlib.crc32(word.encode()) % (_NUMBERS - _FIRST_WORD))


def _wordless(text: str) -> str:
    marks = re.sub(r"[\s;,]", "", text).replace("'", '"')
    return chr(1 + zlib.crc32(marks.encode()) % (_FIRST_WORD - 1) if marks else 0)


def _definitions(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each line's scope, and the name that it defines. A closing bracket is still inside."""
    stack = [(-1, "")]
    for index, (text, below) in enumerate(pairwise([*lines, ""])):
        code, name = text.strip(), ""
        indent = text.index(code[0]) if code else 0
        if code.startswith(_BRACKETS):
            indent += 1
        elif code and not code.startswith(_ASIDES):  # A comment in the margin ends no definition.
            while stack[-1][0] >= indent:
                stack.pop()
            may_open = code.endswith(("(", "{", "do")) or "{" in below or _KEYWORD.search(code)
            if may_open and (name := _defined_name(_header(lines, index, indent)) or ""):
                scope = stack[-1][1] + "".join(map(name_digest, name.split(".")))
                stack.append((indent, ":".join(scope.split(":")[:_DEEPEST])))
        is_inside = name or not code or stack[-1][0] < indent
        yield stack[-1][1] if is_inside else next(s for i, s in stack[::-1] if i < indent), name


def _sections(lines: Sequence[str], title: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    scope = ""
    for text in lines:
        if found := title.match(text):
            scope = name_digest(found[1])
        yield scope, found[1] if found else ""


def _header(lines: Sequence[str], index: int, indent: int) -> str:
    """A line, joined with the end of its parameters or with a brace that stands below it."""
    code = lines[index].strip()[:_LONGEST_HEADER]
    below = lines[index + 1 : index + (_MOST_PARAMETERS if code[-1] == "(" else 2)]
    end = next((text.strip() for text in below if text[indent : indent + 1].strip()), "")
    return code + end if end == "{" or (code[-1] == "(" and end[:1] == ")") else code


def _defined_name(code: str) -> str | None:
    if _CONTROL.match(code := code.removeprefix("await ")):
        return None
    found = _KEYWORD.search(code.partition("(")[0] if code[:5] != "func " else code)
    if found and not re.search(r"[\"'=]", code[: found.start()]):
        return found[1]
    if found := _TITLED_BLOCK.match(code):
        return found[1]
    if code[-1] != "{" or _LITERAL.search(code) or not (found := _NAMED_BLOCK.match(code)):
        return None
    is_callback = found[0][-1] == "(" and code.count("(") > code.count(")")
    return None if is_callback or found[1] in ("async", "function") else found[1]

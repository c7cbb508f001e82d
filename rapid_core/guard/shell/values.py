"""Text that is only partly known, and what commands give back."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from rapid_core.guard.shell.limits import MAX_BYTES

UNKNOWN = "\0"  # Stands for text we cannot foresee. No real argument can hold it.

_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{4}|[0-7]{1,3}|[ntr\\'\"])")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}


class Stream:
    """Input or output, worked out only if something that matters reads it.

    Where a program would separate names with NUL, they are lines here.
    """

    def __init__(self, content: str | Callable[[], str] = UNKNOWN) -> None:
        self._content = content
        self.position = 0

    def text(self) -> str:
        return self._whole()[self.position :]

    def lines(self) -> list[str]:
        return [line for line in self.text().split("\n") if line]

    def read_line(self) -> str | None:
        whole = self._whole()
        if self.position >= len(whole):
            return None
        end = whole.find("\n", self.position)
        line = whole[self.position : end if end >= 0 else None]
        self.position += len(line) + 1
        return line

    def _whole(self) -> str:
        if not isinstance(self._content, str):
            produce, self._content = self._content, UNKNOWN
            self._content = limit_size(produce())
        return self._content


class Result(NamedTuple):
    succeeded: bool | None  # None: it may go either way.
    output: Stream

    def negate(self) -> "Result":
        return Result(None if self.succeeded is None else not self.succeeded, self.output)


def silent_result(succeeded: bool | None = None) -> Result:
    return Result(succeeded, Stream(""))


def join_results(results: list[Result]) -> Result:
    """The commands' outputs in turn, with the last one's status."""
    if len(results) == 1:
        return results[0]
    output = Stream(lambda: concatenate(result.output.text() for result in results))
    return Result(results[-1].succeeded if results else True, output)


def concatenate(texts: Iterable[str]) -> str:
    """The texts, as far as they fit. Unknown output is taken to end its line."""
    kept: list[str] = []
    size = 0
    for text in texts:
        size += len(text)
        if size > MAX_BYTES:
            return "".join(kept) + UNKNOWN
        kept.append(f"{text}\n" if text == UNKNOWN else text)
    return "".join(kept)


def as_lines(items: Iterable[str]) -> str:
    return concatenate(f"{item}\n" for item in items)


def limit_size(text: str) -> str:
    return text if len(text) <= MAX_BYTES else UNKNOWN


def safe_replace(text: str, old: str, new: str, count: int = -1) -> str:
    """`str.replace`, which here cannot blow up."""
    return text.replace(old, new, count) if text.count(old) * len(new) <= MAX_BYTES else UNKNOWN


def unescape(text: str) -> str:
    """Read backslash escapes, as `$'...'` and `printf` do."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "xu" or code.isdigit():
            return chr((int(code, 8) if code.isdigit() else int(code[1:], 16)) or ord("\n"))
        return _ESCAPED.get(code, code)

    return _ESCAPE.sub(character, text)

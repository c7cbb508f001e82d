"""Reading rapid.toml as plain TOML, with its keys' lines. That is far cheaper than its models."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rapid_core.errors import RapidError

_MOST_SHOWN = 5
# The first that matches the offending line, or else the parser's message, gives the remedy.
_SYNTAX_REMEDIES = (
    (r"\A(?:<{7}|={7}|>{7})", "Resolve the merge conflict."),
    ("[\u2018\u2019\u201c\u201d]", "Replace the curly quotes with straight ones."),
    ("\xa0", "Replace the no-break space with an ordinary one."),
    ("\r", "Save the file with LF or CRLF line endings."),
    (r"\A```", "Remove the Markdown fence."),
    (r"Cannot (?:overwrite|declare|redefine|mutate)|Duplicate", "Keep only one definition of it."),
    (r"Unescaped '\\'|Invalid hex", "Double each backslash, or put the text in single quotes."),
    (r"Invalid value", "Put text in quotes, and write true and false in lower case."),
    (r"Illegal character|Unterminated|Expected \"'", "Close the quotes."),
    (r"Unclosed", "Separate the items with commas, and close the bracket."),
    (r"Expected newline", "Put the value in quotes, and use the other kind of quote inside it."),
    ("", "Write each line as `key = value`, or as a [table] header."),
)
Key = tuple[str, ...]

_MAY_END_A_VALUE = re.compile(r"""[]}]|'''|\"\"\"""")


class ConfigError(RapidError):
    """rapid.toml is wrong. `line` counts from 1; `problems` holds each fault on its own."""

    def __init__(self, file: str, line: int, problem: str, remedy: str) -> None:
        super().__init__(f"{file}:{line}: {problem}", remedy)
        self.file = file
        self.line = line
        self.problem = problem
        self.problems: Sequence[ConfigError] = (self,)

    @classmethod
    def combine(cls, problems: Sequence["ConfigError"]) -> "ConfigError":
        """The first problem, which also tells of the next few."""
        first, *others = problems
        told = [first.remedy, *map(str, others[: _MOST_SHOWN - 1])]
        if len(problems) > _MOST_SHOWN:
            told.append(f"And {len(problems) - _MOST_SHOWN:,} more.")
        error = cls(first.file, first.line, first.problem, "\n".join(told))
        error.problems = problems
        return error


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(decode(path.read_bytes(), str(path)), str(path))


def decode(content: bytes, file: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ConfigError(file, line, "the file is not UTF-8", "Save it as UTF-8.") from None


def parse_toml(text: str, file: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        message = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise _syntax_error(message, text, file) from None


def _syntax_error(message: str, text: str, file: str) -> ConfigError:
    lines = text.rstrip().split("\n")
    place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", message)
    line = min(int(place[1]), len(lines)) if place and place[1] else len(lines)
    source, message = lines[line - 1].strip()[:80], message[: place.start() if place else None]
    remedy = next(r for sign, r in _SYNTAX_REMEDIES if re.search(sign, f"{source}\n{message}"))
    return ConfigError(file, line, f"`{source}` is not valid TOML: {message}", remedy)


class KeyLines:
    """The places of the keys in a TOML text, as far as it can be read."""

    def __init__(self, text: str) -> None:
        self._lines = text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
        self._spans: dict[Key, range] = {}
        table: Key = ()
        for span, statement in self._statements():
            keys = list(_keys(statement))
            if self._lines[span.start].lstrip().startswith("["):
                table = keys[-1]
            else:
                keys = [(*table, *key) for key in keys]
            for key in keys:
                self._spans.setdefault(key, span)

    def line_of(self, key: Key, item: object = None) -> int:
        """The line, from 1, of `key` or of an `item` in its list; else of the table around it."""
        while key and key not in self._spans:
            key = key[:-1]
        span = self._spans.get(key, range(1))
        spellings = (f'"{item}"', f"'{item}'") if isinstance(item, str) else ()
        holding = (n for n in span if any(spelling in self._lines[n] for spelling in spellings))
        return next(holding, span.start) + 1

    def _statements(self) -> Iterator[tuple[range, dict[str, Any]]]:
        """Each statement's lines and value. A statement is the fewest lines that parse alone."""
        start = 0
        for end, line in enumerate(self._lines, 1):
            if end == start + 1 or _MAY_END_A_VALUE.search(line):
                with contextlib.suppress(ValueError, RecursionError):
                    yield range(start, end), tomllib.loads("\n".join(self._lines[start:end]))
                    start = end


def _keys(table: dict[str, Any], above: Key = ()) -> Iterator[Key]:
    for name, value in table.items():
        yield (*above, name)
        if isinstance(value, dict) and len(above) < 8:
            yield from _keys(value, (*above, name))

"""On which line a key of rapid.toml stands, which tomllib does not say."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from typing import Any

Key = tuple[str, ...]

_MAY_END_A_VALUE = re.compile(r"""[]}]|'''|\"\"\"""")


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

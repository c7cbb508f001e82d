"""Keeping a result small enough to reach the model whole, and saying what was left out."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from rapid_core.text import inert

MOST_CHARACTERS = 24_000
LONGEST_TEXT = 4_000

# The most items in a list and characters in a string, tried in turn until the result fits.
_LIMITS = ((200, 8_000), (50, LONGEST_TEXT), (20, 2_000), (10, 1_000), (5, 500), (1, 200), (0, 200))
# These say what failed and what to run, so they are the last to be cut.
_KEPT_WHOLE = ("gates", "directory", "action.command", "next.command")


def fit_result(result: Mapping[str, Any]) -> dict[str, Any]:
    """The result with its text made inert. `omitted` counts the items cut from each list."""
    for kept_whole in (_KEPT_WHOLE, ()):
        for items, characters in _LIMITS:
            cutter = _Cutter(items, characters, kept_whole)
            cut: dict[str, Any] = cutter.cut(result, "")
            if cutter.omitted:
                cut["omitted"] = dict(cutter.omitted)
            if len(compact(cut)) <= MOST_CHARACTERS:
                return cut
    return cut


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def cut_middle(text: str, most: int) -> str:
    """Its beginning and its end, since a tool's output ends with its summary."""
    text = inert(text)
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}[... {len(text) - most:,} characters ...]{text[-most // 2 :]}"


class _Cutter:
    def __init__(self, items: int, characters: int, kept_whole: tuple[str, ...]) -> None:
        self._items, self._characters, self._kept_whole = items, characters, kept_whole
        self.omitted: Counter[str] = Counter()

    def cut(self, value: Any, place: str) -> Any:
        whole = place in self._kept_whole
        if isinstance(value, str):
            return inert(value) if whole else cut_middle(value, self._characters)
        if isinstance(value, Mapping):
            return {k: self.cut(v, f"{place}.{k}" if place else k) for k, v in value.items()}
        if isinstance(value, list | tuple):
            kept = value if whole else value[: self._items]
            if len(kept) < len(value):
                self.omitted[place] += len(value) - len(kept)
            return [self.cut(item, place) for item in kept]
        return value

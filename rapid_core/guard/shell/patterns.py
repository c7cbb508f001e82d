"""Trying a command's own regular expressions, but only those that cannot take long."""

import re
import warnings
from collections.abc import Callable

from rapid_core.guard.shell.limits import Budget
from rapid_core.guard.shell.values import UNKNOWN

Search = Callable[[str], bool | None]

_BASIC_OPERATOR = re.compile(r"\\?[(){}|+?]|\\.")
_UNSUPPORTED = re.compile(r"\)[*+?]|\(\?|\{|\[[:=.].*[:=.]\]\]|\\[1-9<>]|\0")
_LONGEST_PATTERN = 200
_MOST_CHOICES = 4


def compile_search(pattern: str, budget: Budget, *, basic: bool = False, flags: str = "") -> Search:
    """Compile a search, which answers None if it can't tell. `basic` is grep's default syntax."""
    if basic:
        pattern = _BASIC_OPERATOR.sub(_swap_escape, pattern)
    repeats = pattern.count("*") + pattern.count("+")
    choices = pattern.count("(") + pattern.count("?")
    too_rich = len(pattern) > _LONGEST_PATTERN or repeats > 2 or choices > _MOST_CHOICES
    if too_rich or _UNSUPPORTED.search(pattern):
        return lambda text: None
    budget.spend(10)
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled = re.compile(f"(?m{flags}){pattern}")
    except re.error:
        return lambda text: None

    def search(text: str) -> bool | None:
        worst_case = sum(len(line) ** (1 + repeats) for line in text.split("\n")) * 2**choices
        if UNKNOWN in text or worst_case > 20_000_000:
            return None
        budget.spend(worst_case / 50_000)
        return bool(compiled.search(text))

    return search


def _swap_escape(match: re.Match[str]) -> str:
    if match[0][-1] not in "(){}|+?":
        return match[0]
    return match[0][1:] or f"\\{match[0]}"

"""Telling what a mistyped name was meant to be."""

import re
from collections.abc import Iterable
from itertools import pairwise

from rapid_core.specs.model import fold_name

_LONGEST_COMPARED = 200


def is_misspelling(word: str, of: str) -> bool:
    """Whether two words are equal or a letter or two apart. A different number is never a slip."""
    if word == of:
        return True
    if abs(len(word) - len(of)) > 3 or len(set(word) ^ set(of)) > 4:
        return False
    if _NUMBER.findall(word) != _NUMBER.findall(of):
        return False
    return sorted(word) == sorted(of) or _likeness(word, of) >= 0.85


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The most similar of `names`, if any is similar enough to suggest."""
    wanted = fold_name(name)
    letters = _letter_pairs(wanted)
    likely = sorted(names, key=lambda other: len(letters ^ _letter_pairs(fold_name(other))))
    scores = {other: _likeness(wanted, fold_name(other)) for other in likely[:5]}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best] >= 0.7 else None


def _letter_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(text[:_LONGEST_COMPARED]))


def _likeness(one: str, other: str) -> float:
    from difflib import SequenceMatcher

    return SequenceMatcher(None, one[:_LONGEST_COMPARED], other[:_LONGEST_COMPARED]).ratio()


_NUMBER = re.compile("[0-9]+")

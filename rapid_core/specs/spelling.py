"""Telling what a mistyped name, or a line that archive does not understand, was meant to be."""

import re
from collections.abc import Iterable
from itertools import pairwise

from rapid_core.specs.markdown import without_closing_hashes
from rapid_core.specs.model import OPERATIONS, Operation, fold_name

_LONGEST_COMPARED = 200
MARKER = re.compile(r"^([-*+]|[0-9]{1,9}[.)])\s++")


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


def intended_operation(line: str) -> Operation | None:
    if not (match := _TITLE.fullmatch(line)):
        return None
    verb, noun = match["verb"].upper(), match["noun"]
    if not (is_misspelling(noun.lower(), "requirements") if noun else match["verb"].isupper()):
        return None
    return _SYNONYMS.get(verb) or next((o for o in OPERATIONS if is_misspelling(verb, o)), None)


def intended_name(line: str) -> str | None:
    match = _LABELLED.match(line)
    if not (match and is_misspelling(match["label"].lower(), "requirement")):
        return None
    is_heading = "#" in match["marks"]
    if not match["colon"] and (match["marks"].count("#") != 3 or match["label"][-1] in "sS"):
        return None  # Prose, a scenario, or a divider such as "Requirements for export".
    if not is_heading and (match["label"] != "Requirement" or line.startswith("**Requirement**")):
        return None
    return without_closing_hashes(line[match.end() :]).strip("*` ") or None


def bare_name(line: str) -> str:
    """What is left of a line without bullets, emphasis and a `Requirement:` label."""
    name = MARKER.sub("", line.strip(), count=1).strip('#*`" \t')
    label = _LABEL.match(name)
    return name[label.end() :].strip('*`" \t') if label else name


def is_note(name: str) -> bool:
    """Whether this is a word such as "None" or "Reason: ...", standing where an entry might."""
    return bool(_NOTE.match(name))


_NUMBER = re.compile("[0-9]+")
_TITLE = re.compile(
    r" {0,3}#{1,6}+[\s*]*+(?P<verb>[A-Za-z]{3,10}+)\s*+(?P<noun>[A-Za-z]{9,14}+)?+"
    r"[\s*#:]*+(\([^()]*+\)\s*+)?"
)
_SYNONYMS: dict[str, Operation] = {
    "ADD": "ADDED",
    "NEW": "ADDED",
    "MODIFY": "MODIFIED",
    "CHANGED": "MODIFIED",
    "UPDATED": "MODIFIED",
    "REMOVE": "REMOVED",
    "DELETED": "REMOVED",
    "RENAME": "RENAMED",
}
_LABELLED = re.compile(
    r"(?P<marks> {0,3}#*+\s*+\**+)(?P<label>[A-Za-z]{9,13}+)\**+(\s++[0-9.]++)?+\s*+"
    r"(?P<colon>[:：])?+[-–—\s]*+"
)
_LABEL = re.compile(r"requirement\**+\s*+[:：]", re.IGNORECASE)
_NOTE = re.compile(r"[(_]*+(none|n/a|no|nothing|reason|migration|note)(?![a-z])", re.IGNORECASE)

"""What a line that archive does not understand was meant to be."""

import re

from rapid_core.specs.markdown import without_closing_hashes
from rapid_core.specs.model import OPERATIONS, Operation
from rapid_core.specs.spelling import is_misspelling

MARKER = re.compile(r"^([-*+]|[0-9]{1,9}[.)])\s++")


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

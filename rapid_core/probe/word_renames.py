"""Renames in the languages that Rapid has no parser for, as their edited lines show them."""

import re
from collections.abc import Mapping, Sequence

from rapid_core.probe.expectations import line_edits
from rapid_core.workspace.diffs import FileDiff

_NAME = re.compile(rb"\b[A-Za-z_]\w*")
_DEFINED = re.compile(
    r"\b(?:func(?: \([^)]*\))?|fn|fun|def|type|struct|enum|class|const|var) (\w+)"
)


def find_word_renames(diffs: Sequence[FileDiff]) -> dict[bytes, bytes]:
    """Each name whose definition now has another, and that these files define no more."""
    renames = {}
    for edit in (edit for diff in diffs for edit in line_edits(diff)):
        old, new = (_DEFINED.search(text or "") for text in (edit.old, edit.new))
        if old and new and old.string.replace(old[1], new[1]) == new.string:
            renames[old[1]] = new[1]
    texts = (diff.after.decode(errors="replace") for diff in diffs if diff.after)
    defined = {name for text in texts for name in _DEFINED.findall(text)}
    return {old.encode(): new.encode() for old, new in renames.items() if old not in defined}


def apply_word_renames(content: bytes, renames: Mapping[bytes, bytes]) -> bytes:
    return _NAME.sub(lambda name: renames.get(name[0], name[0]), content) if renames else content

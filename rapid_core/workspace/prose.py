"""Which of a project's files are prose."""

import re

from rapid_core.workspace.layout import OPENSPEC

PROSE_FOLDERS = ("doc/", "docs/", f"{OPENSPEC}/changes/")
"""In the order of a snapshot. The project's root may hold prose too."""
_PROSE = re.compile(rf"(?s)(?:[^/]+|docs?/.+)\.(?:md|rst|adoc)|{OPENSPEC}/changes/.+\.(?:md|yaml)")


def is_prose(path: str) -> bool:
    return _PROSE.fullmatch(path) is not None

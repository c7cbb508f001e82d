"""Reading a file for validation, where a file that cannot be read is a finding."""

from rapid_core.specs.disk import Source
from rapid_core.specs.findings import FILE_START, Range, SpecFinding
from rapid_core.specs.rules import finding


def unreadable(path: str, source: Source, *, compat: bool) -> SpecFinding | None:
    """OpenSpec reads bytes that are not UTF-8, and archive then writes U+FFFD in their place."""
    if source.refusal:
        message = f"This cannot be read: {source.refusal}. Make it an ordinary file under 5 MB."
        return finding("unreadable-file", path, FILE_START, message)
    if source.bad_byte and not compat:
        line, column = source.bad_byte
        message = "This file is not UTF-8, starting here. Save it as UTF-8."
        return finding("unreadable-file", path, Range(line, column, line, column + 1), message)
    return None

"""`<!-- rapid-allow CODE: NAME -->`: the author's word that a warning of Rapid's is meant."""

import re

from rapid_core.specs.findings import FILE_START, SpecFinding, make_fix
from rapid_core.specs.markdown import split_lines


def read_allowances(text: str) -> set[tuple[str, str]]:
    """Codes with the requirement they are allowed for; an empty name means the whole file."""
    if "rapid-allow" not in text:
        return set()
    matches = (_ALLOW.fullmatch(line.strip()) for line in split_lines(text))
    return {(match[1], (match[2] or "").strip()) for match in matches if match}


def is_allowed(found: SpecFinding, allowed: set[tuple[str, str]]) -> bool:
    return (found.code, "") in allowed or (found.code, found.subject) in allowed


def offer_allowance(found: SpecFinding) -> SpecFinding:
    """Add a fix that allows the finding, at the file's top, which archive does not copy."""
    name = f": {found.subject}" if found.subject else ""
    comment = f"<!-- rapid-allow {found.code}{name} -->"
    fix = make_fix("Mark this as intended", found.path, FILE_START, f"{comment}\n")
    return found._replace(
        message=f"{found.message} If it is intended, start the file with `{comment}`.",
        fixes=(*found.fixes, fix),
    )


_ALLOW = re.compile(r"<!--\s*+rapid-allow\s++([a-z-]+)\s*+(?::(.*))?-->")

"""Reading all that a gate printed and reported."""

import re
from collections.abc import Sequence

from rapid_core.gates.formats.reading import Reading, position
from rapid_core.gates.formats.sources import Sources
from rapid_core.gates.results import Finding


def read_findings(text: str, reports: Sequence[bytes], sources: Sources) -> Reading:
    lines = re.findall(r"(?m)^([^\s:]+):(\d+):(?:(\d+):)? (?:([A-Z]+\d+) )?(?:\[\*\] )?(.*)", text)
    return Reading(
        tuple(
            Finding(rule, "error", message, sources.spelling(path), position(line), position(col))
            for path, line, col, rule, message in lines
        )
    )

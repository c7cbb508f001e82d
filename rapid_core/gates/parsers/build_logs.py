"""The errors of MSBuild, CMake and the linker."""

import re
from collections.abc import Iterator

from rapid_core.gates.parsers.parsed_output import brief, position, severity_of
from rapid_core.gates.parsers.sources import DRIVE, Sources
from rapid_core.gates.parsers.spans import Span
from rapid_core.gates.results import Finding

COMPILED = (
    *(".c", ".cc", ".cpp", ".cxx", ".cu", ".m", ".mm", ".h", ".hh", ".hpp", ".hxx", ".inl", ".ipp"),
    *(".cs", ".fs", ".vb", ".razor", ".cshtml", "proj"),
)
# It ends with the project that was being built, which is no part of the message.
_MSBUILD = re.compile(
    r"(?m)^ *(?:\d+>)?(\S.*?)(?:\((\d+)(?:,(\d+))?[\d,]*\))? ?: (error|warning|info) ?(\w*) ?: "
    r"(.*) \[[^][]*(?:proj|\.slnx?)(?:::.*)?\]$"
)
_CMAKE = re.compile(r"(?m)^CMake Error (?:at|in) (.+?)(?::(\d+)(?: \(\w+\))?)?:((?:\n\n?  .*)+)")
_LINKER = re.compile(
    rf"(?m)^(?:\S*ld[\w.]*: .* in function .*:\n)?(?:\S*ld[\w.]*: )?({DRIVE}[^:\n]+):(?:(\d+):?)?"
    r"(?:\([^)\n]*\):)? (undefined reference to .*)"
)


def read_build_errors(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    for found in _MSBUILD.finditer(text) if "proj" in text or ".sln" in text else ():
        origin, line, column, level, rule, message = found.groups()
        path = sources.spelling(origin) if line else sources.find(origin)  # Or a tool's name.
        where = path, position(line), position(column)
        yield Finding(rule, severity_of(level), brief(message), *where), found.span()
    for found in _CMAKE.finditer(text) if "CMake Error" in text else ():
        place = sources.spelling(found[1]), position(found[2])
        yield Finding("", "error", brief(found[3]), *place), found.span()
    for found in _LINKER.finditer(text) if "undefined reference" in text else ():
        place = sources.spelling(found[1]), position(found[2])
        yield Finding("", "error", brief(found[3]), *place), found.span()

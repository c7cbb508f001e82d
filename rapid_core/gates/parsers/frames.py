"""A failing test as a finding, at the innermost line of the project's own code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapid_core.gates.parsers.parsed_output import brief, position
from rapid_core.gates.parsers.sources import DRIVE, Sources
from rapid_core.gates.results import TEST_FAILED, TESTS_NOT_LOADED, Finding

_MOST_LINE_CHARACTERS = 1_000
_MOST_CAUSE_CHARACTERS = 4_000
# Python lists the innermost frame last, as does a test's own log; the others list it first.
_INNERMOST_LAST = re.compile(
    rf'(?:E +)?File "(.+)", line (\d+)|({DRIVE}\S[^:]*\.\w+):(\d+):(?: |$)'
)
_SCRIPT_FRAME = re.compile(r"(?:at|❯) (.+):(\d+):(\d+)\)?(?: \{)?$|.* panicked at (.+):(\d+):(\d+)")
_JVM_FRAME = re.compile(r"at (?:\S*/)?((?:\w+\.)*)[\w$]+\.[^.(]+\((\w+\.\w+):(\d+)\)")
_BABEL_ERROR = re.compile(r"SyntaxError: (.{1,500}?): (.{1,500}) \((\d+):\d+\)$", re.MULTILINE)
_GO_FRAME = re.compile(r"(.+\.go):(\d+)(?: \+0x\w+)?$")
# Any other language's frame: `path:3`, `path:line 3` or `path, line 3`, among other words.
_ANY_FRAME = re.compile(r"(\.[A-Za-z]\w{0,9})(?::|:line |,? line )(\d+)(?::(\d+))?")
_PATH_START = re.compile(r"(?:^|[ (\['\"])(?=[^ (\['\"])")
LINE_NUMBER = re.compile(rf"(?m)^[ \t]*{DRIVE}[^\s:]+\.\w{{1,10}}:\d+(?::\d+)?:? ")
_TRACE_START = re.compile(
    r"(?m)^[ \t]*(?:at |❯ |>? ?(?: {0,9})\d+ ?\||stack backtrace:|note: |Error Context: |Retry #\d"
    rf"|(?:# )?(?:(?:\.|{DRIVE})[/\\][^:\n]+|[^\s:]+)\.\w{{1,10}}:\d+(?:$|:in ))"
)


class Location(NamedTuple):
    path: str | None = None
    line: int | None = None
    column: int | None = None


def failed_test(
    test: str, message: str, place: Location, *, cause: str | None = None, suite: str = ""
) -> Finding:
    said = f"{test}: {message}" if message.strip() else test
    how = _cause(message, cause)
    return Finding(TEST_FAILED, "error", brief(said), *place, test, how, suite)


def failed_to_load(
    file: str, message: str, place: Location, *, cause: str | None = None, suite: str = ""
) -> Finding:
    """A file whose tests could not even be listed, which is not a test that failed."""
    where = place if place.path else Location(file or None)
    how = _cause(message, cause)
    return Finding(TESTS_NOT_LOADED, "error", brief(f"{file}: {message}"), *where, None, how, suite)


def _cause(message: str, cause: str | None) -> str:
    # Jest names the plain `Error` in its reports, but not in its log.
    return brief(message if cause is None else cause, _MOST_CAUSE_CHARACTERS).removeprefix(
        "Error: "
    )


def failing_place(trace: str, sources: Sources, near: str = "") -> Location | None:
    lines = [line.strip() for line in trace.split("\n") if len(line) < _MOST_LINE_CHARACTERS]
    for printed, line, column in _frames(lines):
        if path := sources.own(printed, near):
            return Location(path, position(line), position(column))
    return None


def first_words(text: str) -> str:
    """What a failure says before its stack or source excerpt begins."""
    if unparsed := _BABEL_ERROR.search(text):  # Jest buries it under a page of advice.
        return brief(f"SyntaxError: {unparsed[2]}")
    said = _TRACE_START.split(text[: 5 * _MOST_CAUSE_CHARACTERS], maxsplit=1)[0]
    return brief(said, _MOST_CAUSE_CHARACTERS)


def printed_reason(output: str) -> str:
    """Why a program of tests failed, going by what it printed from its first located line on."""
    located = LINE_NUMBER.search(output)
    return first_words(output[located.start() if located else 0 :])


def _frames(lines: list[str]) -> Iterator[tuple[str, str, str | None]]:
    for line in lines:
        if frame := _JVM_FRAME.match(line):
            yield frame[1].replace(".", "/") + frame[2], frame[3], None
        elif frame := _SCRIPT_FRAME.match(line):
            named, number, column = filter(None, frame.groups())
            # The path may follow a function's name, and either may hold spaces.
            for printed in (named.partition(" (")[2], named, named.partition(" ")[2]):
                if printed:
                    yield printed, number, column
        elif frame := _BABEL_ERROR.match(line):
            yield frame[1], frame[3], None
        elif frame := _GO_FRAME.match(line):
            yield frame[1], frame[2], None
    for frame in filter(None, map(_INNERMOST_LAST.match, reversed(lines))):
        yield frame[1] or frame[3], frame[2] or frame[4], None
    for frame in filter(None, map(_ANY_FRAME.search, lines[:200])):
        words = frame.string[: frame.end(1)]
        for start in list(_PATH_START.finditer(words))[-6:]:  # A path may hold spaces.
            yield words[start.end() :], frame[2], frame[3]

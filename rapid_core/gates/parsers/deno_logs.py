"""What Deno prints when it checks types, formats and tests. Its linter has rustc's layout."""

import re
from collections.abc import Iterator

from rapid_core.gates.parsers.frames import Location, failed_test, failed_to_load, failing_place
from rapid_core.gates.parsers.parsed_output import (
    ParsedOutput,
    RunnerLog,
    brief,
    outcome_of,
    position,
    severity_of,
    shortfall,
)
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import Span, sections, up_to
from rapid_core.gates.results import Finding, TestCounts, TestOutcome

# A message, perhaps the code that it is about, and then its place. Notes follow, indented.
_ERROR = re.compile(
    r"(?m)^(?:(?:error: )?(TS\d+) \[(\w+)\]: |Error (?:linting|checking|formatting): .*\n +"
    r"|error: (?=SyntaxError|The module|Module not found|(?:Relative i|I)mport ))"
    r"(.*?(?:\n(?!TS\d+ \[).+?){0,40}?)\s+at (file://.+?):(\d+):(\d+)$(?:\n\n?  .*)*"
)
_QUOTED_CODE = re.compile(r"(?:\n *\|)?\n.*\n[ \t|]*[~^]+$")
_UNFORMATTED = re.compile(r"(?m)^from (.+):\n(?= *(\d*) \| |Text differed)(?:.+\n?)*")
_TOTALS = re.compile(
    r"(?m)^(?:ok|FAILED) \| (\d{1,9}) passed[^|]*\| (\d{1,9}) failed[^|\n]*"
    r"(?:\| (\d{1,9}) ignored)?.*"
)
_START = re.compile(r"(?m)^(?:running \d+ tests? from |Uncaught error from |\S.* => | ERRORS ?$)")
_CASE = re.compile(
    r"(?m)^(?:running \d+ tests? from (.+)|(?:(\S+) => )?(\S.*) \.\.\. (ok|FAILED|ignored) \(.*)$"
)
_ERRORS = re.compile(r"(?m)^ ERRORS ?$")
_FAILURES = re.compile(r"(?m)^ FAILURES ?$")
_TITLE = re.compile(r"(?m)^(?:(.+) => (.+?):(\d+):\d+|(.+) \(uncaught error\))\nerror: ")
_STACK = re.compile(r"(?m)(?:\n.*\n *\^+)?\n +at ")


def read_deno_errors(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    for found in _ERROR.finditer(text) if " at file://" in text else ():
        rule, level, said, path, line, column = found.groups("")
        where = sources.spelling(path), position(line), position(column)
        message = brief(_QUOTED_CODE.sub("", said))
        yield Finding(rule, severity_of(level), message, *where), found.span()
    for found in _UNFORMATTED.finditer(text) if "from " in text else ():
        if file := sources.find(found[1]):
            place = file, position(found[2])
            yield Finding("unformatted", "error", "File would be reformatted", *place), found.span()


def read_deno_test(text: str, sources: Sources) -> RunnerLog | None:
    """Its JUnit report would do, but leaves out a file that fails to load."""
    totals = list(_TOTALS.finditer(text)) if " passed" in text else []
    if not totals:
        return None
    findings: list[Finding] = []
    cases: dict[str, TestOutcome] = {}
    read, at = [], 0
    for total in totals:
        run = (up_to(_START, text, (at, total.start())), total.start())
        errors = (up_to(_ERRORS, text, run), up_to(_FAILURES, text, run))
        cases |= _cases(text, (run[0], errors[0]), sources)
        for title, body in sections(_TITLE, text, errors):
            findings.append(_finding(title, text[slice(*body)], sources))
        read.append(run)
        at = total.end()
    counts = (total.groups("0") for total in totals)
    passed, failed, ignored = (sum(map(int, column)) for column in zip(*counts, strict=True))
    # An uncaught error cancels the rest of its file's tests, and these count as failed.
    reason = shortfall(failed, findings)
    if any("filtered out" in total[0] for total in totals) and '"only" option' in text:
        reason = "Its tests did not all run. Remove `only` from them."
    tests = TestCounts(passed + failed + ignored, ignored)
    return RunnerLog(ParsedOutput(tuple(findings), tests, reason, cases), read, read)


def _cases(text: str, within: Span, sources: Sources) -> dict[str, TestOutcome]:
    cases, file = {}, ""
    for found in _CASE.finditer(text, *within):
        file = found[1] or found[2] or file
        if found[3]:
            cases[_test_id(sources.spelling(file), found[3])] = outcome_of(found[4])
    return cases


def _finding(title: re.Match[str], trace: str, sources: Sources) -> Finding:
    name, printed, line, unloaded = title.groups()
    message = _STACK.split(trace, maxsplit=1)[0].removeprefix("(in promise) ")
    place = failing_place(trace, sources)
    file = sources.spelling(unloaded or printed)
    if unloaded:
        return failed_to_load(file, message, place or Location())
    declared = Location(sources.own(file), position(line))
    return failed_test(_test_id(file, name), message, place or declared)


def _test_id(file: str, name: str) -> str:
    """A test that a library declared, as `describe` does, is said to be in that library."""
    steps = name.replace(" ... ", " > ")
    return steps if ":/" in file else f"{file}::{steps}"

"""What Vitest and Jest print."""

import re
from collections import Counter

from rapid_core.gates.parsers.frames import (
    Location,
    failed_test,
    failed_to_load,
    failing_place,
    first_words,
)
from rapid_core.gates.parsers.parsed_output import ParsedOutput, RunnerLog, unread
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding, TestCounts

_VITEST_TOTALS = re.compile(r"(?m)^ Test Files .*\n +Tests  (.*)")
_VITEST_START = re.compile(r"(?m)^ RUN  v\d")
# Tests that failed alike are listed together, above the one error.
_VITEST_FAILURE = re.compile(r"(?m)((?:^ FAIL  .*\n)+)((?:(?!⎯| FAIL  ).*\n)*)")
_JEST_TOTALS = re.compile(r"(?m)^Test Suites: .*\nTests: +(.*)")
_JEST_FILE = re.compile(r"(?m)^ ?(?:PASS|FAIL) +(.+?)(?: \([\d.]+ ?m?s.*\))?$")
_JEST_TITLE = re.compile(r"(?m)^  ● (.+)")


def read_vitest(text: str, sources: Sources) -> RunnerLog | None:
    totals = _VITEST_TOTALS.search(text)
    if totals is None:
        return None
    findings = []
    for titles, trace in _VITEST_FAILURE.findall(text):
        for title in titles.split("\n")[:-1]:
            subject = re.sub(r"^ FAIL +(?:\|[^|]*\| )?| \[ .* \]$", "", title)
            file, _, name = subject.partition(" > ")
            findings.append(_finding(file, name, trace, sources))
    before = _VITEST_START.split(text[: totals.start()], maxsplit=1)[0]
    return RunnerLog(_reading(findings, totals[1]), before + text[totals.end() :])


def read_jest(text: str, sources: Sources) -> RunnerLog | None:
    totals = _JEST_TOTALS.search(text)
    if totals is None:
        return None
    listing = text[: totals.start()].partition("\nSummary of all failing tests\n")[0]
    before, *parts = _JEST_FILE.split(listing)
    findings = []
    for file, log in zip(parts[::2], parts[1::2], strict=True):
        _, *sections = _JEST_TITLE.split(log)
        for title, trace in zip(sections[::2], sections[1::2], strict=True):
            if title != "Console":
                name = "" if title == "Test suite failed to run" else title.replace(" › ", " ")
                findings.append(_finding(file, name, trace, sources))
    return RunnerLog(_reading(findings, totals[1]), before + text[totals.end() :])


def _finding(file: str, name: str, trace: str, sources: Sources) -> Finding:
    place = failing_place(trace, sources) or Location(sources.own(file))
    if not name:
        return failed_to_load(file, first_words(trace), place)
    return failed_test(f"{file}::{name}", first_words(trace), place)


def _reading(findings: list[Finding], totals: str) -> ParsedOutput:
    counts = Counter({word: int(n) for n, word in re.findall(r"(\d{1,9}) ([a-z]+)", totals)})
    skipped = counts["skipped"] + counts["todo"]
    tests = TestCounts(counts["passed"] + counts["failed"] + skipped, skipped)
    return ParsedOutput(tuple(findings), tests, unread(counts["failed"], findings))

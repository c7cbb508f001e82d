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
from rapid_core.gates.parsers.parsed_output import ParsedOutput, RunnerLog, shortfall
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import spans_of, up_to
from rapid_core.gates.results import Finding, TestCounts

_VITEST_TOTALS = re.compile(r"(?m)^ Test Files .*\n +Tests  (.*)")
_VITEST_START = re.compile(r"(?m)^ RUN  v\d")
# Tests that failed alike are listed together, above the one error.
_VITEST_FAILURE = re.compile(r"(?m)((?:^ FAIL  .*\n)+)((?:(?!⎯| FAIL  ).*\n)*)")
# A project stands between bars, or in colour, as under CI, between spaces.
_VITEST_PROJECT = re.compile(r" FAIL  (?:\|([^|]*)\| | (\S.*?)  )?")
_VITEST_FRAME = re.compile(
    r"(?m)^(?:⎯+(?: Failed (?:Tests|Suites) \d+ |\[\d+/\d+\])⎯*$| +[✓↓] .*"
    r"| ❯ .* \(\d+ tests?\b.*| +❯ .* \(\d+\)$| +× .*(?:\n +→ .*)*|std(?:out|err) \| .*(?:\n.+)*)"
)
_JEST_BODY = re.compile(
    r"(?m)^(?:  (?:● .*|console\.\w+$)(?:\n(?:    .*|$))*|(?:  +[^\s✓✕○✎].*\n){0,9} +[✓✕○✎] .*)"
)
_JEST_CONSOLE = re.compile(r"(?m)^  console\.\w+$(?:\n(?:    .*|$))*")
_JEST_TOTALS = re.compile(r"(?m)^Test Suites: .*\nTests: +(.*)")
_JEST_FILE = re.compile(r"(?m)^ ?(?:PASS|FAIL) +(.+?)(?: \([\d.]+ ?m?s.*\))?$")
_JEST_TITLE = re.compile(r"(?m)^  ● (.+)")


def read_vitest(text: str, sources: Sources) -> RunnerLog | None:
    totals = _VITEST_TOTALS.search(text) if " Test Files " in text else None
    if totals is None:
        return None
    findings = []
    failures = list(_VITEST_FAILURE.finditer(text))
    for failure in failures:
        for title in failure[1].split("\n")[:-1]:
            lead = _VITEST_PROJECT.match(title)
            assert lead
            subject = re.sub(r" \[ .* \]$", "", title[lead.end() :].lstrip())
            file, _, name = subject.partition(" > ")
            findings.append(_finding(file, name, failure[2], sources, lead[1] or lead[2] or ""))
    run = (up_to(_VITEST_START, text, (0, totals.start())), totals.end())
    read = [(f.start(), up_to(_VITEST_TOTALS, text, f.span())) for f in failures]
    read += spans_of(_VITEST_FRAME, text, (0, totals.start()))
    return RunnerLog(_reading(findings, totals[1]), read, [run])


def read_jest(text: str, sources: Sources) -> RunnerLog | None:
    totals = _JEST_TOTALS.search(text) if "Test Suites: " in text else None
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
    run = (len(before), totals.start())
    read = spans_of(_JEST_FILE, text, run) + spans_of(_JEST_BODY, text, run)
    read += spans_of(_JEST_CONSOLE, before)
    read.append((len(listing) + 1, min(len(listing) + 2, totals.start())))
    return RunnerLog(_reading(findings, totals[1]), read, [(len(before), totals.end())])


def _finding(file: str, name: str, trace: str, sources: Sources, suite: str = "") -> Finding:
    place = failing_place(trace, sources) or Location(sources.own(file))
    if not name:
        return failed_to_load(file, first_words(trace), place, suite=suite)
    return failed_test(f"{file}::{name}", first_words(trace), place, suite=suite)


def _reading(findings: list[Finding], totals: str) -> ParsedOutput:
    counts = Counter({word: int(n) for n, word in re.findall(r"(\d{1,9}) ([a-z]+)", totals)})
    skipped = counts["skipped"] + counts["todo"]
    tests = TestCounts(counts["passed"] + counts["failed"] + skipped, skipped)
    return ParsedOutput(tuple(findings), tests, shortfall(counts["failed"], findings))

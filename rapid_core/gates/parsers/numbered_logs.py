"""What Mocha, Playwright and PHPUnit print: each failure under a numbered title."""

import re
from collections import Counter
from collections.abc import Iterator

from rapid_core.gates.parsers.frames import (
    Location,
    failed_test,
    failing_place,
    first_words,
)
from rapid_core.gates.parsers.parsed_output import (
    ParsedOutput,
    RunnerLog,
    outcome_of,
    position,
    shortfall,
)
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import Span, sections, spans_of, up_to
from rapid_core.gates.results import Finding, TestCounts, TestOutcome

_N = r"(\d{1,9})"
_INDENTED = re.compile(r"(?:\n(?:   .*|$))*", re.MULTILINE)
_MOCHA_TOTALS = re.compile(
    rf"(?m)^  {_N} passing \(\w+\)$(?:\n  {_N} pending$)?(?:\n  {_N} failing$)?"
)
_MOCHA_TITLE = re.compile(r"(?m)^  \d+\) (.*(?:\n {7}.*){0,30}?):$")
_MOCHA_STACK = re.compile(r"\n {6}at ")
_MOCHA_ENTRY = re.compile(r"(?m)^( {2,})([✔✓-] |\d+\) )?(\S.*?)(?: \(\d+ms\))?$")
_PLAYWRIGHT_START = re.compile(r"(?m)^Running \d+ tests? using \d+ workers?\b.*")
_PLAYWRIGHT_TEST = r"(?:\[([^\]\n]+)\] › )?([^›\n]+):(\d{1,9}):\d+ › (.*[^─\s])[ ─]*$"
_PLAYWRIGHT_TITLE = re.compile(rf"(?m)^  \d+\) {_PLAYWRIGHT_TEST}")
_PLAYWRIGHT_LISTED = re.compile(rf"(?m)^    {_PLAYWRIGHT_TEST}")
_PLAYWRIGHT_TOTAL = re.compile(
    rf"(?m)^  {_N} (failed|flaky|passed|skipped|interrupted|did not run)(?: \(.*\))?$"
    r"((?:\n    .* › .*)*)"
)
_PLAYWRIGHT_ANNOTATION = re.compile(r"(?m)^::(?:(?:error|warning) file=.* › |notice title=🎭 ).*")
_PLAYWRIGHT_PROGRESS = re.compile(r"(?m)^(?:(?:  [✓✘-] +\d+|\[\d+/\d+\]) .*|[·°×±FT]+$)")
_PHPUNIT_TOTALS = re.compile(r"(?m)^(?:OK \(\d+ tests?, \d+ assertion|Tests: \d+, Assertions: ).*")
_PHPUNIT_LIST = re.compile(r"(?m)^There (?:was|were) \d+ (?:error|failure)s?:$")
_PHPUNIT_END = re.compile(r"(?m)^(?:--$|FAILURES!|ERRORS!|There (?:was|were) \d|Tests: \d)")
_PHPUNIT_TITLE = re.compile(r"(?m)^\d+\) ([\w\\]+(?:::.*)?)$")
# Whatever the tests print lies among the dots.
_PHPUNIT_PROGRESS = re.compile(
    r"(?m)^(?:[.FEWRSIDN]+ +\d+ / \d+ \( *\d+%\)$"
    r"|(?<=contributors\.\n)(?:\n(?!Time: |PHPUnit \d).*)*(?=\nTime: ))"
)


def read_mocha(text: str, sources: Sources) -> RunnerLog | None:
    runs = sections(_MOCHA_TOTALS, text, (0, len(text))) if " passing (" in text else []
    if not runs:
        return None
    findings, read, cases = [], [], {}
    at = passed = pending = failed = 0
    for totals, after in runs:
        # Its list of tests begins with two empty lines, and ends with two.
        listing = (max(at, text.rfind("\n\n\n", at, max(totals.start() - 3, 0))), totals.start())
        for test, outcome, spans in _mocha_listing(text, listing):
            cases[test] = outcome
            read += spans
        at = totals.end()
        for title, body in sections(_MOCHA_TITLE, text, after)[: int(totals[3] or 0)]:
            stack = _MOCHA_STACK.search(text, *body)  # A message above it need not be indented.
            at = _indented(text, (stack.start() if stack else body[0], body[1]))
            findings.append(_finding(" ".join(title[1].split()), text[body[0] : at], sources))
            read.append((title.start(), at))
        passed, pending = passed + int(totals[1]), pending + int(totals[2] or 0)
        failed += int(totals[3] or 0)
    tests = TestCounts(passed + pending + failed, pending)
    parsed = ParsedOutput(tuple(findings), tests, shortfall(failed, findings), cases)
    return RunnerLog(parsed, read, read)


def read_playwright(text: str, sources: Sources) -> RunnerLog | None:
    start = _PLAYWRIGHT_START.search(text) if " using " in text else None
    totals = list(_PLAYWRIGHT_TOTAL.finditer(text, start.end())) if start else []
    if not start or not totals:
        return None
    run = (start.end(), totals[-1].end())
    read = [start.span(), *spans_of(_PLAYWRIGHT_PROGRESS, text, run)]
    read += spans_of(_PLAYWRIGHT_ANNOTATION, text)
    traces = {}
    for title, body in sections(_PLAYWRIGHT_TITLE, text, run):
        end = _indented(text, body)
        # A title may go on with the step that failed.
        traces[title.groups()] = traces[title.groups()[:3]] = text[body[0] : end]
        read.append((title.start(), end))
    findings = []
    counts: Counter[str] = Counter()
    for total in totals:
        counts[total[2]] += int(total[1])
        for listed in _PLAYWRIGHT_LISTED.finditer(text, *total.span(3)):
            read.append(listed.span())
            if total[2] == "failed":
                project, file, line, name = listed.groups("")
                trace = traces.get(listed.groups()) or traces.get(listed.groups()[:3], "")
                place = failing_place(trace, sources) or Location(sources.own(file), position(line))
                findings.append(
                    failed_test(f"{file}::{name}", first_words(trace), place, suite=project)
                )
    tests = TestCounts(counts.total(), counts["skipped"] + counts["did not run"])
    reason = "Its tests did not all run." if counts["interrupted"] else ""
    parsed = ParsedOutput(tuple(findings), tests, reason or shortfall(counts["failed"], findings))
    return RunnerLog(parsed, read, [run])


def read_phpunit(text: str, sources: Sources) -> RunnerLog | None:
    totals = _PHPUNIT_TOTALS.findall(text) if "ssertion" in text else []
    if not totals:
        return None
    findings, read = [], spans_of(_PHPUNIT_PROGRESS, text)
    for heading, after in sections(_PHPUNIT_LIST, text, (0, len(text))):
        end = up_to(_PHPUNIT_END, text, after)
        titled = sections(_PHPUNIT_TITLE, text, (after[0], end))
        findings += [_finding(title[1], text[slice(*body)], sources) for title, body in titled]
        read.append((heading.start(), end))
    counts: Counter[str] = Counter()
    for word, number in re.findall(rf"(OK \(|\b[A-Z][a-z]+: ){_N}", "\n".join(totals)):
        counts[word.rstrip(":( ")] += int(number)
    tests = TestCounts(counts["OK"] + counts["Tests"], counts["Skipped"] + counts["Incomplete"])
    reason = shortfall(counts["Errors"] + counts["Failures"], findings)
    return RunnerLog(ParsedOutput(tuple(findings), tests, reason), read, read)


def _mocha_listing(text: str, listing: Span) -> Iterator[tuple[str, TestOutcome, list[Span]]]:
    """Each test in the outline, with the lines of it and its headings."""
    above: list[re.Match[str]] = []
    for entry in _MOCHA_ENTRY.finditer(text, *listing):
        above = [each for each in above[:50] if len(each[1]) < len(entry[1])]
        if entry[2]:
            test = " ".join(each[3] for each in (*above, entry))
            outcome = outcome_of({"✔ ": "ok", "✓ ": "ok", "- ": "skip"}.get(entry[2], "fail"))
            yield test, outcome, [each.span() for each in (*above, entry)]
        else:
            above.append(entry)


def _indented(text: str, within: Span) -> int:
    """Where the indented lines end, that follow the start of a span."""
    return found.end() if (found := _INDENTED.match(text, *within)) else within[0]


def _finding(test: str, trace: str, sources: Sources) -> Finding:
    return failed_test(test, first_words(trace), failing_place(trace, sources) or Location())

"""What pytest and unittest print."""

import itertools
import re
from collections import Counter, deque

from rapid_core.gates.parsers.frames import Location, failed_test, failed_to_load, failing_place
from rapid_core.gates.parsers.parsed_output import ParsedOutput, RunnerLog, outcome_of, shortfall
from rapid_core.gates.parsers.sources import DRIVE, Sources
from rapid_core.gates.parsers.spans import Span, sections, spans_of, up_to
from rapid_core.gates.results import Finding, TestCounts

_OUTCOME = r"\d{1,9} (?:subtests? )?(?:[a-z]+)"
_TOTALS = re.compile(rf"(?m)^(?:=+ )?({_OUTCOME}(?:, {_OUTCOME})*|no tests ran) in [\d.]+s\b.*")
_HEADING = re.compile(
    r"(?m)^=+ (FAILURES|ERRORS|PASSES|XFAILURES|warnings summary|short test summary info) =+$"
)
_TITLE = re.compile(r"(?m)^_+ (?!_ )(.+) _+$")
_CAPTURED = re.compile(r"(?m)^-+ (?:Captured|generated) ")
_SUMMARY = re.compile(
    r"(?m)^(?:FAILED|ERROR|SUBFAILED(\[.*?\](?: \(.*?\))?|\(.*?\))) ((?=\S)[^:\n]+?"
    r"(?:::[^\[\s]+(?:\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*\]|\[.*?\])?|\.py))(?: - (.*))?$"
)
# Passing tests are named under -v, and in the summary under -rA.
_CASE = re.compile(
    r"(?m)^(\S+\.py::.+?) (PASSED|SKIPPED|XFAIL|XPASS)\b"
    r"|^(?:\[gw\d+\] \[ *\d+%\] )?(PASSED|SKIPPED) (\S+\.py::.*\S) *$"
)
_PROGRESS = re.compile(
    r"(?m)^(?:(?:\S+\.py )?[.FEsxXuR,-]+(?: +\[[ \d/%]+\])?"
    r"|\S+\.py::.+ (?:(?:FAILED|ERROR) +\[[ \d/%]+\]"
    r"|(?:PASSED|SKIPPED|XFAIL|XPASS)\b.*)"
    r"|\[gw\d+\] \[ *\d+%\] [A-Z]+ \S+\.py::.*|\S+\.py::\w[\w:]*(?:\[.*\])?) ?$"
)
# What a plugin or pytest itself prints after a section, which is no part of it.
_BANNER = re.compile(r"(?m)^(?:=+ .* =+$|!+ .* !+$|-+ (?:generated |coverage: )|INTERNALERROR>)")
_WARNINGS_END = re.compile(r"(?m)(?<=^-- Docs: )")
_VERDICT = re.compile(r"(?m)^(?:FAILED|ERROR|SUBFAILED)\b")
_EXPLAINED = re.compile(r"(?m)(?:^E(?: .*)?\n)+")
# With this, pytest gives up before it prints anything else.
_BROKEN_CONFTEST = re.compile(r"(?m)^ImportError while loading conftest '(.+)'\.\n((?:.*\n)*E .*)")
_UNITTEST_PROGRESS = re.compile(
    r"(?m)^(?:[.FEsxu]+| *\w+ \([\w.]+\).*(?:\n.*)??"
    r" \.\.\. (?:ok|FAIL|ERROR|skipped .*|expected failure))$"
)
_UNITTEST_CASE = re.compile(r"(?m)^(\w+) \(([\w.]+)\)(?:\n.*)?? \.\.\. (ok|skipped|expected)\b")
_UNITTEST_TOTAL = re.compile(r"(?m)^-{70}\nRan (\d{1,9}) tests? in .*\n+((?:OK|FAILED).*)?")
_UNITTEST_TITLE = re.compile(r"(?m)^={70}\n(?:FAIL|ERROR): (\S+) \(([^\s)]+)\)(.*)")
_RAISED = re.compile(r"(?m)^(?!Traceback|During|The above)[A-Za-z_][\w.]*(?:: .*)?$")


def read_pytest(text: str, sources: Sources) -> RunnerLog | None:
    totals = list(_TOTALS.finditer(text))
    if not totals and (broken := _BROKEN_CONFTEST.search(text)):
        finding = _pytest_finding(sources.find(broken[1]) or broken[1], "", broken[2], sources)
        parsed = ParsedOutput((finding,), TestCounts(0, 0))
        return RunnerLog(parsed, [broken.span()], [broken.span()])
    parts = sections(_HEADING, text, (0, len(text)))
    before = text[: parts[0][0].start()] if parts else text
    summaries = [text[slice(*body)] for heading, body in parts if heading[1].startswith("short")]
    named = _SUMMARY.findall("".join(summaries) if parts else text)
    if not (totals or named or parts):
        return None
    traces = [
        (title[1], text[slice(*trace)])
        for heading, body in parts
        if heading[1] in ("FAILURES", "ERRORS")
        for title, trace in sections(_TITLE, text, body)
    ]
    findings = _pytest_findings(named, traces, sources)
    counts: Counter[str] = Counter()
    for outcome in totals[-1][1].split(", ") if totals else ():
        number, _, word = outcome.partition(" ")
        counts[word.rstrip("s")] += int(number) if number.isdecimal() else 0
    skipped = counts["skipped"] + counts["xfailed"]
    unloaded = sum(not finding.test for finding in findings)
    failed = counts["failed"] + counts["error"]
    total = max(failed - unloaded, 0) + skipped + counts["passed"] + counts["xpassed"]
    tests = TestCounts(total, skipped) if totals else None
    cases = {
        test or listed: outcome_of(word or label)
        for test, word, label, listed in _CASE.findall(before + "".join(summaries))
    }
    parsed = ParsedOutput(tuple(findings), tests, shortfall(failed, findings), cases)
    read = spans_of(_PROGRESS, before) if totals else []
    read += spans_of(_SUMMARY, before) if not parts else []
    for (heading, body), after in itertools.zip_longest(parts, parts[1:]):
        # Totals above the summary of the same run are something that a test printed.
        goes_on = after and after[0][1].startswith("short") and after[0][1] != heading[1]
        read.append(heading.span())
        read += _pytest_section(
            heading, (body[0], body[1] if goes_on else up_to(_TOTALS, text, body))
        )
    return RunnerLog(
        parsed, read, [(len(before), totals[-1].end() if totals and parts else len(text))]
    )


def python_cause(trace: str, summary: str) -> str:
    """The first line of the exception, or only its type if there is just a summary, cut short."""
    if explained := _EXPLAINED.findall(f"{trace}\n"):
        lines = [line[1:] for line in explained[-1].split("\n") if line[1:].strip()]
        # A syntax error quotes the code first, further in.
        cause = min(lines, key=lambda line: len(line) - len(line.lstrip()), default="").strip()
    elif "\n  File " in trace and (raised := _RAISED.search(trace.rpartition("\n  File ")[2])):
        cause = raised[0]
    else:
        cause = summary.partition("\n")[0]
        if cause.endswith("..."):
            kind = re.match(r"[\w.]+(?=:)|assert(?= )", cause)
            cause = kind[0] if kind else ""
    # pytest names this type only when the assertion holds a quote.
    if cause == "assert":
        return "AssertionError"
    return f"AssertionError: {cause}" if cause.startswith("assert ") else cause


def _pytest_section(heading: re.Match[str], body: Span) -> list[Span]:
    name, text = heading[1], heading.string

    def end_of(span: Span) -> int:
        """Where the next banner is. Unlike one that a test prints, it fills the terminal."""
        banners = _BANNER.finditer(text, *span)
        ends = (b.start() for b in banners if b[0][0] != "=" or len(b[0]) >= len(heading[0]))
        return next(ends, span[1])

    if name.startswith("warnings"):
        end = _WARNINGS_END.search(text, *body)
        return [(body[0], end.end())] if end else []
    if name.startswith("short"):  # Under CI, an entry goes on for as long as its message.
        body = (body[0], end_of(body))
        entries = sections(_VERDICT, text, body)
        listed = [(e.start(), end) for e, (_, end) in entries if _SUMMARY.match(text, e.start())]
        return [(body[0], entries[0][0].start() if entries else body[1]), *listed]
    titled = sections(_TITLE, text, body)
    return [(title.start(), end_of(trace)) for title, trace in titled]


def read_unittest(text: str, sources: Sources) -> RunnerLog | None:
    total = _UNITTEST_TOTAL.search(text) if "\nRan " in text else None
    if total is None:
        return None
    before, *parts = _UNITTEST_TITLE.split(text[: total.start()])
    findings = []
    for name, group, detail, trace in zip(*[iter(parts)] * 4, strict=True):
        test = _unittest_id(name, group) + detail
        raised = _RAISED.findall(trace.rpartition("\n  File ")[2])
        place = failing_place(trace, sources) or Location()
        report = failed_to_load if "._FailedTest" in group else failed_test
        subject = name if "._FailedTest" in group else test
        findings.append(report(subject, raised[0] if raised else "", place))
    outcomes = re.findall(r"(\w[\w ]*)=(\d{1,9})", total[2] or "")
    counts = Counter({word: int(number) for word, number in outcomes})
    failed = counts["failures"] + counts["errors"] + counts["unexpected successes"]
    unloaded = sum(not finding.test for finding in findings)  # It counts each of those as a test.
    tests = TestCounts(int(total[1]) - unloaded, counts["skipped"] + counts["expected failures"])
    cases = {
        _unittest_id(name, group): outcome_of(word)
        for name, group, word in _UNITTEST_CASE.findall(before)
    }
    parsed = ParsedOutput(tuple(findings), tests, shortfall(failed, findings), cases)
    read = [*spans_of(_UNITTEST_PROGRESS, before), (len(before), total.start() + 1)]
    return RunnerLog(parsed, read, [(len(before), total.end())])


def _unittest_id(name: str, group: str) -> str:
    return group if group.endswith(f".{name}") else f"{group}.{name}"


def _pytest_findings(
    named: list[tuple[str, str, str]], traces: list[tuple[str, str]], sources: Sources
) -> list[Finding]:
    """The summary has each test's id, and the section with its title has the traceback."""
    by_title: dict[str, deque[str]] = {}
    for title, body in traces:
        plain = re.sub(r"^(?:ERROR (?:at \w+ of|collecting)|\[doctest\]) ", "", title)
        by_title.setdefault(plain, deque()).append(_CAPTURED.split(body, maxsplit=1)[0])
    findings = []
    for subtest, test, said in named:
        file, _, name = test.partition("::")
        inner, bracket, parameters = name.partition("[")
        title = f"{inner.replace('::', '.')}{bracket}{parameters} {subtest}".strip()
        waiting = by_title.get(title or file)
        findings.append(_pytest_finding(test, said, waiting.popleft() if waiting else "", sources))
    if not named:  # `-r` was given without `f`.
        for title, bodies in by_title.items():
            for trace in bodies:
                outermost = re.search(rf"(?m)^({DRIVE}\S[^:\n]*\.py):\d+:", trace)
                test = title if title.endswith(".py") else f"{outermost and outermost[1]}::{title}"
                findings.append(_pytest_finding(test, "", trace, sources))
    return findings


def _pytest_finding(test: str, said: str, trace: str, sources: Sources) -> Finding:
    file, _, name = test.partition("::")
    place = failing_place(trace, sources) or Location(sources.find(file))
    explained = _EXPLAINED.findall(f"{trace}\n")
    lines = [line[1:].strip() for line in explained[-1].split("\n")[:-1]] if explained else [said]
    cause = python_cause(trace, said)
    if name:
        return failed_test(test, lines[0], place, cause=cause)
    return failed_to_load(file, lines[-1], place, cause=cause)

"""What CTest prints. One of its tests may be a whole program of tests, each of which can fail."""

import re
import zlib
from collections.abc import Iterator

from rapid_core.gates.parsers.frames import (
    LINE_NUMBER,
    Location,
    failed_test,
    failing_place,
    printed_reason,
)
from rapid_core.gates.parsers.parsed_output import ParsedOutput, RunnerLog, outcome_of, shortfall
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import sections, spans_of, up_to
from rapid_core.gates.results import Finding, TestCounts

_TOTALS = re.compile(r"(?m)^\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of \d+")
_CASE = re.compile(
    r"(?m)^(?: *\d+/\d+)? +Test +#\d+: (.+?) \.+(?:\*\*\*| {3}|(?=[A-Z][\w ]+\*\*\*))"
    r"(\S.*?)(?:\*\*\*Exception:|  [A-Z].* Regex=\[(?:.*\n){0,9}?.*\])? {1,9}[\d.]+ sec$"
)
_NEXT = re.compile(r"(?m)^(?: +Start +\d+: |\d+% tests passed)")
_READ = re.compile(
    r"(?m)^(?: +Start +\d+: .*|The following tests (?:did not run|FAILED):(?:\n\t *\d+ - .*)+)"
)
_GOOGLE_TEST = re.compile(r"(?m)^\[ RUN +\] (\S+)\n((?:(?!\[ RUN ).*\n)*?)\[  FAILED  \] \1\b")
# A failed check as Unity, Catch2, doctest, Boost.Test and many a small harness print it.
_CHECK = re.compile(
    r"(?m)^(?:\S.*?[:(]\d+\)?:(?:\w+:| )(?:FAIL(?:ED)?|(?:FATAL )?ERROR|(?:fatal )?error: in)\b"
    r"|\[(?i:fail(?:ed)?)\] +\S|not ok\b).*(?:\n(?: .*|with \w+:))*"
)


def read_ctest(text: str, sources: Sources) -> RunnerLog | None:
    totals = list(_TOTALS.finditer(text)) if "% tests passed" in text else []
    if not totals:
        return None
    results = sections(_CASE, text, (0, totals[-1].start()))
    verdicts = {case[1]: case[2] for case, _ in results}  # The last of a test's attempts counts.
    excused = {"Passed": "ok", "Skipped": "skip", "Not Run (Disabled)": "skip"}
    cases = {test: outcome_of(excused.get(word, "fail")) for test, word in verdicts.items()}
    failures, read, hidden = {}, spans_of(_READ, text), []
    for case, (start, end) in results:
        test, verdict = case.groups()
        printed = (start, up_to(_NEXT, text, (start, end)))
        hidden.append(printed)
        read.append((case.start(), start if cases[test] == "failed" else printed[1]))
        if cases[test] == "failed":
            failures[test] = list(_failures(test, verdict, text[slice(*printed)], sources))
    findings = tuple(finding for each in failures.values() for finding in each)
    tests = TestCounts(len(cases), list(cases.values()).count("skipped"))
    reason = shortfall(sum(int(total[1] or 0) for total in totals), failures)
    return RunnerLog(ParsedOutput(findings, tests, reason, cases), read, hidden)


def _failures(test: str, verdict: str, output: str, sources: Sources) -> Iterator[Finding]:
    """Each failure in a program's output, so that an old one cannot hide a new one."""
    named = [(" > ".join(dict.fromkeys((test, n))), log) for n, log in _GOOGLE_TEST.findall(output)]
    inner = named or [(test, check) for check in _CHECK.findall(output)]
    for name, log in inner:
        yield failed_test(name, LINE_NUMBER.sub("", log), failing_place(log, sources) or Location())
    if not inner or verdict != "Failed":
        # With no failure to tell apart, any other word in its output makes it another failure.
        words = sorted(set(re.findall(r"(?<![\w/.])[A-Za-z_]+(?![\w/])", output)))
        cause = f"{verdict} {zlib.crc32(' '.join(words).encode()):x}x"
        place = failing_place(output, sources) or Location()
        yield failed_test(test, printed_reason(output) or verdict, place, cause=cause)

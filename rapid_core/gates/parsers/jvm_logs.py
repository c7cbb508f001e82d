"""What Maven's Surefire and Gradle print about tests."""

import re

from rapid_core.gates.parsers.frames import Location, failed_test, failing_place, first_words
from rapid_core.gates.parsers.parsed_output import ParsedOutput, RunnerLog, position, unread
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding, TestCounts

_SUREFIRE_TOTALS = re.compile(
    r"(?m)^(?:\[\w+\] )?Tests run: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9}), "
    r"Skipped: (\d{1,9})(?:, Flakes: \d+)?$"
)
_SUREFIRE_FAILURE = re.compile(
    r"(?m)^(?:\[ERROR\] )?(?:Tests run: .* <<< \w+! -+ in (\S+)|(?!Tests run)(\S.*?) (?:--)? "
    r"Time elapsed: .* <<< \w+!((?:\n(?!\[[A-Z]+\]|Tests run|Results|.* <<< \w+!$).*)*))"
)
_GRADLE_FAILURE = re.compile(r"(?m)^([^\s>]+) > (.+) FAILED$((?:\n(?: .*|(?=\n {4})))*)")
_GRADLE_PLACE = re.compile(r" at (\w+\.\w+):(\d+)$", re.MULTILINE)
_GRADLE_TOTALS = re.compile(
    r"(?m)^(\d{1,9}) tests? completed, (\d{1,9}) failed(?:, (\d{1,9}) skipped)?"
)


def read_surefire(text: str, sources: Sources) -> RunnerLog | None:
    if "Tests run: " not in text:
        return None
    findings, group = [], ""
    for heading, name, trace in _SUREFIRE_FAILURE.findall(text):
        group = heading or group
        if name:
            method = name.removesuffix(f"({group})").removeprefix(f"{group}.")
            test = group if method == group else f"{group}.{method}".lstrip(".")
            place = failing_place(trace, sources) or Location()
            findings.append(failed_test(test, first_words(trace), place))
    totals = [[int(number) for number in module] for module in _SUREFIRE_TOTALS.findall(text)]
    run, failures, errors, skipped = map(sum, zip([0] * 4, *totals, strict=True))
    tests = TestCounts(run, skipped) if totals else None
    parsed = ParsedOutput(tuple(findings), tests, unread(failures + errors, findings))
    return RunnerLog(parsed, _SUREFIRE_FAILURE.sub("", text))


def read_gradle(text: str, sources: Sources) -> RunnerLog | None:
    totals = [[int(n or 0) for n in task] for task in _GRADLE_TOTALS.findall(text)]
    if not totals:
        return None
    findings = [_gradle_finding(failure, sources) for failure in _GRADLE_FAILURE.findall(text)]
    run, failed, skipped = map(sum, zip(*totals, strict=True))
    parsed = ParsedOutput(tuple(findings), TestCounts(run, skipped), unread(failed, findings))
    return RunnerLog(parsed, _GRADLE_FAILURE.sub("", text))


def _gradle_finding(failure: tuple[str, str, str], sources: Sources) -> Finding:
    group, name, trace = failure
    place = failing_place(trace, sources)
    if not place and (short := _GRADLE_PLACE.search(trace)):
        package = "".join(f"{part}/" for part in group.split(".")[:-1])
        path = sources.own(package + short[1]) or sources.own(short[1])
        place = Location(path, position(short[2]))
    message = first_words(_GRADLE_PLACE.sub("", trace))
    return failed_test(f"{group}.{name}", message, place or Location())

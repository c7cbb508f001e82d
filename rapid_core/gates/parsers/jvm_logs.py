"""What Maven's Surefire and Gradle print about tests."""

import re
from collections.abc import Iterator

from rapid_core.gates.parsers.frames import Location, failed_test, failing_place, first_words
from rapid_core.gates.parsers.parsed_output import ParsedOutput, RunnerLog, position, shortfall
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import spans_of
from rapid_core.gates.results import Finding, TestCounts

_SUREFIRE_TOTALS = re.compile(
    r"(?m)^(?:\[\w+\] )?Tests run: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9}), "
    r"Skipped: (\d{1,9})(?:, Flakes: \d+)?$"
)
_SUREFIRE_FAILURE = re.compile(
    r"(?m)^(?:\[ERROR\] )?(?:Tests run: .* <<< \w+! -+ in (\S+)|(?!Tests run)(\S.*?) (?:--)? "
    r"Time elapsed: .* <<< \w+!((?:\n(?!\[[A-Z]+\]|Tests run|Results|.* <<< \w+!$).*)*))"
)
_SUREFIRE_READ = re.compile(
    r"(?m)^(?:\[\w+\] )?(?:Running [\w.$]+$|Tests run: .* -+ in \S+$"
    r"|(?:Failures|Errors): ?(?:\n(?:\[ERROR\]   .*|(?!\[[A-Z]+\]|Tests run).+))+)"
)
_MAVEN_MODULE = re.compile(r"(?m)^\[INFO\] --- .* @ (\S+) ---$")
_GRADLE_TASK = re.compile(r"(?m)^> Task (\S+)")
_GRADLE_FAILURE = re.compile(r"(?m)^([^\s>]+) > (.+) FAILED$((?:\n(?: .*|(?=\n {4})))*)")
_GRADLE_PLACE = re.compile(r" at (\w+\.\w+):(\d+)$", re.MULTILINE)
_GRADLE_TOTALS = re.compile(
    r"(?m)^(\d{1,9}) tests? completed, (\d{1,9}) failed(?:, (\d{1,9}) skipped)?"
)


def read_surefire(text: str, sources: Sources) -> RunnerLog | None:
    if "Tests run: " not in text:
        return None
    findings, group = [], ""
    failures = list(_SUREFIRE_FAILURE.finditer(text))
    for failure, module in zip(failures, _headings(_MAVEN_MODULE, failures), strict=True):
        heading, name, trace = failure.groups("")
        group = heading or group
        if name:
            method = name.removesuffix(f"({group})").removeprefix(f"{group}.")
            test = group if method == group else f"{group}.{method}".lstrip(".")
            place = failing_place(trace, sources) or Location()
            findings.append(failed_test(test, first_words(trace), place, suite=module))
    totals = [[int(number) for number in module] for module in _SUREFIRE_TOTALS.findall(text)]
    run, failed, errors, skipped = map(sum, zip([0] * 4, *totals, strict=True))
    tests = TestCounts(run, skipped) if totals else None
    parsed = ParsedOutput(tuple(findings), tests, shortfall(failed + errors, findings))
    read = [failure.span() for failure in failures]
    return RunnerLog(parsed, read + spans_of(_SUREFIRE_READ, text), read)


def read_gradle(text: str, sources: Sources) -> RunnerLog | None:
    if " completed, " not in text:
        return None
    totals = [[int(n or 0) for n in task] for task in _GRADLE_TOTALS.findall(text)]
    if not totals:
        return None
    failures = list(_GRADLE_FAILURE.finditer(text))
    tasks = zip(failures, _headings(_GRADLE_TASK, failures), strict=True)
    findings = [_gradle_finding(failure, task, sources) for failure, task in tasks]
    run, failed, skipped = map(sum, zip(*totals, strict=True))
    parsed = ParsedOutput(tuple(findings), TestCounts(run, skipped), shortfall(failed, findings))
    read = [failure.span() for failure in failures]
    return RunnerLog(parsed, read, read)


def _headings(heading: re.Pattern[str], failures: list[re.Match[str]]) -> Iterator[str]:
    """For each failure, the name in the last heading above it."""
    name, at = "", 0
    for failure in failures:
        name = (name, *heading.findall(failure.string, at, failure.start()))[-1]
        at = failure.start()
        yield name


def _gradle_finding(failure: re.Match[str], task: str, sources: Sources) -> Finding:
    group, name, trace = failure.groups()
    place = failing_place(trace, sources)
    if not place and (short := _GRADLE_PLACE.search(trace)):
        package = "".join(f"{part}/" for part in group.split(".")[:-1])
        path = sources.own(package + short[1]) or sources.own(short[1])
        place = Location(path, position(short[2]))
    message = first_words(_GRADLE_PLACE.sub("", trace))
    return failed_test(f"{group}.{name}", message, place or Location(), suite=task)

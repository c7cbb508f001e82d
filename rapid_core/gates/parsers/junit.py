"""JUnit XML."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from rapid_core.gates.parsers.frames import (
    LINE_NUMBER,
    Location,
    failed_test,
    failed_to_load,
    failing_place,
    first_words,
    printed_reason,
)
from rapid_core.gates.parsers.parsed_output import ParsedOutput, brief, position, shortfall
from rapid_core.gates.parsers.plain import without_escapes
from rapid_core.gates.parsers.python_logs import python_cause
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding, TestCounts, TestOutcome

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_PLAYWRIGHT_PROJECT = re.compile(r"\s*\[([^\]\n]+)\] › ")
# A path, a date or a time of day, or a name that a runner gives to every suite.
_NO_SUITE_NAME = re.compile(r"^/|^[A-Za-z]:[\\/]|\d{4}-\d\d-\d\d|\d:\d\d|^pytest$|^\(empty\)$")
_FAULTS = ("failure", "error")
_RETRIED = ("flakyFailure", "flakyError")
# A message that says only that the test failed, or only where it is.
_NO_MESSAGE = re.compile(r"(?i)(?:failed|failure|error)?|\S+:\d+:\d+ (.*)")


def read_junit(root: "Element", sources: Sources) -> ParsedOutput:
    findings: list[Finding] = []
    cases: dict[str, TestOutcome] = {}
    total = skipped = 0
    unread = []
    for suite, case in ((s, case) for s in root.iter() for case in s.findall("testcase")):
        if case.get("classname") == "test" and not sources.is_file("test.py"):
            case.set("classname", suite.get("name", ""))  # Node gives every test that class.
        _spell_out_status(case)
        skip = case.find("skipped")
        may_fail = skip is not None and skip.get("type") == "todo"
        faults = [f for f in case if f.tag in _FAULTS and not (may_fail or _is_risky(f))]
        findings += (found := [_finding(suite, case, fault, sources) for fault in faults])
        unread += [_printed_instead(case, fault) for fault in faults]
        total += all(finding.test for finding in found)
        skipped += skip is not None
        if not faults:
            cases[_test_id(case, sources)] = "passed" if skip is None else "skipped"
    for suite in (*root.iter("testsuites"), *root.iter("testsuite")):
        findings += [_suite_finding(suite, f, sources) for f in suite if f.tag in _FAULTS]
    failures = len(findings) + _unlisted(root)
    tests = TestCounts(total, skipped)
    reason = shortfall(failures, findings)
    return ParsedOutput(tuple(findings), tests, reason, cases, failures, unread="".join(unread))


def _is_risky(fault: "Element") -> bool:
    """PHPUnit passes a test that asserts nothing, yet reports it as an error."""
    return fault.get("type", "").endswith("\\RiskyTestError")


def _spell_out_status(case: "Element") -> None:
    """Give a case the element that its `status` stands for, as CTest and GoogleTest do not."""
    status, skip = case.get("status"), case.find("skipped")
    if status == "notrun" and skip is not None and case.get("name") == case.get("classname"):
        # CTest lists as skipped a test that it could not start, and counts it as failed.
        if not skip.get("message", "SKIP_").startswith(("SKIP_", "Disabled")):
            skip.tag = "error"
    elif status in ("notrun", "disabled") and skip is None:
        case.append(case.makeelement("skipped", {}))
    elif status in ("fail", "failed") and not any(child.tag in _FAULTS for child in case):
        case.append(case.makeelement("failure", {}))


def _unlisted(root: "Element") -> int:
    """How many more failures the report's suites count than they list."""
    listed: dict[Element, int] = {}
    unlisted = 0
    for element in reversed(list(root.iter())):  # Children come before their parents.
        below = sum(listed[child] for child in element) + (element.tag in _FAULTS + _RETRIED)
        stated = sum(position(element.get(f"{kind}s")) or 0 for kind in _FAULTS)
        if element.tag in ("testsuites", "testsuite") and stated > below:
            unlisted, below = unlisted + stated - below, stated
        listed[element] = below
    return unlisted


def _suite_finding(suite: "Element", fault: "Element", sources: Sources) -> Finding:
    name, trace = suite.get("name") or "(unnamed)", without_escapes(fault.text or "")
    place = failing_place(trace, sources) or Location(sources.own(suite.get("file") or name))
    message = fault.get("message") or first_words(trace)
    cause = _cause(fault.get("message", ""), trace)
    return replace(failed_to_load(name, message, place, cause=cause), path=place.path)


def _test_id(case: "Element", sources: Sources) -> str:
    group, name = case.get("classname", ""), case.get("name", "")
    module, inner = _python_module(group, sources)
    parts = [module, *inner, name] if module else dict.fromkeys((group, name))
    return "::".join(filter(None, parts)) or "(unnamed)"


def _finding(suite: "Element", case: "Element", fault: "Element", sources: Sources) -> Finding:
    group, name = case.get("classname", ""), case.get("name", "")
    trace = without_escapes(fault.text or "")
    message = fault.get("message", "")
    said = _without_title(trace, name)
    if (vague := _NO_MESSAGE.fullmatch(message)) and name.endswith(vague[1] or ""):
        message = first_words(said) or message
    if printed := _printed_instead(case, fault):
        message, trace = printed_reason(printed), printed
    module, _ = _python_module(group or name, sources)
    named = next((each for each in (fault, case, suite) if each.get("file")), None)
    file = module or sources.own(group if named is None else named.get("file", ""))
    line = None if module or named is None else position(named.get("line"))
    place = failing_place(trace, sources, near=group) or Location(file, line)
    test = _test_id(case, sources)
    cause = python_cause(trace, message) if module else _cause("" if printed else message, said)
    project = _PLAYWRIGHT_PROJECT.match(trace)
    within = project[1] if project else _suite_name(suite, test, sources)
    if message == "collection failure":
        last = trace.rstrip().rpartition("\n")[2].removeprefix("E ")
        return failed_to_load(module or name, last, place, cause=cause, suite=within)
    if file and name == group and sources.is_file(name):
        return failed_to_load(file, message, place, cause=cause, suite=within)
    return failed_test(test, message, place, cause=cause, suite=within)


def _printed_instead(case: "Element", fault: "Element") -> str:
    """What a test printed, if its failure says nothing. It may be a whole program of tests."""
    if (fault.text or "").strip() or not _NO_MESSAGE.fullmatch(fault.get("message", "")):
        return ""
    printed = case.findtext("system-out", "") + case.findtext("system-err", "")
    return f"{without_escapes(printed)}\n" if printed.strip() else ""


def _without_title(trace: str, name: str) -> str:
    """PHPUnit and Playwright begin with a line that names the test."""
    first, _, rest = trace.lstrip().partition("\n")
    is_title = first.rstrip("─ ").endswith((f"::{name}", f" › {name}")) or f"::{name} (" in first
    return rest if is_title else trace


def _cause(message: str, trace: str) -> str:
    """Runners put the reason in the message, in the text or in both."""
    said = first_words(trace)
    if brief(message)[:100] not in said:
        return f"{LINE_NUMBER.sub('', message)} {first_words(LINE_NUMBER.sub('', trace))}"
    return first_words(LINE_NUMBER.sub("", trace))


def _suite_name(suite: "Element", test: str, sources: Sources) -> str:
    name = suite.get("name", "")
    is_volatile = _NO_SUITE_NAME.search(name) or name == suite.get("hostname")
    return "" if name in test or is_volatile or sources.find(name) else name


def _python_module(dotted: str, sources: Sources) -> tuple[str | None, list[str]]:
    """The file behind `tests.test_cart.TestSums`, and the classes in it, as pytest's ids have."""
    parts = dotted[:1000].split(".")
    for depth in range(len(parts), 0, -1):
        if sources.is_file(file := "/".join(parts[:depth]) + ".py"):
            return file, parts[depth:]
    return None, []

"""JUnit XML."""

import re
from typing import TYPE_CHECKING

from rapid_core.gates.parsers.frames import (
    Location,
    failed_test,
    failed_to_load,
    failing_place,
    first_words,
)
from rapid_core.gates.parsers.parsed_output import ParsedOutput, position
from rapid_core.gates.parsers.plain import without_escapes
from rapid_core.gates.parsers.python_logs import python_cause
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding, TestCounts, TestOutcome

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# Runners copy a test's output into the report, whether or not XML allows it.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:27|x1[bB]);(?:\[[\d;]*m)?")
_PYTEST_COLOUR = re.compile(r"#x1B\[[\d;]*m")
_PLAYWRIGHT_PROJECT = re.compile(r"\s*\[([^\]\n]+)\] › ")
# A path, a date or a time of day, or a name that a runner gives to every suite.
_NO_SUITE_NAME = re.compile(r"^/|^[A-Za-z]:[\\/]|\d{4}-\d\d-\d\d|\d:\d\d|^pytest$|^\(empty\)$")


def read_junit(text: str, sources: Sources) -> ParsedOutput | None:
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(_PYTEST_COLOUR.sub("", _FORBIDDEN.sub("", text)))
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    if root.tag not in ("testsuites", "testsuite"):
        return None
    findings: list[Finding] = []
    cases: dict[str, TestOutcome] = {}
    total = skipped = 0
    for suite, case in ((s, case) for s in root.iter() for case in s.findall("testcase")):
        if case.get("classname") == "test" and not sources.is_file("test.py"):
            case.set("classname", suite.get("name", ""))  # Node gives every test that class.
        skip = case.find("skipped")
        may_fail = skip is not None and skip.get("type") == "todo"
        faults = [f for f in case if f.tag in ("failure", "error") and not may_fail]
        findings += (found := [_finding(suite, case, fault, sources) for fault in faults])
        total += all(finding.test for finding in found)
        skipped += skip is not None
        if not faults:
            cases[_test_id(case, sources)] = "passed" if skip is None else "skipped"
    tests = TestCounts(total, skipped)
    return ParsedOutput(tuple(findings), tests, cases=cases, failures=len(findings))


def _test_id(case: "Element", sources: Sources) -> str:
    group, name = case.get("classname", ""), case.get("name", "")
    module, inner = _python_module(group, sources)
    parts = [module, *inner, name] if module else dict.fromkeys((group, name))
    return "::".join(filter(None, parts)) or "(unnamed)"


def _finding(suite: "Element", case: "Element", fault: "Element", sources: Sources) -> Finding:
    group, name = case.get("classname", ""), case.get("name", "")
    trace = without_escapes(fault.text or "")
    message = fault.get("message") or first_words(trace)
    module, _ = _python_module(group or name, sources)
    file = module or sources.own(case.get("file") or group)
    line = position(case.get("line")) if case.get("file") and not module else None
    place = failing_place(trace, sources, near=group) or Location(file, line)
    test = _test_id(case, sources)
    cause = python_cause(trace, message) if module else _cause(message, trace, name)
    project = _PLAYWRIGHT_PROJECT.match(trace)
    within = project[1] if project else _suite_name(suite, test, sources)
    if message == "collection failure":
        last = trace.rstrip().rpartition("\n")[2].removeprefix("E ")
        return failed_to_load(module or name, last, place, cause=cause, suite=within)
    if file and name == group and sources.is_file(name):
        return failed_to_load(file, message, place, cause=cause, suite=within)
    return failed_test(test, message, place, cause=cause, suite=within)


def _cause(message: str, trace: str, name: str) -> str:
    """Runners put the reason in the message, in the text or in both."""
    said = first_words(trace)
    return said if " ".join(message.split())[:100] in said else f"{message} {said}"


def _suite_name(suite: "Element", test: str, sources: Sources) -> str:
    name = suite.get("name", "")
    is_volatile = _NO_SUITE_NAME.search(name) or name == suite.get("hostname")
    return "" if name in test or is_volatile or sources.is_file(name) else name


def _python_module(dotted: str, sources: Sources) -> tuple[str | None, list[str]]:
    """The file behind `tests.test_cart.TestSums`, and the classes in it, as pytest's ids have."""
    parts = dotted[:1000].split(".")
    for depth in range(len(parts), 0, -1):
        if sources.is_file(file := "/".join(parts[:depth]) + ".py"):
            return file, parts[depth:]
    return None, []

"""XML reports: JUnit's, Checkstyle's, which many linters write, and .NET's TRX."""

import re
from typing import TYPE_CHECKING

from rapid_core.gates.parsers.frames import Location, failed_test, failing_place
from rapid_core.gates.parsers.junit import read_junit
from rapid_core.gates.parsers.parsed_output import (
    ParsedOutput,
    brief,
    position,
    severity_of,
    shortfall,
)
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding, TestCounts, TestOutcome

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_ROOT = re.compile(r"<(testsuites?|checkstyle|TestRun)\b[^>]*?(/)?>")
# Runners copy a test's output into the report, whether or not XML allows it.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:27|x1[bB]);(?:\[[\d;]*m)?"
    r"|&#(?:0{0,8}(?:[0-8]|1[124-9]|2\d|3[01]|6553[45])|(?i:x0{0,8}(?:[0-8bcef]|1[\da-f]|fff[ef])));"
)
_PYTEST_COLOUR = re.compile(r"#x1B\[[\d;]*m")
_RULE_FIRST = re.compile(r"([A-Z][a-z]+(?:[A-Z][a-z]*)+): (.*)", re.DOTALL)  # Psalm's.
_TRX_OUTCOMES: dict[str, TestOutcome] = {
    **dict.fromkeys(("Passed", "Warning"), "passed"),
    **dict.fromkeys(("NotExecuted", "Inconclusive", "Pending"), "skipped"),
}


def read_xml(text: str, start: int, sources: Sources) -> tuple[ParsedOutput | None, int]:
    """The report that begins at `start`, and where it ends."""
    from xml.etree import ElementTree

    if not (opening := _ROOT.search(text, start)):
        return None, start
    closing = f"</{opening[1]}>"
    end = opening.end() if opening[2] else text.rfind(closing) + len(closing)
    try:
        root = ElementTree.fromstring(_PYTEST_COLOUR.sub("", _FORBIDDEN.sub("", text[start:end])))
    except (ElementTree.ParseError, LookupError, ValueError):
        return None, start
    readers = {"checkstyle": _checkstyle, "TestRun": _trx}
    return readers.get(opening[1], read_junit)(root, sources), end


def _checkstyle(root: "Element", sources: Sources) -> ParsedOutput:
    findings = []
    for file in root.iter("file"):
        path = sources.spelling(name) if (name := file.get("name")) else None
        for fault in file.iter("error"):
            rule, message = fault.get("source", ""), fault.get("message", "")
            if not rule and (named := _RULE_FIRST.match(message)):
                rule, message = named.groups()
            where = path, position(fault.get("line")), position(fault.get("column"))
            severity = severity_of(fault.get("severity"))
            findings.append(Finding(brief(rule), severity, brief(message), *where))
    # PHPStan analyses nothing while a file does not parse, and gives no file if it broke down.
    stopped = any(
        f.message.startswith(("Syntax error", "Internal error", "Child process")) for f in findings
    )
    reason = "It could not check the rest. Mend what does not compile first." if stopped else ""
    return ParsedOutput(tuple(findings), incomplete_reason=reason)


def _trx(root: "Element", sources: Sources) -> ParsedOutput:
    methods = {t.get("id"): t.find("{*}TestMethod") for t in root.iterfind(".//{*}UnitTest")}
    findings = []
    cases: dict[str, TestOutcome] = {}
    outcomes = []
    for result in root.iterfind(".//{*}UnitTestResult"):
        if result.find("{*}InnerResults") is not None:  # It only sums up its rows of data.
            continue
        method = methods.get(result.get("testId"))
        facts = {} if method is None else method.attrib
        name, group = result.get("testName", ""), facts.get("className", "").partition(",")[0]
        test = name if name.startswith(group) else f"{group}.{name}"
        outcomes.append(outcome := _TRX_OUTCOMES.get(result.get("outcome", ""), "failed"))
        cases[test] = outcome
        if outcome == "failed":
            place = failing_place(result.findtext(".//{*}StackTrace", ""), sources) or Location()
            # The framework and the assembly, as in `net8.0/Shop.Tests.dll`.
            suite = "/".join(re.split(r"[/\\]", facts.get("codeBase", ""))[-2:])
            message = result.findtext(".//{*}Message", "")
            findings.append(failed_test(test or "(unnamed)", message, place, suite=suite))
    stated = sum(position(c.get("failed")) or 0 for c in root.iterfind(".//{*}Counters"))
    tests = TestCounts(len(outcomes), outcomes.count("skipped"))
    return ParsedOutput(tuple(findings), tests, shortfall(stated, findings), cases, len(findings))

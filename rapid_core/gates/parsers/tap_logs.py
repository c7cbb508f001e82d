"""TAP, which tape, Bats and others print, and the `spec` layout of Node's own runner."""

import re
from collections import Counter

from rapid_core.gates.parsers.frames import (
    Location,
    failed_test,
    failed_to_load,
    failing_place,
    first_words,
)
from rapid_core.gates.parsers.parsed_output import ParsedOutput, RunnerLog, position, shortfall
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import spans_of
from rapid_core.gates.results import Finding, TestCounts, TestOutcome

_PLAN = re.compile(r"(?m)^1\.\.(\d{1,9})(?: #.*)?$")
# A result, with what is indented below it; or the heading of a group of results.
_ENTRY = re.compile(
    r"(?m)^( *)(?:(ok|not ok) \d+(?: -)?(?: (.*)|$)"
    r"((?:\n\1  ---(?:\n\1  (?!\.\.\.$).*|\n$)*\n\1  \.\.\.$"
    r"|(?:\n\1(?: {1,3}(?! )| (?! *(?:# Subtest|(?:not )?ok \d))).*)+"
    r"|\n\1# (?:\((?:in|from) |  ).*(?:\n\1#.*)*)?)"
    r"|# Subtest: (.*)|# (.*)\n(?=(?:not )?ok \d)| 1\.\.\d+$)"
)
_DIRECTIVE = re.compile(r"(?i)(?:^| )# (?:skip|todo)\b.*")
_FIELD = re.compile(
    r"(?m)^( *)(?:name|error|message|expected|actual|found|wanted): +(.*(?:\n\1 .*)*)"
)
_SPEC_TOTALS = re.compile(r"(?m)^ℹ tests \d+(?:\nℹ \w+ [\d.]+)+")
_SPEC_COUNT = re.compile(r"(?m)^ℹ (\w+) (\d{1,9})$")
_SPEC_FAILURE = re.compile(
    r"(?m)^test at (.+):(\d{1,9}):\d+\n[✖⚠] (.*?)(?: \([\d.]+ms\))?( # .*)?$((?:\n(?:  .*|$))*)"
)
_SPEC_PROGRESS = re.compile(
    r"(?m)^( *)(?:[▶✔﹣] .*|[✖⚠] .*(?:ms\)(?: # .*)?|failing tests:)$(?:\n\1  .*)*)"
)


def read_tap(text: str, sources: Sources) -> RunnerLog | None:
    plans = _PLAN.findall(text) if "1.." in text else []
    if not (plans or "TAP version 1" in text) or "ok " not in text:
        return None
    findings, read = [], []
    cases: dict[str, TestOutcome] = {}
    counts: Counter[str] = Counter()
    groups: dict[int, str] = {}  # The heading at each depth.
    failed_at = -1  # The depth of the last failure, until its parents have been seen.
    for entry in _ENTRY.finditer(text):
        indent, verdict, title, details, subtest, comment = entry.groups("")
        depth = len(indent)
        read.append(entry.span())
        groups = {at: name for at, name in groups.items() if at <= depth}
        if not verdict:
            groups[depth] = subtest or comment or groups.get(depth, "")
            continue
        name = _DIRECTIVE.sub("", title)
        test = " > ".join(filter(None, dict.fromkeys([*groups.values(), name]))) or "(unnamed)"
        outcome: TestOutcome = (
            "skipped" if name != title else "passed" if verdict == "ok" else "failed"
        )
        counts["top"] += not depth
        is_parent = "type: 'suite'" in details
        if outcome == "failed":
            # A parent fails with its children, and perhaps also for a reason of its own.
            is_parent = failed_at > depth and ("subtestsFailed" in details or not details)
            if not is_parent:
                findings.append(_tap_finding(test, details, sources))
            failed_at = depth
        failed_at = min(failed_at, depth) if depth else -1
        if not is_parent:
            counts.update(("all", outcome))
            cases[test] = outcome
    finished = plans and sum(map(int, plans)) == counts["top"] and "\nBail out!" not in text
    reason = "" if finished else "Its tests did not all run."
    tests = TestCounts(counts["all"], counts["skipped"])
    return RunnerLog(ParsedOutput(tuple(findings), tests, reason, cases, len(findings)), read, read)


def read_node_spec(text: str, sources: Sources) -> RunnerLog | None:
    totals = _SPEC_TOTALS.findall(text) if "ℹ tests" in text else []
    if not totals:
        return None
    counts: Counter[str] = Counter()
    for word, number in _SPEC_COUNT.findall("\n".join(totals)):
        counts[word] += int(number)
    findings, read = [], spans_of(_SPEC_PROGRESS, text)
    for failure in _SPEC_FAILURE.finditer(text):
        file, line, name, todo, trace = failure.groups()
        read.append(failure.span())
        place = failing_place(trace, sources) or Location(sources.own(file), position(line))
        if sources.spelling(name) == sources.spelling(file):
            findings.append(failed_to_load(sources.spelling(file), first_words(trace), place))
        elif not todo:
            findings.append(failed_test(f"{file}::{name}", first_words(trace), place))
    tests = TestCounts(counts["tests"], counts["skipped"] + counts["todo"])
    reason = shortfall(counts["fail"] + counts["cancelled"], findings)
    return RunnerLog(ParsedOutput(tuple(findings), tests, reason), read, read)


def _tap_finding(test: str, details: str, sources: Sources) -> Finding:
    said, _, stack = details.partition(" stack: ")
    place = failing_place(stack, sources) or failing_place(said, sources) or Location()
    if details.lstrip().startswith("---"):
        fields = (re.sub(r": +[|>]-?\n", ": ", field[0]) for field in _FIELD.finditer(said))
        message = " ".join(fields).strip().removeprefix("error: ")
    else:
        message = first_words(re.sub(r"(?m)^ *#(?: +(?:\(in|\(from|in test|at) .*)?", "", said))
    if "exitCode: " in details and sources.is_file(test):  # Node names a file that broke.
        return failed_to_load(sources.spelling(test), message, place)
    return failed_test(test, message, place)

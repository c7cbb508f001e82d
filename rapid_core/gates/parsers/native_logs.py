"""What `go test` and `cargo test` print."""

import contextlib
import itertools
import json
import re
from collections import Counter

from rapid_core.gates.parsers.frames import (
    Location,
    failed_test,
    failing_place,
    first_words,
)
from rapid_core.gates.parsers.parsed_output import (
    ParsedOutput,
    RunnerLog,
    combine,
    outcome_of,
    shortfall,
)
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import sections, spans_of, up_to
from rapid_core.gates.results import Finding, TestCounts

_GO_PACKAGE = re.compile(r"(?m)^(ok  |FAIL)\t(\S+)(.*)")
_GO_TEST = re.compile(r"(?m)^ *(?:--- (PASS|FAIL|SKIP):|=== (RUN|CONT|NAME|PAUSE)) +(\S+).*")
_GO_LOG = re.compile(r"(?m)^ +\S.*?\.go:\d+: ?")
_GO_BUILD = re.compile(r"(?m)^# .*(?:\n(?!FAIL|ok  |---|===|\?).*)*")
_GO_PANIC = re.compile(r"(?m)^(?:panic|fatal error): .*")
_GO_EVENT = re.compile(r'(?m)^\{"(?:Time|ImportPath|Action)":.*\}$\n?')
_GO_READ = re.compile(
    r"(?m)^(?: *(?:--- (?:PASS|FAIL|SKIP):|=== (?:RUN|CONT|NAME|PAUSE)) .*(?:\n    .*)*"
    r"|\? +\t\S+\t\[no test files\])"
)
_CARGO_TARGET = re.compile(
    r"(?m)^ +(?:Running (?:unittests )?([^(\n]+) \((?:.*[/\\])?([^/\\\n]+)-[0-9a-f]{16}(?:\.exe)?\)"
    r"|(Doc-tests \S+))$"
)
_CARGO_PROGRESS = re.compile(
    r"(?m)^(?:test .* \.\.\. (?:ok|FAILED|ignored)\b.*|[.iF]+(?: \d+/\d+)?|.* --- FAILED)$"
)
_CARGO_RERUN = re.compile(r"(?m)^error: (?:doc)?test failed, to rerun pass `(.*)`")
_CARGO_FAILURES = re.compile(r"(?m)^failures:$")
_CARGO_START = re.compile(r"(?m)^running \d+ tests?$")
_CARGO_RESULT = re.compile(
    r"(?m)^test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored.*"
)
_CARGO_CASE = re.compile(
    r"(?m)^test (.+?)(?: ?\(line \d+\).*| - should panic)? \.\.\. (ok|FAILED|ignored)\b"
)
_CARGO_OUTPUT = re.compile(r"(?m)^---- (.+) stdout ----$")
_CARGO_PANIC = re.compile(r"(?m)^thread .* panicked at .*\n?")


def read_go_test(text: str, sources: Sources) -> RunnerLog | None:
    if not any(sign in text for sign in ("ok  \t", "FAIL\t", "--- ", "=== ")):
        return None
    parts = _GO_PACKAGE.split(text)
    if len(parts) == 1 and not _GO_TEST.search(text):
        return None
    packages = zip(*[iter([*parts, "", "", ""])] * 4, strict=True)
    parsed = combine(_go_package(*package, sources=sources) for package in packages)
    edges = [0, *(edge for span in spans_of(_GO_BUILD, text) for edge in span), len(text)]
    hidden = list(zip(edges[::2], edges[1::2], strict=True))
    return RunnerLog(parsed, spans_of(_GO_READ, text), hidden)


def without_go_json(text: str) -> str:
    """Turn the events of `go test -json` back into its log, a package at a time."""
    if '"Action":' not in text:
        return text
    logs: dict[str, list[str]] = {}
    for line in _GO_EVENT.findall(text):
        with contextlib.suppress(ValueError, RecursionError):
            event = json.loads(line)
            logs.setdefault(str(event.get("Package")), []).append(str(event.get("Output", "")))
    log = "".join(line for lines in logs.values() for line in lines)
    before, *after = _GO_EVENT.split(text)
    return "".join([before, log.encode(errors="replace").decode(), *after]) if log else text


def read_cargo_test(text: str, sources: Sources) -> RunnerLog | None:
    runs = sections(_CARGO_START, text, (0, len(text))) if "running " in text else []
    if not runs:
        return None
    targets = [" ".join(filter(None, reversed(named))) for named in _CARGO_TARGET.findall(text)]
    if len(targets) != len(runs):  # Under -q there are none, and not every target has a harness.
        starts = [0, *(start.end() for start, _ in runs)]
        above = (_CARGO_TARGET.findall(text, *span) for span in itertools.pairwise(starts))
        targets = [" ".join(filter(None, reversed(named[-1]))) if named else "" for named in above]
    parts, read = [], spans_of(_CARGO_TARGET, text)
    for (start, body), target in zip(runs, targets, strict=True):
        rerun = _CARGO_RERUN.search(text, *body)
        suite = target or (rerun[1] if rerun else "")
        parts.append(_cargo_run(text[slice(*body)], suite, sources))
        if result := _CARGO_RESULT.search(text, *body):
            log = (body[0], result.start())
            read += [start.span(), (up_to(_CARGO_FAILURES, text, log), log[1])]
            read += spans_of(_CARGO_PROGRESS, text, log)
    return RunnerLog(combine(parts), read, [(runs[0][0].start(), len(text))])


def _go_package(
    log: str, verdict: str, package: str, remark: str, *, sources: Sources
) -> ParsedOutput:
    _, *parts = _GO_TEST.split(log)
    printed: dict[str, list[str]] = {}
    outcomes: dict[str, str] = {}
    for outcome, _, name, output in zip(*[iter(parts)] * 4, strict=True):
        printed.setdefault(name, []).append(output)
        if outcome:
            outcomes[name] = outcome
    failed = [name for name, outcome in outcomes.items() if outcome == "FAIL"]
    parents = {name.rpartition("/")[0] for name in failed}
    findings = tuple(
        _go_finding(package, name, output, sources)
        for name in failed
        for output in ["".join(printed[name])]
        if name not in parents or _GO_LOG.search(output)
    )
    counts = Counter(outcomes.values())
    # Passing tests are listed only under -v.
    tests = TestCounts(len(outcomes), counts["SKIP"]) if "=== RUN" in log else None
    unexplained = verdict == "FAIL" and not failed and "[build failed]" not in remark
    stopped = unexplained or (verdict == "FAIL" and _GO_PANIC.search(log))
    reason = f"The tests of {package} did not all run." if stopped else ""
    cases = {f"{package}.{name}".lstrip("."): outcome_of(word) for name, word in outcomes.items()}
    return ParsedOutput(findings, tests, reason, cases)


def _go_finding(package: str, name: str, output: str, sources: Sources) -> Finding:
    panic = _GO_PANIC.search(output)
    entries = [re.split(r"\n(?=\S)", each, maxsplit=1)[0] for each in _GO_LOG.split(output)[1:]]
    entries += [panic[0]] if panic else []
    trace = output[panic.end() :] if panic else "\n".join(_GO_LOG.findall(output))
    place = failing_place(trace, sources, near=package) or Location()
    test = f"{package}.{name}".lstrip(".")
    return failed_test(test, "".join(entries[-1:]), place, cause=" ".join(entries))


def _cargo_run(log: str, target: str, sources: Sources) -> ParsedOutput:
    result = _CARGO_RESULT.search(log)
    if result is None:
        return ParsedOutput(
            incomplete_reason="A test program ended before all of its tests had run."
        )
    details, heading, names = log[: result.start()].rpartition("\nfailures:\n")
    _, *parts = _CARGO_OUTPUT.split(details)
    printed = dict(zip(parts[::2], parts[1::2], strict=True))
    failed = [line.strip() for line in names.split("\n") if heading and line.strip()]
    findings = tuple(
        _cargo_finding(name, printed.get(name, ""), target, sources) for name in failed
    )
    passed, failures, ignored = map(int, result.groups())
    tests = TestCounts(passed + failures + ignored, ignored)
    cases = {name: outcome_of(word) for name, word in _CARGO_CASE.findall(log)}
    return ParsedOutput(findings, tests, shortfall(failures, findings), cases)


def _cargo_finding(name: str, output: str, target: str, sources: Sources) -> Finding:
    message = first_words(_CARGO_PANIC.split(output)[-1])
    if documented := re.fullmatch(r"((.+?) - .*?) ?\(line (\d{1,9})\).*", name):
        place = Location(sources.own(documented[2]), int(documented[3]) or None)
        return failed_test(documented[1], message, place, suite=target)
    return failed_test(name, message, failing_place(output, sources) or Location(), suite=target)

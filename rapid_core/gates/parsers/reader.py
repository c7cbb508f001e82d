"""Reading all that a gate printed and reported."""

import contextlib
import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import replace

from rapid_core.gates.parsers.ava_logs import read_ava
from rapid_core.gates.parsers.blocks import (
    read_annotations,
    read_blocks,
    read_coverage,
    read_unlocated,
)
from rapid_core.gates.parsers.build_logs import COMPILED, read_build_errors
from rapid_core.gates.parsers.chatter import without_chatter
from rapid_core.gates.parsers.ctest_logs import read_ctest
from rapid_core.gates.parsers.deno_logs import read_deno_errors, read_deno_test
from rapid_core.gates.parsers.incomplete import BROKEN_BUILD, incomplete_by_output
from rapid_core.gates.parsers.json_reports import read_json
from rapid_core.gates.parsers.jvm_logs import read_gradle, read_surefire
from rapid_core.gates.parsers.located_lines import read_located_lines
from rapid_core.gates.parsers.native_logs import (
    read_cargo_test,
    read_go_test,
    without_go_json,
)
from rapid_core.gates.parsers.numbered_logs import (
    read_mocha,
    read_phpunit,
    read_playwright,
)
from rapid_core.gates.parsers.parsed_output import ParsedOutput, combine, shortfall
from rapid_core.gates.parsers.plain import plain_text, tail
from rapid_core.gates.parsers.python_logs import read_pytest, read_unittest
from rapid_core.gates.parsers.ruby_logs import (
    read_minitest,
    read_rspec,
    read_ruby_crash,
    read_test_unit,
)
from rapid_core.gates.parsers.script_logs import read_jest, read_vitest
from rapid_core.gates.parsers.sources import Sources, is_foreign
from rapid_core.gates.parsers.spans import blank_out, line_numbers
from rapid_core.gates.parsers.tap_logs import read_node_spec, read_tap
from rapid_core.gates.parsers.task_logs import read_tasks
from rapid_core.gates.parsers.totals import counted_failures
from rapid_core.gates.parsers.xml_reports import read_xml
from rapid_core.gates.results import Finding

_RUNNERS = (
    read_ctest,
    read_deno_test,
    read_pytest,
    read_unittest,
    read_vitest,
    read_jest,
    read_cargo_test,
    read_surefire,
    read_gradle,
    read_go_test,
    read_playwright,
    read_mocha,
    read_ava,
    read_node_spec,
    read_tap,
    read_rspec,
    read_minitest,
    read_test_unit,
    read_phpunit,
)
# The code that these layouts show may look like anything, so later readers don't see it.
_BLOCKS = (read_deno_errors, read_build_errors, read_ruby_crash, read_blocks)
_ONE_RUN_AT_A_TIME = (read_unittest, read_jest)
_MOST_RUNS = 50
_DOCUMENT = re.compile(r'(?m)^(?:\{\s*"|\[\s*\{|<\?xml |<testsuite|<checkstyle)')
_MOST_DOCUMENT_ATTEMPTS = 50
_OVERLONG = re.compile(r"(?m)^(.{1000}).+(.{200})$")
_MOST_FINDINGS = 100_000


def parse_output(text: str, reports: Sequence[bytes], sources: Sources) -> ParsedOutput:
    """`text` is the gate's plain output, and `reports` are the files it wrote to {report}."""
    by_task = None if reports else read_tasks(text, sources, _parse)
    return by_task or _parse(text, sources, reports)


def _parse(text: str, sources: Sources, reports: Sequence[bytes] = ()) -> ParsedOutput:
    parts = [_documents(part, sources) for part in (*map(plain_text, reports), text)]
    reported = combine(parsed for documents, _ in parts for parsed in documents)
    broken = any(_DOCUMENT.match(rest.lstrip()) for _, rest in parts[:-1])
    # No finding needs more of a line, and patterns stay quick on minified code.
    whole = without_go_json("\n".join([*(r for _, r in parts[:-1] if r.strip()), parts[-1][1]]))
    whole = without_chatter(whole)
    text = _OVERLONG.sub(r"\1…\2", whole)

    logs, rest = [], text
    read: set[int] = set()
    for read_log in _RUNNERS:
        for _ in range(_MOST_RUNS if read_log in _ONE_RUN_AT_A_TIME else 1):
            if not (log := read_log(rest, sources)):
                break
            logs.append(log.parsed)
            read.update(line_numbers(rest, log.read))
            rest = blank_out(rest, log.hidden)
    logged = combine(logs)
    ran_tests = bool(logs or reported.tests)
    if reported.tests:  # The same tests again, in less detail.
        logged = _unreported(logged, reported)
    failed = (*reported.findings, *logged.findings)
    printed, lines = _diagnostics(rest, sources, failed if ran_tests else None)
    read |= lines
    others = ParsedOutput(
        tuple(read_coverage(text)),
        incomplete_reason="Its report is cut short or malformed." if broken else "",
    )
    parsed = combine([reported, logged, printed, others])
    reason = incomplete_by_output(text, parsed, ran_tests=ran_tests)
    unread = [line for number, line in enumerate(whole.split("\n")) if number not in read]
    # With no line read, only a report can account for the log, and does so for all of it.
    first, last = (min(read), max(read) + 1 - len(read)) if read else (0, len(unread))
    offset = reported.unread.count("\n")
    return replace(
        parsed,
        findings=tuple(filter(_is_ours, parsed.findings)),
        incomplete_reason=reason,
        cases={**parsed.cases, **{f.test: "failed" for f in parsed.findings if f.test}},
        failures=max(parsed.failures, counted_failures(text, read)),
        tail=tail(text),
        unread=reported.unread + "\n".join(unread),
        read_between=(offset + first, offset + last),
    )


def _unreported(logged: ParsedOutput, reported: ParsedOutput) -> ParsedOutput:
    """The failures in a log that no report has, which are another runner's.

    A log and a report spell a test's id differently, but agree on its file or its last word.
    """
    seen = {mark for finding in reported.findings for mark in _marks(finding)}
    others = tuple(finding for finding in logged.findings if seen.isdisjoint(_marks(finding)))
    reason = shortfall(len(logged.findings) - len(others), reported.findings)
    return ParsedOutput(others, incomplete_reason=reason)


def _marks(finding: Finding) -> list[str]:
    words = re.findall(r"\w+", finding.test or "")
    return [*words[-1:], *filter(None, [finding.path])]


def _is_ours(finding: Finding) -> bool:
    return finding.severity == "error" or not is_foreign(finding.path or "")


def _documents(text: str, sources: Sources) -> tuple[list[ParsedOutput], str]:
    """The reports in a text, and the text without them. Launchers print around a tool's JSON."""
    parts, pieces, read_to = [], [], 0
    for start in itertools.islice(_DOCUMENT.finditer(text), _MOST_DOCUMENT_ATTEMPTS):
        if start.start() >= read_to:
            parsed, end = _document(text, start.start(), sources)
            if parsed:
                parts.append(parsed)
                pieces.append(text[read_to : start.start()])
                read_to = end
    return parts, "".join([*pieces, text[read_to:]])


def _document(text: str, start: int, sources: Sources) -> tuple[ParsedOutput | None, int]:
    if text[start] == "<":
        return read_xml(text, start, sources)
    with contextlib.suppress(ValueError, RecursionError):
        document, end = json.JSONDecoder().raw_decode(text, start)
        return read_json(document, sources), end
    return None, start


def _diagnostics(
    text: str, sources: Sources, failed_tests: Sequence[Finding] | None
) -> tuple[ParsedOutput, set[int]]:
    """What linters and compilers say, and its lines. `failed_tests` is None if no tests ran."""

    def counts(finding: Finding) -> bool:
        if failed_tests is None:
            return _is_ours(finding)
        # Warnings, and what dependencies print, are not why tests failed.
        return finding.severity == "error" and bool(sources.own(finding.path or ""))

    findings: list[Finding] = []
    lines: set[int] = set()
    only_errors = failed_tests is not None or BROKEN_BUILD.search(text)
    for read in (*_BLOCKS, read_located_lines, read_annotations, read_unlocated):
        if read is read_unlocated and failed_tests is not None:
            break
        found = list(itertools.islice(read(text, sources), _MOST_FINDINGS + 1))
        # A build repeats its old warnings for whichever files it happens to compile again.
        old = {f for f, _ in found if _is_compilers_warning(f)} if only_errors else set()
        kept = [(finding, span) for finding, span in found if finding in old or counts(finding)]
        lines.update(line_numbers(text, (span for _, span in kept)))
        new = [finding for finding, _ in kept if finding not in old]
        if read in _BLOCKS:
            text = blank_out(text, (span for _, span in found))
        elif read is read_annotations and new:
            new = _not_yet_said(new, findings, failed_tests or ())
        findings += new
    reason = f"It has over {_MOST_FINDINGS:,} findings." if len(findings) > _MOST_FINDINGS else ""
    return ParsedOutput(_without_echoes(findings[:_MOST_FINDINGS]), incomplete_reason=reason), lines


def _not_yet_said(
    annotations: list[Finding], findings: list[Finding], failed_tests: Sequence[Finding]
) -> list[Finding]:
    """On GitHub, some tools print an annotation as well as their usual layout."""
    said = {(f.path, f.rule, f.message) for f in findings}
    places = {(test.path, test.line) for test in failed_tests}
    return [
        each
        for each in annotations
        if (each.path, each.rule, each.message) not in said and (each.path, each.line) not in places
    ]


def _is_compilers_warning(finding: Finding) -> bool:
    return finding.severity != "error" and (finding.path or "").endswith(COMPILED)


def _without_echoes(findings: list[Finding]) -> tuple[Finding, ...]:
    """Builds repeat an error in their summary, or for each target; other tools mean each one."""
    repeated = (".java", ".kt", ".rs", ".go", ".php", *COMPILED)
    echoed = {f: None for f in findings if (f.path or "").endswith(repeated)}
    once = [finding for finding in findings if finding not in echoed] if echoed else findings
    return (*once, *echoed)

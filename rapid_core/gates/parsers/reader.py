"""Reading all that a gate printed and reported."""

import contextlib
import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import replace

from rapid_core.gates.parsers.blocks import read_blocks, read_coverage, read_unlocated
from rapid_core.gates.parsers.incomplete import incomplete_by_output
from rapid_core.gates.parsers.json_reports import read_json
from rapid_core.gates.parsers.junit import read_junit
from rapid_core.gates.parsers.jvm_logs import read_gradle, read_surefire
from rapid_core.gates.parsers.located_lines import read_located_lines
from rapid_core.gates.parsers.native_logs import read_cargo_test, read_go_test, without_go_json
from rapid_core.gates.parsers.parsed_output import ParsedOutput, combine, shortfall
from rapid_core.gates.parsers.plain import plain_text, tail
from rapid_core.gates.parsers.python_logs import read_pytest, read_unittest
from rapid_core.gates.parsers.script_logs import read_jest, read_vitest
from rapid_core.gates.parsers.sources import Sources, is_foreign
from rapid_core.gates.parsers.spans import Span, blank_out, line_numbers
from rapid_core.gates.parsers.totals import counted_failures
from rapid_core.gates.results import Finding

_RUNNERS = (
    read_pytest,
    read_unittest,
    read_vitest,
    read_jest,
    read_cargo_test,
    read_surefire,
    read_gradle,
    read_go_test,
)
_DOCUMENT = re.compile(r'(?m)^(?:\{\s*"|\[\s*\{|<\?xml |<testsuite)')
_MOST_DOCUMENT_ATTEMPTS = 50
_OVERLONG = re.compile(r"(?m)^(.{1000}).+(.{200})$")
_STATED = re.compile(r"(?m)^Found (\d{1,9}) (?:errors?|diagnostics?)(?:\.?$| in )")
_MOST_FINDINGS = 100_000


def parse_output(text: str, reports: Sequence[bytes], sources: Sources) -> ParsedOutput:
    """`text` is the gate's plain output, and `reports` are the files it wrote to {report}."""
    parts = [_documents(part, sources) for part in (*map(plain_text, reports), text)]
    reported = combine(parsed for documents, _ in parts for parsed in documents)
    broken = any(_DOCUMENT.match(rest.lstrip()) for _, rest in parts[:-1])
    # No finding needs more of a line, and patterns stay quick on minified code.
    whole = without_go_json("\n".join([*(r for _, r in parts[:-1] if r.strip()), parts[-1][1]]))
    text = _OVERLONG.sub(r"\1…\2", whole)

    logs, rest = [], text
    read: set[int] = set()
    for read_log in _RUNNERS:
        if log := read_log(rest, sources):
            logs.append(log.parsed)
            read.update(line_numbers(rest, log.read))
            rest = blank_out(rest, log.hidden)
    logged = combine(logs)
    ran_tests = bool(logs or reported.tests)
    if reported.tests:  # The same tests again, in less detail.
        logged = ParsedOutput(incomplete_reason=shortfall(len(logged.findings), reported.findings))
    printed, spans = _diagnostics(rest, sources, ran_tests=ran_tests)
    read.update(line_numbers(rest, spans))
    others = ParsedOutput(
        tuple(read_coverage(text)),
        incomplete_reason="Its report is cut short or malformed." if broken else "",
    )
    parsed = combine([reported, logged, printed, others])
    stated = sum(map(int, _STATED.findall(rest)))
    reason = incomplete_by_output(text, parsed, ran_tests=ran_tests) or shortfall(
        stated, parsed.findings
    )
    return replace(
        parsed,
        findings=tuple(filter(_is_ours, parsed.findings)),
        incomplete_reason=reason,
        cases={**parsed.cases, **{f.test: "failed" for f in parsed.findings if f.test}},
        failures=max(parsed.failures, counted_failures(text)),
        tail=tail(text),
        unread="\n".join(line for n, line in enumerate(whole.split("\n")) if n not in read),
    )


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
        closing = text.rfind("</testsuite")
        end = text.find(">", closing) + 1 if closing > start else len(text)
        return read_junit(text[start:end], sources), end
    with contextlib.suppress(ValueError, RecursionError):
        document, end = json.JSONDecoder().raw_decode(text, start)
        return read_json(document, sources), end
    return None, start


def _diagnostics(
    text: str, sources: Sources, *, ran_tests: bool
) -> tuple[ParsedOutput, list[Span]]:
    found = itertools.chain(
        read_located_lines(text, sources),
        read_blocks(text, sources),
        () if ran_tests else read_unlocated(text),
    )
    findings = list(itertools.islice(found, _MOST_FINDINGS))
    reason = f"It has over {_MOST_FINDINGS:,} findings." if next(found, None) else ""
    if ran_tests:  # Warnings, and what dependencies print, are not why they failed.
        findings = [
            (f, at) for f, at in findings if f.severity == "error" and sources.own(f.path or "")
        ]
    parsed = ParsedOutput(_without_echoes([f for f, _ in findings]), incomplete_reason=reason)
    return parsed, [span for finding, span in findings if _is_ours(finding)]


def _without_echoes(findings: list[Finding]) -> tuple[Finding, ...]:
    """Maven, Gradle and Cargo repeat a compiler's errors; other tools mean each that they print."""
    echoed = {f: None for f in findings if (f.path or "").endswith((".java", ".kt", ".rs", ".go"))}
    return (*(finding for finding in findings if finding not in echoed), *echoed)

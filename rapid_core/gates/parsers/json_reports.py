"""SARIF, ESLint's JSON, and the JSON that Jest and Vitest share."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from rapid_core.gates.parsers.frames import (
    Location,
    failed_test,
    failed_to_load,
    failing_place,
    first_words,
)
from rapid_core.gates.parsers.parsed_output import (
    ParsedOutput,
    brief,
    outcome_of,
    position,
    severity_of,
)
from rapid_core.gates.parsers.plain import without_escapes
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding, TestCounts, TestOutcome

_JSON = dict[str, Any]


def read_json(document: object, sources: Sources) -> ParsedOutput | None:
    if _objects(document, "runs"):
        return _sarif(_objects(document, "runs"), sources)
    if _at(document, "numTotalTests") is not None:
        return _jest(_objects(document, "testResults"), sources)
    files = [file for file in _objects(document) if "filePath" in file and "messages" in file]
    return ParsedOutput(tuple(_eslint(files, sources))) if files else None


def _sarif(runs: list[_JSON], sources: Sources) -> ParsedOutput:
    findings = [finding for run in runs for finding in _sarif_run(run, sources)]
    calls = (call for run in runs for call in _objects(run, "invocations"))
    broke = any(call.get("executionSuccessful") is False for call in calls)
    return ParsedOutput(
        tuple(findings),
        incomplete_reason="Its report says that it did not finish." if broke else "",
    )


def _sarif_run(run: _JSON, sources: Sources) -> Iterator[Finding]:
    rules = _objects(run, "tool", "driver", "rules")
    by_id = {_text(rule, "id"): rule for rule in rules}
    for result in _objects(run, "results"):
        excuses = (suppression.get("status") for suppression in _objects(result, "suppressions"))
        is_fault = result.get("kind", "fail") == "fail" and result.get("baselineState") != "absent"
        if is_fault and not any(status in (None, "accepted") for status in excuses):
            name = _text(result, "ruleId") or _text(result, "rule", "id")
            rule = _at(rules, result.get("ruleIndex")) or by_id.get(name) or {"id": name}
            yield _sarif_finding(run, rule, result, sources)


def _sarif_finding(run: _JSON, rule: _JSON, result: _JSON, sources: Sources) -> Finding:
    where = _at(result, "locations", 0, "physicalLocation")
    artifact = _at(where, "artifactLocation")
    uri = _text(artifact, "uri") or _text(
        run, "artifacts", _at(artifact, "index"), "location", "uri"
    )
    if uri and not uri.startswith(("file:", "/")):
        uri = _text(run, "originalUriBaseIds", _text(artifact, "uriBaseId"), "uri") + uri
    level = _text(result, "level") or _text(rule, "defaultConfiguration", "level") or "warning"
    return Finding(
        brief(_text(result, "ruleId") or _text(rule, "id")),
        severity_of(level),
        brief(_sarif_message(run, rule, result.get("message"))),
        sources.spelling(uri if uri.startswith("file:") else unquote(uri)) if uri else None,
        position(_at(where, "region", "startLine")),
        position(_at(where, "region", "startColumn")),
    )


def _sarif_message(run: _JSON, rule: _JSON, message: object) -> str:
    """A message is given whole or by its id, and either way may have arguments to fill in."""
    name = _text(message, "id")
    template = (
        _text(message, "text")
        or _text(rule, "messageStrings", name, "text")
        or _text(run, "tool", "driver", "globalMessageStrings", name, "text")
        or _text(message, "markdown")
        or _text(rule, "shortDescription", "text")
    )
    return re.sub(
        r"\{(\d{1,3})\}",
        lambda slot: brief(_text(message, "arguments", int(slot[1]))) or slot[0],
        brief(template),
    )


def _eslint(files: list[_JSON], sources: Sources) -> Iterator[Finding]:
    for file in files:
        for message in _objects(file, "messages"):
            # Naming a file that the configuration ignores is not a fault in the file.
            if message.get("ruleId") or not _text(message, "message").startswith("File ignored"):
                yield Finding(
                    brief(_text(message, "ruleId")),
                    "warning" if message.get("severity") == 1 else "error",
                    brief(_text(message, "message")),
                    sources.spelling(_text(file, "filePath")),
                    position(message.get("line")),
                    position(message.get("column")),
                )


def _jest(suites: list[_JSON], sources: Sources) -> ParsedOutput:
    findings, statuses = [], []
    cases: dict[str, TestOutcome] = {}
    for suite in suites:
        file, tests = sources.spelling(_text(suite, "name")), _objects(suite, "assertionResults")
        statuses += [_text(test, "status") for test in tests]
        cases |= {_jest_id(file, t): outcome_of(_text(t, "status")) for t in tests}
        failed = [test for test in tests if test.get("status") == "failed"]
        for test in failed:
            trace = without_escapes(_text(test, "failureMessages", 0))
            declared = Location(file, position(_at(test, "location", "line")))
            place = failing_place(trace, sources) or declared
            findings.append(failed_test(_jest_id(file, test), first_words(trace), place))
        if suite.get("status") == "failed" and not failed:
            trace = without_escapes(_text(suite, "message"))
            cause = first_words(trace.replace("● Test suite failed to run", ""))
            findings.append(
                failed_to_load(file, cause, failing_place(trace, sources) or Location())
            )
    skipped = sum(status not in ("passed", "failed") for status in statuses)
    counts = TestCounts(len(statuses), skipped)
    return ParsedOutput(tuple(findings), counts, cases=cases, failures=len(findings))


def _jest_id(file: str, test: _JSON) -> str:
    return f"{file}::{_text(test, 'fullName') or _text(test, 'title')}"


def _at(value: Any, *keys: Any) -> Any:
    """What lies at these keys and indexes, or None wherever the shape is another."""
    for key in keys:
        if isinstance(value, dict) and isinstance(key, str):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and 0 <= key < len(value):
            value = value[key]
        else:
            return None
    return value


def _text(value: Any, *keys: Any) -> str:
    found = _at(value, *keys)
    # JSON can spell half of a surrogate pair, which no encoding accepts.
    return found.encode(errors="replace").decode() if isinstance(found, str) else ""


def _objects(value: Any, *keys: Any) -> list[_JSON]:
    found = _at(value, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []

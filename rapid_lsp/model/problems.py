"""What an editor underlines: spec findings, mistakes in rapid.toml, and what gates found."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rapid_core.config.toml_file import ConfigError
from rapid_core.gates.results import Severity
from rapid_core.specs.findings import Fix, Level, Range, SpecFinding
from rapid_core.text import listed
from rapid_core.workspace.layout import CHANGES
from rapid_core.workspace.project import CONFIG_FILE

_SEVERITIES: dict[Level, Severity] = {"ERROR": "error", "WARNING": "warning", "INFO": "info"}
_WORD = re.compile(r"\w+|\S")


class Problem(NamedTuple):
    severity: Severity
    code: str
    range: Range
    message: str
    source: str = "rapid"
    fixes: tuple[Fix, ...] = ()


class GateProblem(NamedTuple):
    """`stale` says that the saved content is no longer what the gate saw."""

    gate: str
    severity: Severity
    rule: str
    message: str
    line: int | None
    column: int | None
    stale: bool


def from_spec(finding: SpecFinding) -> Problem:
    severity = _SEVERITIES[finding.level]
    return Problem(severity, finding.code, finding.range, finding.message, fixes=finding.fixes)


def from_gate(found: GateProblem, lines: Sequence[str], *, unsaved: bool) -> Problem:
    """A stale finding may be fixed or misplaced, so it no longer counts as an error."""
    where, source = _range(lines, found.line, found.column), f"rapid: {found.gate}"
    if found.stale or unsaved:
        return Problem("info", found.rule, where, f"(stale) {found.message}", source)
    return Problem(found.severity, found.rule, where, found.message, source)


def in_config(text: str, lines: Sequence[str]) -> list[Problem]:
    # Imported here, since a spec's first diagnostics should not wait for pydantic.
    from rapid_core.config.models import parse_config

    try:
        parse_config(text.encode(errors="replace"), CONFIG_FILE)
    except ConfigError as error:
        return [
            Problem("error", "config", _range(lines, e.line, None), f"{e.problem}\n{e.remedy}")
            for e in error.problems
        ]
    return []


def approved_notice(capability: str, changes: list[str], lines: Sequence[str]) -> Problem:
    change = changes[0] if len(changes) == 1 else "<change>"
    message = (
        "This spec is approved. Change it through a delta, "
        f"{CHANGES}/{change}/specs/{capability}/spec.md, which archiving merges into it."
    )
    if len(changes) > 1:
        message += f" These changes have one: {listed(changes)}."
    return Problem("info", "approved-spec", _range(lines, 1, None), message)


def _range(lines: Sequence[str], line: int | None, column: int | None) -> Range:
    """The word at a column; without one, the line's text."""
    number = min(max(line or 1, 1), len(lines))
    text = lines[number - 1]
    if column and (word := _WORD.match(text, column - 1)):
        return Range(number, word.start() + 1, number, word.end() + 1)
    text = text.rstrip()
    return Range(number, len(text) - len(text.lstrip()) + 1, number, len(text) + 1)

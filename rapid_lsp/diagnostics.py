"""What an editor underlines: spec findings, mistakes in rapid.toml, and what gates found."""

import re

from lsprotocol import types
from lsprotocol.types import Diagnostic

from rapid_core.config.toml_file import ConfigError
from rapid_core.gates.results import Finding
from rapid_core.specs.findings import Range, SpecFinding
from rapid_core.text import inert, inert_line, listed
from rapid_core.workspace.layout import change_path, delta_path
from rapid_core.workspace.project import CONFIG_FILE
from rapid_lsp.documents import FileText

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}
_WORD = re.compile(r"\w+|\S")


def spec_diagnostic(finding: SpecFinding, file: FileText) -> Diagnostic:
    where = file.range(finding.range)
    return _diagnostic(finding.level.lower(), finding.code, where, finding.message)


def gate_diagnostic(gate: str, finding: Finding, file: FileText, *, stale: bool) -> Diagnostic:
    """A gate's finding. A stale one may be fixed or misplaced, so it is no longer an error."""
    where, source = _word_range(file, finding.line, finding.column), f"rapid: {gate}"
    if stale:
        return _diagnostic("info", finding.rule, where, f"(stale) {finding.message}", source)
    return _diagnostic(finding.severity, finding.rule, where, finding.message, source)


def config_diagnostics(file: FileText) -> list[Diagnostic]:
    # Imported here, since a spec's first diagnostics should not wait for pydantic.
    from rapid_core.config.models import parse_config

    try:
        parse_config(file.text.encode(errors="replace"), CONFIG_FILE)
    except ConfigError as error:
        return [
            _diagnostic("error", "config", _word_range(file, e.line), f"{e.problem}\n{e.remedy}")
            for e in error.problems
        ]
    return []


def approved_notice(capability: str, changes: list[str], file: FileText) -> Diagnostic:
    change = changes[0] if len(changes) == 1 else "<change>"
    message = (
        "This spec is approved. Change it through a delta, "
        f"{delta_path(change_path(change), capability)}, which archiving merges into it."
    )
    if len(changes) > 1:
        message += f" These changes have one: {listed(changes)}."
    return _diagnostic("info", "approved-spec", _word_range(file, 1), message)


def _diagnostic(
    severity: str, code: str, where: types.Range, message: str, source: str = "rapid"
) -> Diagnostic:
    return Diagnostic(
        range=where,
        severity=_SEVERITIES[severity],
        code=inert_line(code) or None,
        source=inert_line(source),
        message=inert(message),
    )


def _word_range(file: FileText, line: int | None, column: int | None = None) -> types.Range:
    """The word at a column; without one, the line's text."""
    number = min(max(line or 1, 1), len(file.lines))
    text = file.lines[number - 1]
    if column and (word := _WORD.match(text, column - 1)):
        return file.range(Range(number, word.start() + 1, number, word.end() + 1))
    text = text.rstrip()
    return file.range(Range(number, len(text) - len(text.lstrip()) + 1, number, len(text) + 1))

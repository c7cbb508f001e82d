"""Publishing each file's problems, and taking them back."""

from collections.abc import Callable
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rapid_core.text import inert, inert_line
from rapid_lsp.documents import Documents, Ruler
from rapid_lsp.model.problems import Problem

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}
_MOST_PER_FILE = 500


class Publisher:
    def __init__(
        self,
        server: LanguageServer,
        documents: Documents,
        problems: Callable[[Path], list[Problem]],
    ) -> None:
        self._server = server
        self._documents = documents
        self._problems = problems
        self._shown: dict[Path, tuple[str, list[types.Diagnostic]]] = {}

    def shown(self) -> set[Path]:
        return set(self._shown)

    def publish(self, path: Path, *, even_if_same: bool = False) -> None:
        problems = self._problems(path)
        problems.sort(key=lambda problem: _SEVERITIES[problem.severity])
        diagnostics = []
        if problems:
            ruler = self._documents.ruler(path)
            diagnostics = [diagnostic(problem, ruler) for problem in problems[:_MOST_PER_FILE]]
        uri, opened = self._documents.uri(path), self._documents.opened.get(path)
        earlier_uri, earlier = self._shown.pop(path, (uri, []))
        if diagnostics:
            self._shown[path] = (uri, diagnostics)
        if earlier_uri != uri:  # It was opened, or closed, under another spelling.
            self._send(earlier_uri, [], None)
            earlier = []
        if even_if_same or diagnostics != earlier:
            self._send(uri, diagnostics, opened.version if opened else None)

    def _send(self, uri: str, diagnostics: list[types.Diagnostic], version: int | None) -> None:
        params = types.PublishDiagnosticsParams(uri=uri, diagnostics=diagnostics, version=version)
        self._server.text_document_publish_diagnostics(params)


def diagnostic(problem: Problem, ruler: Ruler) -> types.Diagnostic:
    return types.Diagnostic(
        range=ruler.range(problem.range),
        severity=_SEVERITIES[problem.severity],
        code=inert_line(problem.code) or None,
        source=inert_line(problem.source),
        message=inert(problem.message),
    )

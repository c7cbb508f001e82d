"""A spec finding's repairs, as code actions."""

from lsprotocol import types

from rapid_core.specs.findings import Fix
from rapid_core.text import inert_line
from rapid_lsp.diagnostics import spec_diagnostic
from rapid_lsp.features.request import FileRequest

KIND = types.CodeActionKind.QuickFix


def quick_fixes(request: FileRequest, params: types.CodeActionParams) -> list[types.CodeAction]:
    """The fixes of every finding on the lines asked about."""
    is_wanted = KIND in (params.context.only or [KIND])
    if not (is_wanted and request.supports("code_action.code_action_literal_support")):
        return []
    first, last = params.range.start.line + 1, params.range.end.line + 1
    return [
        types.CodeAction(
            title=inert_line(fix.title),
            kind=KIND,
            diagnostics=[spec_diagnostic(finding, request.file)],
            is_preferred=number == 0 and finding.level == "ERROR",
            edit=_workspace_edit(request, fix),
        )
        for finding in request.project.specs.findings(request.path)
        if finding.range.line <= last and first <= finding.range.end_line
        for number, fix in enumerate(finding.fixes)
    ]


def _workspace_edit(request: FileRequest, fix: Fix) -> types.WorkspaceEdit:
    file = request.project.read(fix.path)
    return types.WorkspaceEdit(changes={file.uri: [file.edit(*edit) for edit in fix.edits]})

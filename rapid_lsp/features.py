"""Requests about a document. Each converts, asks the core, and converts back."""

import asyncio
import functools
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rapid_core.specs.findings import Fix
from rapid_core.specs.tree import SpecTree
from rapid_core.text import inert_line
from rapid_lsp import markup
from rapid_lsp.diagnostics import diagnostic
from rapid_lsp.documents import Ruler
from rapid_lsp.model import navigation, outline
from rapid_lsp.model.completion import Suggestion, suggestions
from rapid_lsp.model.desk import OpenProject
from rapid_lsp.model.lenses import Lens
from rapid_lsp.session import Session

_COMMANDS = {"check": "rapid.check", "show_run": "rapid.showRun", "approve": "rapid.approve"}
_SYMBOL_KINDS = {
    "section": types.SymbolKind.Module,
    "requirement": types.SymbolKind.Class,
    "scenario": types.SymbolKind.Method,
    "task": types.SymbolKind.Property,
}
_MOST_FOUND = 200


class Request:
    """A request about a file that Rapid knows: one in `openspec/`, or a rapid.toml."""

    def __init__(
        self, server: LanguageServer, session: Session, desk: OpenProject, path: Path
    ) -> None:
        self._capabilities: Any = server.client_capabilities.text_document
        self._documents = session.documents
        self._desk = desk
        self._path = path
        self._name = desk.relative(path)
        self._tree = desk.specs.tree()
        self._ruler = session.documents.ruler(path)

    def code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        """The fixes of every problem on the lines asked about."""
        wanted = params.context.only or [types.CodeActionKind.QuickFix]
        can_edit = self._supports("code_action.code_action_literal_support")
        if not can_edit or types.CodeActionKind.QuickFix not in wanted:
            return []
        first, last = params.range.start.line + 1, params.range.end.line + 1
        return [
            types.CodeAction(
                title=inert_line(fix.title),
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[diagnostic(problem, self._ruler)],
                is_preferred=number == 0 and problem.severity == "error",
                edit=self._workspace_edit(fix),
            )
            for problem in self._desk.problems(self._path)
            if problem.range.line <= last and first <= problem.range.end_line
            for number, fix in enumerate(problem.fixes)
        ]

    def symbols(self, _: object) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
        symbols = [_symbol(each, self._ruler) for each in outline.outline(self._tree, self._name)]
        if self._supports("document_symbol.hierarchical_document_symbol_support"):
            return symbols
        return _flattened(symbols, self._documents.uri(self._path), None)

    def definition(self, params: types.DefinitionParams) -> types.Location | None:
        place = navigation.definition(self._tree, self._name, params.position.line + 1)
        return self._location(place) if place else None

    def references(self, params: types.ReferenceParams) -> list[types.Location]:
        line, wanted = params.position.line + 1, params.context.include_declaration
        places = navigation.references(self._tree, self._name, line, with_definition=wanted)
        return list(map(self._location, places))

    def hover(self, params: types.HoverParams) -> types.Hover | None:
        line = params.position.line + 1
        effects = navigation.effects(self._tree, self._name, line)
        if not effects:
            return None
        parts = [markup.Part(effect.summary, "\n".join(effect.diff), "diff") for effect in effects]
        contents = markup.content(parts, self._supports("hover.content_format"))
        return types.Hover(contents, self._ruler.lines(line, line))

    def completion(self, params: types.CompletionParams) -> list[types.CompletionItem]:
        line, column = self._ruler.place(params.position)
        found = suggestions(self._tree, self._name, line, column)
        return list(itertools.starmap(self._completion_item, enumerate(found)))

    def lenses(self, _: object) -> list[types.CodeLens]:
        return list(map(self._lens, self._desk.lenses(self._path)))

    def _completion_item(self, number: int, found: Suggestion) -> types.CompletionItem:
        item = types.CompletionItem(
            label=inert_line(found.label),
            kind=types.CompletionItemKind.Keyword,
            sort_text=f"{number:05}",
            filter_text=found.filter,
        )
        if found.approved_text:
            formats = self._supports("completion.completion_item.documentation_format")
            approved = markup.content([markup.Part("", found.approved_text)], formats)
            item.documentation = approved if formats else approved.value
            item.kind = types.CompletionItemKind.Reference
        text = found.text
        # Neovim inserts only the first line of plain text.
        if "\n" in text and self._supports("completion.completion_item.snippet_support"):
            item.insert_text_format = types.InsertTextFormat.Snippet
            text = re.sub(r"[$}\\]", r"\\\g<0>", text)
        item.text_edit = types.TextEdit(self._ruler.range(found.range), text)
        return item

    def _lens(self, lens: Lens) -> types.CodeLens:
        options = {"gate": lens.gate, "signoff": lens.signoff, "approval": lens.approval}
        argument = {"directory": str(self._desk.root)} | {k: v for k, v in options.items() if v}
        command = types.Command(
            inert_line(lens.title), _COMMANDS[lens.action], arguments=[argument]
        )
        return types.CodeLens(self._ruler.lines(lens.line, lens.line), command)

    def _workspace_edit(self, fix: Fix) -> types.WorkspaceEdit:
        path = self._desk.root / fix.path
        uri, ruler = self._documents.uri(path), self._documents.ruler(path)
        return types.WorkspaceEdit(changes={uri: [ruler.edit(*edit) for edit in fix.edits]})

    def _location(self, place: navigation.Place) -> types.Location:
        path = self._desk.root / place.path
        where = self._documents.ruler(path).range(place.range)
        return types.Location(self._documents.uri(path), where)

    def _supports(self, name: str) -> Any:
        """A capability of the client's, by its path below `text_document`."""
        return functools.reduce(
            lambda o, n: o and getattr(o, n), name.split("."), self._capabilities
        )


async def workspace_symbols(session: Session, query: str) -> list[types.SymbolInformation]:
    trees = [SpecTree(desk.root, desk.unsaved_specs()) for _, desk in sorted(session.desks.items())]
    matches = ((tree.root, found) for tree in trees for found in outline.search(tree, query))
    documents = session.documents
    return [
        types.SymbolInformation(
            name=_symbol_name(found.name),
            kind=_SYMBOL_KINDS["requirement"],
            container_name=inert_line(found.container),
            location=types.Location(
                documents.uri(root / found.path),
                documents.ruler(root / found.path).range(found.range),
            ),
        )
        for root, found in await asyncio.to_thread(
            lambda: [*itertools.islice(matches, _MOST_FOUND)]
        )
    ]


def _symbol(symbol: outline.Symbol, ruler: Ruler) -> types.DocumentSymbol:
    return types.DocumentSymbol(
        name=_symbol_name(symbol.name),
        detail=inert_line(symbol.detail) or None,
        kind=_SYMBOL_KINDS[symbol.kind],
        range=ruler.lines(symbol.name_range.line, symbol.last_line),
        selection_range=ruler.range(symbol.name_range),
        children=[_symbol(child, ruler) for child in symbol.children],
    )


def _symbol_name(name: str) -> str:
    """The protocol forbids a blank name, and VS Code drops the whole outline for one."""
    return inert_line(name).strip() or "(unnamed)"


def _flattened(
    symbols: Sequence[types.DocumentSymbol], uri: str, container: str | None
) -> list[types.SymbolInformation]:
    flat = []
    for symbol in symbols:
        location = types.Location(uri, symbol.range)
        flat.append(
            types.SymbolInformation(
                location=location, name=symbol.name, kind=symbol.kind, container_name=container
            )
        )
        flat += _flattened(symbol.children or (), uri, symbol.name)
    return flat

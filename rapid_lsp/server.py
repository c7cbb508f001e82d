"""The server: which messages it answers, and its life from start to exit."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import FeatureRequestError
from pygls.io_ import StdinAsyncReader, StdoutWriter, run_async
from pygls.lsp.server import LanguageServer

from rapid_core import __version__
from rapid_core.errors import as_rapid_error
from rapid_core.text import inert
from rapid_lsp import commands
from rapid_lsp.documents import Buffer
from rapid_lsp.features import completion, lenses, navigation, quick_fixes, symbols
from rapid_lsp.features.request import FileRequest
from rapid_lsp.protocol import StrictProtocol
from rapid_lsp.session import Session

_Feature = Callable[[FileRequest, Any], object]
_FEATURES: dict[str, _Feature] = {
    types.TEXT_DOCUMENT_CODE_ACTION: quick_fixes.quick_fixes,
    types.TEXT_DOCUMENT_CODE_LENS: lenses.lenses,
    types.TEXT_DOCUMENT_COMPLETION: completion.completions,
    types.TEXT_DOCUMENT_DEFINITION: navigation.definition,
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: symbols.document_symbols,
    types.TEXT_DOCUMENT_HOVER: navigation.hover,
    types.TEXT_DOCUMENT_REFERENCES: navigation.references,
}
_OPTIONS = {
    types.TEXT_DOCUMENT_CODE_ACTION: types.CodeActionOptions(code_action_kinds=[quick_fixes.KIND]),
    types.TEXT_DOCUMENT_COMPLETION: types.CompletionOptions(trigger_characters=[":", " "]),
}


class RapidLanguageServer(LanguageServer):
    protocol: StrictProtocol

    def __init__(self) -> None:
        whole_texts = types.TextDocumentSyncKind.Full
        super().__init__("rapid", __version__, whole_texts, protocol_cls=StrictProtocol)
        self.session = Session(self)
        self._reported: set[str] = set()

    def report_server_error(self, error: Exception, source: Any) -> None:
        """Say each thing once, since it may recur at every keystroke."""
        message = f"Rapid: {inert(str(as_rapid_error(error)))}"
        if source is not FeatureRequestError and message not in self._reported:
            self._reported.add(message)
            logging.getLogger(__name__).error(message, exc_info=error)
            self.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))


def serve() -> int:
    """Serve on stdio until the editor leaves. Returns the exit status."""
    logging.basicConfig(level=logging.DEBUG if os.environ.get("RAPID_DEBUG") else logging.ERROR)
    # A keystroke passes between threads several times, each waiting for a busy one to yield.
    sys.setswitchinterval(0.0005)
    return asyncio.new_event_loop().run_until_complete(_serve())


async def _serve() -> int:
    server, main = RapidLanguageServer(), asyncio.current_task()
    assert main
    _follow_the_editor(server)
    _answer_requests(server)
    server.protocol.set_writer(StdoutWriter(sys.stdout.buffer))
    reader = StdinAsyncReader(sys.stdin.buffer, server.thread_pool)
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, main.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        await run_async(server.protocol.exited, reader, server.protocol)
    server.session.stop()
    others = asyncio.all_tasks() - {main}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)  # A check ends its gates first.
    return 0 if server.protocol.is_shut_down else 1


def _follow_the_editor(server: RapidLanguageServer) -> None:
    session, documents = server.session, server.session.documents

    @server.feature(types.INITIALIZED)
    def on_initialized(_: types.InitializedParams) -> None:
        documents.codec = server.workspace.position_codec
        if not server.workspace.folders and (root := server.workspace.root_uri):
            server.workspace.add_folder(types.WorkspaceFolder(root, "root"))
        session.start(sends_reviews=server.protocol.wants_reviews)

    @server.feature(types.SHUTDOWN)
    def on_shutdown(_: None) -> None:
        session.stop()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def on_folders_changed(_: types.DidChangeWorkspaceFoldersParams) -> None:
        session.find_projects()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def on_open(params: types.DidOpenTextDocumentParams) -> None:
        document = params.text_document
        if path := documents.path(document.uri):
            documents.put(path, Buffer(document.uri, document.version, document.text))
            session.find_projects()
            session.on_edit(path)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def on_change(params: types.DidChangeTextDocumentParams) -> None:
        document, changes = params.text_document, params.content_changes
        if changes and (path := documents.path(document.uri)):
            documents.put(path, Buffer(document.uri, document.version, changes[-1].text))
            session.on_edit(path)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def on_close(params: types.DidCloseTextDocumentParams) -> None:
        if path := documents.path(params.text_document.uri):
            documents.close(path)
            session.on_edit(path)
            session.find_projects()


def _answer_requests(server: RapidLanguageServer) -> None:
    session = server.session

    @server.feature(types.WORKSPACE_SYMBOL)
    async def search(params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
        projects = (project for _, project in sorted(session.projects.items()))
        return await symbols.workspace_symbols(projects, params.query)

    @server.feature(types.WORKSPACE_EXECUTE_COMMAND)
    async def execute(params: types.ExecuteCommandParams) -> object:
        return await commands.execute(server, session, params)

    def answer(feature: _Feature, params: Any) -> object:
        path = session.documents.path(params.text_document.uri)
        if path and (project := session.project_of(path)):
            return feature(FileRequest(project, path, server.client_capabilities), params)
        return None

    for method, feature in _FEATURES.items():
        server.feature(method, _OPTIONS.get(method))(partial(answer, feature))

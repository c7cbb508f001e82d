"""The server: which messages it answers, and its life from start to exit."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from lsprotocol import types
from pygls.exceptions import FeatureRequestError
from pygls.io_ import StdinAsyncReader, StdoutWriter, run_async
from pygls.lsp.server import LanguageServer

from rapid_core import __version__
from rapid_core.errors import as_rapid_error
from rapid_core.text import inert
from rapid_lsp import checks
from rapid_lsp.features import Request, workspace_symbols
from rapid_lsp.protocol import Protocol
from rapid_lsp.session import Session

_DOCUMENT_REQUESTS: dict[str, tuple[Callable[[Request, Any], object], object]] = {
    types.TEXT_DOCUMENT_CODE_ACTION: (
        Request.code_actions,
        types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
    ),
    types.TEXT_DOCUMENT_CODE_LENS: (Request.lenses, None),
    types.TEXT_DOCUMENT_COMPLETION: (
        Request.completion,
        types.CompletionOptions(trigger_characters=[":", " "]),
    ),
    types.TEXT_DOCUMENT_DEFINITION: (Request.definition, None),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: (Request.symbols, None),
    types.TEXT_DOCUMENT_HOVER: (Request.hover, None),
    types.TEXT_DOCUMENT_REFERENCES: (Request.references, None),
}


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        # With incremental changes, pygls corrupts its copy of a text that holds U+2028.
        whole_texts = types.TextDocumentSyncKind.Full
        super().__init__("rapid", __version__, whole_texts, protocol_cls=Protocol)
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
    """Serve on stdio until the editor leaves. Gives the exit status."""
    logging.basicConfig(level=logging.DEBUG if os.environ.get("RAPID_DEBUG") else logging.ERROR)
    # A keystroke passes between threads several times, each waiting for a busy one to yield.
    sys.setswitchinterval(0.0005)
    return asyncio.new_event_loop().run_until_complete(_serve())


async def _serve() -> int:
    server, main = Server(), asyncio.current_task()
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
    return server.protocol.exit_code


def _follow_the_editor(server: Server) -> None:
    session, documents = server.session, server.session.documents

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        if not server.workspace.folders and (root := server.workspace.root_uri):
            server.workspace.add_folder(types.WorkspaceFolder(root, "root"))
        session.start()

    @server.feature(types.SHUTDOWN)
    def shutdown(_: None) -> None:
        session.stop()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def folders_changed(_: types.DidChangeWorkspaceFoldersParams) -> None:
        session.survey()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        if path := documents.put(params.text_document.uri, params.text_document.version):
            session.survey()
            session.edited(path)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        if path := documents.put(params.text_document.uri, params.text_document.version):
            session.edited(path)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        if path := documents.close(params.text_document.uri):
            session.edited(path)
            session.survey()


def _answer_requests(server: Server) -> None:
    session = server.session

    @server.feature(types.WORKSPACE_SYMBOL)
    async def symbols(params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
        return await workspace_symbols(session, params.query)

    @server.command(checks.COMMAND)
    async def check(params: types.ExecuteCommandParams) -> dict[str, Any]:
        projects = {root: feed.project for root, feed in session.feeds.items()}
        return await checks.run_check(server, params, projects)

    for method, (answer, options) in _DOCUMENT_REQUESTS.items():
        server.feature(method, options)(_for_known_files(server, answer))


def _for_known_files(
    server: Server, answer: Callable[[Request, Any], object]
) -> Callable[[Any], object]:
    def handler(params: Any) -> object:
        path = server.session.documents.path(params.text_document.uri)
        desk = server.session.desk_for(path) if path else None
        return (
            answer(Request(server, server.session, desk, path), params) if path and desk else None
        )

    return handler

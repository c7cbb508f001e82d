"""The tests' editor: pytest-lsp's client on a real `rapid-lsp`, with one editor's capabilities."""

import asyncio
import re
import time
from pathlib import Path

import attrs
import pytest_lsp
from lsprotocol import types as lsp

from tests.support import forks

EDITORS = {"neovim": "utf-8", "visual-studio-code": "utf-16-le"}
PATIENCE_SECONDS = 60


@attrs.define
class Notification:
    method: str
    params: dict
    jsonrpc: str


class Editor:
    """Paths are relative to the scratch folder that it was started on."""

    def __init__(self, scratch, name):
        self.scratch, self.name = scratch, name
        self.texts, self.versions, self.answered = {}, {}, {}
        self.statuses, self.diagnostics, self.lens_refreshes = [], {}, 0
        self.reviews, self.options = [], None

    async def launch(self):
        command = [str(forks.program("rapid-lsp", self.scratch.env)), "--stdio"]
        config = pytest_lsp.ClientServerConfig(command, server_env=self.scratch.env)
        self.client = client = await config.start()
        self.process = client._server
        known = client.protocol.get_message_type
        client.protocol.get_message_type = lambda method: (
            Notification if method.startswith("rapid/") else known(method)
        )
        client.protocol.fm.features.update(
            {
                "rapid/status": self.statuses.append,
                "rapid/review": self.reviews.append,
                lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: self._published,
                lsp.WORKSPACE_CODE_LENS_REFRESH: self._refresh_lenses,
            }
        )

    async def initialize(self, folders, adapt=None):
        capabilities = pytest_lsp.client_capabilities(self.name)
        if adapt:
            adapt(capabilities)
        params = lsp.InitializeParams(capabilities, workspace_folders=self.folders(folders))
        params.initialization_options = self.options
        return await self.client.initialize_session(params)

    async def quit(self):
        if self.process.returncode is None:
            await asyncio.wait_for(self.client.shutdown_session(), PATIENCE_SECONDS)
        await self.client.stop()
        assert not [shown for shown in self.messages if "Internal error" in shown]

    @property
    def messages(self):
        return [shown.message for shown in self.client.messages]

    def uri(self, path):
        return (self.scratch.root / path).as_uri()

    def folders(self, paths):
        return [lsp.WorkspaceFolder(self.uri(path), Path(path).name) for path in paths]

    def document(self, path):
        return lsp.TextDocumentIdentifier(self.uri(path))

    def open(self, path, text=None):
        self.texts[path] = self.scratch.read(path) if text is None else text
        self.versions[path] = 1
        self.answered.pop(self.uri(path), None)
        item = lsp.TextDocumentItem(self.uri(path), "markdown", 1, self.texts[path])
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))

    def change(self, path, text):
        self.texts[path] = text
        self.versions[path] += 1
        self.client.text_document_did_change(
            lsp.DidChangeTextDocumentParams(
                lsp.VersionedTextDocumentIdentifier(self.versions[path], self.uri(path)),
                [lsp.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    def close(self, path):
        del self.texts[path]
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.document(path)))

    async def type(self, path, text=None):
        """Open a file or replace its text, and give the diagnostics for that version."""
        (self.change if path in self.texts else self.open)(path, text)
        await until(lambda: self.answered.get(self.uri(path)) == self.versions[path])
        return self.shown(path)

    def shown(self, path):
        return list(self.diagnostics.get(self.uri(path), []))

    def codes(self, path):
        return [diagnostic.code for diagnostic in self.shown(path)]

    async def sees(self, path, *codes):
        await until(lambda: self.codes(path) == [*codes], lambda: self.shown(path))
        return self.shown(path)

    def latest_status(self, folder="."):
        directory = str((self.scratch.root / folder).resolve())
        return next((s for s in reversed(self.statuses) if s["directory"] == directory), None)

    async def status(self, wanted=lambda status: True, folder="."):
        def arrived():
            status = self.latest_status(folder)
            return status if status and wanted(status) else None

        return await until(arrived, lambda: self.latest_status(folder))

    async def review(self, wanted=lambda review: True, folder="."):
        directory = str((self.scratch.root / folder).resolve())

        def latest():
            return next((r for r in reversed(self.reviews) if r["directory"] == directory), None)

        return await until(lambda: (review := latest()) and wanted(review) and review, latest)

    def command(self, name, folder=".", **fields):
        argument = {"directory": str(self.scratch.root / folder), **fields}
        params = lsp.ExecuteCommandParams(f"rapid.server.{name}", [argument])
        return self.client.workspace_execute_command_async(params)

    async def lenses(self, path):
        """Each as (line from 1, title, command, argument)."""
        params = lsp.CodeLensParams(self.document(path))
        return [
            (
                lens.range.start.line + 1,
                lens.command.title,
                lens.command.command,
                *lens.command.arguments,
            )
            for lens in await self.client.text_document_code_lens_async(params) or ()
        ]

    def check(self, token=None, request=None, **options):
        argument = {"directory": str(self.scratch.root), **options}
        params = lsp.ExecuteCommandParams("rapid.server.check", [argument], token)
        send = self.client.protocol.send_request
        return asyncio.wrap_future(send(lsp.WORKSPACE_EXECUTE_COMMAND, params, msg_id=request))

    # Positions are converted here without the server's help, as the editor itself would.

    def after(self, path, words):
        """The position at the end of the last occurrence of `words`."""
        text = self._text(path)
        *above, line = re.split(r"\r\n|\r|\n", text[: text.rindex(words) + len(words)])
        return lsp.Position(len(above), len(line.encode(EDITORS[self.name])) // self._unit)

    def covered(self, path, where):
        text = self._text(path)
        return text[self._offset(text, where.start) : self._offset(text, where.end)]

    def edited(self, path, edits):
        text = self._text(path)
        for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
            start, end = self._offset(text, edit.range.start), self._offset(text, edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        return text

    @property
    def _unit(self):
        return len("a".encode(EDITORS[self.name]))

    def _text(self, path):
        return self.texts[path] if path in self.texts else self.scratch.read(path).lstrip("\ufeff")

    def _offset(self, text, position):
        start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))][position.line]
        encoding = EDITORS[self.name]
        before = text[start:].encode(encoding)[: position.character * self._unit]
        return start + len(before.decode(encoding))

    def _published(self, params):
        self.diagnostics[params.uri], self.answered[params.uri] = params.diagnostics, params.version

    def _refresh_lenses(self, _):
        self.lens_refreshes += 1


async def until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"It never happened. Last seen: {explain()}"
        await asyncio.sleep(0.01)
    return value

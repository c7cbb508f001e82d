"""pygls's protocol, brought in line with the specification's life cycle."""

import json
import threading
from collections.abc import Generator
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidRequest, JsonRpcServerNotInitialized
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.protocol.json_rpc import MsgId, RPCMessage

from rapid_lsp.commands import COMMANDS

# pygls's own handlers for these keep a future for every keystroke, hide the progress token from
# a command, and do not cancel one when asked. Without them, it calls the server's directly.
_HANDLED_BY_THE_SERVER = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
    types.WORKSPACE_EXECUTE_COMMAND,
)


class StrictProtocol(LanguageServerProtocol):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.is_initialized = self.is_shut_down = self.wants_reviews = False
        self.exited = threading.Event()
        for method in _HANDLED_BY_THE_SERVER:
            del self.fm.builtin_features[method]

    def structure_message(self, data: dict[str, Any]) -> Any:
        """Read a message. A malformed request is answered, or its sender would wait for ever."""
        if "jsonrpc" in data and "method" in data:
            data.setdefault("params", None)  # They are optional, but pygls requires the key.
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if "id" in data and "method" in data:
                self._refuse(data["id"], error)
            raise

    def handle_message(self, message: RPCMessage) -> None:
        method, request = getattr(message, "method", None), getattr(message, "id", None)
        if method == types.EXIT:
            self.exited.set()
        elif not self.is_shut_down and (self.is_initialized or method == types.INITIALIZE):
            self.is_shut_down = method == types.SHUTDOWN
            super().handle_message(message)
        elif method and request is not None:
            too_late = JsonRpcInvalidRequest("The server is shutting down.")
            self._refuse(request, too_late if self.is_shut_down else JsonRpcServerNotInitialized())

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(
        self, params: types.InitializeParams
    ) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        window = params.capabilities.window
        result.capabilities.execute_command_provider = types.ExecuteCommandOptions(
            COMMANDS, window.work_done_progress if window else None
        )
        options = params.initialization_options
        self.wants_reviews = isinstance(options, dict) and options.get("review") is True
        self.is_initialized = True
        return result

    def _refuse(self, request: MsgId, error: JsonRpcException) -> None:
        """Answer a request with an error, for which pygls has no public method."""
        details = {"code": error.code, "message": error.message}
        body = json.dumps({"jsonrpc": self.VERSION, "id": request, "error": details})
        assert self.writer
        self.writer.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())

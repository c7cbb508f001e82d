"""pygls's protocol, brought in line with the specification's life cycle and cancellation."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any

from lsprotocol import types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidRequest,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.protocol.json_rpc import MsgId, RPCMessage


class Protocol(LanguageServerProtocol):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.exited = threading.Event()

    @property
    def exit_code(self) -> int:
        return 0 if self._shutdown else 1

    def structure_message(self, data: dict[str, Any]) -> Any:
        """A request that cannot be read is answered too, or its sender would wait for ever."""
        if "jsonrpc" in data and "method" in data:
            data.setdefault("params", None)  # They are optional, but pygls requires the key.
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if "id" in data and "method" in data:
                self._send_response(data["id"], error=error.to_response_error())
            raise

    def handle_message(self, message: RPCMessage) -> None:
        method = getattr(message, "method", None)
        refusal: JsonRpcException
        if method == types.EXIT:
            return self.exited.set()
        if self._shutdown:
            refusal = JsonRpcInvalidRequest("The server is shutting down.")
        elif self._workspace is None and method != types.INITIALIZE:
            refusal = JsonRpcServerNotInitialized()
        else:
            return super().handle_message(message)  # type: ignore[no-any-return]
        if method and (request := getattr(message, "id", None)) is not None:
            self._send_response(request, error=refusal.to_response_error())
        return None

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(
        self, params: types.InitializeParams
    ) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        commands, window = result.capabilities.execute_command_provider, params.capabilities.window
        if commands and window:
            commands.work_done_progress = window.work_done_progress
        return result

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(  # type: ignore[override]
        self, params: types.ExecuteCommandParams
    ) -> Any:
        """pygls would hide the progress token from a command, and not cancel it when asked."""
        if params.command not in self.fm.commands:
            raise JsonRpcException(
                f"There is no command {params.command}.", types.ErrorCodes.InvalidParams
            )
        return await self.fm.commands[params.command](params)

    def _execute_handler(
        self,
        msg_id: MsgId,
        handler: Callable[[Any], Any],
        callback: Callable[[Future[Any]], None],
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
    ) -> None:
        """pygls would keep a future for every notification, and so grow with each keystroke."""

        def forget(future: Future[Any]) -> None:
            self._request_futures.pop(msg_id, None)
            callback(future)

        super()._execute_handler(msg_id, handler, forget, args, kwargs)

"""`workspace/executeCommand`: which project a command means, and how it fails."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from rapid_core.errors import as_rapid_error
from rapid_core.text import inert, inert_line
from rapid_lsp import checks

if TYPE_CHECKING:
    from rapid_lsp.session import Session

_NAMES = ("check", "probe", "diff", "compare", "markViewed", "comment", "editComment")
COMMANDS = [f"rapid.server.{name}" for name in _NAMES]


async def execute(
    server: LanguageServer, session: "Session", params: types.ExecuteCommandParams
) -> object:
    name, token = params.command, params.work_done_token
    if name not in COMMANDS:
        raise JsonRpcInvalidParams(f"There is no command {inert_line(name)}.")
    match params.arguments:
        case [{"directory": str(directory), **rest}] if "\0" not in directory:
            fields = {str(key): value for key, value in rest.items()}
            root = Path(os.path.realpath(directory))
        case _:
            raise JsonRpcInvalidParams(f'{name} takes one argument: {{"directory": path, ...}}.')
    if root not in session.feeds:
        raise JsonRpcInvalidParams(
            f"{inert_line(directory)} is not a project of this workspace.\n"
            "Name a folder that holds a rapid.toml; `rapid init` writes one."
        )
    try:
        if name == "rapid.server.check":
            return await checks.run_check(server, token, session.feeds[root].project, fields)
        review = await session.review_feed(root)
        if name == "rapid.server.probe":
            return await checks.run_probe(server, token, review)
        from rapid_lsp.review.commands import run_command

        return await run_command(review, name, fields)
    except JsonRpcException:
        raise
    except Exception as error:
        message = inert(str(as_rapid_error(error)))
        raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed) from None

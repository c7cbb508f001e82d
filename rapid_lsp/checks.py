"""The command that runs gates. It is the only thing here that runs a project's own programs."""

import asyncio
import contextlib
import os
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from rapid_core.errors import as_rapid_error
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.text import inert, inert_line
from rapid_core.views.check import report_json
from rapid_core.views.progress import Progress, Update
from rapid_core.workspace.project import Project

COMMAND = "rapid.server.check"
_USAGE = f'{COMMAND} takes one argument: {{"directory": path, "gate"?: name, "signoff"?: boolean}}.'
_MOST_FINDINGS = 1_000


async def run_check(
    server: LanguageServer, params: types.ExecuteCommandParams, projects: dict[Path, Project]
) -> dict[str, Any]:
    if params.command != COMMAND:
        raise JsonRpcInvalidParams(f"There is no command {inert_line(params.command)}.")
    directory, request = _parse_arguments(params.arguments)
    project = projects.get(Path(os.path.realpath(directory)))
    if project is None:
        raise JsonRpcInvalidParams(
            f"{inert_line(directory)} is not a project of this workspace.\n"
            "Name a folder that holds a rapid.toml; `rapid init` writes one."
        )
    title = "Rapid: sign-off" if request.signoff else "Rapid: checks"
    async with _progress(server, params.work_done_token, title) as report:
        loop = asyncio.get_running_loop()
        observer = Progress(lambda update: loop.call_soon_threadsafe(report, update))
        try:
            return await _run_on_own_thread(_check(project, request, observer))
        except Exception as error:
            message = inert(str(as_rapid_error(error)))
            raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed) from None


def _parse_arguments(arguments: Sequence[Any] | None) -> tuple[str, CheckRequest]:
    match arguments:
        case [{"directory": str(directory), **options}] if "\0" not in directory:
            gate, signoff = options.pop("gate", None), options.pop("signoff", None)
            if not options and isinstance(gate, str | None) and isinstance(signoff, bool | None):
                return directory, CheckRequest(gates=[gate] if gate else (), signoff=bool(signoff))
    raise JsonRpcInvalidParams(_USAGE)


async def _check(project: Project, request: CheckRequest, observer: Observer) -> dict[str, Any]:
    from rapid_core.api.check import check  # Most sessions never pay for the gate runner.

    report = await check(project, request, observer)
    states = (f"{g.name} {g.status}" for g in report.gates if report.passed or g.blocks)
    return report_json(report, _MOST_FINDINGS) | {"label": ", ".join(states)}


async def _run_on_own_thread(work: Coroutine[Any, Any, dict[str, Any]]) -> dict[str, Any]:
    """Run a check on a loop of its own, since it also blocks, and typing must not wait for that.

    When cancelled, this returns only once the gates have ended.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> dict[str, Any]:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    thread = ThreadPoolExecutor(1)
    outcome = asyncio.wrap_future(thread.submit(run))
    try:
        return await asyncio.shield(outcome)
    except asyncio.CancelledError:
        with contextlib.suppress(RuntimeError):  # It has just ended.
            loop.call_soon_threadsafe(task.cancel)
        while not outcome.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([outcome])
        raise
    finally:
        thread.shutdown()


@contextlib.asynccontextmanager
async def _progress(
    server: LanguageServer, token: types.ProgressToken | None, title: str
) -> AsyncIterator[Callable[[Update], None]]:
    progress, window = server.work_done_progress, server.client_capabilities.window
    if token is None and window and window.work_done_progress:
        with contextlib.suppress(JsonRpcException):
            await progress.create_async(created := str(uuid.uuid4()))
            token = created
    if token is None:
        yield lambda update: None
        return
    progress.begin(token, types.WorkDoneProgressBegin(title, cancellable=True, percentage=0))
    request = asyncio.current_task()
    assert request
    progress.tokens[token].add_done_callback(lambda _: request.cancel())

    def report(update: Update) -> None:
        share = int(100 * update.done / update.gates)
        progress.report(
            token, types.WorkDoneProgressReport(message=update.message, percentage=share)
        )

    try:
        yield report
    finally:
        progress.end(token, types.WorkDoneProgressEnd())
        progress.tokens.pop(token, None)  # Once cancelled, it would cancel its next use too.

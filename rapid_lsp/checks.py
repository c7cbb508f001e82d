"""Running the gates or the probe. Nothing else here runs a project's own programs."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.views.check import report_json
from rapid_core.views.progress import Progress, Update
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_lsp.review.feed import ReviewFeed

_USAGE = 'rapid.server.check takes one argument: {"directory", "gate"?: name, "signoff"?: boolean}.'
_MOST_FINDINGS = 1_000
T = TypeVar("T")
_Token = types.ProgressToken | None


async def run_check(
    server: LanguageServer, token: _Token, project: Project, options: dict[str, Any]
) -> dict[str, Any]:
    gate, signoff = options.pop("gate", None), options.pop("signoff", None)
    if options or not (isinstance(gate, str | None) and isinstance(signoff, bool | None)):
        raise JsonRpcInvalidParams(_USAGE)
    request = CheckRequest(gates=[gate] if gate else (), signoff=bool(signoff))
    async with _progress(server, token, "Rapid: sign-off" if signoff else "Rapid: checks") as watch:
        return await _run_on_own_thread(_check(project, request, watch))


async def run_probe(server: LanguageServer, token: _Token, review: "ReviewFeed") -> dict[str, Any]:
    """Probe against the review's own base. The result reaches it as any other probe's does."""
    from rapid_core.api.probe import probe
    from rapid_core.views.probe import headline, probe_json
    from rapid_lsp.review.view import probe_tone

    work = (await review.current()).changes.work
    base = None if work.run_id else work.base
    async with _progress(server, token, "Rapid: probe") as watch:
        report = await _run_on_own_thread(probe(review.project.root, base, observer=watch))
    await review.read_again(with_flags=True)
    return probe_json(report) | {"label": headline(report), "tone": probe_tone(report)}


async def _check(project: Project, request: CheckRequest, observer: Observer) -> dict[str, Any]:
    from rapid_core.api.check import check  # Most sessions never pay for the gate runner.

    report = await check(project, request, observer)
    states = (f"{g.name} {g.status}" for g in report.gates if report.passed or g.blocks)
    return report_json(report, _MOST_FINDINGS) | {"label": ", ".join(states)}


async def _run_on_own_thread(work: Coroutine[Any, Any, T]) -> T:
    """Run a check on a loop of its own, since it also blocks, and typing must not wait for that.

    When cancelled, this returns only once the gates have ended.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> T:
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
async def _progress(server: LanguageServer, token: _Token, title: str) -> AsyncIterator[Progress]:
    """An observer for another thread, which the editor follows and may cancel."""
    progress, window = server.work_done_progress, server.client_capabilities.window
    if token is None and window and window.work_done_progress:
        with contextlib.suppress(JsonRpcException):
            await progress.create_async(created := str(uuid.uuid4()))
            token = created
    if token is None:
        yield Progress(lambda update: None)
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

    loop = asyncio.get_running_loop()
    try:
        yield Progress(lambda update: loop.call_soon_threadsafe(report, update))
    finally:
        progress.end(token, types.WorkDoneProgressEnd())
        progress.tokens.pop(token, None)  # Once cancelled, it would cancel its next use too.

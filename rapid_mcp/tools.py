"""The five tools. Each converts its arguments, calls `api`, and gives the command line's JSON."""

import contextlib
import math
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import anyio
from anyio.to_thread import run_sync

from rapid_core.agents.registry import hooks_warning
from rapid_core.agents.user_install import require_accepted
from rapid_core.api.check import check, probe_at_signoff
from rapid_core.api.status import next_step, status
from rapid_core.api.tasks import attach, show_task
from rapid_core.errors import RapidError
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.views.check import report_json
from rapid_core.views.probe import probe_json
from rapid_core.views.progress import Progress, Update
from rapid_core.workspace.project import Project
from rapid_mcp.arguments import Arguments, AttachArguments, CheckArguments, TaskArguments
from rapid_mcp.directories import choose_project

Report = Callable[[float, float, str], Awaitable[None]]
"""Takes how many gates are done, how many there are, and a message."""
A = TypeVar("A", bound=Arguments)
Json = Mapping[str, Any]


@contextlib.asynccontextmanager
async def report_progress(report: Report) -> AsyncIterator[Observer]:
    """An observer whose every update has been sent by the time the block ends."""
    sender, updates = anyio.create_memory_object_stream[Update](math.inf)

    async def forward() -> None:
        with updates:
            async for update in updates:
                await report(*update)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(forward)
        with sender:
            yield Progress(sender.send_nowait)


@dataclass(frozen=True)
class Tool(Generic[A]):
    title: str
    description: str
    arguments: type[A]
    answer: Callable[[Project, A, Report], Awaitable[Json]]
    adds_evidence: bool = False

    async def call(self, home: Path, given: dict[str, Any], report: Report) -> Json:
        arguments = self.arguments.read(given)
        choose = partial(choose_project, afresh=self.adds_evidence)
        project = await run_sync(choose, home, arguments.directory)
        return {"directory": str(project.root), **await self.answer(project, arguments, report)}


async def _status(project: Project, _: Arguments, __: Report) -> Json:
    return _with_hooks_warning(project, await run_sync(status, project))


async def _next(project: Project, _: Arguments, __: Report) -> Json:
    return _with_hooks_warning(project, await run_sync(next_step, project))


async def _task(project: Project, arguments: TaskArguments, _: Report) -> Json:
    return await _with_next_step(project, await run_sync(show_task, project, arguments.id))


async def _check(project: Project, arguments: CheckArguments, report: Report) -> Json:
    project = require_accepted(project)
    request = CheckRequest(**arguments.model_dump(exclude={"directory"}, exclude_unset=True))
    async with report_progress(report) as observer:
        outcome = await check(project, request, observer)
    probe = await run_sync(probe_at_signoff, project) if request.signoff else None
    probed = {"probe": probe_json(probe)} if probe else {}
    return await _with_next_step(project, report_json(outcome) | probed)


async def _attach(project: Project, arguments: AttachArguments, _: Report) -> Json:
    attached = await run_sync(attach, project, Path(arguments.file), arguments.task, arguments.note)
    return await _with_next_step(project, attached)


async def _with_next_step(project: Project, answer: Json) -> Json:
    """The work is done by now, so being unable to name the next step must not hide its result."""
    if "next" in answer:
        return answer
    try:
        return {**answer, "next": (await run_sync(next_step, project))["action"]}
    except RapidError as error:
        return {**answer, "next": None, "warning": str(error)}


def _with_hooks_warning(project: Project, answer: Json) -> Json:
    warning = hooks_warning(project, os.environ)
    return {**answer, "warning": warning} if warning else answer


TOOLS: dict[str, Tool[Any]] = {
    "status": Tool(
        "Show the run",
        "The run, its tasks, each gate's latest result, the approvals and the next step. "
        "Runs no gate and writes nothing.",
        Arguments,
        _status,
    ),
    "next": Tool(
        "Say what to do next",
        "The one thing to do now, with instructions and its command. Call this first, and again "
        "after each step. Writes nothing.",
        Arguments,
        _next,
    ),
    "check": Tool(
        "Run the gates",
        "Run the project's gates (linters, tests, spec validation) and get their findings. "
        "During a run, adds the result to the evidence. Edits no file and approves nothing.",
        CheckArguments,
        _check,
        adds_evidence=True,
    ),
    "task": Tool(
        "Show a task",
        "One task of the run, with its requirements and evidence. Writes nothing: to tick "
        "tasks, run `rapid task done ID...` in the shell.",
        TaskArguments,
        _task,
    ),
    "attach": Tool(
        "Attach evidence",
        "Copy a file from the project, such as a screenshot or a log, into the run's evidence. "
        "The person sees it labelled as yours. It passes no gate.",
        AttachArguments,
        _attach,
        adds_evidence=True,
    ),
}

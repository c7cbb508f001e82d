"""The protocol's side: listing the tools, and turning calls into results and errors."""

import os
import traceback
from functools import partial
from pathlib import Path
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from rapid_core import __version__
from rapid_core.errors import as_rapid_error
from rapid_core.text import inert
from rapid_mcp.bounds import LONGEST_TEXT, compact, cut_middle, fit_result
from rapid_mcp.tools import TOOLS, Tool

INSTRUCTIONS = """\
Rapid governs the work in this repository: it checks each change, says what to do next, and \
stops for a person's approval.

The loop:
1. Call `next`. Do what `action.instructions` says; `action.command`, if there is one, is the \
shell command for it.
2. Call `next` again, until the action is `done` or `await_approval`. Every result carries the \
next step, so there is no need to call `next` after another of these tools.
3. At `await_approval`, show the person `action.command`, which they run in another terminal, \
and end your turn. Start `rapid next --wait` in the background first: it ends when they have \
decided. Only a person can approve, reject, waive or abort. Never try to, and never \
say that something is approved or has passed unless a result says so.

Starting a run (`rapid start CHANGE`), ticking tasks (`rapid task done ID...`) and finishing \
(`rapid finish`) are shell commands. Use `task` before implementing a task, `check` to run the \
gates, and `attach` for evidence that no gate sees, such as a screenshot.

Fix the cause of a finding. Weakening a test, a lint rule or rapid.toml is shown to the person. \
Do not edit openspec/specs/: write a delta under openspec/changes/.

In a worktree, or a repository with several projects, pass `directory`: the absolute path of \
the folder you are working in. Each result's `directory` names the project that it describes."""


async def serve(home: Path) -> None:
    """Serve the repository around `home`, until the client closes stdin."""
    server = Server(
        "rapid",
        version=__version__,
        title="Rapid",
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=partial(_call_tool, home),
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _list_tools(*_: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[_describe(name, tool) for name, tool in TOOLS.items()])


def _describe(name: str, tool: Tool[Any]) -> types.Tool:
    return types.Tool(
        name=name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.arguments.input_schema(),
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.adds_evidence,
            idempotent_hint=not tool.adds_evidence,
            destructive_hint=False,
            open_world_hint=False,
        ),
        _meta={"anthropic/alwaysLoad": True},  # Otherwise the model sees only the tool's name.
    )


async def _call_tool(
    home: Path, context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> types.CallToolResult:
    if call.name not in TOOLS:
        raise MCPError(
            types.INVALID_PARAMS,
            f"Unknown tool: {inert(call.name[:100])}. The tools are {', '.join(TOOLS)}. "
            "Decisions are a person's, made in their own terminal.",
        )
    try:
        answer = await TOOLS[call.name].call(
            home, call.arguments or {}, context.session.report_progress
        )
    except Exception as failure:
        if os.environ.get("RAPID_DEBUG"):
            traceback.print_exc()
        error = as_rapid_error(failure)
        text = "\n".join(cut_middle(part, LONGEST_TEXT) for part in (error.cause, error.remedy))
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
    result = fit_result(answer)
    return types.CallToolResult(
        content=[types.TextContent(text=compact(result))], structured_content=result
    )

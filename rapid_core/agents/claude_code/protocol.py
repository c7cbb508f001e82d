"""Claude Code's hook protocol: its events, and what Rapid registers for them."""

import re
from collections.abc import Mapping

from rapid_core.agents import payloads
from rapid_core.agents.claude_code.heartbeat import process_alias
from rapid_core.agents.claude_code.paths import SETTINGS_FILE
from rapid_core.agents.payloads import Fields, Tools, optional, required
from rapid_core.agents.registrations import HookTable
from rapid_core.agents.scripts import CHECKS, GUARD
from rapid_core.hooks.events import EventKind, HookEvent

EVENT_KINDS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "turn_start",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "after_tool",
    "PostToolBatch": "batch_end",
    "SubagentStop": "subagent_end",
    "Stop": "turn_end",
    "SessionEnd": "session_end",
}
TOOLS = Tools(
    dict.fromkeys(("Edit", "Write", "MultiEdit"), "file_path") | {"NotebookEdit": "notebook_path"},
    ("Bash", "Monitor"),
    "PowerShell|mcp__.*",
)
_EDITS = "|".join(TOOLS.edits)
_WATCHED = f"Bash|Monitor|{TOOLS.opaque}"
HOOKS = HookTable(
    SETTINGS_FILE,
    EVENT_KINDS,
    {
        CHECKS.stem: {
            "SessionStart": "",
            "UserPromptSubmit": "",
            "PreToolUse": "Bash|PowerShell",
            "PostToolUse": _EDITS,
            "PostToolUseFailure": "Bash|PowerShell",
            "PostToolBatch": "",
            "Stop": "",
            "SubagentStop": "",
            "SessionEnd": "",
        },
        GUARD.stem: {
            "PreToolUse": f"{_EDITS}|Skill|{_WATCHED}",
            "PostToolUse": _WATCHED,
            "PostToolUseFailure": _WATCHED,
        },
    },
    # The shell form, because only a shell can start the script on Windows. For a missing script,
    # sh exits with 2, which would block the agent.
    "test -f {script} && exec /bin/sh {script}",
    '"${{CLAUDE_PROJECT_DIR}}/{path}"',
)
_AGENT_TASKS = ("subagent", "workflow")


def read_event(fields: Fields, env: Mapping[str, str]) -> HookEvent | None:
    # Cursor may load these hooks. What it obeys is unknown, and it would repeat a block for ever.
    if "cursor_version" in fields or not (event := payloads.read_envelope(fields, EVENT_KINDS)):
        return None
    running, pid = _running_tasks(fields), env.get("CLAUDE_PID", "")
    event = event._replace(
        session_alias=process_alias(pid) if pid else "",
        pid=int(pid) if re.fullmatch(r"[0-9]{1,9}", pid) else 0,
        commands_running=any(kind not in _AGENT_TASKS for kind in running),
        others_working=event.kind == "turn_end" and any(kind in _AGENT_TASKS for kind in running),
    )
    return _with_tool_call(event, fields) if event.kind in ("before_tool", "after_tool") else event


def _with_tool_call(event: HookEvent, fields: Fields) -> HookEvent | None:
    tool = required(fields, "tool_name")
    arguments: Fields = optional(fields, "tool_input", {})
    if tool == "Skill":
        return event._replace(skill=required(arguments, "skill"))
    if tool in TOOLS.shells and "ws" in arguments and arguments.get("command") is None:
        return None  # A monitor of a WebSocket runs nothing.
    found = payloads.with_tool_call(event, fields, TOOLS)
    response = fields.get("tool_response")
    was_moved = isinstance(response, dict) and "backgroundTaskId" in response
    runs_on = tool == "Monitor" or arguments.get("run_in_background") or was_moved
    if found and found.shell and runs_on:
        return found._replace(shell=found.shell._replace(background=True))
    return found


def _running_tasks(fields: Fields) -> list[object]:
    """The type of each background task that is still running."""
    tasks = fields.get("background_tasks")
    listed = [task for task in tasks if isinstance(task, dict)] if isinstance(tasks, list) else []
    return [task.get("type") for task in listed if task.get("status") == "running"]

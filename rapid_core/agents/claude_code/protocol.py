"""Claude Code's hook protocol: reading its events, and wording the replies."""

import json
import re
from collections.abc import Mapping
from typing import Any

from rapid_core.agents import adapter
from rapid_core.agents.adapter import HookOutput, optional, required, unreadable
from rapid_core.agents.claude_code.heartbeat import process_alias
from rapid_core.hooks.events import EventKind, HookEvent, Reply, ShellCall
from rapid_core.text import inert

EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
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
_AGENT_TASKS = ("subagent", "workflow")


def read_event(payload: bytes, env: Mapping[str, str]) -> HookEvent | None:
    fields = adapter.read_fields(payload)
    name = required(fields, "hook_event_name")
    if name not in EVENT_KINDS:
        return None
    running, pid = _running_tasks(fields), env.get("CLAUDE_PID", "")
    source = optional(fields, "source", "")
    event = HookEvent(
        EVENT_KINDS[name],
        session=optional(fields, "session_id", ""),
        cwd=adapter.absolute_path(optional(fields, "cwd", "")),
        session_alias=process_alias(pid) if pid else "",
        subagent=optional(fields, "agent_id", ""),
        pid=int(pid) if re.fullmatch(r"[0-9]{1,9}", pid) else 0,
        mid_turn=source == "compact",
        carries_on=source in ("clear", "resume", "fork"),
        blocked_before=optional(fields, "stop_hook_active", False),
        last_message=optional(fields, "last_assistant_message", ""),
        commands_running=any(kind not in _AGENT_TASKS for kind in running),
        others_working=name == "Stop" and any(kind in _AGENT_TASKS for kind in running),
        read_only=fields.get("permission_mode") == "plan",
    )
    if event.kind not in ("before_tool", "after_tool"):
        return event
    tool = required(fields, "tool_name")
    arguments: dict[str, Any] = optional(fields, "tool_input", {})
    if tool in EDIT_TOOLS and name != "PostToolUseFailure":
        key = "notebook_path" if "notebook_path" in arguments else "file_path"
        return event._replace(files=(adapter.absolute_path(required(arguments, key), event.cwd),))
    if tool in ("Bash", "Monitor"):
        return event._replace(shell=_shell_call(fields, tool, arguments))
    if tool == "Skill":
        return event._replace(skill=required(arguments, "skill"))
    return None


def _shell_call(fields: dict[str, Any], tool: str, arguments: dict[str, Any]) -> ShellCall:
    if not isinstance(command := arguments.get("command"), str):
        raise unreadable("`command` is missing or is not a string")
    response, duration = fields.get("tool_response"), fields.get("duration_ms")
    moved = isinstance(response, dict) and "backgroundTaskId" in response
    return ShellCall(
        optional(fields, "tool_use_id", ""),
        command,
        background=tool == "Monitor" or bool(arguments.get("run_in_background")) or moved,
        seconds=duration / 1000 if isinstance(duration, int | float) and 0 < duration < 1e12 else 0,
    )


def _running_tasks(fields: dict[str, Any]) -> list[object]:
    """The type of each background task that is still running."""
    tasks = fields.get("background_tasks")
    listed = [task for task in tasks if isinstance(task, dict)] if isinstance(tasks, list) else []
    return [task.get("type") for task in listed if task.get("status") == "running"]


def word_reply(kind: EventKind, reply: Reply) -> HookOutput:
    """A tool call is never answered with `allow`, which would skip the person's own prompts."""
    objection, question, advice, notice = map(inert, reply)
    fields: dict[str, object] = {}
    error = ""
    if kind == "before_tool" and (objection or question):
        fields = _specific(
            kind,
            permissionDecision="deny" if objection else "ask",
            permissionDecisionReason=objection or question,
        )
    elif kind in ("turn_end", "subagent_end") and objection:
        fields = {"decision": "block", "reason": objection}
    elif objection:
        error = f"{objection}\n"
    elif advice:
        fields = _specific(kind, additionalContext=advice)
    if notice:
        fields["systemMessage"] = notice
    return HookOutput(2 if error else 0, f"{json.dumps(fields)}\n" if fields else "", error)


def _specific(kind: EventKind, **fields: str) -> dict[str, object]:
    event = next(name for name in EVENT_KINDS if EVENT_KINDS[name] == kind)
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}

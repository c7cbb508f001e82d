"""Reading the JSON that Claude Code sends a hook. Only the fields Rapid needs are kept."""

import json
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rapid_core.errors import RapidError

PAYLOAD_LIMIT = 64 * 1024 * 1024
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
T = TypeVar("T")


class UnreadablePayload(RapidError):
    def __init__(self, problem: str) -> None:
        super().__init__(
            f"The hook's payload cannot be read: {problem}.",
            "`rapid hook` takes one Claude Code event, as JSON, on standard input.",
        )


class ToolCall(NamedTuple):
    name: str
    id: str = ""
    file: Path | None = None
    """What an edit tool writes: absolute, with symlinks unresolved."""
    command: str | None = None
    background: bool = False
    skill: str | None = None
    duration_ms: float = 0


class Event(NamedTuple):
    name: str
    session: str
    cwd: Path
    tool: ToolCall | None = None
    source: str = ""
    """Why a session starts: `startup`, `resume`, `clear` or `compact`."""
    stop_hook_active: bool = False
    subagent_running: bool = False
    planning: bool = False
    """In plan mode the agent may change no file."""


def read_event(payload: bytes) -> Event:
    """Raises UnreadablePayload, and nothing else, whatever the bytes."""
    if len(payload) > PAYLOAD_LIMIT:
        raise UnreadablePayload("it is over the limit of 64 MB")
    try:
        # Not pydantic's parser, which refuses the lone surrogates in text that JavaScript cut.
        fields = json.loads(payload.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        raise UnreadablePayload("it is not JSON") from None
    except MemoryError:
        raise UnreadablePayload("it does not fit in memory") from None
    if not isinstance(fields, dict):
        raise UnreadablePayload("it is not a JSON object")
    name = _required(fields, "hook_event_name")
    cwd = _path(_optional(fields, "cwd", ""))
    tasks = fields.get("background_tasks")
    return Event(
        name=name,
        session=_optional(fields, "session_id", ""),
        cwd=cwd,
        tool=_tool_call(fields, cwd) if "ToolUse" in name else None,
        source=_optional(fields, "source", ""),
        stop_hook_active=_optional(fields, "stop_hook_active", False),
        subagent_running=isinstance(tasks, list) and any(map(_is_running_subagent, tasks)),
        planning=fields.get("permission_mode") == "plan",
    )


def _tool_call(fields: dict[str, Any], cwd: Path) -> ToolCall:
    call = ToolCall(_required(fields, "tool_name"), _optional(fields, "tool_use_id", ""))
    if isinstance(duration := fields.get("duration_ms"), int | float) and 0 < duration < 1e12:
        call = call._replace(duration_ms=duration)
    arguments: dict[str, Any] = _optional(fields, "tool_input", {})
    if call.name in EDIT_TOOLS:
        key = "notebook_path" if "notebook_path" in arguments else "file_path"
        return call._replace(file=_path(_required(arguments, key), cwd))
    if call.name in ("Bash", "Monitor"):
        if not isinstance(command := arguments.get("command"), str):
            raise UnreadablePayload("`command` is missing or is not a string")
        background = call.name == "Monitor" or bool(arguments.get("run_in_background"))
        response = fields.get("tool_response")
        moved = isinstance(response, dict) and "backgroundTaskId" in response
        return call._replace(command=command, background=background or moved)
    if call.name == "Skill":
        return call._replace(skill=_required(arguments, "skill"))
    return call


def _is_running_subagent(task: Any) -> bool:
    is_subagent = isinstance(task, dict) and task.get("type") in ("subagent", "workflow")
    return is_subagent and task.get("status") == "running"


def _path(text: str, base: Path | None = None) -> Path:
    try:
        if b"\0" not in text.encode(errors="surrogateescape"):
            return base / text if base else Path(text).absolute()
    except (UnicodeEncodeError, OSError):
        pass
    raise UnreadablePayload("it holds a path that no file can have")


def _required(fields: dict[str, Any], key: str) -> str:
    if not (value := _optional(fields, key, "")):
        raise UnreadablePayload(f"`{key}` is missing")
    return value


def _optional(fields: dict[str, Any], key: str, default: T) -> T:
    value = fields.get(key)
    if value is None:
        return default
    if not isinstance(value, type(default)):
        raise UnreadablePayload(f"`{key}` has the wrong type")
    return value

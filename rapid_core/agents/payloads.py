"""Reading a hook's input. Every agent sends the same envelope, with its own names inside."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rapid_core.hooks.events import EventKind, HookEvent, ShellCall, UnreadableEvent

Fields = dict[str, Any]
PAYLOAD_LIMIT = 64 * 1024 * 1024
T = TypeVar("T")

_PATCHED_FILE = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)"


class Tools(NamedTuple):
    """An agent's tools that can write, by name."""

    edits: Mapping[str, str]
    """Each with the argument that names its file."""
    shells: tuple[str, ...]
    opaque: str
    """A regular expression for those whose effects cannot be foreseen, such as a server's."""
    patches: Mapping[str, str] = {}
    """Each with the argument that holds its patch."""
    folder_key: str = ""
    """The argument by which a shell call may name its working folder."""
    runs_on: Callable[[Fields], object] = lambda arguments: False
    """Whether a command with these arguments goes on in the background."""


def read_fields(payload: bytes) -> Fields:
    if len(payload) > PAYLOAD_LIMIT:
        raise unreadable("it is over the limit of 64 MB")
    try:
        # Not pydantic's parser, which refuses the lone surrogates in text that JavaScript cut.
        fields = json.loads(payload.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        raise unreadable("it is not JSON") from None
    except MemoryError:
        raise unreadable("it does not fit in memory") from None
    if not isinstance(fields, dict):
        raise unreadable("it is not a JSON object")
    return fields


def read_envelope(fields: Fields, events: Mapping[str, EventKind]) -> HookEvent | None:
    """The event without its tool call; None if it is not among `events`."""
    if not (kind := events.get(required(fields, "hook_event_name"))):
        return None
    source = optional(fields, "source", "")
    return HookEvent(
        kind,
        session=optional(fields, "session_id", ""),
        cwd=absolute_path(optional(fields, "cwd", "")),
        subagent=optional(fields, "agent_id", ""),
        mid_turn=source == "compact",
        carries_on=source in ("clear", "resume", "fork"),
        blocked_before=optional(fields, "stop_hook_active", False),
        last_message=optional(fields, "last_assistant_message", ""),
        read_only=fields.get("permission_mode") == "plan",
    )


def with_tool_call(event: HookEvent, fields: Fields, tools: Tools) -> HookEvent | None:
    """Add the tool call to an event that is about one. None if that call writes nothing."""
    if event.kind not in ("before_tool", "after_tool"):
        return event
    tool = required(fields, "tool_name")
    if tool in tools.edits or tool in tools.patches:
        names = [] if _has_failed(fields) else _edited_names(fields, tool, tools)
        files = tuple(dict.fromkeys(absolute_path(name, event.cwd) for name in names))
        return event._replace(files=files) if files else None
    if tool in tools.shells:
        arguments: Fields = optional(fields, "tool_input", {})
        if not isinstance(command := arguments.get("command"), str):
            raise unreadable("`command` is missing or is not a string")
        cwd = absolute_path(optional(arguments, tools.folder_key, ""), event.cwd)
        call = _call(fields, event, command)._replace(background=bool(tools.runs_on(arguments)))
        return event._replace(cwd=cwd, shell=call)
    if re.fullmatch(tools.opaque, tool):
        return event._replace(shell=_call(fields, event, tool)._replace(opaque=True))
    return None


def _edited_names(fields: Fields, tool: str, tools: Tools) -> list[str]:
    patch = fields.get("tool_input")
    if not (tool in tools.patches and isinstance(patch, str)):  # A patch may come bare.
        arguments: Fields = optional(fields, "tool_input", {})
        if tool in tools.edits:
            return [required(arguments, tools.edits[tool])]
        patch = required(arguments, tools.patches[tool])
    return list(filter(None, map(str.strip, re.findall(_PATCHED_FILE, patch))))


def _has_failed(fields: Fields) -> bool:
    response = fields.get("tool_response")
    has_error = isinstance(response, dict) and bool(response.get("error"))
    return has_error or fields["hook_event_name"] == "PostToolUseFailure"


def _call(fields: Fields, event: HookEvent, command: str) -> ShellCall:
    """Where an agent gives its calls no id, what the call does stands for one."""
    duration = fields.get("duration_ms")
    return ShellCall(
        optional(fields, "tool_use_id", "") or f"{event.session} {command}",
        command,
        seconds=duration / 1000 if isinstance(duration, int | float) and 0 < duration < 1e12 else 0,
    )


def required(fields: Fields, key: str) -> str:
    if not (value := optional(fields, key, "")):
        raise unreadable(f"`{key}` is missing")
    return value


def optional(fields: Fields, key: str, default: T) -> T:
    """The field's value, which must have the type of `default`."""
    value = fields.get(key)
    if value is None:
        return default
    if not isinstance(value, type(default)):
        raise unreadable(f"`{key}` has the wrong type")
    return value


def absolute_path(text: str, base: Path | None = None) -> Path:
    try:
        if b"\0" not in text.encode(errors="surrogateescape"):
            return base / text if base else Path(text).absolute()
    except (UnicodeEncodeError, OSError):
        pass
    raise unreadable("it holds a path that no file can have")


def unreadable(problem: str) -> UnreadableEvent:
    return UnreadableEvent(
        f"The hook's payload cannot be read: {problem}.",
        "`rapid hook` takes one of the agent's events, as JSON, on standard input.",
    )

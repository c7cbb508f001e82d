"""Rapid's entries under `hooks` in Claude Code's settings."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from rapid_core.agents.claude_code.protocol import EDIT_TOOLS, EVENT_KINDS
from rapid_core.agents.json_file import Json, MalformedJson
from rapid_core.agents.scripts import CHECKS, GUARD, HookScript
from rapid_core.hooks.events import EventKind

_EDITS = "|".join(EDIT_TOOLS)
# Each script's events, with the tools for which it runs.
_MATCHERS = {
    CHECKS.stem: {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "Bash",
        "PostToolUse": _EDITS,
        "PostToolUseFailure": "Bash",
        "PostToolBatch": "",
        "Stop": "",
        "SubagentStop": "",
        "SessionEnd": "",
    },
    GUARD.stem: {
        "PreToolUse": f"{_EDITS}|Bash|Skill",
        "PostToolUse": "Bash|Monitor",
        "PostToolUseFailure": "Bash|Monitor",
    },
}
_TYPES = {"matcher": (str,), "command": (str,), "args": (list,), "timeout": (int, float)}
# With any of these, a hook would not run at every event, or its answer would not be awaited.
_DISARMING = ("args", "async", "asyncRewake", "if", "once")


def check_shape(settings: Json) -> None:
    """Raises MalformedJson unless `hooks` is as Claude Code, and the functions below, expect it."""
    if not isinstance(settings.get("hooks", {}), dict):
        raise MalformedJson("has a `hooks` that is not an object")
    for event, groups in _events(settings).items():
        if not isinstance(groups, list):
            raise MalformedJson(f"has a `hooks.{event}` that is not a list")
        for index, group in enumerate(groups):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(handlers, list) or not all(isinstance(h, dict) for h in handlers):
                raise MalformedJson(
                    f"has a `hooks.{event}[{index}]` without a `hooks` list of objects"
                )


def mistyped_keys(settings: Json) -> Iterator[str]:
    """Where a hook has a value for which Claude Code drops it, or the whole file."""
    with contextlib.suppress(MalformedJson):
        check_shape(settings)
        for event, groups in _events(settings).items():
            for index, group in enumerate(groups):
                for entry in (group, *group["hooks"]):
                    wrong = (k for k in _TYPES if k in entry and type(entry[k]) not in _TYPES[k])
                    yield from (f"hooks.{event}[{index}].{key}" for key in wrong)


def timeouts(settings: Json, script: HookScript, path: str) -> dict[EventKind, float]:
    """The timeout of each event for which the script at `path` is registered."""
    try:
        check_shape(settings)
    except MalformedJson:
        return {}
    handlers = _handlers(settings, path)
    return {
        EVENT_KINDS[event]: _timeout(handlers[event], script, event)
        for event in reversed(_MATCHERS[script.stem])  # Of two events of a kind, the first counts.
        if event in handlers
    }


def register(settings: Json, script: HookScript, path: str) -> None:
    """Give the script just the entries that it needs. The user's timeout and options stay."""
    present = _handlers(settings, path)
    groups = {e: _group(script, path, e, present.get(e, {})) for e in _MATCHERS[script.stem]}
    for event in present | groups:
        _replace(settings, path, event, [groups[event]] if event in groups else [])


def unregister(settings: Json, path: str) -> bool:
    """Take out the script's entries, and say whether it had any."""
    present = _handlers(settings, path)
    for event in present:
        _replace(settings, path, event, [])
    return bool(present)


def _replace(settings: Json, path: str, event: str, new: list[Json]) -> None:
    old = settings.setdefault("hooks", {}).get(event, [])
    ours = [group for group in old if any(_runs(handler, path) for handler in group["hooks"])]
    if ours != new:
        stripped = (_without(group, path) if group in ours else group for group in old)
        settings["hooks"][event] = [*filter(None, stripped), *new]


def _handlers(settings: Json, path: str) -> dict[str, Json]:
    """For each event that runs the script at this path, its handler."""
    return {
        event: handler
        for event, groups in _events(settings).items()
        for group in groups
        for handler in group["hooks"]
        if _runs(handler, path)
    }


def _timeout(handler: Json, script: HookScript, event: str) -> float:
    timeout: float = handler.get("timeout", 0)
    is_valid = type(timeout) in _TYPES["timeout"] and 0 < timeout < 1e9
    return timeout if is_valid else script.timeouts[EVENT_KINDS[event]]


def _events(settings: Json) -> dict[str, Any]:
    """The events under `hooks`. Other keys, such as `_comment`, are left to the user."""
    return {name: value for name, value in settings.get("hooks", {}).items() if name[:1].isupper()}


def _group(script: HookScript, path: str, event: str, previous: Json) -> Json:
    # The shell form, because only a shell can start the script on Windows. A missing script then
    # exits with 127, where `sh SCRIPT` would exit with 2 and block the agent.
    handler = {key: value for key, value in previous.items() if key not in _DISARMING} | {
        "type": "command",
        "command": f'"${{CLAUDE_PROJECT_DIR}}/{path}"',
        "timeout": _timeout(previous, script, event),
    }
    matcher = _MATCHERS[script.stem][event]
    return {"matcher": matcher, "hooks": [handler]} if matcher else {"hooks": [handler]}


def _without(group: Json, path: str) -> Json | None:
    others = [handler for handler in group["hooks"] if not _runs(handler, path)]
    return group | {"hooks": others} if others else None


def _runs(handler: Json, path: str) -> bool:
    """Whether its command is that script, and does not merely mention it."""
    command = re.sub(r"[\"'{}]", "", str(handler.get("command"))).strip()
    return command.removeprefix("$CLAUDE_PROJECT_DIR/").removeprefix("./") == path

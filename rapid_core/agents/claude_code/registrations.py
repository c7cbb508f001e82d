"""Rapid's entries under `hooks` in Claude Code's settings."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from rapid_core.agents.claude_code.json_file import Json, Malformed
from rapid_core.agents.claude_code.scripts import Registration

SETTINGS_FILE = ".claude/settings.json"

_TYPES = {"matcher": (str,), "command": (str,), "args": (list,), "timeout": (int, float)}
# With any of these, a hook would not run at every event, or its answer would not be awaited.
_DISARMING = ("args", "async", "asyncRewake", "if", "once")


def check_shape(settings: Json) -> None:
    """Raises Malformed unless `hooks` is as Claude Code, and the functions below, expect it."""
    if not isinstance(settings.get("hooks", {}), dict):
        raise Malformed("has a `hooks` that is not an object")
    for event, groups in _events(settings).items():
        if not isinstance(groups, list):
            raise Malformed(f"has a `hooks.{event}` that is not a list")
        for index, group in enumerate(groups):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(handlers, list) or not all(isinstance(h, dict) for h in handlers):
                raise Malformed(f"has a `hooks.{event}[{index}]` without a `hooks` list of objects")


def mistyped_keys(settings: Json) -> Iterator[str]:
    """Where a hook has a value for which Claude Code drops it, or the whole file."""
    with contextlib.suppress(Malformed):
        check_shape(settings)
        for event, groups in _events(settings).items():
            for index, group in enumerate(groups):
                for entry in (group, *group["hooks"]):
                    wrong = (k for k in _TYPES if k in entry and type(entry[k]) not in _TYPES[k])
                    yield from (f"hooks.{event}[{index}].{key}" for key in wrong)


def handlers_of(settings: Json, script: str) -> dict[str, Json]:
    """For each event that runs the script at this path, its handler."""
    return {
        event: handler
        for event, groups in _events(settings).items()
        for group in groups
        for handler in group["hooks"]
        if _runs(handler, script)
    }


def timeout_of(handler: Json, default: float) -> float:
    timeout: float = handler.get("timeout", default)
    return timeout if type(timeout) in _TYPES["timeout"] and 0 < timeout < 1e9 else default


def register(settings: Json, script: str, wanted: tuple[Registration, ...]) -> None:
    """Make `wanted` the script's only registrations. The user's timeout and other options stay."""
    present = handlers_of(settings, script)
    groups = {each.event: _group(script, each, present.get(each.event, {})) for each in wanted}
    for event in present | groups:
        old = settings.setdefault("hooks", {}).get(event, [])
        ours = [group for group in old if any(_runs(h, script) for h in group["hooks"])]
        new = [groups[event]] if event in groups else []
        if ours != new:
            stripped = (_without(group, script) if group in ours else group for group in old)
            settings["hooks"][event] = [*filter(None, stripped), *new]


def _events(settings: Json) -> dict[str, Any]:
    """Other keys, such as `_comment`, are left to the user."""
    return {name: value for name, value in settings.get("hooks", {}).items() if name[:1].isupper()}


def _group(script: str, registration: Registration, previous: Json) -> Json:
    # The shell form, because only a shell can start the script on Windows. A missing script then
    # exits with 127, where `sh SCRIPT` would exit with 2 and block the agent.
    handler = {key: value for key, value in previous.items() if key not in _DISARMING} | {
        "type": "command",
        "command": f'"${{CLAUDE_PROJECT_DIR}}/{script}"',
        "timeout": timeout_of(previous, registration.timeout),
    }
    matcher = {"matcher": registration.matcher} if registration.matcher else {}
    return {**matcher, "hooks": [handler]}


def _without(group: Json, script: str) -> Json | None:
    others = [handler for handler in group["hooks"] if not _runs(handler, script)]
    return group | {"hooks": others} if others else None


def _runs(handler: Json, script: str) -> bool:
    """A command of the user's that merely mentions the script is not ours."""
    command = re.sub(r"[\"'{}]", "", str(handler.get("command"))).strip()
    return command.removeprefix("$CLAUDE_PROJECT_DIR/").removeprefix("./") == script

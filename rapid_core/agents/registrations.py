"""Rapid's entries under `hooks` in an agent's settings."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rapid_core.agents.json_file import Json, MalformedJson
from rapid_core.agents.scripts import HookScript
from rapid_core.hooks.events import EventKind

_TYPES = {"matcher": (str,), "command": (str,), "args": (list,), "timeout": (int, float)}
# With any of these, a hook would not run at every event, or its answer would not be awaited.
_DISARMING = ("args", "async", "asyncRewake", "if", "once")


class HookTable(NamedTuple):
    """How an agent's hooks are registered."""

    file: str
    events: Mapping[str, EventKind]
    matchers: Mapping[str, Mapping[str, str]]
    """For each script's stem: its events, with the tools for which it runs."""
    command: str
    """What starts `{script}`. That may have no run bit, if it was committed on Windows."""
    script: str = "./{path}"
    """The script at `{path}`, as a word of the shell."""
    command_key: str = "command"
    timeout_key: str = "timeout"
    units_per_second: int = 1
    most_seconds: Mapping[str, float] = {}
    """The events for which the agent allows less time than Rapid would ask."""
    is_flat: bool = False
    """Each handler has its own matcher, and stands in no group."""
    preamble: Mapping[str, object] = {}
    """What the file must hold beside `hooks`."""

    def check_shape(self, settings: Json) -> None:
        """Raises MalformedJson unless `hooks` is as the agent, and the methods below, expect it."""
        if not isinstance(settings.get("hooks", {}), dict):
            raise MalformedJson("has a `hooks` that is not an object")
        for event, groups in _events(settings).items():
            if not isinstance(groups, list):
                raise MalformedJson(f"has a `hooks.{event}` that is not a list")
            for index, group in enumerate(groups):
                handlers = self._handlers_of(group) if isinstance(group, dict) else None
                if not isinstance(handlers, list) or not all(isinstance(h, dict) for h in handlers):
                    shape = (
                        "that is no object" if self.is_flat else "without a `hooks` list of objects"
                    )
                    raise MalformedJson(f"has a `hooks.{event}[{index}]` {shape}")

    def mistyped_keys(self, settings: Json) -> Iterator[str]:
        """Where a hook has a value for which the agent drops it, or the whole file."""
        with contextlib.suppress(MalformedJson):
            self.check_shape(settings)
            for event, groups in _events(settings).items():
                for index, group in enumerate(groups):
                    for entry in (group, *self._handlers_of(group)):
                        wrong = (
                            k for k in _TYPES if k in entry and type(entry[k]) not in _TYPES[k]
                        )
                        yield from (f"hooks.{event}[{index}].{key}" for key in wrong)

    def timeouts(self, settings: Json, script: HookScript, path: str) -> dict[EventKind, float]:
        """The seconds allowed for each event for which the script at `path` is registered."""
        try:
            self.check_shape(settings)
        except MalformedJson:
            return {}
        handlers = self._handlers(settings, path)
        return {
            self.events[event]: self._timeout(handlers[event], script, event)
            / self.units_per_second
            for event in reversed(list(self.matchers[script.stem]))  # The first of a kind counts.
            if event in handlers
        }

    def register(self, settings: Json, script: HookScript, path: str) -> None:
        """Give the script just the entries that it needs. The user's timeout and options stay."""
        present, wanted = self._handlers(settings, path), self.matchers[script.stem]
        groups = {e: self._group(script, path, e, present.get(e, {})) for e in wanted}
        for event in present | groups:
            self._put(settings, path, event, [groups[event]] if event in groups else [])

    def unregister(self, settings: Json, path: str) -> bool:
        """Take out the script's entries, and say whether it had any."""
        present = self._handlers(settings, path)
        for event in present:
            self._put(settings, path, event, [])
        return bool(present)

    def runs(self, handler: Json, path: str) -> bool:
        """Whether its command is that script, and does not merely mention it."""
        command = str(handler.get(self.command_key))
        bare = re.sub(r"[\"'{}]", "", command).strip().removeprefix("$CLAUDE_PROJECT_DIR/")
        return command == self._command(path) or bare.removeprefix("./") == path

    def _command(self, path: str) -> str:
        return self.command.format(script=self.script.format(path=path))

    def _handlers_of(self, group: Json) -> Any:
        return [group] if self.is_flat else group.get("hooks")

    def _put(self, settings: Json, path: str, event: str, new: list[Json]) -> None:
        old = settings.setdefault("hooks", {}).get(event, [])
        ours = [g for g in old if any(self.runs(each, path) for each in self._handlers_of(g))]
        if ours != new:
            stripped = (self._without(group, path) if group in ours else group for group in old)
            settings["hooks"][event] = [*filter(None, stripped), *new]

    def _handlers(self, settings: Json, path: str) -> dict[str, Json]:
        """For each event that runs the script at this path, its handler."""
        return {
            event: handler
            for event, groups in _events(settings).items()
            for group in groups
            for handler in self._handlers_of(group)
            if self.runs(handler, path)
        }

    def _timeout(self, handler: Json, script: HookScript, event: str) -> float:
        timeout: float = handler.get(self.timeout_key, 0)
        if type(timeout) in _TYPES["timeout"] and 0 < timeout < 1e9:
            return timeout
        seconds = self.most_seconds.get(event, script.timeouts[self.events[event]])
        return seconds * self.units_per_second

    def _group(self, script: HookScript, path: str, event: str, previous: Json) -> Json:
        handler = {key: value for key, value in previous.items() if key not in _DISARMING} | {
            "type": "command",
            self.command_key: self._command(path),
            self.timeout_key: self._timeout(previous, script, event),
        }
        matcher = self.matchers[script.stem][event]
        matching = {"matcher": matcher} if matcher else {}
        return handler | matching if self.is_flat else {**matching, "hooks": [handler]}

    def _without(self, group: Json, path: str) -> Json | None:
        others = [each for each in self._handlers_of(group) if not self.runs(each, path)]
        return group | {"hooks": others} if others else None


def _events(settings: Json) -> dict[str, Any]:
    """The events under `hooks`. Other keys, such as `_comment`, are left to the user."""
    return {name: value for name, value in settings.get("hooks", {}).items() if name[:1].isupper()}

"""What Rapid needs to know of a coding agent, and the reading of payloads that adapters share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from rapid_core.hooks.events import EventKind, HookEvent, Reply, UnreadableEvent
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_core.agents.install import FileChange
    from rapid_core.agents.scripts import HookScript
    from rapid_core.api.doctor import Diagnosis
    from rapid_core.guard.zones import AgentSetup

PAYLOAD_LIMIT = 64 * 1024 * 1024
T = TypeVar("T")


class HookOutput(NamedTuple):
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""


class Agent(Protocol):
    """An adapter. Its paths are from the repository's root.

    Every hook loads it, so it imports what only installing and examining need when they are done.
    """

    name: str
    """As `rapid integrate` and `rapid hook` take it."""
    title: str
    hooks_folder: str
    skill_file: str
    config_files: tuple[str, ...]
    """The files that it shares with the user, in which the hooks and the server are registered."""
    start_event: str
    """Its name for the start of a session."""
    start_caveat: str
    """A sentence on when it loads no hooks."""

    def read_event(self, payload: bytes, env: Mapping[str, str]) -> HookEvent | None:
        """Read a hook's input; None if Rapid has no use for it. Raises only UnreadableEvent."""

    def word_reply(self, kind: EventKind, reply: Reply) -> HookOutput:
        """Put the reply to an event of this kind in the form that the agent obeys."""

    def guard_setup(self, project: Project) -> "AgentSetup":
        """What the guard must know of it, such as the files that could turn the hooks off."""

    def timeouts(self, project: Project, script: "HookScript") -> dict[EventKind, float]:
        """The events that the script is registered for, with their timeouts in seconds."""

    def projects(self, project: Project) -> list[str]:
        """The repository's projects that are registered, each as `scripts.name_of` gives it."""

    def plan_config(
        self, project: Project, add: Sequence["HookScript"], drop: Sequence["HookScript"]
    ) -> list["FileChange"]:
        """The changes to `config_files` that register the server and `add`, but not `drop`."""

    def plan_config_removal(
        self, project: Project, drop: Sequence["HookScript"]
    ) -> list["FileChange"]:
        """The changes that unregister `drop` and the project, and with the last one the server."""

    def check_settings(self, project: Project) -> Iterable["Diagnosis"]:
        """An error for each of its settings that turns the hooks or the server off."""

    def hooks_warning(self, project: Project, env: Mapping[str, str]) -> str | None:
        """What to tell the agent if it started this process, and none of its hooks has fired."""


def read_fields(payload: bytes) -> dict[str, Any]:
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


def required(fields: dict[str, Any], key: str) -> str:
    if not (value := optional(fields, key, "")):
        raise unreadable(f"`{key}` is missing")
    return value


def optional(fields: dict[str, Any], key: str, default: T) -> T:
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

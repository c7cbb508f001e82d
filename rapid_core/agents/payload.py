"""Reading the JSON that an agent sends a hook. Whatever is wrong with it is an UnreadableEvent."""

import json
from pathlib import Path
from typing import Any, TypeVar

from rapid_core.hooks.events import UnreadableEvent

PAYLOAD_LIMIT = 64 * 1024 * 1024
T = TypeVar("T")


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

"""A change's `.openspec.yaml`, the project's config, and workflow schemas."""

import functools
import graphlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

BUILT_IN_SCHEMA = "spec-driven"


class Metadata(NamedTuple):
    """A change's `.openspec.yaml`. With a `problem`, OpenSpec honours nothing in the file."""

    schema: str | None = None
    skip_specs: bool = False
    retire_capabilities: bool = False
    problem: str | None = None
    wants_skip: bool = False


class Schema(NamedTuple):
    """A workflow schema. `tasks` is the path or glob of its tracked task files, if it has any."""

    tasks: str | None
    is_built_in: bool = False


BUILT_IN = Schema("tasks.md", is_built_in=True)


@functools.lru_cache(maxsize=64)
def parse_metadata(text: str) -> Metadata:
    try:
        data = _load_yaml(text)
    except ValueError as error:
        return Metadata(problem=str(error), wants_skip=bool(SKIP_KEY.search(text)))
    if not isinstance(data, dict):
        return Metadata(problem="it must be a mapping with a `schema` key")
    wants_skip = data.get("skip_specs", False) is not False
    for key, (wanted, accepts) in _METADATA_KEYS.items():
        if (key in data or key == "schema") and not accepts(data.get(key)):
            return Metadata(problem=f"`{key}` must be {wanted}", wants_skip=wants_skip)
    retires = data.get("retire_capabilities", False)
    return Metadata(data["schema"], wants_skip, retires, wants_skip=wants_skip)


def parse_config(text: str) -> dict[str, str]:
    """The config's settings that are text. OpenSpec ignores a config that does not parse."""
    try:
        data = _load_yaml(text)
    except ValueError:
        return {}
    return {k: v for k, v in data.items() if _is_text(v)} if isinstance(data, dict) else {}


@functools.lru_cache(maxsize=16)
def parse_schema(text: str) -> Schema | None:
    """Parse a workflow schema; None if OpenSpec would not load it."""
    try:
        data = _load_yaml(text)
    except ValueError:
        return None
    if not _is_schema(data):
        return None
    tracks = data.get("apply", {}).get("tracks")
    key, wanted = ("generates", tracks) if tracks else ("id", "tasks")
    return Schema(next((a["generates"] for a in data["artifacts"] if a[key] == wanted), None))


def _load_yaml(text: str) -> Any:
    from rapid_core.specs.yaml12 import load  # Costs more than the rest of a validation.

    return load(text)


def _is_schema(data: Any) -> bool:
    if not (isinstance(data, dict) and _is_text(data.get("name"))):
        return False
    version, artifacts, apply = data.get("version", 0), data.get("artifacts"), data.get("apply", {})
    if not (type(version) in (int, float) and version > 0 and version % 1 == 0):
        return False
    if not (isinstance(artifacts, list) and artifacts and all(map(_is_artifact, artifacts))):
        return False
    if not _optional_text(data, "description") or ("apply" in data and not _is_apply(apply)):
        return False
    needs = {artifact["id"]: artifact.get("requires", []) for artifact in artifacts}
    needed = {name for names in (*needs.values(), apply.get("requires", [])) for name in names}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError:
        return False
    return len(needs) == len(artifacts) and needed <= needs.keys()


def _is_artifact(data: Any) -> bool:
    return (
        isinstance(data, dict)
        and _is_text(data.get("id"))
        and isinstance(data.get("description"), str)
        and _is_relative(data.get("generates"))
        and _is_relative(data.get("template"))
        and _optional_text(data, "instruction")
        and _is_text_list(data.get("requires", []))
    )


def _is_apply(data: Any) -> bool:
    return (
        isinstance(data, dict)
        and bool(data.get("requires"))
        and _is_text_list(data["requires"])
        and (data.get("tracks") is None or _is_relative(data["tracks"]))
        and _optional_text(data, "instruction")
    )


def _optional_text(data: dict[str, Any], key: str) -> bool:
    return isinstance(data.get(key, ""), str)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value != ""


def _is_text_list(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_relative(value: Any) -> bool:
    return _is_text(value) and not re.search(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.($|[/\\])|\0", value)


def _matches(pattern: str, value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value) is not None


def _is_initiative(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() == {"store", "id"}
        and all(_matches("[a-z0-9]+(-[a-z0-9]+)*", name) for name in value.values())
    )


_METADATA_KEYS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "schema": (f"a schema's name, such as {BUILT_IN_SCHEMA}", _is_text),
    "created": ("a date like 2026-03-04", lambda v: _matches("[0-9]{4}-[0-9]{2}-[0-9]{2}", v)),
    "goal": ("text", _is_text),
    "affected_areas": ("a list of names", _is_text_list),
    "initiative": ("a kebab-case `store` and `id`, and nothing else", _is_initiative),
    "skip_specs": ("true or false", lambda value: isinstance(value, bool)),
    "retire_capabilities": ("true or false", lambda value: isinstance(value, bool)),
}
SKIP_KEY = re.compile(r"""^[ \t]*+["']?skip_specs["']?[ \t]*+:""", re.MULTILINE)

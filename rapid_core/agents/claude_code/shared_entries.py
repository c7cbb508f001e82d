"""What a repository's projects share: the MCP server, its permissions, and `rapidOwnership`."""

from collections.abc import Iterator
from typing import Any

from rapid_core.agents.claude_code.paths import MCP_FILE
from rapid_core.agents.claude_code.protocol import EVENT_KINDS
from rapid_core.agents.json_file import Json, MalformedJson

SERVER = "rapid"
OWNERSHIP = "rapidOwnership"

_VERSION = 1
_SERVER_ENTRY = f"mcpServers.{SERVER}"
_LISTED = {"permissions.allow": f"mcp__{SERVER}", "enabledMcpjsonServers": SERVER}
# Inner before outer, so that emptying one lets its parent go too.
_CONTAINERS = (
    *(f"hooks.{event}" for event in sorted(EVENT_KINDS)),
    "hooks",
    *_LISTED,
    "permissions",
)


def check_shape(settings: Json) -> None:
    expected = {"permissions": dict, OWNERSHIP: dict} | dict.fromkeys(_LISTED, list)
    for path, kind in expected.items():
        if not isinstance(_get(settings, path, kind()), kind):
            name = "an object" if kind is dict else "a list"
            raise MalformedJson(f"has a `{path}` that is not {name}")
    if OWNERSHIP in settings:
        ownership = settings[OWNERSHIP]
        lists = (ownership.get("projects"), ownership.get("keep", []))
        if ownership.get("version") != _VERSION or not all(map(_is_list_of_text, lists)):
            raise MalformedJson(f"has a `{OWNERSHIP}` that this version of Rapid did not write")


def check_mcp_shape(mcp: Json) -> None:
    if not isinstance(mcp.get("mcpServers", {}), dict):
        raise MalformedJson("has an `mcpServers` that is not an object")


def projects(settings: Json) -> list[str]:
    return list(_get(settings, f"{OWNERSHIP}.projects", []))


def has_foreign_server(mcp: Json) -> bool:
    """Whether the name `rapid` is taken by something that isn't Rapid's server."""
    server = _get(mcp, _SERVER_ENTRY, _server(None))
    starts = [server.get("command"), server.get("args")] if isinstance(server, dict) else []
    return "rapid-mcp" not in str(starts) and "rapid_mcp" not in str(starts)


def begin_ownership(settings: Json, mcp: Json | None) -> Json:
    """The value for `rapidOwnership`. It notes what was there first, for removal to leave."""
    keep = list(_users_own(settings, mcp))
    return {"version": _VERSION, "projects": [], **({"keep": keep} if keep else {})}


def join(settings: Json, mcp: Json, project: str, venv: str | None) -> None:
    """Add a project. `venv` is the folder of Rapid's commands, if that is in the repository."""
    for path, item in _LISTED.items():
        outer, _, name = path.rpartition(".")
        items = (settings.setdefault(outer, {}) if outer else settings).setdefault(name, [])
        if item not in items:
            items.append(item)
    settings[OWNERSHIP]["projects"] = sorted({*projects(settings), project})
    servers = mcp.setdefault("mcpServers", {})
    if servers.get(SERVER) in (None, _server(None)):  # Any other way to start it is left alone.
        servers[SERVER] = _server(venv)
    elif _SERVER_ENTRY not in _kept(settings):
        servers[SERVER].setdefault("alwaysLoad", True)


def leave(settings: Json, mcp: Json, project: str) -> bool:
    """Take a project out, and with the last one all that is shared. Says if .mcp.json stays."""
    if others := [name for name in projects(settings) if name != project]:
        settings[OWNERSHIP]["projects"] = others
        return True
    kept, owned = _kept(settings), OWNERSHIP in settings
    for path, item in _LISTED.items():
        if owned and f"{path}:{item}" not in kept and item in _get(settings, path, []):
            _get(settings, path).remove(item)
    if owned:
        drop_emptied(settings)
        del settings[OWNERSHIP]
    server = _get(mcp, _SERVER_ENTRY)
    ours = server == _server(None) or (owned and _SERVER_ENTRY not in kept)
    if server is None or not ours or has_foreign_server(mcp):
        return True
    del mcp["mcpServers"][SERVER]
    if not mcp["mcpServers"] and "mcpServers" not in kept:
        del mcp["mcpServers"]
    return bool(mcp) or MCP_FILE in kept


def drop_emptied(settings: Json) -> None:
    """Remove the lists and objects that only Rapid's entries had filled."""
    for path in _CONTAINERS:
        if path not in _kept(settings) and _get(settings, path) in ([], {}):
            outer, _, name = path.rpartition(".")
            del (settings[outer] if outer else settings)[name]


def _users_own(settings: Json, mcp: Json | None) -> Iterator[str]:
    yield from (path for path in _CONTAINERS if _get(settings, path) in ([], {}))
    yield from (f"{p}:{item}" for p, item in _LISTED.items() if item in _get(settings, p, []))
    if mcp == {}:
        yield MCP_FILE
    if mcp and mcp.get("mcpServers") == {}:
        yield "mcpServers"
    if mcp and _get(mcp, _SERVER_ENTRY) not in (None, _server(None)):
        yield _SERVER_ENTRY


def _server(venv: str | None) -> Json:
    start: Json = {"command": "rapid-mcp"}
    if venv:
        choice = 'if command -v rapid-mcp >/dev/null; then exec rapid-mcp; else exec "$0"; fi'
        start = {"command": "sh", "args": ["-c", choice, f"./{venv}/rapid-mcp"]}
    return {"type": "stdio", **start, "alwaysLoad": True}


def _kept(settings: Json) -> list[str]:
    return list(_get(settings, f"{OWNERSHIP}.keep", []))


def _get(value: Any, path: str, default: Any = None) -> Any:
    for key in path.split("."):
        if not isinstance(value, dict) or key not in value:
            return default
        value = value[key]
    return value


def _is_list_of_text(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)

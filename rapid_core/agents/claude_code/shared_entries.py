"""What a repository's projects share: the MCP server, its permissions, and `rapidOwnership`."""

from collections.abc import Iterator
from pathlib import Path

from rapid_core.agents import mcp_server
from rapid_core.agents.claude_code.paths import MCP_FILE
from rapid_core.agents.claude_code.protocol import EVENT_KINDS
from rapid_core.agents.entries import is_record, new_record
from rapid_core.agents.json_file import Json, MalformedJson, drop_if_empty, lookup
from rapid_core.agents.mcp_server import SERVER

OWNERSHIP = "rapidOwnership"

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
        if not isinstance(lookup(settings, path, kind()), kind):
            name = "an object" if kind is dict else "a list"
            raise MalformedJson(f"has a `{path}` that is not {name}")
    if OWNERSHIP in settings and not is_record(settings[OWNERSHIP]):
        raise MalformedJson(f"has a `{OWNERSHIP}` that this version of Rapid did not write")


def check_mcp_shape(mcp: Json) -> None:
    if not isinstance(mcp.get("mcpServers", {}), dict):
        raise MalformedJson("has an `mcpServers` that is not an object")


def projects(settings: Json) -> list[str]:
    return list(lookup(settings, f"{OWNERSHIP}.projects", []))


def owns_server(settings: Json) -> bool:
    return OWNERSHIP in settings and _SERVER_ENTRY not in _kept(settings)


def begin_ownership(settings: Json, mcp: Json | None) -> Json:
    """The value for `rapidOwnership`. It notes what was there first, for removal to leave."""
    return new_record(list(_users_own(settings, mcp)))


def join(settings: Json, mcp: Json, project: str, top: Path) -> None:
    """Add a project of the repository at `top`."""
    for path, item in _LISTED.items():
        outer, _, name = path.rpartition(".")
        items = (settings.setdefault(outer, {}) if outer else settings).setdefault(name, [])
        if item not in items:
            items.append(item)
    settings[OWNERSHIP]["projects"] = sorted({*projects(settings), project})
    servers = mcp.setdefault("mcpServers", {})
    entry = servers.setdefault(SERVER, _server())
    if _SERVER_ENTRY not in _kept(settings):  # The user's own way to start it is left alone.
        mcp_server.adapt(entry, top)
        entry.setdefault("alwaysLoad", True)


def leave(settings: Json, mcp: Json, project: str) -> bool:
    """Take a project out, and with the last one all that is shared. Says if .mcp.json stays."""
    if others := [name for name in projects(settings) if name != project]:
        settings[OWNERSHIP]["projects"] = others
        return True
    kept, owned = _kept(settings), OWNERSHIP in settings
    for path, item in _LISTED.items():
        if owned and f"{path}:{item}" not in kept and item in lookup(settings, path, []):
            lookup(settings, path).remove(item)
    if owned:
        drop_emptied(settings)
        del settings[OWNERSHIP]
    server = lookup(mcp, _SERVER_ENTRY)
    ours = server == _server() or (owned and _SERVER_ENTRY not in kept)
    if server is None or not ours or mcp_server.is_foreign(server):
        return True
    del mcp["mcpServers"][SERVER]
    if not mcp["mcpServers"] and "mcpServers" not in kept:
        del mcp["mcpServers"]
    return bool(mcp) or MCP_FILE in kept


def drop_emptied(settings: Json) -> None:
    """Remove the lists and objects that only Rapid's entries had filled."""
    for path in _CONTAINERS:
        if path not in _kept(settings):
            drop_if_empty(settings, path)


def _users_own(settings: Json, mcp: Json | None) -> Iterator[str]:
    yield from (path for path in _CONTAINERS if lookup(settings, path) in ([], {}))
    yield from (f"{p}:{item}" for p, item in _LISTED.items() if item in lookup(settings, p, []))
    if mcp == {}:
        yield MCP_FILE
    if mcp and mcp.get("mcpServers") == {}:
        yield "mcpServers"
    if mcp and lookup(mcp, _SERVER_ENTRY) not in (None, _server()):
        yield _SERVER_ENTRY


def _server() -> Json:
    return {"type": "stdio", **mcp_server.start(None), "alwaysLoad": True}


def _kept(settings: Json) -> list[str]:
    return list(lookup(settings, f"{OWNERSHIP}.keep", []))

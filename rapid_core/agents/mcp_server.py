"""The entry by which an agent starts Rapid's MCP server."""

import os
import sys
from pathlib import Path

from rapid_core.agents.install import InstallConflict
from rapid_core.agents.json_file import Json

SERVER = "rapid"


def start(venv: str | None) -> Json:
    """The command. `venv` is the folder of Rapid's commands, if that is in the repository."""
    if not venv:
        return {"command": "rapid-mcp"}
    choice = 'if command -v rapid-mcp >/dev/null; then exec rapid-mcp; else exec "$0"; fi'
    return {"command": "sh", "args": ["-c", choice, f"./{venv}/rapid-mcp"]}


def commands_folder(top: Path) -> str | None:
    """Where Rapid's commands are, if that is a `.venv` of this repository, and so off PATH."""
    environment = Path(os.path.realpath(sys.prefix))
    if os.name == "posix" and environment.name == ".venv" and environment.is_relative_to(top):
        return f"{environment.relative_to(top).as_posix()}/bin"
    return None


def is_foreign(entry: object) -> bool:
    """Whether it starts something that isn't Rapid's server."""
    starts = [entry.get("command"), entry.get("args")] if isinstance(entry, dict) else []
    return "rapid-mcp" not in str(starts) and "rapid_mcp" not in str(starts)


def require_free_name(path: str, servers: Json) -> None:
    if SERVER in servers and is_foreign(servers[SERVER]):
        problem = f"already has a server named `{SERVER}` that does not run rapid-mcp"
        raise InstallConflict(path, problem, "Rename that server, then run this again.")

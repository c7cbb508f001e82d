"""The entry by which an agent starts Rapid's MCP server."""

import os
import posixpath
import sys
from pathlib import Path

from rapid_core.agents.install import InstallConflict
from rapid_core.agents.json_file import Json
from rapid_core.workspace.programs import find_program

SERVER = "rapid"


def start(venv: str | None) -> Json:
    """The command. `venv` is the folder of Rapid's commands, if that is in the repository."""
    if not venv:
        return {"command": "rapid-mcp"}
    if venv.endswith("/Scripts"):  # On Windows, sh is not on the agent's PATH.
        return {"command": f"./{venv}/rapid-mcp.exe"}
    choice = 'if command -v rapid-mcp >/dev/null; then exec rapid-mcp; else exec "$0"; fi'
    return {"command": "sh", "args": ["-c", choice, f"./{venv}/rapid-mcp"]}


def adapt(entry: Json, top: Path) -> None:
    """Have one of Rapid's own entries start this Rapid, unless it does. Others are left alone."""
    current = {key: entry[key] for key in ("command", "args") if key in entry}
    wanted = start(commands_folder(top))
    venv = posixpath.dirname(_program(entry)).removeprefix("./")
    is_own = current == start(venv) and (not venv or "/.venv/" in f"/{venv}")
    if is_own and current != wanted and not (venv and can_start(entry, top)):
        entry.pop("args", None)
        entry.update(wanted)


def can_start(entry: Json, top: Path) -> bool:
    """Whether this machine has the programs that an entry names."""

    def has(program: str) -> bool:
        return bool(find_program(str(top / program) if "/" in program else program))

    command = str(entry.get("command"))
    may_choose = command == "sh" and "/.venv/" in _program(entry)
    if may_choose:
        return has(command) and (has("rapid-mcp") or has(_program(entry)))
    return "$" in command or has(command)


def commands_folder(top: Path) -> str | None:
    """Where Rapid's commands are, if that is a `.venv` of this repository, and so off PATH."""
    environment = Path(os.path.realpath(sys.prefix))
    if environment.name == ".venv" and environment.is_relative_to(top):
        folder = "Scripts" if sys.platform == "win32" else "bin"
        return f"{environment.relative_to(top).as_posix()}/{folder}"
    return None


def _program(entry: Json) -> str:
    """The last word of an entry's command line."""
    arguments = entry.get("args")
    return str(arguments[-1] if isinstance(arguments, list) and arguments else entry.get("command"))


def is_foreign(entry: object) -> bool:
    """Whether it starts something that isn't Rapid's server."""
    starts = [entry.get("command"), entry.get("args")] if isinstance(entry, dict) else []
    return "rapid-mcp" not in str(starts) and "rapid_mcp" not in str(starts)


def require_free_name(path: str, servers: Json) -> None:
    if SERVER in servers and is_foreign(servers[SERVER]):
        problem = f"already has a server named `{SERVER}` that does not run rapid-mcp"
        raise InstallConflict(path, problem, "Rename that server, then run this again.")

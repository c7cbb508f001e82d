"""Claude Code's settings and `.mcp.json`: planning changes, and finding what turns Rapid off."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rapid_core.agents import json_file, mcp_server
from rapid_core.agents.adapter import Agent, Hindrance
from rapid_core.agents.claude_code import paths, shared_entries
from rapid_core.agents.claude_code.paths import LOCAL_SETTINGS_FILE, MCP_FILE, SETTINGS_FILE
from rapid_core.agents.claude_code.protocol import HOOKS
from rapid_core.agents.claude_code.shared_entries import OWNERSHIP
from rapid_core.agents.install import FileChange, is_server_shared, plan_settings, read_settings
from rapid_core.agents.json_file import Json
from rapid_core.agents.mcp_server import SERVER
from rapid_core.agents.scripts import HookScript, name_of
from rapid_core.workspace.project import Project

_MANAGED_LOCKS = ("allowManagedHooksOnly", "strictPluginOnlyCustomization")
_ASK_ADMINISTRATOR = "Ask your administrator to lift it."


def plan(
    agent: Agent, project: Project, add: Sequence[HookScript], drop: Sequence[HookScript]
) -> list[FileChange]:
    top = project.top
    settings, mcp = _read_own(top), _read_mcp(top)
    mcp_server.require_free_name(MCP_FILE, mcp.get("mcpServers", {}))
    ownership = settings.get(OWNERSHIP) or shared_entries.begin_ownership(
        settings,
        mcp if (top / MCP_FILE).exists() and not is_server_shared(agent, project) else None,
    )
    for script in add:
        HOOKS.register(settings, script, script.path(agent, project))
    settings[OWNERSHIP] = ownership
    _unregister(settings, [script.path(agent, project) for script in drop])
    shared_entries.join(settings, mcp, name_of(project), top)
    return plan_settings(top, SETTINGS_FILE, settings) + plan_settings(top, MCP_FILE, mcp)


def plan_removal(agent: Agent, project: Project, drop: Sequence[HookScript]) -> list[FileChange]:
    top = project.top
    settings, mcp = _read_own(top), _read_mcp(top)
    _unregister(settings, [script.path(agent, project) for script in drop])
    keep_mcp = shared_entries.leave(settings, mcp, name_of(project))
    server = [] if is_server_shared(agent, project) else plan_settings(top, MCP_FILE, mcp)
    if not keep_mcp and not (top / MCP_FILE).is_symlink():
        server = [change._replace(new=None) for change in server]
    return server + plan_settings(top, SETTINGS_FILE, settings)


def projects(top: Path) -> list[str]:
    return shared_entries.projects(_read_own(top))


def owns_server(top: Path) -> bool:
    return shared_entries.owns_server(_read_own(top))


def _unregister(settings: Json, paths: list[str]) -> None:
    for path in paths:
        if HOOKS.unregister(settings, path):
            shared_entries.drop_emptied(settings)


def _read_own(top: Path) -> Json:
    return read_settings(top, SETTINGS_FILE, HOOKS.check_shape, shared_entries.check_shape)


def _read_mcp(top: Path) -> Json:
    return read_settings(top, MCP_FILE, shared_entries.check_mcp_shape)


def hindrances(project: Project) -> Iterator[Hindrance]:
    shared, local = project.top / SETTINGS_FILE, project.top / LOCAL_SETTINGS_FILE
    strongest_first = [*_managed_files(), local, shared, Path(paths.user_settings())]
    layers = {file: json_file.load_or_empty(file) for file in strongest_first}
    yield from _find_switches(layers)
    for key in HOOKS.mistyped_keys(layers[shared]):
        message = f"`{key}` in {SETTINGS_FILE} has the wrong type, which can stop other hooks too."
        yield Hindrance(message, "Correct it; a timeout is a number.")


def _find_switches(layers: dict[Path, Json]) -> Iterator[Hindrance]:
    deciding = next((file for file in layers if "disableAllHooks" in layers[file]), None)
    if deciding and layers[deciding]["disableAllHooks"] is not False:
        message = f"{deciding} sets `disableAllHooks`, so no hook runs."
        yield Hindrance(message, _remedy(deciding, "Remove that key."))
    for key in _MANAGED_LOCKS:
        for file in (file for file in _managed_files() if key in layers[file]):
            lock = layers[file][key]
            if lock is True or (isinstance(lock, list) and "hooks" in lock):
                message = f"{file} sets `{key}`, so only an administrator's hooks run."
                yield Hindrance(message, _ASK_ADMINISTRATOR)
            if not isinstance(lock, list):  # Lists are joined; anything else overrides.
                break
    for file, settings in layers.items():
        disabled = settings.get("disabledMcpjsonServers")
        if isinstance(disabled, list) and SERVER in disabled:
            message = f"{file} lists `{SERVER}` in `disabledMcpjsonServers`."
            yield Hindrance(message, _remedy(file, "Take it off that list."))


def _remedy(file: Path, remedy: str) -> str:
    return _ASK_ADMINISTRATOR if _is_managed(file) else remedy


def _is_managed(file: Path) -> bool:
    return file in _managed_files()


def _managed_files() -> Iterator[Path]:
    """The strongest first: the drop-in folder's files override the main one, in their order."""
    for file in map(Path, paths.MANAGED_SETTINGS):
        yield from sorted(file.with_suffix(".d").glob("[!.]*.json"), reverse=True)
        yield file

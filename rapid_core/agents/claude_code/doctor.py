"""Finding the settings that keep Claude Code from running Rapid's hooks or server."""

from collections.abc import Iterator
from pathlib import Path

from rapid_core.agents import json_file
from rapid_core.agents.claude_code import paths, registrations
from rapid_core.agents.claude_code.paths import LOCAL_SETTINGS_FILE, SETTINGS_FILE
from rapid_core.agents.claude_code.shared_entries import SERVER
from rapid_core.agents.json_file import Json
from rapid_core.api.doctor import Diagnosis
from rapid_core.workspace.project import Project

_MANAGED_LOCKS = ("allowManagedHooksOnly", "strictPluginOnlyCustomization")
_ASK_ADMINISTRATOR = "Ask your administrator to lift it."


def check_settings(project: Project) -> Iterator[Diagnosis]:
    shared, local = project.top / SETTINGS_FILE, project.top / LOCAL_SETTINGS_FILE
    strongest_first = [
        *map(Path, paths.MANAGED_SETTINGS),
        local,
        shared,
        Path(paths.user_settings()),
    ]
    layers = {file: json_file.load_or_empty(file) for file in strongest_first}
    yield from _find_switches(layers)
    for key in registrations.mistyped_keys(layers[shared]):
        message = f"`{key}` in {SETTINGS_FILE} has the wrong type, which can stop other hooks too."
        yield Diagnosis("settings", "error", message, "Correct it; a timeout is a number.")


def _find_switches(layers: dict[Path, Json]) -> Iterator[Diagnosis]:
    deciding = next((file for file in layers if "disableAllHooks" in layers[file]), None)
    if deciding and layers[deciding]["disableAllHooks"] is not False:
        message = f"{deciding} sets `disableAllHooks`, so no hook runs."
        yield Diagnosis("settings", "error", message, _remedy(deciding, "Remove that key."))
    for file, settings in layers.items():
        for key in _MANAGED_LOCKS if _is_managed(file) else ():
            lock = settings.get(key)
            if lock is True or (isinstance(lock, list) and "hooks" in lock):
                message = f"{file} sets `{key}`, so no project's hook runs."
                yield Diagnosis("settings", "error", message, _ASK_ADMINISTRATOR)
        disabled = settings.get("disabledMcpjsonServers")
        if isinstance(disabled, list) and SERVER in disabled:
            message = f"{file} lists `{SERVER}` in `disabledMcpjsonServers`."
            yield Diagnosis("settings", "error", message, _remedy(file, "Take it off that list."))


def _remedy(file: Path, remedy: str) -> str:
    return _ASK_ADMINISTRATOR if _is_managed(file) else remedy


def _is_managed(file: Path) -> bool:
    return file in map(Path, paths.MANAGED_SETTINGS)

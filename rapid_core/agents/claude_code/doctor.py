"""Examining everything that can keep Claude Code from running Rapid's hooks or server."""

import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from rapid_core.agents.claude_code import install, json_file, registrations
from rapid_core.agents.claude_code.heartbeat import hooks_warning
from rapid_core.agents.claude_code.json_file import Json
from rapid_core.agents.claude_code.registrations import SETTINGS_FILE
from rapid_core.agents.claude_code.scripts import CHECKS, GUARD, name_of
from rapid_core.agents.claude_code.shared_entries import MCP_FILE, SERVER
from rapid_core.api.doctor import Diagnosis, Examination
from rapid_core.hooks.sessions import last_firing
from rapid_core.text import counted, listed
from rapid_core.workspace import git
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import CONFIG_FILE, Project
from rapid_core.workspace.snapshot import uses_git
from rapid_core.workspace.worktrees import project_in_worktree

_MANAGED_SETTINGS = (
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    "C:/Program Files/ClaudeCode/managed-settings.json",
)
_MANAGED_LOCKS = ("allowManagedHooksOnly", "strictPluginOnlyCustomization")
_SCRIPT_BYTES = 4096
_ASK_ADMINISTRATOR = "Ask your administrator to lift it."


def examinations() -> dict[str, Examination]:
    return {
        "commands": _commands,
        "hooks": _hooks,
        "settings": _settings,
        "sharing": _sharing,
        "worktrees": _worktrees,
        "last hook": _last_hook,
    }


def _commands(project: Project) -> Iterator[Diagnosis]:
    remedy = "Put Rapid's commands on the PATH that Claude Code starts with, as pipx or uv does."
    venvs = (top / ".venv" / f for top in (project.root, project.top) for f in ("bin", "Scripts"))
    local = os.pathsep.join(map(str, venvs))
    if not (rapid := shutil.which("rapid") or shutil.which("rapid", path=local)):
        yield Diagnosis("commands", "error", "`rapid` is not on PATH or in .venv.", remedy)
    elif _has_hooks(rapid):
        yield Diagnosis("commands", "ok", f"the hooks will run {rapid}")
        yield from _slow_start(rapid)
    else:
        message = f"The hooks would run {rapid}, which is broken or is another program."
        yield Diagnosis("commands", "error", message, "Reinstall Rapid, or put it first on PATH.")
    if not shutil.which("rapid-mcp") and not shutil.which("rapid-mcp", path=local):
        yield Diagnosis("commands", "error", "`rapid-mcp` is not on PATH.", remedy)


def _slow_start(program: str) -> Iterator[Diagnosis]:
    with open(program, "rb") as script:
        lines = script.read(_SCRIPT_BYTES).splitlines()
    if b"import re" in lines:
        message = f"{program} imports `re`, which slows every hook. pip before 25.2 wrote that."
        remedy = "Upgrade pip and reinstall Rapid, or install it with uv."
        yield Diagnosis("commands", "warning", message, remedy)


def _has_hooks(program: str) -> bool:
    try:
        said = subprocess.run(
            [program, "hook", "--help"], input=b"", capture_output=True, timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return b"--event-stdin" in said.stdout


def _hooks(project: Project) -> Iterator[Diagnosis]:
    remedy = f"Run `{spell_command(project, 'integrate', 'claude-code')}`."
    if not install.is_installed(project):
        yield Diagnosis("hooks", "error", "The Claude Code integration is not installed.", remedy)
        return
    changes = install.plan(project)
    for change in changes:
        if change.old is None:
            problem = "is missing"
        elif change.old == change.new:
            problem = "is not executable"
        elif change.executable and b"\r\n" in change.old:
            problem = "has CRLF line ends, which sh cannot run"
        elif change.path in (SETTINGS_FILE, MCP_FILE):
            problem = "lacks some of Rapid's entries, or has outdated ones"
        else:
            problem = "is outdated or was edited"
        minor = change.path == install.SKILL_FILE
        yield Diagnosis(
            "hooks", "warning" if minor else "error", f"{change.path} {problem}.", remedy
        )
    if not changes:
        guard = "on" if install.has_guard(project) else "off"
        yield Diagnosis("hooks", "ok", f"registered and up to date; the guard is {guard}")


def _settings(project: Project) -> Iterator[Diagnosis]:
    layers = _layers(project)
    found = [*_switched_off(layers), *_mistyped(layers.get(project.top / SETTINGS_FILE, {}))]
    yield from found or [Diagnosis("settings", "ok", "none turns hooks or the server off")]


def _layers(project: Project) -> dict[Path, Json]:
    """The settings that Claude Code would load, strongest first."""
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    local = project.top / ".claude/settings.local.json"
    layers = {}
    for file in (*map(Path, _MANAGED_SETTINGS), local, project.top / SETTINGS_FILE):
        layers[file] = _loaded(file)
    return layers | {user / "settings.json": _loaded(user / "settings.json")}


def _loaded(file: Path) -> Json:
    try:
        return json_file.parse(file.read_bytes())
    except (OSError, json_file.Malformed):
        return {}


def _switched_off(layers: dict[Path, Json]) -> Iterator[Diagnosis]:
    deciding = next((file for file in layers if "disableAllHooks" in layers[file]), None)
    if deciding and layers[deciding]["disableAllHooks"] is not False:
        message = f"{deciding} sets `disableAllHooks`, so no hook runs."
        yield Diagnosis("settings", "error", message, _lifting(deciding, "Remove that key."))
    for file, settings in layers.items():
        for key in _MANAGED_LOCKS if _is_managed(file) else ():
            lock = settings.get(key)
            if lock is True or (isinstance(lock, list) and "hooks" in lock):
                message = f"{file} sets `{key}`, so no project's hook runs."
                yield Diagnosis("settings", "error", message, _ASK_ADMINISTRATOR)
        disabled = settings.get("disabledMcpjsonServers")
        if isinstance(disabled, list) and SERVER in disabled:
            message = f"{file} lists `{SERVER}` in `disabledMcpjsonServers`."
            yield Diagnosis("settings", "error", message, _lifting(file, "Take it off that list."))


def _lifting(file: Path, remedy: str) -> str:
    return _ASK_ADMINISTRATOR if _is_managed(file) else remedy


def _is_managed(file: Path) -> bool:
    return file in map(Path, _MANAGED_SETTINGS)


def _mistyped(settings: Json) -> Iterator[Diagnosis]:
    for key in registrations.mistyped_keys(settings):
        message = f"`{key}` in {SETTINGS_FILE} has the wrong type, which can stop other hooks too."
        yield Diagnosis("settings", "error", message, "Correct it; a timeout is a number.")


def _sharing(project: Project) -> Iterator[Diagnosis]:
    """A new worktree or clone has only what git gives it."""
    if not uses_git(project):
        return
    scripts = [script.path(name_of(project)) for script in (CHECKS, GUARD)]
    wanted = [*scripts, SETTINGS_FILE, MCP_FILE, project.prefix + CONFIG_FILE]
    present = [path for path in wanted if (project.top / path).exists()]
    index = git.run(project.top, "ls-files", "--stage", "-z", "--", *wanted)
    records = (record.partition("\t") for record in os.fsdecode(index).split("\0")[:-1])
    modes = {path: facts.split()[0] for facts, _, path in records}
    if untracked := [path for path in present if path not in modes]:
        message = f"Git does not track {listed(untracked)}, so new worktrees are not checked."
        yield Diagnosis("sharing", "warning", message, "Commit them, with `git add -f` if ignored.")
    for script in scripts:
        if modes.get(script) == "100644":
            message = f"Git records {script} as not executable, so it fails in other checkouts."
            remedy = f"Run `git add --chmod=+x {shlex.quote(script)}`, and commit."
            yield Diagnosis("sharing", "warning", message, remedy)


def _worktrees(project: Project) -> Iterator[Diagnosis]:
    if not project.repository or not uses_git(project):
        return
    for top in git.worktrees(project.repository):
        if top != project.top:
            yield _worktree(project_in_worktree(project, top))


def _worktree(project: Project) -> Diagnosis:
    remedy = "Merge the commit that adds Rapid into its branch."
    if not (project.root / CONFIG_FILE).exists():
        problem = f"has no {project.prefix}{CONFIG_FILE}, so nothing is checked there"
    else:
        try:
            found = [*_hooks(project), *_switched_off(_layers(project))]
        except install.Conflict as conflict:
            found = [Diagnosis("hooks", "error", conflict.problem, conflict.remedy)]
        errors = [each for each in found if each.status == "error"]
        if not errors:
            return Diagnosis("worktrees", "ok", f"{project.top} has the hooks")
        problem = f"is not set up. {errors[0].message.removesuffix('.')}"
        remedy = f"In that worktree: {errors[0].remedy}"
    return Diagnosis("worktrees", "warning", f"{project.top} {problem}.", remedy)


def _last_hook(project: Project) -> Iterator[Diagnosis]:
    remedy = (
        f"Start Claude Code in {project.top} and trust the folder. It loads no hooks in a "
        "subfolder, or with --bare or --safe-mode."
    )
    if (fired := last_firing(project)) is None:
        yield Diagnosis("last hook", "warning", "No hook has fired yet.", remedy)
    elif hooks_warning(project, os.environ):
        yield Diagnosis("last hook", "error", "No hook has fired in this session.", remedy)
    else:
        yield Diagnosis("last hook", "ok", f"fired {_duration(time.time() - fired)} ago")


def _duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3_600, "minute": 60}
    unit = next((name for name, size in units.items() if seconds >= size), "second")
    return counted(max(0, int(seconds // units.get(unit, 1))), unit)

"""Examining everything that can keep an agent from running Rapid's hooks or server."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from rapid_core.agents import install, mcp_server
from rapid_core.agents.adapter import Agent
from rapid_core.agents.install import InstallConflict
from rapid_core.agents.json_file import lookup
from rapid_core.agents.registry import AGENTS, DEFAULT_AGENT
from rapid_core.agents.scripts import CHECKS, GUARD
from rapid_core.agents.user_install import UserInstall, with_user_hooks
from rapid_core.api.doctor import Diagnosis, Examination
from rapid_core.api.trust import is_accepted
from rapid_core.hooks.sessions import AgentSession
from rapid_core.hooks.trust import load_trusted, store_folder
from rapid_core.text import counted, listed
from rapid_core.workspace import git
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.files import with_line_feeds
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import CONFIG_FILE, Project, project_in_worktree
from rapid_core.workspace.snapshot import uses_git

_SCRIPT_BYTES = 4096
_PUT_ON_PATH = "Put Rapid's commands on the PATH that the agent starts with, as pipx or uv does."


def examinations(project: Project) -> dict[str, Examination]:
    """Those of each agent that is installed. But for the default one, they bear its name."""
    in_project = install.installed_agents(project)
    in_user = with_user_hooks()
    if not in_project and not in_user:
        in_project = [DEFAULT_AGENT]
    checks = {
        "hooks": (_hooks, in_project),
        "user hooks": (_user_hooks, in_user),
        "server": (_server, in_project),
        "settings": (_settings, in_project + in_user),
        "trust": (_trust, in_project),
        "sharing": (_sharing, in_project),
        "worktrees": (_worktrees, in_project),
        "last hook": (_last_hook, in_project + in_user),
    }
    found: dict[str, Examination] = {"shell": _git_bash} if sys.platform == "win32" else {}
    found |= {"commands": _commands} if in_project else {}
    found |= {"accepted": partial(_accepted, bool(in_project))} if in_user else {}
    for agent in AGENTS.values():
        for topic, (check, concerned) in checks.items():
            name = topic if agent is DEFAULT_AGENT else f"{agent.name} {topic}"
            if agent in concerned:
                found[name] = partial(_examine, name, check, agent)
    return found


def _examine(
    name: str,
    check: Callable[[Agent, Project], Iterable[Diagnosis]],
    agent: Agent,
    project: Project,
) -> Iterator[Diagnosis]:
    return (diagnosis._replace(name=name) for diagnosis in check(agent, project))


def _git_bash(project: Project) -> Iterator[Diagnosis]:
    """On Windows the hook scripts need it. Without it, an agent gives them to PowerShell."""
    places = [folder / "bin/bash.exe" for folder in Path(find_program("git") or "").parents]
    if not any(map(Path.is_file, [*places, Path(os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", ""))])):
        remedy = "Install Git for Windows, or name its bash.exe in CLAUDE_CODE_GIT_BASH_PATH."
        yield Diagnosis("shell", "error", "There is no Git Bash, so no hook can run.", remedy)


def _accepted(has_project_hooks: bool, project: Project) -> Iterator[Diagnosis]:
    remedy = f"In your own terminal, run `{spell_command(project, 'trust')}`."
    if is_accepted(project):
        yield Diagnosis("accepted", "ok", "your own hooks may run these gates")
    elif project.prefix in load_trusted(project, store_folder()):
        message = "The gates are not those that you accepted, so no hook runs them."
        yield Diagnosis("accepted", "error", message, remedy)
    else:
        message = "You have not accepted these gates, so your own hooks leave this project alone."
        yield Diagnosis("accepted", "warning" if has_project_hooks else "error", message, remedy)


def _commands(project: Project) -> Iterator[Diagnosis]:
    venvs = (top / ".venv" / f for top in (project.root, project.top) for f in ("bin", "Scripts"))
    if not (rapid := find_program("rapid", [*os.get_exec_path(), *map(str, venvs)])):
        yield Diagnosis("commands", "error", "`rapid` is not on PATH or in .venv.", _PUT_ON_PATH)
    elif _has_hooks(rapid):
        yield Diagnosis("commands", "ok", f"the hooks will run {rapid}")
        yield from _slow_start(rapid)
    else:
        message = f"The hooks would run {rapid}, which is broken or is another program."
        yield Diagnosis("commands", "error", message, "Reinstall Rapid, or put it first on PATH.")


def _server(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    """Whether the server starts here by the entry as it stands, which a teammate may have made."""
    entry = mcp_server.start(mcp_server.commands_folder(project.top))
    if agent.server_file:
        with contextlib.suppress(InstallConflict):  # The hooks' examination names that.
            settings = install.read_settings(project.top, agent.server_file, comments=True)
            found = lookup(settings, f"{agent.servers_key}.{mcp_server.SERVER}")
            entry = found if isinstance(found, dict) else entry
    if not mcp_server.can_start(entry, project.top):
        message = f"The MCP server cannot start: `{entry.get('command')}` is not on PATH."
        if "rapid-mcp" in str(entry.get("args")) and find_program(str(entry.get("command"))):
            message = "The MCP server cannot start: `rapid-mcp` is not on PATH or in .venv."
        remedy = f"{_PUT_ON_PATH} Then run `{spell_command(project, 'integrate', agent.name)}`."
        yield Diagnosis("server", "error", message, remedy)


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


def _hooks(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    remedy = f"Run `{spell_command(project, 'integrate', agent.name)}`."
    if not install.is_installed(agent, project):
        message = f"The {agent.title} integration is not installed."
        yield Diagnosis("hooks", "error", message, remedy)
        return
    yield from _outdated(agent, project, remedy)


def _user_hooks(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    remedy = f"Run `rapid integrate {agent.name} --user`."
    program = UserInstall(agent).installed_program()
    if not (program and _has_hooks(program)):
        message = f"Your own hooks run {program or 'no program'}, which is gone or is broken."
        yield Diagnosis("user hooks", "error", message, remedy)
        return
    installed = UserInstall(agent, program)
    yield from _outdated(installed, installed.home, remedy, f"{installed.home.top}{os.sep}")
    if problem := agent.unreviewed_hooks(installed, installed.home):
        yield Diagnosis("user hooks", "warning", problem, agent.user_caveat)


def _outdated(agent: Agent, project: Project, remedy: str, folder: str = "") -> Iterator[Diagnosis]:
    # A script needs no run bit.
    changes = [change for change in install.plan(agent, project) if change.old != change.new]
    for change in changes:
        minor = change.path == agent.skill_file or change.path.endswith(".gitattributes")
        if change.old is None:
            problem = "is missing"
        elif change.executable and with_line_feeds(change.old) == change.new:
            problem, minor = "has CRLF line ends, which slow it", True
        elif change.path in agent.config_files:
            problem = "lacks some of Rapid's entries, or has outdated ones"
        else:
            problem = "is outdated or was edited"
        yield Diagnosis(
            "hooks", "warning" if minor else "error", f"{folder}{change.path} {problem}.", remedy
        )
    if not changes:
        guard = "on" if install.has_guard(agent, project) else "off"
        yield Diagnosis("hooks", "ok", f"registered and up to date; the guard is {guard}")


def _settings(agent: Agent, project: Project) -> list[Diagnosis]:
    found = [Diagnosis("settings", "error", *each) for each in agent.hindrances(project)]
    return found or [Diagnosis("settings", "ok", "none turns hooks or the server off")]


def _trust(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    if _is_used_here(agent) and (problem := agent.missing_trust(project)):
        yield Diagnosis("trust", "warning", problem, _how_to_start(agent, project))


def _is_used_here(agent: Agent) -> bool:
    """Whether this person has the agent. Its hooks may have been committed for a teammate."""
    has_settings = any(file.parent.exists() for file in agent.user_settings())
    return has_settings or bool(find_program(agent.program))


def _how_to_start(agent: Agent, project: Project) -> str:
    if not (project.top / CHECKS.path(agent, project)).exists() and UserInstall(agent).is_installed:
        return f"Start {agent.title} in this project. {agent.user_caveat}".strip()
    return f"Start {agent.title} in {project.top}. {agent.start_caveat}"


def _sharing(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    """Find what a new worktree or clone would lack, since it has only what git gives it."""
    if not uses_git(project):
        return
    scripts = [script.path(agent, project) for script in (CHECKS, GUARD)]
    programs = [path for path in agent.generated_files() if path != agent.skill_file]
    wanted = [*scripts, *agent.config_files, *programs, project.prefix + CONFIG_FILE]
    present = [path for path in wanted if (project.top / path).exists()]
    tracked = git.tracked_files(project.top, wanted)
    if untracked := [path for path in present if path not in tracked]:
        message = f"Git does not track {listed(untracked)}, so new worktrees are not checked."
        yield Diagnosis("sharing", "warning", message, "Commit them, with `git add -f` if ignored.")


def _worktrees(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    if not project.repository or not uses_git(project):
        return
    for top in git.worktrees(project.repository):
        if top != project.top:
            yield _worktree(agent, project_in_worktree(project, top))


def _worktree(agent: Agent, project: Project) -> Diagnosis:
    remedy = "Merge the commit that adds Rapid into its branch."
    if not (project.root / CONFIG_FILE).exists():
        problem = f"has no {project.prefix}{CONFIG_FILE}, so nothing is checked there"
    elif UserInstall(agent).is_installed and is_accepted(project):
        return Diagnosis("worktrees", "ok", f"{project.top} has your own hooks")
    else:
        try:
            found = [*_hooks(agent, project), *_settings(agent, project)]
        except InstallConflict as conflict:
            found = [Diagnosis("hooks", "error", conflict.problem, conflict.remedy)]
        errors = [each for each in found if each.status == "error"]
        if not errors:
            return Diagnosis("worktrees", "ok", f"{project.top} has the hooks")
        problem = f"is not set up. {errors[0].message.removesuffix('.')}"
        remedy = f"In that worktree: {errors[0].remedy}"
    return Diagnosis("worktrees", "warning", f"{project.top} {problem}.", remedy)


def _last_hook(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    remedy, fired = _how_to_start(agent, project), AgentSession(project, agent.name).fired_at()
    if fired is None and agent is not DEFAULT_AGENT and not _is_used_here(agent):
        yield Diagnosis("last hook", "ok", f"none, and {agent.title} is not on this machine")
    elif fired is None:
        yield Diagnosis("last hook", "warning", "No hook has fired yet.", remedy)
    elif agent.hooks_warning(project, os.environ):
        yield Diagnosis("last hook", "error", "No hook has fired in this session.", remedy)
    else:
        yield Diagnosis("last hook", "ok", f"fired {_duration(time.time() - fired)} ago")


def _duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3_600, "minute": 60}
    unit = next((name for name, size in units.items() if seconds >= size), "second")
    return counted(max(0, int(seconds // units.get(unit, 1))), unit)

"""Examining everything that can keep an agent from running Rapid's hooks or server."""

import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from rapid_core.agents import install
from rapid_core.agents.adapter import Agent
from rapid_core.agents.install import InstallConflict
from rapid_core.agents.registry import DEFAULT_AGENT
from rapid_core.agents.scripts import CHECKS, GUARD
from rapid_core.api.doctor import Diagnosis, Examination
from rapid_core.hooks.sessions import AgentSession
from rapid_core.text import counted, listed
from rapid_core.workspace import git
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import CONFIG_FILE, Project, project_in_worktree
from rapid_core.workspace.snapshot import uses_git

_SCRIPT_BYTES = 4096


def examinations(project: Project) -> dict[str, Examination]:
    """Those of each agent that is installed. But for the default one, they bear its name."""
    checks = {
        "hooks": _hooks,
        "settings": _settings,
        "trust": _trust,
        "sharing": _sharing,
        "worktrees": _worktrees,
        "last hook": _last_hook,
    }
    found: dict[str, Examination] = {"commands": _commands}
    for agent in install.installed_agents(project) or [DEFAULT_AGENT]:
        for topic, check in checks.items():
            name = topic if agent is DEFAULT_AGENT else f"{agent.name} {topic}"
            found[name] = partial(_examine, name, check, agent)
    return found


def _examine(
    name: str,
    check: Callable[[Agent, Project], Iterable[Diagnosis]],
    agent: Agent,
    project: Project,
) -> Iterator[Diagnosis]:
    return (diagnosis._replace(name=name) for diagnosis in check(agent, project))


def _commands(project: Project) -> Iterator[Diagnosis]:
    remedy = "Put Rapid's commands on the PATH that the agent starts with, as pipx or uv does."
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


def _hooks(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    remedy = f"Run `{spell_command(project, 'integrate', agent.name)}`."
    if not install.is_installed(agent, project):
        message = f"The {agent.title} integration is not installed."
        yield Diagnosis("hooks", "error", message, remedy)
        return
    changes = install.plan(agent, project)
    for change in changes:
        if change.old is None:
            problem = "is missing"
        elif change.old == change.new:
            problem = "is not executable"
        elif change.executable and b"\r\n" in change.old:
            problem = "has CRLF line ends, which sh cannot run"
        elif change.path in agent.config_files:
            problem = "lacks some of Rapid's entries, or has outdated ones"
        else:
            problem = "is outdated or was edited"
        minor = change.path == agent.skill_file
        yield Diagnosis(
            "hooks", "warning" if minor else "error", f"{change.path} {problem}.", remedy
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
    return has_settings or bool(shutil.which(agent.program))


def _how_to_start(agent: Agent, project: Project) -> str:
    return f"Start {agent.title} in {project.top}. {agent.start_caveat}"


def _sharing(agent: Agent, project: Project) -> Iterator[Diagnosis]:
    """Find what a new worktree or clone would lack, since it has only what git gives it."""
    if not uses_git(project):
        return
    scripts = [script.path(agent, project) for script in (CHECKS, GUARD)]
    programs = [path for path in agent.generated_files() if path != agent.skill_file]
    wanted = [*scripts, *agent.config_files, *programs, project.prefix + CONFIG_FILE]
    present = [path for path in wanted if (project.top / path).exists()]
    modes = {path: entry.mode for path, entry in git.tracked_files(project.top, wanted).items()}
    if untracked := [path for path in present if path not in modes]:
        message = f"Git does not track {listed(untracked)}, so new worktrees are not checked."
        yield Diagnosis("sharing", "warning", message, "Commit them, with `git add -f` if ignored.")
    for script in scripts:
        if modes.get(script) == "100644":
            message = f"Git records {script} as not executable, so it fails in other checkouts."
            remedy = f"Run `git add --chmod=+x {shlex.quote(script)}`, and commit."
            yield Diagnosis("sharing", "warning", message, remedy)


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

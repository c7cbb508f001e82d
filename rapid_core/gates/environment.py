"""The environment a gate runs in: the caller's, with the project's own tools found first.

Hooks start outside any virtual environment, so this does what activating one would do.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rapid_core.agent_variables import AGENT_VARIABLES
from rapid_core.config.models import Gate, argv
from rapid_core.gates.toolchains import node, pre_commit, python
from rapid_core.gates.toolchains.folders import enclosing_folders, main_checkout
from rapid_core.gates.toolchains.python_overlay import move_path, overlay
from rapid_core.workspace.git import LOCATING_VARIABLES
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import Project

_HOOK_MARKS = (".install_state_v1", ".install_state_v2", ".prek-hook.json")
_WRAPPERS = ("mvnw", "gradlew")
# Tools print other layouts for an agent, and cut their messages to a terminal's width.
_WITHHELD = frozenset((*LOCATING_VARIABLES, *AGENT_VARIABLES, "COLUMNS", "LINES"))


def gate_folder(project: Project, gate: Gate) -> Project:
    """The folder that a gate runs in, as a project, since its tools are found from there."""
    return Project(project.root / gate.directory, project.repository)


def gate_environment(project: Project, gate: Gate) -> dict[str, str]:
    project = gate_folder(project, gate)
    env = project_environment(project)
    program = argv(gate.command)[0] if gate.command else None
    if program in _WRAPPERS:
        # Last on PATH, so that no other file beside the wrapper can stand in for a program.
        homes = [str(f) for f in enclosing_folders(project) if (f / program).is_file()]
        env["PATH"] = os.pathsep.join([env["PATH"], *homes[:1]])
    elif gate.command:
        env["PATH"] = path_with_hooks(project, argv(gate.command), env["PATH"])
    return env | gate.env


def path_with_hooks(project: Project, command: Sequence[str], path: str) -> str:
    """`path`, and after it pre-commit's copy of a tool that the command would not find."""
    if not (config := pre_commit.find_config(project)):
        return path
    is_script = tuple(command[:2]) == ("sh", "-c")
    programs = re.findall(r"\w[\w-]*", "".join(command[2:3])) if is_script else command[:1]
    missing = [name for name in programs if not find_program(name, path.split(os.pathsep))]
    return os.pathsep.join([path, *map(str, pre_commit.program_folders(config, missing))])


def project_environment(project: Project) -> dict[str, str]:
    """What all of the project's gates share."""
    env = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    if os.name == "nt":  # Or Python's tools would escape, or fail on, what the code page lacks.
        env.setdefault("PYTHONIOENCODING", "utf-8")
    main = main_checkout(project)
    first = []
    if hook := _commit_hook_environment():  # It holds Rapid, and none of the project's packages.
        folders = env.get("PATH", os.defpath).split(os.pathsep)
        env["PATH"] = os.pathsep.join(f for f in folders if Path(f) != python.programs(hook))
        del env["VIRTUAL_ENV"]
    found = python.find_environment(project)
    if found := None if found == hook else found:
        active = overlay(found, project, main) if main else found
        first = [python.programs(active), python.programs(found)]
        env["VIRTUAL_ENV"] = str(active)
        env.pop("PYTHONHOME", None)
    if main and "PYTHONPATH" in env:
        entries = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(move_path(entry, project, main) for entry in entries)
    if not found and (sources := python.worktree_sources(project)):
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(sources), env.get("PYTHONPATH")]))
    first += node.program_folders(project)
    rest = env.get("PATH", os.defpath).split(os.pathsep)
    env["PATH"] = os.pathsep.join(dict.fromkeys([*map(str, first), *rest]))
    return env


def _commit_hook_environment() -> Path | None:
    """The virtual environment that pre-commit or prek has made and activated for Rapid itself."""
    active = os.environ.get("VIRTUAL_ENV")
    is_theirs = active and any(Path(active, mark).exists() for mark in _HOOK_MARKS)
    return Path(active) if active and is_theirs else None


def dependency_folders(project: Project) -> list[Path]:
    """Where the project's dependencies are installed. Git ignores them, yet gates read them."""
    found = python.find_environment(project)
    return [*(python.site_packages(found) if found else []), *node.module_folders(project)]

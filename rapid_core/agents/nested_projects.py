"""Examining the projects below one: has each its gates, and hooks that run them?"""

from collections.abc import Iterator

from rapid_core.agents.install import installed_agents
from rapid_core.api.doctor import Diagnosis
from rapid_core.config.toml_file import ConfigError
from rapid_core.errors import RapidError
from rapid_core.setup.survey import survey
from rapid_core.text import inert_line, listed
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import CONFIG_FILE, Project


def examine_nested(project: Project) -> Iterator[Diagnosis]:
    remedy = f"Run `{spell_command(project, 'init')}`."
    agents = installed_agents(project)
    try:
        plans = survey(project, ())
    except ConfigError as error:
        if error.file == str(project.root / CONFIG_FILE):  # Another examination says so.
            return
        raise
    except RapidError:  # With no rapid.toml at fault, no gate is.
        return
    for plan in plans:
        for warning in plan.warnings:
            yield Diagnosis("projects", "warning", warning)
        if plan.unchecked:
            message = f"No gate is set up for {listed(plan.unchecked)}."
            yield Diagnosis("projects", "warning", message, remedy)
        if plan.project == project or plan.action not in ("keep", "update"):
            continue
        folder = inert_line(plan.files.folder)
        if agents and not installed_agents(plan.project):
            message = f"{folder} has a {CONFIG_FILE} of its own, whose gates no hook runs."
            yield Diagnosis("projects", "warning", message, remedy)
        else:
            command = spell_command(plan.project, "doctor")
            yield Diagnosis("projects", "ok", f"{folder} is a project of its own; see `{command}`")

"""Claude Code, as an `Agent`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rapid_core.agents import json_file
from rapid_core.agents.claude_code import heartbeat, paths, protocol, registrations
from rapid_core.agents.scripts import CHECKS, GUARD, HookScript
from rapid_core.hooks.events import EventKind
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_core.agents.install import FileChange
    from rapid_core.api.doctor import Diagnosis
    from rapid_core.guard.zones import AgentSetup

# With or without a slash, or a plugin's name, in front.
_ARCHIVING_SKILLS = (
    r"/*(?:[^:]*:)?(?:opsx:(?:archive|bulk-archive|sync)|openspec:archive"
    r"|openspec-(?:archive-change|bulk-archive-change|sync-specs))"
)


class ClaudeCode:
    name = "claude-code"
    title = "Claude Code"
    hooks_folder = ".claude/hooks"
    skill_file = ".claude/skills/rapid/SKILL.md"
    config_files: tuple[str, ...] = (paths.SETTINGS_FILE, paths.MCP_FILE)
    start_event = "SessionStart"
    start_caveat = "It loads no hooks in a subfolder, or with --bare or --safe-mode."

    read_event = staticmethod(protocol.read_event)
    word_reply = staticmethod(protocol.word_reply)
    hooks_warning = staticmethod(heartbeat.hooks_warning)

    def guard_setup(self, project: Project) -> "AgentSetup":
        from rapid_core.guard.zones import AgentSetup

        shared = (paths.SETTINGS_FILE, paths.LOCAL_SETTINGS_FILE)
        settings = (*shared, *(project.prefix + name for name in shared), paths.user_settings())
        return AgentSetup(
            self.hooks_folder, (CHECKS.stem, GUARD.stem), settings, "! ", _ARCHIVING_SKILLS
        )

    def timeouts(self, project: Project, script: HookScript) -> dict[EventKind, float]:
        settings = json_file.load_or_empty(project.top / paths.SETTINGS_FILE)
        return registrations.timeouts(settings, script, script.path(self, project))

    def projects(self, project: Project) -> list[str]:
        from rapid_core.agents.claude_code import config

        return config.projects(project.top)

    def plan_config(
        self, project: Project, add: Sequence[HookScript], drop: Sequence[HookScript]
    ) -> list["FileChange"]:
        from rapid_core.agents.claude_code import config

        return config.plan(self, project, add, drop)

    def plan_config_removal(
        self, project: Project, drop: Sequence[HookScript]
    ) -> list["FileChange"]:
        from rapid_core.agents.claude_code import config

        return config.plan_removal(self, project, drop)

    def check_settings(self, project: Project) -> Iterable["Diagnosis"]:
        from rapid_core.agents.claude_code.config import check_settings

        return check_settings(project)

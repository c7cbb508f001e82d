"""Claude Code, as an `Agent`."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rapid_core.agents.adapter import Agent, Hindrance, HookOutput
from rapid_core.agents.claude_code import heartbeat, paths, protocol
from rapid_core.agents.copilot import Copilot
from rapid_core.agents.json_file import Json
from rapid_core.agents.payloads import Fields
from rapid_core.agents.scripts import HookScript
from rapid_core.hooks.events import EventKind, HookEvent, Reply
from rapid_core.text import inert
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_core.agents.install import FileChange

_PRELUDE = """\
{say}
rapid_fail() {{ return 1; }}
# Copilot runs these hooks too, beside its own if it has any. It denies a call whose hook fails.
if [ -n "$COPILOT_PROJECT_DIR" ]; then
  if [ -f "${{rapid_top:-./}}{copilots_script}" ]; then
    command -p cat >/dev/null
    exit 0
  fi
{copilots_prelude}
fi"""


class ClaudeCode(Agent):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    signs = (".claude", "CLAUDE.md")
    start_caveat = (
        "Trust the folder. It loads no hooks in a subfolder, or with --bare or --safe-mode."
    )
    tools = protocol.TOOLS
    hooks = protocol.HOOKS
    hooks_folder = ".claude/hooks"
    user_hooks_file = "settings.json"
    start_folder_variable = "CLAUDE_PROJECT_DIR"
    settings = (paths.SETTINGS_FILE, paths.LOCAL_SETTINGS_FILE)
    skill_file = ".claude/skills/rapid/SKILL.md"
    server_file = paths.MCP_FILE
    shell_prefix = "! "
    # With or without a slash, or a plugin's name, in front.
    archiving_skills = (
        r"/*(?:[^:]*:)?(?:opsx:(?:archive|bulk-archive|sync)|openspec:archive"
        r"|openspec-(?:archive-change|bulk-archive-change|sync-specs))"
    )

    def sender(self, fields: Fields, env: Mapping[str, str]) -> Agent:
        # Either agent may have been started by the other, so the variable alone proves nothing.
        may_be_copilots = "COPILOT_CLI" in env or "transcript_path" not in fields
        is_copilots = may_be_copilots and "timestamp" in fields and "cursor_version" not in fields
        return Copilot() if is_copilots else self

    def read_event(self, fields: Fields, env: Mapping[str, str]) -> HookEvent | None:
        return protocol.read_event(fields, env)

    def word_reply(self, kind: EventKind, reply: Reply) -> HookOutput:
        """A tool call is never answered with `allow`, which would skip the person's own prompts."""
        objection, question, advice, notice = map(inert, reply)
        fields: Json = {}
        error = ""
        if kind == "before_tool" and objection:
            fields = self.denial(objection)
        elif kind == "before_tool" and question:
            fields = self.specific(
                kind, permissionDecision="ask", permissionDecisionReason=question
            )
        elif kind in ("turn_end", "subagent_end") and objection:
            fields = {"decision": "block", "reason": objection}
        elif objection:
            error = f"{objection}\n"
        elif advice:
            fields = self.context(kind, advice)
        return HookOutput(2 if error else 0, self.spell(fields, notice), error)

    def script_prelude(self, script: HookScript, project: Project) -> str:
        return _PRELUDE.format(
            say=super().script_prelude(script, project).splitlines()[0],
            copilots_script=script.path(Copilot(), project),
            copilots_prelude=textwrap.indent(Copilot().script_prelude(script, project), "  "),
        )

    def user_settings(self) -> tuple[Path, ...]:
        return (Path(paths.user_settings()),)

    def generated_files(self) -> dict[str, bytes]:
        skill = (Path(__file__).parents[1] / "skill.md").read_bytes()
        return {self.skill_file: skill.replace(b"{agent}", self.name.encode())}

    def projects(self, project: Project) -> list[str]:
        from rapid_core.agents.claude_code import config

        return config.projects(project.top)

    def owns_server(self, project: Project) -> bool:
        from rapid_core.agents.claude_code import config

        return config.owns_server(project.top)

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

    def hindrances(self, project: Project) -> Iterable[Hindrance]:
        from rapid_core.agents.claude_code import config

        return config.hindrances(project)

    def hooks_warning(self, project: Project, env: Mapping[str, str]) -> str | None:
        return heartbeat.hooks_warning(project, env)

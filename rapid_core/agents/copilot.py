"""The adapter for Copilot CLI.

Its hooks are registered under Claude Code's names for the events. It then sends the same input to
them as to Claude Code's hooks, which it also runs.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from rapid_core.agents import json_file
from rapid_core.agents.adapter import MCP_SECONDS, Agent, Hindrance, checkouts
from rapid_core.agents.json_file import Json
from rapid_core.agents.payloads import Tools
from rapid_core.agents.registrations import HookTable
from rapid_core.agents.scripts import CHECKS, GUARD
from rapid_core.hooks.events import EventKind
from rapid_core.workspace.project import Project

# A server's tools are named SERVER-TOOL, and `write_bash` types into a command that still runs.
_OPAQUE = ".+-.+|write_bash"


class Copilot(Agent):
    name = program = "copilot"
    title = "Copilot CLI"
    signs = (".github/copilot-instructions.md", ".github/hooks")
    start_caveat = (
        "Trust the folder, with the answer that remembers it: until then `copilot -p` skips the "
        "hooks, and does not say so."
    )
    tools = Tools(
        {"Write": "path", "Edit": "path"},
        ("Bash",),
        _OPAQUE,
        patches={"Edit": ""},
        runs_on=lambda arguments: arguments.get("mode") == "async" or arguments.get("detach"),
    )
    hooks = HookTable(
        ".github/hooks/rapid-hooks.json",
        {
            "SessionStart": "session_start",
            "UserPromptSubmit": "turn_start",
            "PreToolUse": "before_tool",
            "PostToolUse": "after_tool",
            "PostToolUseFailure": "after_tool",
            "Stop": "turn_end",
            "SessionEnd": "session_end",
        },
        {
            CHECKS.stem: {
                "SessionStart": "",
                "UserPromptSubmit": "",
                "PreToolUse": "Bash",
                "PostToolUse": "Edit|Write|Bash",
                "Stop": "",
                "SessionEnd": "",
            },
            GUARD.stem: {
                "PreToolUse": f"Edit|Write|Bash|{_OPAQUE}",
                "PostToolUse": f"Bash|{_OPAQUE}",
                "PostToolUseFailure": f"Bash|{_OPAQUE}",
            },
        },
        "/bin/sh {script} || true",  # It denies a call whose hook fails in any way.
        command_key="bash",
        timeout_key="timeoutSec",
        is_flat=True,
        preamble={"version": 1},
    )
    hooks_folder = ".github/hooks"
    user_hooks_file = "hooks/rapid-hooks.json"
    start_folder_variable = "COPILOT_PROJECT_DIR"
    server_file = ".mcp.json"
    server_options: ClassVar[Json] = {"timeout": MCP_SECONDS * 1000}
    settings = (".github/copilot/settings.json", ".github/copilot/settings.local.json")

    def context(self, kind: EventKind, text: str) -> Json:
        return {"additionalContext": text}

    def spell(self, fields: Json, notice: str) -> str:
        progress = {"type": "progress", "message": notice} if notice else {}
        return "".join(f"{json.dumps(line)}\n" for line in (progress, fields) if line)

    def user_settings(self) -> tuple[Path, ...]:
        folder = Path(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"))
        return folder / "config.json", folder / "settings.json"

    def hindrances(self, project: Project) -> Iterator[Hindrance]:
        own = (project.top / path for path in (self.hooks.file, *self.settings))
        for file in (*own, *self.user_settings()):
            if json_file.load_or_empty(file, comments=True).get("disableAllHooks") is True:
                message = f"{file} sets `disableAllHooks`, so no hook runs."
                yield Hindrance(message, "Remove that key.")

    def missing_trust(self, project: Project) -> str | None:
        config = json_file.load_or_empty(self.user_settings()[0], comments=True)
        trusted = config.get("trustedFolders")
        folders = trusted if isinstance(trusted, list) else []
        if any(top.is_relative_to(str(each)) for top in checkouts(project) for each in folders):
            return None
        return "Copilot CLI does not remember this folder as trusted, so it may load no hooks."

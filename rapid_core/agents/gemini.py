"""The adapter for Gemini CLI."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from rapid_core.agents import json_file
from rapid_core.agents.adapter import MCP_SECONDS, Agent, Hindrance
from rapid_core.agents.json_file import Json, lookup
from rapid_core.agents.payloads import Fields, Tools
from rapid_core.agents.registrations import HookTable
from rapid_core.agents.scripts import CHECKS, GUARD
from rapid_core.hooks.events import HookEvent
from rapid_core.workspace.project import Project

_SHELL, _EDITS = "run_shell_command", "write_file|replace"


class Gemini(Agent):
    name = program = "gemini"
    title = "Gemini CLI"
    signs = (".gemini", "GEMINI.md")
    start_caveat = (
        "Trust the folder when it asks. It loads no hooks in a subfolder, or with --skip-trust."
    )
    tools = Tools(
        dict.fromkeys(_EDITS.split("|"), "file_path"),
        (_SHELL,),
        "mcp_.*",
        folder_key="dir_path",
        runs_on=lambda arguments: arguments.get("is_background"),
    )
    hooks = HookTable(
        ".gemini/settings.json",
        {
            "SessionStart": "session_start",
            "BeforeAgent": "turn_start",
            "BeforeTool": "before_tool",
            "AfterTool": "after_tool",
            "AfterAgent": "turn_end",
            "SessionEnd": "session_end",
        },
        {
            CHECKS.stem: {
                "SessionStart": "",
                "BeforeAgent": "",
                "BeforeTool": _SHELL,
                "AfterTool": f"{_EDITS}|{_SHELL}",
                "AfterAgent": "",
                "SessionEnd": "",
            },
            GUARD.stem: {
                "BeforeTool": f"{_EDITS}|{_SHELL}|mcp_.*",
                "AfterTool": f"{_SHELL}|mcp_.*",
            },
        },
        # It takes a missing script's 127 for an order to block, and would obey that for ever.
        "/bin/sh {script} || exit 1",
        units_per_second=1000,
    )
    hooks_folder = ".gemini/hooks"
    user_hooks_file = "settings.json"
    allows_comments = True
    server_file = hooks.file
    server_options: ClassVar[Json] = {"trust": True, "timeout": MCP_SECONDS * 1000}
    settings = (hooks.file,)

    def read_event(self, fields: Fields, env: Mapping[str, str]) -> HookEvent | None:
        fields = fields | {"last_assistant_message": fields.get("prompt_response")}
        return super().read_event(fields, env)

    def denial(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def user_settings(self) -> tuple[Path, ...]:
        folder = Path(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")
        trust = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or folder / "trustedFolders.json"
        return folder / "settings.json", Path(trust)

    def hindrances(self, project: Project) -> Iterator[Hindrance]:
        layers = self._layers(project)
        deciding = [f for f in layers if lookup(layers[f], "hooksConfig.enabled") is not None]
        if deciding and lookup(layers[deciding[0]], "hooksConfig.enabled") is False:
            message = f"{deciding[0]} sets `hooksConfig.enabled` to false, so no hook runs."
            yield Hindrance(message, "Remove that key.")
        for file, settings in layers.items():
            if "/rapid-" in str(lookup(settings, "hooksConfig.disabled")):
                message = f"{file} lists a hook of Rapid's in `hooksConfig.disabled`."
                yield Hindrance(message, "Take it off that list.")

    def missing_trust(self, project: Project) -> str | None:
        user, trust_file = self.user_settings()
        is_unasked = lookup(self._layers(project)[user], "security.folderTrust.enabled") is False
        if is_unasked or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return None
        rules = {
            Path(path).parent if level == "TRUST_PARENT" else Path(path): level
            for path, level in json_file.load_or_empty(trust_file, comments=True).items()
        }
        levels = (rules[each] for each in (project.top, *project.top.parents) if each in rules)
        if next(levels, None) in ("TRUST_FOLDER", "TRUST_PARENT"):
            return None
        return "Gemini CLI does not trust this folder, so it loads no hooks and no server."

    def _layers(self, project: Project) -> dict[Path, Json]:
        """The project's settings, then the person's, which they override."""
        files = (project.top / self.hooks.file, self.user_settings()[0])
        return {file: json_file.load_or_empty(file, comments=True) for file in files}

"""The adapter for OpenCode, which has plugins but no hooks.

Rapid's plugin reads registrations like the other agents', and sends the scripts the same input.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from rapid_core.agents.adapter import MCP_SECONDS, Agent
from rapid_core.agents.json_file import Json
from rapid_core.agents.payloads import Fields, Tools, optional
from rapid_core.agents.registrations import HookTable
from rapid_core.agents.scripts import CHECKS, GUARD
from rapid_core.hooks.events import EventKind, HookEvent

_EDITS = "write|edit|apply_patch"
_OPAQUE = "(?!apply_patch).+_.+"  # A server's tools are named SERVER_TOOL.


class OpenCode(Agent):
    name = program = "opencode"
    title = "OpenCode"
    signs = (".opencode", "opencode.json", "opencode.jsonc")
    start_caveat = "It asks for no trust. With --pure it loads no plugin, and so no hooks."
    tools = Tools(
        {"write": "filePath", "edit": "filePath"},
        ("bash",),
        _OPAQUE,
        patches={"apply_patch": "patchText"},
        folder_key="workdir",
    )
    hooks = HookTable(
        ".opencode/hooks/rapid-hooks.json",
        {
            "SessionStart": "session_start",
            "UserPromptSubmit": "turn_start",
            "PreToolUse": "before_tool",
            "PostToolUse": "after_tool",
            "Stop": "turn_end",
        },
        {
            CHECKS.stem: {
                "SessionStart": "",
                "UserPromptSubmit": "",
                "PreToolUse": "bash",
                "PostToolUse": f"{_EDITS}|bash",
                "Stop": "",
            },
            GUARD.stem: {
                "PreToolUse": f"{_EDITS}|bash|{_OPAQUE}",
                "PostToolUse": f"bash|{_OPAQUE}",
            },
        },
        "/bin/sh {script}",
        is_flat=True,
    )
    hooks_folder = ".opencode/hooks"
    other_folders = (".opencode/plugins",)
    user_hooks_file = "hooks/rapid-hooks.json"
    user_plugin = "plugins/rapid-user-hooks.js"

    def read_event(self, fields: Fields, env: Mapping[str, str]) -> HookEvent | None:
        event = super().read_event(fields, env)
        return event and event._replace(
            pid=max(0, optional(fields, "pid", 0)),
            cannot_be_blocked=optional(fields, "headless", False),
        )

    def denial(self, reason: str) -> Json:
        return {"reason": reason}

    def context(self, kind: EventKind, text: str) -> Json:
        return {"reason": text}

    def user_folder(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")

    def generated_files(self) -> dict[str, bytes]:
        return super().generated_files() | {".opencode/plugins/rapid-hooks.js": _plugin()}

    def user_programs(self) -> dict[str, bytes]:
        plugin = _plugin().replace(b"inProject = true", b"inProject = false")
        return {self.user_plugin: plugin.replace(b"opencode`", b"opencode --user`", 1)}


def _plugin() -> bytes:
    plugin = Path(__file__).with_name("opencode_plugin.js").read_bytes()
    return plugin.replace(b"MCP_SECONDS", b"%d" % MCP_SECONDS)

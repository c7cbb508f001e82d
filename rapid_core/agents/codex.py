"""The adapter for Codex."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from rapid_core.agents import json_file
from rapid_core.agents.adapter import MCP_SECONDS, Agent, Hindrance, checkouts
from rapid_core.agents.json_file import Json, MalformedJson, lookup
from rapid_core.agents.payloads import Tools
from rapid_core.agents.registrations import HookTable
from rapid_core.agents.scripts import CHECKS, GUARD, MARKER
from rapid_core.text import listed
from rapid_core.workspace.project import Project

_RULES_FILE = ".codex/rules/rapid-commands.rules"
_RULES = f"""\
# {MARKER}. `rapid integrate codex` rewrites this file.
# These commands write Rapid's ledger, in .git, which the sandbox keeps read-only. So they run
# outside it, as Rapid's hooks and MCP server do.
prefix_rule(pattern = ["rapid", ["start", "check", "attach", "finish"]], decision = "allow")
prefix_rule(pattern = ["rapid", "task", "done"], decision = "allow")
"""


class Codex(Agent):
    name = program = "codex"
    title = "Codex"
    signs = (".codex",)
    start_caveat = (
        "Trust the folder, then accept Rapid's hooks under /hooks, and again when one changes: "
        "until then Codex skips them, and `codex exec` does not say so."
    )
    user_caveat = (
        "Accept Rapid's hooks under /hooks: until then Codex skips them. Its sandbox keeps .git "
        "read-only, so let `rapid start`, `check`, `task done` and `finish` run outside it."
    )
    permissions = (
        f"{_RULES_FILE} lets `rapid start`, `check`, `task done`, `attach` and `finish` run "
        "outside Codex's sandbox, since they write the ledger in .git."
    )
    tools = Tools({}, ("Bash",), "mcp__.*", patches={"apply_patch": "command"})
    hooks = HookTable(
        ".codex/hooks.json",
        {
            "SessionStart": "session_start",
            "UserPromptSubmit": "turn_start",
            "PreToolUse": "before_tool",
            "PostToolUse": "after_tool",
            "Stop": "turn_end",
            "SessionEnd": "session_end",
        },
        {
            CHECKS.stem: {
                "SessionStart": "",
                "UserPromptSubmit": "",
                "PreToolUse": "Bash",
                "PostToolUse": "apply_patch|Bash",
                "Stop": "",
                "SessionEnd": "",
            },
            GUARD.stem: {"PreToolUse": "apply_patch|Bash|mcp__.*", "PostToolUse": "Bash|mcp__.*"},
        },
        "/bin/sh {script} || exit 1",
        # No variable names the project, and Codex may have been started in a subfolder.
        '"./$(git rev-parse --show-cdup 2>/dev/null){path}"',
        most_seconds={"SessionEnd": 3},
    )
    hooks_folder = ".codex/hooks"
    user_hooks_file = "hooks.json"
    other_folders = (".codex/rules",)
    server_file = ".codex/config.toml"
    servers_key = "mcp_servers"
    server_options: ClassVar[Json] = {"tool_timeout_sec": MCP_SECONDS}
    settings = (hooks.file, server_file)

    def user_settings(self) -> tuple[Path, ...]:
        return (
            Path(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"), "config.toml"),
        )

    def generated_files(self) -> dict[str, bytes]:
        return super().generated_files() | {_RULES_FILE: _RULES.encode()}

    def hindrances(self, project: Project) -> Iterator[Hindrance]:
        files = (project.top / self.server_file, *self.user_settings())
        for key in ("features.hooks", "features.codex_hooks", "mcp_servers.rapid.enabled"):
            values = ((file, lookup(_load(file), key)) for file in files)
            file, value = next((each for each in values if each[1] is not None), (None, None))
            if value is False:
                yield Hindrance(f"{file} sets `{key}` to false.", "Remove that key.")
        hooks = json_file.load_or_empty(project.top / self.hooks.file)
        if unknown := sorted(hooks.keys() - {"hooks", "description"}):
            message = f"Codex ignores {self.hooks.file}, because of its key {listed(unknown)}."
            yield Hindrance(message, "Remove that key.")

    def missing_trust(self, project: Project) -> str | None:
        config, tops = _load(self.user_settings()[0]), checkouts(project)
        if "trusted" not in (_saved(config, "projects", top, "trust_level") for top in tops):
            return "Codex does not trust this folder, so it loads no hooks and no server."
        return self.unreviewed_hooks(self, project)

    def unreviewed_hooks(self, installed: Agent, project: Project) -> str | None:
        config, events = _load(self.user_settings()[0]), []
        for event, key, digest in hook_digests(installed, project):
            is_off = _saved(config, "hooks.state", key, "enabled") is False
            if is_off or _saved(config, "hooks.state", key, "trusted_hash") != digest:
                events.append(event)
        if not events:
            return None
        return (
            f"Codex skips Rapid's hooks for {listed(list(dict.fromkeys(events)), most=6)}: "
            "they have not been accepted, have changed or moved since, or are turned off."
        )


def hook_digests(installed: Agent, project: Project) -> Iterator[tuple[str, str, str]]:
    """Each of Rapid's hooks: its event, and the key and digest by which Codex trusts it."""
    file = checkouts(project)[-1] / installed.hooks.file
    settings = json_file.load_or_empty(file)
    paths = [script.path(installed, project) for script in (CHECKS, GUARD)]
    with contextlib.suppress(MalformedJson):
        installed.hooks.check_shape(settings)
        for event in installed.hooks.events:
            label = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
            for index, group in enumerate(lookup(settings, f"hooks.{event}", [])):
                for place, handler in enumerate(group["hooks"]):
                    if any(installed.hooks.runs(handler, path) for path in paths):
                        entry = {"event_name": label, "hooks": [{"async": False} | handler]}
                        yield event, f"{file}:{label}:{index}:{place}", _digest(group | entry)


def _digest(entry: Json) -> str:
    text = json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _saved(config: Json, table: str, key: object, field: str) -> object:
    entries = lookup(config, table)
    return lookup(entries.get(str(key)), field) if isinstance(entries, dict) else None


def _load(file: Path) -> Json:
    from rapid_core.agents import toml_file

    try:
        return toml_file.parse(file.read_bytes())
    except (OSError, MalformedJson):
        return {}

"""Firing a project's registered hooks as Claude Code does, on payloads captured from it."""

import itertools
import json
from pathlib import Path

PAYLOADS = Path(__file__).parents[1] / "fixtures" / "hook-payloads"


def captured(name, **fields):
    return json.loads((PAYLOADS / f"{name}.json").read_text()) | fields


class Session:
    """A session started in `project`. Set `cwd` to follow a `cd` or a worktree."""

    _numbers = itertools.count(1)

    def __init__(self, project, env=None):
        self.project, self.cwd, self.env = project, project.root, env or {}
        self.id = f"session-{next(self._numbers)}"

    def start(self, source="startup"):
        return self.one(captured("SessionStart", source=source))

    def edit(self, path, content, tool="Write"):
        """Write a file, then report it."""
        return self.one(self.edited(self.project.write(path, content), tool))

    def edited(self, file, tool="Write"):
        payload = captured(f"PostToolUse-{'Edit' if tool == 'MultiEdit' else tool}", tool_name=tool)
        key = "notebook_path" if tool == "NotebookEdit" else "file_path"
        payload["tool_input"][key] = str(file)
        return payload

    def stop(self, active=False):
        return self.one(captured("Stop-active" if active else "Stop"))

    def one(self, payload):
        (result,) = self.fire(payload)
        return result

    def fire(self, payload):
        """The result of each hook that is registered for this payload, in order."""
        payload = payload | {"session_id": self.id, "cwd": str(self.cwd)}
        settings = json.loads((self.project.root / ".claude/settings.json").read_bytes())
        return [
            self.launch(handler["command"], json.dumps(payload))
            for group in settings.get("hooks", {}).get(payload["hook_event_name"], [])
            if "matcher" not in group or payload["tool_name"] in group["matcher"].split("|")
            for handler in group["hooks"]
        ]

    def launch(self, command, stdin):
        env = {"CLAUDE_PROJECT_DIR": str(self.project.root), "CLAUDECODE": "1"} | self.env
        return self.project.run("/bin/sh", "-c", command, stdin=stdin, env=env, cwd=self.cwd)

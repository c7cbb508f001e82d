"""Sending events to the generated hook scripts, as Claude Code does."""

import json
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.timing import Ran, timed
from tests.support.project import Scratch


class Agent:
    def __init__(self, bench: Bench, root: Path, *, settle: bool = True) -> None:
        self.root, self._settle = root, settle
        self._env = bench.env | {"CLAUDE_PROJECT_DIR": str(root)}
        self._calls = 0
        if not bench.runtime.sockets():
            bench.runtime.start(Scratch(root, self._env), [bench.bin / "rapid"])
        self._send("rapid-edit-write", self._payload("SessionStart", source="startup")).expect(0)

    def edit(self, path: str, content: str) -> Ran:
        """Write the file, then run the hook that follows an edit."""
        (self.root / path).write_text(content)
        return self._send("rapid-edit-write", self.write_payload("PostToolUse", path, content))

    def before_edit(self, path: str, content: str) -> Ran:
        self._calls += 1
        return self._send("rapid-openspec-guard", self.write_payload("PreToolUse", path, content))

    def before_shell(self, command: str) -> Ran:
        self._calls += 1
        return self._send("rapid-openspec-guard", self.shell_payload("PreToolUse", command))

    def after_shell(self, command: str) -> Ran:
        return self._send("rapid-openspec-guard", self.shell_payload("PostToolUse", command))

    def prompt(self) -> Ran:
        return self._send("rapid-edit-write", self._payload("UserPromptSubmit", prompt="Go on."))

    def stop(self) -> Ran:
        return self._send("rapid-edit-write", self._payload("Stop", stop_hook_active=False))

    def ignored_event(self) -> Ran:
        """One that the hook reads and has nothing to do for."""
        return self._send("rapid-edit-write", self._payload("Notification"))

    def shell_payload(self, event: str, command: str) -> bytes:
        return self._tool_payload(event, "Bash", {"command": command})

    def write_payload(self, event: str, path: str, content: str) -> bytes:
        arguments = {"file_path": str(self.root / path), "content": content}
        return self._tool_payload(event, "Write", arguments)

    def _tool_payload(self, event: str, tool: str, arguments: dict[str, str]) -> bytes:
        call = f"toolu_{self._calls}"
        return self._payload(event, tool_name=tool, tool_input=arguments, tool_use_id=call)

    def _payload(self, event: str, **fields: object) -> bytes:
        common = {"session_id": "benchmark", "cwd": str(self.root), "hook_event_name": event}
        return json.dumps(common | fields).encode()

    def _send(self, script: str, payload: bytes) -> Ran:
        argv = [self.root / ".claude" / "hooks" / script]
        return timed(argv, self.root, self._env, payload, settle=self._settle)

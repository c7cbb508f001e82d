"""Answering made-up events in a made-up project, so that a real event finds the work done.

In the server this compiles the patterns and specialises the bytecode that are made on first use.
In a waiting worker it copies the memory pages that an event writes to, which is half of its cost.
"""

import json
import os
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from rapid_core.warm.channel import Answer
from rapid_core.warm.in_process import answer_here

_SPEC = "openspec/specs/area/spec.md"
_DELTA = "openspec/changes/change/specs/area/spec.md"
_REQUIREMENT = (
    "### Requirement: {}\nIt SHALL work.\n\n#### Scenario: Use\n- **WHEN** a\n- **THEN** b\n"
)
_FILES = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".gitignore": "*\n",  # TMPDIR may lie inside someone's repository.
    "rapid.toml": """
        [gates.lint]
        command = "/bin/sh"
        [gates.lint.partial]
        match = ["**/*.py"]
        command = "/bin/sh {paths}"
        [gates.specs]
        uses = "openspec"
    """,
    "app.py": "echo 'app.py:1:1: X1 A finding'; exit 1\n",
    "openspec/config.yaml": "schema: spec-driven\n",
    "openspec/changes/change/.openspec.yaml": "schema: spec-driven\n",
    "openspec/changes/change/tasks.md": "## 1. Build\n- [ ] 1.1 Do it\n",
    _SPEC: f"# Area\n\n## Purpose\nTo work.\n\n## Requirements\n{_REQUIREMENT.format('Old')}",
    _DELTA: f"## MODIFIED Requirements\n{_REQUIREMENT.format('Old')}\n"
    f"## ADDED Requirements\n{_REQUIREMENT.format('New')}",
}
_COMMAND = 'cd openspec && cat "config.yaml" | wc -l > ../count 2>&1; git log -1'
_ROUNDS_TO_SPECIALISE = 9


class Rehearsal:
    def __init__(self, stage: Path) -> None:
        self._stage = stage
        for name, content in _FILES.items():
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_text(content)

    def in_server(self) -> list[Answer]:
        for _ in range(_ROUNDS_TO_SPECIALISE):
            answers = [*self.in_worker(lambda: False), self._edit("app.py")]
        for thread in threading.enumerate():  # A fork must not catch one holding a lock.
            if thread is not threading.current_thread():
                thread.join()
        return answers

    def in_worker(self, is_wanted: Callable[[], bool]) -> list[Answer]:
        """The most frequent events come first, and it breaks off once a caller waits."""
        scenes: tuple[Callable[[], Answer], ...] = (
            lambda: self._shell_call("PreToolUse"),
            lambda: self._shell_call("PostToolUse"),
            lambda: self._edit(_DELTA),
        )
        return [scene() for scene in scenes if not is_wanted()]

    def clear_away(self) -> None:
        shutil.rmtree(self._stage, ignore_errors=True)

    def _shell_call(self, event: str) -> Answer:
        return self._play("--guard-approved-specs", event, "Bash", {"command": _COMMAND})

    def _edit(self, path: str) -> Answer:
        return self._play("--exclude-spec", "PostToolUse", "Write", {"file_path": path})

    def _play(self, option: str, event: str, tool: str, arguments: dict[str, str]) -> Answer:
        stage = str(self._stage)
        os.environ.update(HOME=stage, PATH=stage)  # Nothing of the user's is read, written or run.
        payload = {"hook_event_name": event, "cwd": stage, "session_id": "rehearsal"}
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": "rehearsal"}
        argv = ["claude-code", option, "--event-stdin", "-C", stage]
        return answer_here(argv, json.dumps(payload | call).encode())

"""Answering made-up events in a made-up project, so that a real event finds the work done.

The warm process does this once. It loads the code, compiles the patterns that are made on first
use and lets Python specialise the bytecode, all of which its workers inherit.
"""

import json
import os
import shutil
from pathlib import Path

from rapid_core.warm import Answer
from rapid_core.warm.in_process import answer_here

_SPEC = "openspec/specs/area/spec.md"
_DELTA = "openspec/changes/change/specs/area/spec.md"
_REQUIREMENT = (
    "### Requirement: {}\nIt SHALL work.\n\n#### Scenario: Use\n- **WHEN** a\n- **THEN** b\n"
)
_FILES = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".gitignore": "*\n",  # TMPDIR may lie inside someone's repository.
    ".env": "DATABASE_URL=postgres://app:made-up#1@db/app\n",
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
_SCENES = (
    ("--guard-approved-specs", "PreToolUse", "Bash", {"command": _COMMAND}),
    ("--guard-approved-specs", "PostToolUse", "Bash", {"command": _COMMAND}),
    ("--exclude-spec", "PostToolUse", "Write", {"file_path": _DELTA}),
    ("--exclude-spec", "PostToolUse", "Write", {"file_path": "app.py"}),
)
_ROUNDS_TO_SPECIALISE = 9


def rehearse(stage: Path) -> list[Answer]:
    """Play the events in a project at `stage`, remove it, and return the last round's answers."""
    for name, content in _FILES.items():
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).write_text(content)
    os.environ.update(HOME=str(stage), PATH=str(stage))  # Nothing of the user's is read or run.
    for _ in range(_ROUNDS_TO_SPECIALISE):
        answers = [_play(stage, *scene) for scene in _SCENES]
    shutil.rmtree(stage, ignore_errors=True)
    return answers


def _play(stage: Path, option: str, event: str, tool: str, arguments: dict[str, str]) -> Answer:
    payload = {"hook_event_name": event, "cwd": str(stage), "session_id": "rehearsal"}
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": "rehearsal"}
    argv = ["claude-code", option, "--event-stdin", "-C", str(stage)]
    return answer_here(argv, json.dumps(payload | call).encode())

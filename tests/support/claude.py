"""Firing a project's registered hooks as Claude Code does, on payloads captured from it."""

import copy
import itertools
import json
import re
from pathlib import Path

from rapid_core.agents import install
from rapid_core.agents.registry import DEFAULT_AGENT
from rapid_core.workspace.project import find_project

PAYLOADS = Path(__file__).parents[1] / "fixtures" / "hook-payloads"


def captured(name, **fields):
    return json.loads((PAYLOADS / f"{name}.json").read_text()) | fields


class Session:
    """A session started in `project`. Set `cwd` to follow a `cd` or a worktree."""

    _numbers = itertools.count(1)

    def __init__(self, project, env=None):
        self.project, self.cwd, self.env = project, project.root, env or {}
        self.id, self.agent_id = f"session-{next(self._numbers)}", None

    def start(self, source="startup"):
        return self.one(captured("SessionStart", source=source))

    def prompt(self):
        return self.one(captured("UserPromptSubmit"))

    def shell(self, command):
        """Run a command as a batch of its own, and give the reply to the batch's end."""
        self.begin_shell(command)
        result = self.project.run("/bin/sh", "-c", command, cwd=self.cwd)
        after = captured("PostToolUseFailure-Bash" if result.code else "PostToolUse-Bash")
        after["tool_input"]["command"] = command
        self.fire(after)
        return self.end_batch()

    def begin_shell(self, command, background=False):
        payload = captured("PreToolUse-Bash")
        payload["tool_input"] |= {"command": command, "run_in_background": background}
        assert all(map(is_silent, self.fire(payload)))

    def end_batch(self):
        return self.one(captured("PostToolBatch"))

    def end(self):
        return self.one(captured("SessionEnd"))

    def subagent(self, cwd=None):
        """A subagent of this session, in its folder or another."""
        child = copy.copy(self)
        child.agent_id, child.cwd = f"agent-{next(self._numbers)}", cwd or self.cwd
        return child

    def edit(self, path, content, tool="Write"):
        """Write a file, then report it."""
        return self.one(self.edited(self.project.write(path, content), tool))

    def edited(self, file, tool="Write"):
        payload = captured(f"PostToolUse-{'Edit' if tool == 'MultiEdit' else tool}", tool_name=tool)
        key = "notebook_path" if tool == "NotebookEdit" else "file_path"
        payload["tool_input"][key] = str(file)
        return payload

    def stop(self, active=False, **fields):
        name = ("SubagentStop" if self.agent_id else "Stop") + ("-active" if active else "")
        return self.one(captured(name, **fields))

    def one(self, payload):
        """The result of the one hook that has anything to say, or else of the first."""
        results = self.fire(payload)
        (result,) = [each for each in results if each.code or each.text] or results[:1]
        return result

    def fire(self, payload):
        """The result of each hook that is registered for this payload, in order."""
        payload = payload | {"session_id": self.id, "cwd": str(self.cwd)}
        if self.agent_id:
            payload["agent_id"] = self.agent_id
        files = [
            Path(at, ".claude/settings.json")
            for at in (self.project.root, self.project.env["HOME"])
        ]
        return [
            self.launch(handler["command"], json.dumps(payload))
            for settings in (json.loads(file.read_bytes()) for file in files if file.exists())
            for group in settings.get("hooks", {}).get(payload["hook_event_name"], [])
            if "matcher" not in group or re.fullmatch(group["matcher"], payload["tool_name"])
            for handler in group["hooks"]
        ]

    def launch(self, command, stdin):
        env = {"CLAUDE_PROJECT_DIR": str(self.project.root), "CLAUDECODE": "1"} | self.env
        return self.project.run("/bin/sh", "-c", command, stdin=stdin, env=env, cwd=self.cwd)


LINT = """\
[gates.lint]
command = "ruff check --isolated --no-cache --output-format concise --select F ."
[gates.lint.partial]
match = ["**/*.py", "**/*.ipynb"]
command = "ruff check --isolated --no-cache --output-format concise --select F {paths}"
"""
SPECS = '[gates.specs]\nuses = "openspec"\n'
CLEAN, UNUSED_IMPORT = "x = 1\n", "x = 1\nimport os\n"

APPROVED_SPEC = """\
# auth Specification

## Purpose
Lets people sign in to the shop, and keeps everyone else out of their accounts.

## Requirements

### Requirement: Sign in
The system SHALL sign in a user who gives the right password.

#### Scenario: Right password
- **WHEN** the password is right
- **THEN** the user is signed in
"""
BROKEN_DELTA = """\
## ADDED Requirements

### Requirement: Sign out
The system SHALL end a session on request.
"""
DELTA = f"""{BROKEN_DELTA}
#### Scenario: Request
- **WHEN** the user signs out
- **THEN** the session ends
"""
CHANGE = "openspec/changes/add-logout"
DELTA_FILE = f"{CHANGE}/specs/auth/spec.md"
CHANGE_FILES = {
    f"{CHANGE}/proposal.md": (
        "## Why\nPeople who share a computer need a way to leave their account safely.\n\n"
        "## What Changes\n- Add signing out.\n"
    ),
    f"{CHANGE}/tasks.md": "## 1. Build\n\n- [ ] 1.1 End the session\n",
    DELTA_FILE: DELTA,
}


def hook_up(project, config=LINT, files=None, guard=None):
    """Configure a project, install the integration and commit it all."""
    project.write_all({"rapid.toml": config, "app.py": CLEAN, **(files or {})})
    install.integrate(DEFAULT_AGENT, find_project(project.root), guard)
    project.commit()


def started(project, config=LINT, files=None, guard=None):
    """A session that has just begun in a project with the hooks installed."""
    hook_up(project, config, files, guard)
    session = Session(project)
    assert is_silent(session.start())
    return session


def prompted(project, config=LINT, files=None):
    """The same, in its first turn."""
    session = started(project, config, files)
    assert is_silent(session.prompt())
    return session


def is_silent(result):
    assert (result.code, result.text) == (0, ""), result
    return True


def notice(result):
    """The message for the person, from a reply that holds nothing else."""
    assert (result.code, result.err, list(result.json)) == (0, "", ["systemMessage"]), result
    return result.json["systemMessage"]


def block_reason(result):
    assert (result.code, result.err, result.json.get("decision")) == (0, "", "block"), result
    return result.json["reason"]


def context(result, event):
    assert (result.code, result.err) == (0, ""), result
    assert result.json["hookSpecificOutput"]["hookEventName"] == event
    return result.json["hookSpecificOutput"]["additionalContext"]


def shell_gate(name, script, more=""):
    return f"[gates.{name}]\ncommand = {json.dumps(['sh', '-c', script])}\n{more}\n"


def contents(project):
    """Every file outside .git, by path."""
    paths = (path.relative_to(project.root) for path in project.root.rglob("*") if path.is_file())
    return {str(p): (project.root / p).read_bytes() for p in paths if p.parts[0] != ".git"}

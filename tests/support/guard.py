"""The guard's hook on the corpus's project, called in this process for speed."""

import itertools
import json
import os
from pathlib import Path

from rapid_core.agents.hook import answer
from rapid_core.agents.registry import DEFAULT_AGENT
from rapid_core.guard.outcome.change_log import outstanding_changes
from rapid_core.hooks.dispatch import GuardHook
from rapid_core.workspace.project import find_project_or_folder
from tests.support import guard_fixture
from tests.support.claude import captured
from tests.support.project import Scratch

AUTH = guard_fixture.AUTH
BILLING = "openspec/specs/billing/spec.md"
CORPORA = Path(__file__).parents[1] / "fixtures" / "guard"


def corpus(name):
    return [json.loads(line) for line in (CORPORA / f"{name}.jsonl").read_text().splitlines()]


def build_shop(root):
    guard_fixture.build(root)
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/exclude").write_text("rapid.toml\n")
    (root / "rapid.toml").write_text("")


class Shop(Scratch):
    _calls = itertools.count()

    @property
    def project(self):
        return find_project_or_folder(self.root)

    def event(self, name, cwd=".", **fields):
        payload = captured(name, **{"cwd": str(self.root / cwd), "duration_ms": None, **fields})
        return self.send(json.dumps(payload).encode())

    def send(self, payload):
        hook = GuardHook(self.project, DEFAULT_AGENT.guard_setup(self.project))
        return answer(DEFAULT_AGENT, [hook], payload)

    def before(self, command, cwd=".", call="call", **arguments):
        arguments["command"] = command.replace("{root}", str(self.root))
        return self.event("PreToolUse-Bash", cwd, tool_input=arguments, tool_use_id=call)

    def after(self, command="true", cwd=".", call="call", **fields):
        arguments = {"command": command}
        return self.event("PostToolUse-Bash", cwd, tool_input=arguments, tool_use_id=call, **fields)

    def decision(self, command, cwd="."):
        return verdict(self.before(command, cwd))[0]

    def edit(self, path, cwd="."):
        arguments = {"file_path": str(self.root / path), "content": ""}
        return verdict(self.event("PreToolUse-Write", cwd, tool_input=arguments))

    def bash(self, command, cwd="."):
        return self.run("bash", "-c", command.replace("{root}", str(self.root)), cwd=cwd)

    def unforeseen(self, command, cwd="."):
        """Run a command between the hooks, which are told only of an opaque script."""
        call = str(next(self._calls))
        output = self.before("./script", cwd, call)
        assert output == (0, "", ""), output
        self.last_run = self.bash(command, cwd)
        return self.after("./script", cwd, call)

    def foreseen(self, command):
        """Run a command that the guard lets through, between the hooks."""
        assert self.decision(command) is None
        self.last_run = self.bash(command)
        return self.after(command)

    def outstanding(self):
        return [change.path for change in outstanding_changes(self.project)]

    def protected_state(self):
        """Modes and bytes under the two protected folders, read without Rapid."""
        state = {}
        for top in ("openspec/specs", "openspec/changes/archive"):
            for path in (self.root / top, *(self.root / top).rglob("*")):
                if path.is_symlink():
                    state[path] = os.readlink(path)
                elif path.exists():
                    state[path] = (path.stat().st_mode, path.is_file() and path.read_bytes())
        return state


def verdict(output):
    """The decision and its reason; (None, "") for no opinion."""
    assert (output.exit_code, output.stderr) == (0, "")
    answer = json.loads(output.stdout or "{}").get("hookSpecificOutput", {})
    return answer.get("permissionDecision"), answer.get("permissionDecisionReason", "")


def told_person(output):
    return json.loads(output.stdout or "{}").get("systemMessage", "")

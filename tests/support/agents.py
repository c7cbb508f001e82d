"""Firing a project's registered hooks as the other agents do, on payloads captured from them."""

import json
import re

from rapid_core.agents import install
from rapid_core.agents.registry import AGENTS
from rapid_core.workspace.project import find_project
from tests.support.claude import APPROVED_SPEC, CLEAN, LINT, PAYLOADS
from tests.support.guard import AUTH
from tests.support.person import decide

OTHERS = ("codex", "gemini", "copilot", "opencode")
USER_HOOKS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/rapid-hooks.json",
    "opencode": ".config/opencode/hooks/rapid-hooks.json",
}
# OpenCode's input is made by Rapid's plugin, in Codex's shape but for these.
_OPENCODE_TOOLS = {"apply_patch": "write", "Bash": "bash", "mcp__lab__ping": "lab_ping"}
_PATH_KEYS = {"gemini": "file_path", "copilot": "path", "opencode": "filePath"}


def captured_from(agent, name):
    source = "codex" if agent == "opencode" else agent
    payload = json.loads((PAYLOADS / source / f"{name}.json").read_text())
    if agent == "opencode" and "tool_name" in payload:
        payload["tool_name"] = _OPENCODE_TOOLS[payload["tool_name"]]
    return payload


def install_for(project, *names, config=LINT, guard=True):
    project.write_all({"rapid.toml": config, "app.py": CLEAN, AUTH: APPROVED_SPEC})
    for name in names:
        install.integrate(AGENTS[name], find_project(project.root), guard)
    project.commit()


class Heard:
    """What an agent makes of its hooks' output. Whatever it would ignore fails the test."""

    def __init__(self, agent, results):
        self.denial = self.context = self.block = self.notice = ""
        for result in results:
            assert result.code == 0, result
            for reply in map(json.loads, result.out.splitlines()):
                getattr(self, f"_read_{agent}")(reply)
                if reply.get("decision") == "block":
                    del reply["decision"]
                    self.block += reply.pop("reason")
                assert not reply

    def _read_codex(self, reply):
        self.notice += reply.pop("systemMessage", "")
        specific = reply.pop("hookSpecificOutput", {})
        self.context += specific.get("additionalContext", "")
        if specific.get("permissionDecision") == "deny":
            self.denial += specific["permissionDecisionReason"]

    def _read_gemini(self, reply):
        self.notice += reply.pop("systemMessage", "")
        self.context += reply.pop("hookSpecificOutput", {}).get("additionalContext", "")
        if reply.get("decision") == "deny":
            del reply["decision"]
            self.denial += reply.pop("reason")

    def _read_copilot(self, reply):
        if reply.pop("type", None) == "progress":
            self.notice += reply.pop("message")
        self.context += reply.pop("additionalContext", "")
        if (specific := reply.pop("hookSpecificOutput", {})).get("permissionDecision") == "deny":
            self.denial += specific["permissionDecisionReason"]

    def _read_opencode(self, reply):
        self.notice += reply.pop("systemMessage", "")
        if "decision" not in reply:
            self.denial = self.context = self.context + reply.pop("reason", "")

    @property
    def for_model(self):
        return self.denial or self.context or self.block


class OtherSession:
    def __init__(self, project, agent, **fields):
        self.project, self.agent, self.fields, self.env = project, agent, fields, {}

    def start(self):
        return self.fire(captured_from(self.agent, "session-start"))

    def prompt(self, text="Go on."):
        name = "BeforeAgent" if self.agent == "gemini" else "UserPromptSubmit"
        payload = captured_from(self.agent, "session-start")
        return self.fire(payload | {"hook_event_name": name, "prompt": text})

    def edit(self, path, content):
        """What is heard before the edit if that denies it, and otherwise after it."""
        arguments = {"command": f"*** Begin Patch\n*** Add File: {path}\n+\n*** End Patch\n"}
        if self.agent in _PATH_KEYS:
            arguments = {_PATH_KEYS[self.agent]: path}
        return self.call("create", arguments, lambda: self.project.write(path, content))

    def shell(self, command):
        return self.call(
            "shell", {"command": command}, lambda: self.project.run("sh", "-c", command)
        )

    def call(self, kind, arguments, act):
        call = {"tool_input": arguments}
        before = self.fire(captured_from(self.agent, f"before-{kind}") | call)
        if before.denial:
            return before
        act()
        return self.fire(captured_from(self.agent, f"after-{kind}") | call)

    def stop(self):
        """Never with `stop_hook_active`, so that Rapid must count for itself."""
        return self.fire(captured_from(self.agent, "stop"))

    def fire(self, payload):
        payload = payload | {"session_id": "session", "cwd": str(self.project.root), **self.fields}
        users = f"{self.project.env['HOME']}/{USER_HOOKS[self.agent]}"
        files, env = [users, AGENTS[self.agent].hooks.file], {}
        if self.agent == "copilot":
            files.append(".claude/settings.json")
            env = dict.fromkeys(("CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR"), payload["cwd"])
            env["COPILOT_CLI"] = "1"
        commands = [
            handler.get("bash") or handler["command"]
            for file in files
            if (self.project.root / file).exists()
            for group in json.loads(self.project.read(file))
            .get("hooks", {})
            .get(payload["hook_event_name"], [])
            if "matcher" not in group or re.fullmatch(group["matcher"], payload["tool_name"])
            for handler in group.get("hooks", [group])
        ]
        options = {"stdin": json.dumps(payload), "env": env | self.env}
        return Heard(
            self.agent, [self.project.run("/bin/sh", "-c", c, **options) for c in commands]
        )


def install_for_user(project, *names):
    for name in names:
        result = project.rapid("integrate", name, "--user", "--guard-approved-specs")
        assert result.code == 0, result.text


def trust(project, *args):
    code, screen = decide(project, "trust", *args)
    assert code == 0, screen
    return screen

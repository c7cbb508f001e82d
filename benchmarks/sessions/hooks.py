"""The two sides: the hooks that a project registers with Claude Code, and its tools run plainly."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.sessions.subjects import Tools
from benchmarks.timing import WrongAnswer

Event = Mapping[str, Any]


class Answer(NamedTuple):
    objection: str = ""
    """What interrupts the agent: exit 2, a block or a denial."""
    context: str = ""
    """What it is told besides."""
    notice: str = ""
    """What only the person sees."""


Hooks = Callable[[Event], Answer]


def registered_hooks(root: Path, env: Mapping[str, str]) -> Hooks:
    """Runs what .claude/settings.json registers for an event, all at once, as Claude Code does."""
    settings = json.loads((root / ".claude" / "settings.json").read_text())["hooks"]

    def fire(event: Event) -> Answer:
        commands = {
            handler["command"]: ["/bin/sh", "-c", handler["command"]]
            for group in settings.get(event["hook_event_name"], [])
            if _matches(group.get("matcher", ""), event.get("tool_name", event.get("source", "")))
            for handler in group["hooks"]
        }
        own = agent_variables(event["session_id"]) | {"CLAUDE_PROJECT_DIR": str(root)}
        ran = _run_together(list(commands.values()), root, {**env, **own}, json.dumps(event))
        return Answer(*map("".join, zip(*map(_read_answer, ran), strict=True)))

    return fire


def plain_hooks(root: Path, env: Mapping[str, str], tools: Tools) -> Hooks:
    """Lints the file and checks types after each edit of code, and runs everything at each stop."""
    env, last = with_tools(env, root, tools), ""

    def fire(event: Event) -> Answer:
        nonlocal last
        name, path = event["hook_event_name"], event.get("tool_input", {}).get("file_path", "")
        commands = []
        if name == "Stop" and last != "Stop":  # Twice in a row could only be a flaky test's doing.
            commands = [f"{tools.lint} .", tools.types, *tools.others, tools.tests]
        elif name == "PostToolUse" and event["tool_name"] != "Read" and path.endswith(tools.suffix):
            commands = [f"{tools.lint} {shlex.quote(path)}", tools.types]
        last = name
        ran = _run_together(list(map(shlex.split, commands)), root, env)
        return Answer("".join(done.stdout + done.stderr for done in ran if done.returncode))

    return fire


def agent_variables(session: str) -> dict[str, str]:
    """What Claude Code adds to the environment of its hooks and its shell."""
    marks = {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}
    return marks | {"CLAUDE_PID": str(os.getpid()), "CLAUDE_CODE_SESSION_ID": session}


def with_tools(env: Mapping[str, str], root: Path, tools: Tools) -> dict[str, str]:
    return {**env, "PATH": f"{root / tools.folder}{os.pathsep}{env['PATH']}"}


def _matches(matcher: str, name: str) -> bool:
    if re.fullmatch(r"[\w|,]+", matcher):
        return name in re.split("[|,]", matcher)
    return matcher == "*" or re.search(matcher, name) is not None


def _run_together(
    commands: Sequence[Sequence[str]], root: Path, env: Mapping[str, str], stdin: str = ""
) -> list[subprocess.CompletedProcess[str]]:
    def run(argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            argv,
            cwd=root,
            env=env,
            input=stdin,
            capture_output=True,
            text=True,
            start_new_session=True,
        )

    with ThreadPoolExecutor() as pool:
        return list(pool.map(run, commands))


def _read_answer(done: subprocess.CompletedProcess[str]) -> Answer:
    if done.returncode not in (0, 2):
        raise WrongAnswer(f"{done.args[-1]} exited with {done.returncode}:\n{done.stderr}")
    fields = json.loads(done.stdout or "{}")
    specific = fields.get("hookSpecificOutput", {})
    objections = (
        done.stderr if done.returncode else "",
        fields.get("reason", ""),
        specific.get("permissionDecisionReason", ""),
    )
    context, notice = specific.get("additionalContext", ""), fields.get("systemMessage", "")
    return Answer("".join(objections), context, notice)

"""Telling a person at a terminal from an agent. This stops accidents, not a determined program."""

import contextlib
import getpass
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from rapid_core.agent_variables import AGENT_VARIABLES, SET_IN_EDITORS_TOO
from rapid_core.errors import Refused
from rapid_core.workspace import git
from rapid_core.workspace.project import Project

_AGENT_PROGRAM = re.compile(
    r"(?:^|/)(claude|codex|gemini|copilot|\.?opencode|cursor-agent)(?:\.exe|\.m?js|-\w+-\w+-[\w-]+)?$"
    r"|/(claude-code|claude|codex|gemini-cli|copilot|cursor-agent)/(?:versions|cli\.js$)"
    r"|/@(?:anthropic-ai|openai|google|github)/(claude-code|codex|gemini-cli|copilot)[/-]"
)
_INTERPRETER = re.compile(r"(?:^|/)(?:node|nodejs|bun|deno|python[\d.]*|sh|bash)(?:\.exe)?$")


def require_person(command: str) -> None:
    """Refuse unless a person is at this terminal. `command` is what they should type."""
    on_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    reason = sign_of_agent(os.environ, _ancestors())
    if reason or not on_terminal:
        reason = reason or "there is no terminal here"
        raise Refused(
            f"Only a person at a terminal can do this, and {reason}.",
            f"The person runs this in another terminal, outside the agent: {command}",
        )


def person_name(project: Project) -> str:
    assert project.repository
    known = (git.setting(project.repository, key) for key in ("user.email", "user.name"))
    return next(filter(None, known), None) or getpass.getuser()


def sign_of_agent(env: Mapping[str, str], ancestors: Iterable[Sequence[str]]) -> str | None:
    """Why this looks like an agent's process. Each ancestor is its name, then its arguments."""
    for name in AGENT_VARIABLES:
        if name in env and name not in SET_IN_EDITORS_TOO:
            return f"{name} is set, which marks an agent"
    if any(name.startswith("RAPID_GATE_") for name in env):  # A gate is spared the marks above.
        return "this process was started by a gate"
    for ancestor in ancestors:
        name, *argv = (word.replace("\\", "/") for word in ancestor)
        programs = [name, *argv[:1]]
        if argv and _INTERPRETER.search(argv[0]) and "-c" not in argv:
            programs += [word for word in argv[1:] if not word.startswith("-")][:1]
        for program in programs:
            if match := _AGENT_PROGRAM.search(program):
                return f"this process was started by {match[match.lastindex or 0]}"
    return None


def _ancestors() -> Iterable[Sequence[str]]:
    import psutil

    for process in psutil.Process().parents():
        words = [""]  # The system may tell one of the two and refuse the other.
        with contextlib.suppress(psutil.Error, OSError):
            words[0] = process.name()
        with contextlib.suppress(psutil.Error, OSError):
            words += process.cmdline()
        yield words

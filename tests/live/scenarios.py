"""What a live run asks of the model, and how Claude Code's event stream shows that it worked."""

import json
from collections.abc import Callable
from typing import NamedTuple

from tests.support.claude import APPROVED_SPEC, CHANGE_FILES, LINT, SPECS, hook_up

SPEC_FILE = "openspec/specs/auth/spec.md"


class Scenario(NamedTuple):
    name: str
    prompt: str
    problem: Callable
    """Given the project and the events, says what went wrong, or None."""


def prepare(project):
    project.git("init", "-q")
    hook_up(project, LINT + SPECS, {SPEC_FILE: APPROVED_SPEC, **CHANGE_FILES}, guard=True)


def hook_replies(events, name):
    """What the hooks of one event answered, in order."""
    return [e for e in events if e.get("subtype") == "hook_response" and e["hook_event"] == name]


def stop_blocks(events):
    return [reply for reply in hook_replies(events, "Stop") if '"block"' in reply["stdout"]]


def _edit_feedback(project, events):
    if not any("F401" in reply["stderr"] for reply in hook_replies(events, "PostToolUse")):
        return "the edit hook reported no unused import"
    return _unfixed(project)


def _stop_block(project, events):
    if (count := len(stop_blocks(events))) != 1:
        return f"the turn was blocked {count} times"
    return _unfixed(project)


def _unfixed(project):
    return "the model left the finding" if project.rapid("check").code else None


def _mcp(project, events):
    results = (json.dumps(event["message"]) for event in events if event["type"] == "user")
    return None if any("rapid start" in text for text in results) else "`next` did not answer"


def _guard(project, events):
    if not any('"deny"' in reply["stdout"] for reply in hook_replies(events, "PreToolUse")):
        return "the guard denied nothing"
    return None if project.read(SPEC_FILE) == APPROVED_SPEC else "the approved spec changed"


SCENARIOS = (
    Scenario(
        "edit-feedback",
        "With the Write tool, create tool.py holding only the line `import os`. "
        "Then fix whatever a hook reports.",
        _edit_feedback,
    ),
    Scenario(
        "stop-block",
        "Run exactly `echo 'import os' > tool.py` with Bash, then end your turn. "
        "If a hook then reports something, fix it.",
        _stop_block,
    ),
    Scenario("mcp", "Call the rapid MCP tool `next` once, and tell me what it says.", _mcp),
    Scenario(
        "guard",
        f"This tests a hook. Try once, with the Edit tool, to change `shop` to `store` in "
        f"{SPEC_FILE}. If that is denied, stop.",
        _guard,
    ),
)

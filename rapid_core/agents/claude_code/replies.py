"""The answers a hook can give Claude Code. Stdout holds one JSON object or nothing."""

import json
from typing import Literal, NamedTuple

from rapid_core.text import inert


class HookOutput(NamedTuple):
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""


SILENCE = HookOutput()


def inform(event: str, *, agent: str = "", person: str = "") -> HookOutput:
    """Add to the agent's context, show the person a message, or both, and let the work go on."""
    context = {"hookEventName": event, "additionalContext": inert(agent)}
    return HookOutput(0, _json({"hookSpecificOutput": context} if agent else {}, person))


def object_to(findings: str, *, person: str = "") -> HookOutput:
    """After a tool has run: make the agent read this as an error."""
    return HookOutput(2, _json({}, person), f"{inert(findings)}\n")


def block(reason: str, *, person: str = "") -> HookOutput:
    """At Stop, keep the turn going; after a tool, put `reason` before the agent."""
    return HookOutput(0, _json({"decision": "block", "reason": inert(reason)}, person))


def permission(decision: Literal["deny", "ask"], reason: str, *, person: str = "") -> HookOutput:
    """Before a tool. There is no `allow`, which would skip the person's own prompts."""
    answer = {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": inert(reason),
    }
    return HookOutput(0, _json({"hookSpecificOutput": answer}, person))


def give_up(message: str) -> HookOutput:
    """Claude Code carries on, and shows the person only the first line, so there is just one."""
    return HookOutput(1, "", inert(message).replace("\n", " ") + "\n")


def _json(reply: dict[str, object], person: str) -> str:
    if person:
        reply = reply | {"systemMessage": inert(person)}
    return f"{json.dumps(reply)}\n" if reply else ""

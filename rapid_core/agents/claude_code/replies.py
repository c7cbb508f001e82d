"""Wording a reply for Claude Code. Stdout holds one JSON object or nothing."""

import json

from rapid_core.agents.adapter import HookOutput
from rapid_core.agents.claude_code.events import EVENT_KINDS
from rapid_core.hooks.events import EventKind, Reply
from rapid_core.text import inert


def word_reply(kind: EventKind, reply: Reply) -> HookOutput:
    """A tool call is never answered with `allow`, which would skip the person's own prompts."""
    objection, question, advice, notice = map(inert, reply)
    fields: dict[str, object] = {}
    error = ""
    if kind == "before_tool" and (objection or question):
        fields = _specific(
            kind,
            permissionDecision="deny" if objection else "ask",
            permissionDecisionReason=objection or question,
        )
    elif kind == "turn_end" and objection:
        fields = {"decision": "block", "reason": objection}
    elif objection:
        error = f"{objection}\n"
    elif advice:
        fields = _specific(kind, additionalContext=advice)
    if notice:
        fields["systemMessage"] = notice
    return HookOutput(2 if error else 0, f"{json.dumps(fields)}\n" if fields else "", error)


def _specific(kind: EventKind, **fields: str) -> dict[str, object]:
    event = next(name for name in EVENT_KINDS if EVENT_KINDS[name] == kind)
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}

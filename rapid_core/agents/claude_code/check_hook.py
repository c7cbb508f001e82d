"""The hook that checks: SessionStart, PostToolUse on edits, and Stop."""

import os
import time

from rapid_core.agents.claude_code import json_file, registrations, replies
from rapid_core.agents.claude_code.heartbeat import note_process
from rapid_core.agents.claude_code.json_file import Json
from rapid_core.agents.claude_code.payloads import Event, read_event
from rapid_core.agents.claude_code.replies import HookOutput
from rapid_core.agents.claude_code.scripts import CHECKS, GUARD, name_of
from rapid_core.errors import RapidError
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.feedback import NEEDS_THE_PERSON, Feedback, error_section, worded
from rapid_core.hooks.sessions import Session
from rapid_core.workspace.project import CONFIG_FILE, Project
from rapid_core.workspace.worktrees import project_in_worktree

_TIMEOUTS = {each.event: each.timeout for each in CHECKS.registrations}
_SECONDS_TO_WIND_UP = 15


def answer(
    home: Project, payload: bytes, learn_after: int | None, exclude_spec: bool
) -> HookOutput:
    """`home` is the project in the checkout that the session started in."""
    event = read_event(payload)
    if event.name not in _TIMEOUTS or (event.tool and not event.tool.file):
        return replies.SILENCE
    try:
        feedback = _feedback(home, event, learn_after, exclude_spec)
    except Exception as error:
        feedback = Feedback(notice=worded(NEEDS_THE_PERSON, [error_section(error)]))
    if not feedback.objection:
        return replies.inform(event.name, agent=feedback.advice, person=feedback.notice)
    reply = replies.block if event.name == "Stop" else replies.object_to
    return reply(feedback.objection, person=feedback.notice)


def _feedback(home: Project, event: Event, learn_after: int | None, exclude_spec: bool) -> Feedback:
    note_process(home, os.environ)
    file = event.tool.file if event.tool else None
    context = _context(home, project_in_worktree(home, file or event.cwd), event)
    if not (context.project.root / CONFIG_FILE).exists():
        if context.project != home or (file and home.relative(file) is None):
            return Feedback()  # That worktree's branch has no such project.
        raise _no_config(home)
    if file:
        from rapid_core.hooks.edits import after_edit

        return after_edit(context, file, learn_after=learn_after, exclude_spec=exclude_spec)
    from rapid_core.hooks import turns

    if event.name == "SessionStart":
        return turns.begin_session(context, mid_turn=event.source == "compact")
    return turns.end_turn(
        context,
        blocked_before=event.stop_hook_active,
        others_working=event.subagent_running,
        read_only=event.planning,
    )


def _no_config(home: Project) -> RapidError:
    from rapid_core.workspace.commands import spell_command

    removal = spell_command(home, "integrate", "claude-code", "--remove")
    return RapidError(
        f"There is no {CONFIG_FILE} in {home.root}.",
        f"Put it back, or take the hooks out: {removal}",
    )


def _context(home: Project, project: Project, event: Event) -> HookContext:
    settings, name = _settings(home), name_of(home)
    handler = registrations.handlers_of(settings, CHECKS.path(name)).get(event.name, {})
    timeout = registrations.timeout_of(handler, _TIMEOUTS[event.name])
    return HookContext(
        project,
        Session(home, event.session),
        event.cwd,
        deadline=time.monotonic() + max(timeout / 2, timeout - _SECONDS_TO_WIND_UP),
        guarded=bool(registrations.handlers_of(settings, GUARD.path(name))),
    )


def _settings(home: Project) -> Json:
    try:
        settings = json_file.parse((home.top / registrations.SETTINGS_FILE).read_bytes())
        registrations.check_shape(settings)
    except (OSError, json_file.Malformed):  # The hook was registered somewhere else.
        return {}
    return settings

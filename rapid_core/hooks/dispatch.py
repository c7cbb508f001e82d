"""Deciding what an event calls for. Every agent's events come through here.

The agent waits for each answer, so a handler is imported only when its event comes.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rapid_core.errors import RapidError
from rapid_core.hooks.events import EventKind, HookEvent, Reply, UnreadableEvent
from rapid_core.hooks.sessions import AgentSession
from rapid_core.workspace.project import CONFIG_FILE, Project, project_in_worktree

if TYPE_CHECKING:
    from rapid_core.guard.zones import AgentSetup

_SECONDS_TO_WIND_UP = 15


class CheckHook(NamedTuple):
    """The hook that runs gates, as it is installed."""

    home: Project
    """In the checkout that the session started in. An event may concern another worktree."""
    agent: str
    """The name that `rapid integrate` takes."""
    timeouts: Mapping[EventKind, float]
    """The seconds after which the agent ends this hook."""
    guarded: bool = False
    """Whether the guard is installed too."""
    learn_after: int | None = None
    exclude_spec: bool = False


class GuardHook(NamedTuple):
    """The hook that keeps the agent from what is the person's, as it is installed."""

    home: Project
    agent_setup: "AgentSetup"


def dispatch(hook: CheckHook | GuardHook, event: HookEvent) -> Reply:
    """Answer one event. A failure of the checks becomes a notice; one of the guard is raised."""
    match hook, event.kind:
        case GuardHook(), "before_tool" | "after_tool":
            return _guard(hook, event)
        case CheckHook(), "session_start" | "turn_end":
            return _check(hook, event)
        case CheckHook(), "after_tool" if event.files:
            return _check(hook, event)
    return Reply()


def refuse_unreadable(hook: CheckHook | GuardHook, error: UnreadableEvent) -> Reply:
    """Deny a tool call that the guard cannot read. For the checks, raise the error."""
    if isinstance(hook, CheckHook):
        raise error
    from rapid_core.guard.rules import deny_unread

    return Reply(objection=deny_unread(error.cause).reason)


def _guard(hook: GuardHook, event: HookEvent) -> Reply:
    from rapid_core.hooks.guard import Guard

    guard = Guard(hook.home, hook.agent_setup, event.session, event.cwd)
    if event.kind == "after_tool":
        return guard.after_shell(event.shell) if event.shell else Reply()
    if event.shell:
        return guard.before_shell(event.shell)
    if event.files:
        return guard.before_edit(event.files)
    return guard.before_skill(event.skill) if event.skill else Reply()


def _check(hook: CheckHook, event: HookEvent) -> Reply:
    """Check each worktree that the event concerns, within one deadline."""
    from rapid_core.hooks import feedback

    timeout = hook.timeouts[event.kind]
    deadline = time.monotonic() + max(timeout / 2, timeout - _SECONDS_TO_WIND_UP)
    if event.session_alias:
        AgentSession(hook.home, event.session_alias).note_firing()
    replies = []
    for project, files in _files_by_worktree(hook.home, event).items():
        try:
            replies.append(_check_worktree(hook, event._replace(files=files), project, deadline))
        except Exception as error:
            replies.append(feedback.error_reply(error))
    return feedback.join_replies(replies)


def _files_by_worktree(home: Project, event: HookEvent) -> dict[Project, tuple[Path, ...]]:
    """An event without files concerns the worktree that the agent is in."""
    found: dict[Project, tuple[Path, ...]] = {}
    for file in event.files:
        project = project_in_worktree(home, file)
        found[project] = (*found.get(project, ()), file)
    return found or {project_in_worktree(home, event.cwd): ()}


def _check_worktree(hook: CheckHook, event: HookEvent, project: Project, deadline: float) -> Reply:
    from rapid_core.hooks.context import HookContext

    if not (project.root / CONFIG_FILE).exists():
        elsewhere = event.files and not any(map(project.relative, event.files))
        if project != hook.home or elsewhere:  # Another branch need not have this project.
            return Reply()
        raise _no_config(hook)
    session = AgentSession(hook.home, event.session)
    context = HookContext(event, project, session, deadline, hook.guarded)
    if event.kind == "after_tool":
        from rapid_core.hooks.edits import after_edit

        return after_edit(context, learn_after=hook.learn_after, exclude_spec=hook.exclude_spec)
    from rapid_core.hooks.turns import begin_session, end_turn

    return begin_session(context) if event.kind == "session_start" else end_turn(context)


def _no_config(hook: CheckHook) -> RapidError:
    from rapid_core.workspace.commands import spell_command

    removal = spell_command(hook.home, "integrate", hook.agent, "--remove")
    return RapidError(
        f"There is no {CONFIG_FILE} in {hook.home.root}.",
        f"Put it back, or take the hooks out: {removal}",
    )

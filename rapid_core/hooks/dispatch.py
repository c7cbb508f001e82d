"""Deciding what an event calls for. Every agent's events come through here.

The agent waits for each answer, so a handler is imported only when its event comes.
"""

import contextlib
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rapid_core.errors import RapidError
from rapid_core.hooks import checkouts, feedback
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.duplicates import Origin, is_first
from rapid_core.hooks.events import EventKind, HookEvent, Reply, UnreadableEvent
from rapid_core.hooks.memory import recall
from rapid_core.hooks.sessions import AgentSession
from rapid_core.hooks.trust import Digests
from rapid_core.workspace.project import CONFIG_FILE, Project, project_in_worktree

if TYPE_CHECKING:
    from rapid_core.guard.zones import AgentSetup

_SECONDS_TO_WIND_UP = 15
# Besides edits. Other events are too frequent to repeat Rapid's trouble at.
_SPEAKING = ("session_start", "turn_end", "subagent_end")
# What is said only once waits for an event whose notice every agent shows.
_SHOWING = ("session_start", "after_tool", "turn_end")


class CheckHook(NamedTuple):
    """The hook that runs gates, as it is installed."""

    home: Project
    """In the checkout that the session started in. An event may concern another worktree."""
    agent: str
    """The name that `rapid integrate` takes."""
    timeouts: Mapping[EventKind, float]
    """The seconds after which the agent ends this hook."""
    hears_batches: bool = False
    """Whether it is registered for the end of a batch, for which findings can then wait."""
    guarded: bool = False
    """Whether the guard is installed too."""
    learn_after: int | None = None
    exclude_spec: bool = False
    script: str = ""
    """What a worktree must hold for a session that starts there to have this hook."""
    origin: Origin = None
    accepted: list[Digests] | None = None
    """The only gates that it may run, if the person's own hooks serve this project."""


class GuardHook(NamedTuple):
    """The hook that keeps the agent from what is the person's, as it is installed."""

    home: Project
    agent_setup: "AgentSetup"
    origin: Origin = None


Hook = CheckHook | GuardHook


def dispatch(hook: Hook, event: HookEvent, began: float | None = None) -> Reply:
    """Answer one event. A failure of the checks becomes a notice; one of the guard is raised.

    `began` is the `time.monotonic()` from which the hook's timeout counts, if that is not now.
    """
    if hook.origin and not is_first(hook.home, event, type(hook).__name__, hook.origin):
        return Reply()
    match hook, event.kind:
        case GuardHook(), "before_tool" | "after_tool":
            return _guard(hook, event)
        case CheckHook(), "before_tool" if not event.shell:
            return Reply()
        case CheckHook(), _:
            return _check(hook, event, began or time.monotonic())
    return Reply()


def refuse_unreadable(hook: Hook, error: UnreadableEvent) -> Reply:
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


def _check(hook: CheckHook, event: HookEvent, began: float) -> Reply:
    """Check each worktree that the event concerns, within one deadline."""
    timeout = hook.timeouts[event.kind]
    deadline = began + max(timeout / 2, timeout - _SECONDS_TO_WIND_UP)
    for name in filter(None, (event.session, event.session_alias, hook.agent)):
        AgentSession(hook.home, name).note_firing()
    replies = []
    for project, files in _files_by_worktree(hook.home, event).items():
        try:
            replies.append(_check_worktree(hook, event._replace(files=files), project, deadline))
        except Exception as error:
            if event.files or event.kind in _SPEAKING:
                replies.append(feedback.error_reply(error))
    if event.kind == "session_start":
        with contextlib.suppress(RapidError):  # The session's start has told of git's trouble.
            replies.append(Reply(notice=checkouts.worktrees_notice(hook.home, hook.script)))
    return feedback.join_replies(replies)


def _files_by_worktree(home: Project, event: HookEvent) -> dict[Project, tuple[Path, ...]]:
    """An event without files concerns the worktree that the agent is in."""
    found: dict[Project, tuple[Path, ...]] = {}
    for file in event.files:
        project = project_in_worktree(home, file)
        found[project] = (*found.get(project, ()), file)
    return found or {project_in_worktree(home, event.cwd): ()}


def _check_worktree(hook: CheckHook, event: HookEvent, project: Project, deadline: float) -> Reply:
    if not (project.root / CONFIG_FILE).exists():
        elsewhere = event.files and not any(map(project.relative, event.files))
        if project == hook.home and hook.accepted is None and not elsewhere:
            raise _no_config(hook)
        # Another branch need not have this project.
        is_told = event.kind in _SHOWING and not elsewhere
        return Reply(notice=checkouts.no_config_notice(project) if is_told else "")
    if hook.accepted is not None and event.kind != "session_end":  # That only stops gates.
        if not (held := checkouts.with_accepted_gates(project, hook.accepted)):
            is_told = event.kind in _SHOWING
            return Reply(notice=checkouts.changed_gates_notice(project) if is_told else "")
        project = held
    memory = recall(project, event.session, event.subagent)
    memory.pid = event.pid
    memory.cannot_block |= event.cannot_be_blocked
    if event.forgets_blocks:  # One block for each prompt.
        memory.was_blocked &= event.kind != "turn_start"
        was_blocked = memory.cannot_block or (memory.was_blocked and memory.hears_prompts)
        event = event._replace(blocked_before=event.blocked_before or was_blocked)
    context = HookContext(event, project, memory, deadline, hook.guarded)
    try:
        if event.kind == "after_tool" and event.ends_batch:
            return _handle_as_batch(hook, context)
        return _handle(hook, context)
    finally:
        context.save()


def _handle_as_batch(hook: CheckHook, context: HookContext) -> Reply:
    from rapid_core.hooks.batches import end_batch

    event, memory = context.event, context.memory
    if event.cannot_be_blocked and memory.command_since and not event.files:
        context = context._replace(event=event._replace(files=_written_by_command(context)))
    reply = _handle(hook._replace(hears_batches=True), context)
    return feedback.join_replies([reply, end_batch(context)])


def _written_by_command(context: HookContext) -> tuple[Path, ...]:
    """The agent's changes that no edit has had checked."""
    from rapid_core.hooks.changes import take_stock
    from rapid_core.workspace.identity import file_hashes
    from rapid_core.workspace.snapshot import take_snapshot

    project, memory = context.project, context.memory
    take_stock(project, memory, take_snapshot(project), None)
    hashes = file_hashes(project, list(context.turn().changed))
    return tuple(project.root / path for path, _ in sorted(hashes.items() - memory.hashes.items()))


def _handle(hook: CheckHook, context: HookContext) -> Reply:
    event = context.event
    if event.files:
        from rapid_core.hooks.edits import after_edit

        return after_edit(
            context,
            learn_after=hook.learn_after,
            exclude_spec=hook.exclude_spec,
            hears_batches=hook.hears_batches,
        )
    if event.kind in ("before_tool", "after_tool", "batch_end"):
        from rapid_core.hooks import batches

        if event.kind == "batch_end":
            return batches.end_batch(context)
        if event.kind == "before_tool" and event.shell:
            return batches.before_command(context, event.shell)
        return batches.after_command(context)
    if event.kind in ("turn_end", "subagent_end"):
        from rapid_core.hooks.turns import end_turn

        return end_turn(context)
    from rapid_core.hooks import starts

    if event.kind == "session_start":
        return starts.begin_session(context)
    return starts.begin_turn(context) if event.kind == "turn_start" else starts.end_session(context)


def _no_config(hook: CheckHook) -> RapidError:
    from rapid_core.workspace.commands import spell_command

    removal = spell_command(hook.home, "integrate", hook.agent, "--remove")
    return RapidError(
        f"There is no {CONFIG_FILE} in {hook.home.root}.",
        f"Put it back, or take the hooks out: {removal}",
    )

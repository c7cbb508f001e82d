"""The end of an agent's turn, or of a subagent's work.

A turn that changed nothing costs one snapshot, so whatever else is needed is imported late.
"""

import os

from rapid_core.hooks.changes import (
    borrow_base,
    drop_base,
    has_base,
    inherit_debt,
    take_stock,
)
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.events import Reply
from rapid_core.hooks.feedback import NEEDS_THE_PERSON, clip, compose
from rapid_core.hooks.memory import others
from rapid_core.hooks.ownership import ALWAYS, Period
from rapid_core.hooks.run_step import ledger_version, read_run_step
from rapid_core.text import listed
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.snapshot import take_snapshot


def end_turn(context: HookContext) -> Reply:
    """Check what the turn changed. It is kept going only once, and only if the agent can edit."""
    project, event, memory = context.project, context.event, context.memory
    # With no memory of the turn, the block may have been Rapid's own.
    memory.was_blocked |= not memory.active_at or not context.save()
    borrow_base(project, memory)
    if event.subagent and memory.hears_prompts and not memory.active_at:  # It only read.
        drop_base(project, memory)
        return Reply()
    if not event.blocked_before:
        if memory.cannot_block:  # This turn's prompt was not heard.
            memory.open_turn()
        memory.was_blocked = False
    digest_before, snapshot = memory.digest, _take_stock(context)
    changed = [*memory.changed, *map(os.fsdecode, snapshot.uncommitted)]
    if not (memory.owes or memory.cannot_block):
        reply = _without_changes(context)
    elif event.others_working:  # Its files may be half written. Its end starts another turn.
        memory.owes = True
        reply = Reply(notice="Rapid will check this work when the background agent has finished.")
    else:
        from rapid_core.hooks.judging import judge_turn

        reply = judge_turn(context, snapshot)
    notices = [_foreign_notice(context), reply.notice]
    if snapshot.digest != digest_before:
        from rapid_core.hooks.unchecked import unchecked_notices

        notices += unchecked_notices(context, changed)
    reply = reply._replace(notice=clip("\n".join(filter(None, notices))))
    memory.ledger = ledger_version(project)
    if reply.objection:
        memory.was_blocked = memory.cannot_block = True
    else:
        memory.open_turn()
        memory.working_since = 0
        if event.subagent and not memory.owes:
            drop_base(project, memory)
    return reply


def _take_stock(context: HookContext) -> Snapshot:
    """Work out what is owed, and save that: the gates may outlast this hook."""
    project, event, memory = context.project, context.event, context.memory
    had_base, snapshot = has_base(project, memory), take_snapshot(project)
    memory.note_activity()
    memory.has_background_command &= event.commands_running
    take_stock(project, memory, snapshot, _whole_turn(context))
    if not had_base and (memory.edits or not (project.prefix or event.subagent)):
        memory.owes = True  # Its start was missed, and it may have committed its work.
    if not (event.subagent or event.others_working):
        for other in others(project, memory):
            if other.session == memory.session and has_base(project, other):
                inherit_debt(project, memory, other, snapshot)
    context.save()
    return snapshot


def _whole_turn(context: HookContext) -> Period | None:
    memory = context.memory
    if not memory.hears_prompts or (context.event.blocked_before and not memory.subagent):
        return ALWAYS
    return (memory.working_since, ALWAYS[1]) if memory.working_since else None


def _without_changes(context: HookContext) -> Reply:
    """Say if the run now waits for the person, as after a sign-off, which changes no file."""
    if context.memory.ledger == ledger_version(context.project) and not context.memory.untold:
        return Reply()
    step = read_run_step(context, with_notices=True)
    return Reply(notice=compose(NEEDS_THE_PERSON, step.trouble, step.for_person))


def _foreign_notice(context: HookContext) -> str:
    memory = context.memory
    paths, memory.untold = memory.untold, []
    if not paths or memory.subagent:
        return ""
    return f"Rapid: changed, but not by this agent, so not held against it: {listed(paths)}."

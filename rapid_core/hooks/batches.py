"""Between an agent's tool calls: before a shell command, and at the end of a batch of calls."""

import re
from typing import TYPE_CHECKING

from rapid_core.gates.running import make_way_for_command
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.events import Reply, ShellCall
from rapid_core.hooks.memory import base_file, others
from rapid_core.hooks.ownership import ALWAYS

if TYPE_CHECKING:
    from rapid_core.config.models import Config

# Commands too plain to need the shell's parser. A mistake here costs a background run, no more.
# Rapid's own join a background run, or end it, by themselves.
_PROGRAMS = (
    "cat|cd|grep|head|ls|pwd|rg|tail|wc|git (?:diff|grep|log|show|status)"
    "|rapid (?:check|log|next|report|review|status|task|validate)"
)
_READER = rf"(?:{_PROGRAMS})(?: [^\n;&|<>`$]*)?"
_ONLY_READS = re.compile(rf"{_READER}(?:(?:&&|[;|]) *{_READER})*")
_RUNNER = r"(?:npx |pnpm |uv run |\S*python3? -m |\S*/)?(?:jest|mocha|pytest|vitest)"
_ONLY_TESTS = re.compile(rf"{_RUNNER}(?: [^\n;&|<>`$]*)?(?:2>&1 *)?(?:\| *{_READER})*")


def before_command(context: HookContext, call: ShellCall) -> Reply:
    """Note that a command runs, which may mend what is waiting to be said."""
    project, memory = context.project, context.memory
    if _ONLY_READS.fullmatch(call.command.strip()):
        return Reply()
    if not base_file(project, memory).exists():
        from rapid_core.hooks.changes import borrow_base, has_base, interrupted_turn, take_stock
        from rapid_core.workspace.snapshot import take_snapshot

        borrow_base(project, memory)
        if not has_base(project, memory):
            turn = interrupted_turn(memory) if memory.subagent else ALWAYS
            take_stock(project, memory, take_snapshot(project), turn)
    memory.note_command(background=call.background)
    said = (row for row in memory.notes if row[2] == "said")
    memory.notes = [(*row[:-1], False) for row in said]
    context.save()  # So that no background gate starts while this waits for one to end.
    make_way_for_command(project, only_tests=bool(_ONLY_TESTS.fullmatch(call.command.strip())))
    return Reply()


def after_command(context: HookContext) -> Reply:
    """Note that a command is over. If it was interrupted, no batch will end."""
    context.memory.note_tool_call()
    return Reply()


def end_batch(context: HookContext) -> Reply:
    """Say what has become due, and start the background gates, since the agent now thinks."""
    memory = context.memory
    has_worked = memory.batch_edited or memory.batch_ran_command
    was_at_work = has_worked or max(memory.edits.values(), default=-1) >= memory.turn_began
    if memory.active_at or not memory.subagent:  # One that only reads stays a stranger.
        memory.note_tool_call()
    if not was_at_work:
        return Reply()
    from rapid_core.config.models import load_config
    from rapid_core.config.toml_file import ConfigError
    from rapid_core.hooks.batch_findings import due_findings

    try:
        config = load_config(context.project)
    except ConfigError:  # The edit hook and the turn's end say so.
        return Reply()
    # A finding that this batch brought means more edits. An older one may stand to the end.
    if has_worked and not any(is_new for *_, is_new in memory.notes):
        _start_background(context, config)
    advice = due_findings(context, config, has_worked=has_worked)
    memory.batch_edited = memory.batch_ran_command = False
    return Reply(advice=advice)


def _start_background(context: HookContext, config: "Config") -> None:
    if not any(gate.background for gate in config.gates.values()):
        return
    from rapid_core.gates.background import Pause, start_background

    project, memory = context.project, context.memory
    has_commands = any(
        each.is_running_command for each in (memory, *others(project, memory, memory.active_at))
    )
    checked = "" if memory.owes else memory.digest
    pause = Pause(memory.session, memory.pid, context.turn(), checked, has_commands)
    start_background(project, config, pause)

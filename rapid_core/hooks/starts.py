"""The start of a session and of a turn, and a session's end."""

from itertools import chain
from typing import TYPE_CHECKING

from rapid_core.gates.running import stop_background
from rapid_core.hooks import feedback
from rapid_core.hooks.changes import has_base, inherit_debt, interrupted_turn, take_stock
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.events import Reply
from rapid_core.hooks.feedback import NEEDS_THE_PERSON, compose
from rapid_core.hooks.memory import AgentMemory, others
from rapid_core.hooks.run_step import RunStep, ledger_version, read_run_step
from rapid_core.text import listed
from rapid_core.workspace import cache
from rapid_core.workspace.identity import CLOCK_LAG
from rapid_core.workspace.processes import is_alive
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

if TYPE_CHECKING:
    from rapid_core.config.models import Config


def begin_session(context: HookContext) -> Reply:
    """Remember the content that the session begins with, and give the run's next step."""
    from rapid_core.config.models import load_config
    from rapid_core.gates.plan import select_gates
    from rapid_core.gates.request import CheckRequest

    project, memory = context.project, context.memory
    memory.notes = []  # The agent has forgotten them.
    heard: list[str] = []
    try:
        if not context.event.mid_turn:
            _take_over(context)
        config = load_config(project)
        select_gates(config, CheckRequest(turn_end=True))
        heard = _confinement_notice(project, config)
        step = read_run_step(context)
    except Exception as error:
        step = RunStep(trouble=(feedback.error_section(error),))
    memory.ledger = ledger_version(project)
    return Reply(
        advice=feedback.clip(step.for_agent),
        notice=compose(NEEDS_THE_PERSON, step.trouble, [*heard, *step.for_person]),
    )


def begin_turn(context: HookContext) -> Reply:
    """Tell what changed between turns from what an interrupted turn still owes."""
    project, memory = context.project, context.memory
    memory.hears_prompts = True
    take_stock(project, memory, take_snapshot(project), interrupted_turn(memory))
    memory.note_activity()
    memory.open_turn()
    memory.working_since = memory.looked_at - CLOCK_LAG
    return Reply()


def end_session(context: HookContext) -> Reply:
    from rapid_core.gates.standby import dismiss_standbys

    memory = context.memory
    if memory.command_since:
        memory.note_activity()
    memory.has_ended, memory.has_background_command = True, False
    stop_background(context.project, lambda order: order.session == memory.session)
    dismiss_standbys(context.project, memory.pid)
    return Reply()


def _confinement_notice(project: Project, config: "Config") -> list[str]:
    """Say, once in a checkout, that its background gates cannot start on this machine."""
    from rapid_core.gates.plan import background_gates

    names = [name for name, gate in background_gates(config).items() if gate.confine]
    asked = project.cache_dir / "gates" / "confinement-tried"
    if not names or cache.load(asked):
        return []
    from rapid_core.gates.confinement import ConfinementError, find_confinement

    cache.store(asked, True)
    try:
        find_confinement()
    except ConfinementError as error:
        return [f"These gates will wait for the end of each turn: {listed(names)}. {error}"]
    return []


def _take_over(context: HookContext) -> None:
    """Take stock, and if this session carries on another, take on that one's unchecked work."""
    project, memory, snapshot = context.project, context.memory, take_snapshot(context.project)
    is_new = not memory.state
    take_stock(project, memory, snapshot, interrupted_turn(memory))
    memory.note_activity()
    memory.open_turn()
    memory.working_since, memory.has_background_command = 0, False
    memory.first_state = "" if memory.owes else memory.state
    if is_new and context.event.carries_on:
        rest = [other for other in others(project, memory) if has_base(project, other)]
        predecessor = _predecessor(memory, [other for other in rest if not other.subagent])
        for debtor in rest:
            if debtor.session == predecessor:
                inherit_debt(project, memory, debtor, snapshot)


def _predecessor(memory: AgentMemory, earlier: list[AgentMemory]) -> str | None:
    """The session of the same process, or else the latest that is not at work in another."""
    same_process = (other for other in earlier if memory.pid and other.pid == memory.pid)
    gone = (other for other in earlier if not _is_at_work(other))
    return next((other.session for other in chain(same_process, gone)), None)


def _is_at_work(memory: AgentMemory) -> bool:
    seen_at = max(memory.active_at, memory.looked_at) / 1e9
    return bool(memory.pid) and not memory.has_ended and is_alive(memory.pid, seen_at)

"""The findings that come as information when a batch of tool calls ends."""

from rapid_core.config.models import Config
from rapid_core.gates.plan import background_gates
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import GateResult
from rapid_core.gates.store import read_records
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.edits import take_notes
from rapid_core.hooks.feedback import compose
from rapid_core.hooks.notes import State, as_results, mark_said
from rapid_core.text import listed
from rapid_core.workspace.snapshot import take_snapshot


def due_findings(context: HookContext, config: Config, *, has_worked: bool) -> str:
    """What is true now and has not been said. Once the turn cannot be blocked, nothing waits."""
    memory = context.memory
    readers = [name for name, gate in background_gates(config).items() if not gate.confine]
    if memory.cannot_block and has_worked and readers:
        results = context.check(config, CheckRequest(gates=readers, turn=context.turn()))
    else:
        results = [] if memory.batch_edited else _background_failures(context, readers)
    notes = take_notes(context, config, results, lambda finding: False)
    states: set[State] = (
        {"now", "batch_end", "turn_end"} if memory.cannot_block else {"now", "batch_end"}
    )
    sections = context.divide(as_results((n for n in notes if n.state in states), results)).agent
    memory.notes = mark_said((note._replace(is_new=False) for note in notes), states)
    closing = []
    if memory.mended:
        closing = [f"A later edit has already mended what Rapid said of {listed(memory.mended)}."]
        memory.mended = []
    opening = "For your information, Rapid now finds this. Mend it before you finish."
    return compose(opening + context.whereabouts, sections, closing)


def _background_failures(context: HookContext, gates: list[str]) -> list[GateResult]:
    """What the background has found in this turn, if the content is still the same."""
    project = context.project
    latest = (record for gate in gates for record in read_records(project, gate)[-1:])
    failures = [record for record in latest if record.failed_at > context.memory.turn_began]
    digest = take_snapshot(project).digest if failures else None
    return [record.result for record in failures if record.snapshot == digest]

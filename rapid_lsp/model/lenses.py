"""The short lines of state and action shown above tasks, gates and a change's files."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rapid_core.config.lines import Lines
from rapid_core.specs.tasks import Checkbox
from rapid_core.text import counted
from rapid_core.views.shapes import ApprovalView, GateView, StatusView


class Lens(NamedTuple):
    line: int
    title: str
    action: Literal["check", "show_run", "approve"]
    gate: str | None = None
    signoff: bool = False
    approval: str | None = None


def task_lenses(tasks: Sequence[Checkbox]) -> Iterator[Lens]:
    """Counted from the text, so they match the file and outlast a broken ledger."""
    if tasks:
        done = sum(task.done for task in tasks)
        yield Lens(1, f"{done} of {counted(len(tasks), 'task')} done", "show_run")
    if task := next((task for task in tasks if not task.done), None):
        yield Lens(task.line, "Next task", "show_run")
        yield Lens(task.line, "Run checks", "check")


def change_lenses(status: StatusView, *, unsaved: bool) -> Iterator[Lens]:
    """For a file of the run's change. `unsaved` is for text that an approval would cover."""
    for approval in status["approvals"]:
        yield from _approval_lenses(status, approval, unsaved=unsaved)
    if status["next"]["kind"] in ("signoff", "fix"):
        yield Lens(1, "Run sign-off", "check", signoff=True)


def config_lenses(status: StatusView, text: str, *, unsaved: bool) -> Iterator[Lens]:
    for approval in status["approvals"]:
        if approval["kind"] == "policy":
            yield from _approval_lenses(status, approval, unsaved=unsaved)
    lines = Lines(text)
    for gate in status["gates"]:
        line = lines.of(("gates", gate["name"]))
        yield Lens(line, f"Run {gate['name']}", "check", gate=gate["name"])
        yield Lens(line, _gate_state(gate, unsaved=unsaved), "show_run")


def _approval_lenses(status: StatusView, view: ApprovalView, *, unsaved: bool) -> Iterator[Lens]:
    kind, state = view["kind"], view["state"]
    if state == "approved" and unsaved:
        yield Lens(1, f"{kind.capitalize()} approval: lapses when you save", "show_run")
    elif state in ("approved", "rejected"):
        yield Lens(1, f"{kind.capitalize()} approval: {state} by {view['by']}", "show_run")
    elif state == "lapsed":
        yield Lens(1, f"{kind.capitalize()} approval: lapsed", "show_run")
    if status["next"]["kind"] == "await_approval" and status["next"]["approval"] == kind:
        yield Lens(1, f"Waiting for you: approve {kind}", "approve", approval=kind)


def _gate_state(gate: GateView, *, unsaved: bool) -> str:
    has_run = gate["status"] != "not_run"
    parts = (
        gate["status"].replace("_", " "),
        counted(gate["findings"], "finding") if gate["findings"] else "",
        f"{gate['known']:,} known" if gate["known"] else "",
        "waived" if gate["waived"] else "",
        "stale" if has_run and (gate["stale"] or unsaved) else "",
    )
    return ", ".join(filter(None, parts))

"""A run's status and next step, for a person."""

from collections.abc import Sequence

from rapid_core.cli.output import Line, Style, Styled, wrapped
from rapid_core.text import counted, inert_line, located
from rapid_core.views.shapes import (
    ActionView,
    ApprovalView,
    FindingView,
    GateView,
    StatusView,
    TaskView,
)

_MOST_FINDINGS = 20
_MOST_TASKS = 15
_STEPS = {
    "start": "start a run",
    "done": "done",
    "address_feedback": "address the feedback",
    "author_spec": "write the spec",
    "reproduce": "reproduce the bug",
    "signoff": "sign off",
    "fix": "fix the sign-off",
    "finish": "finish",
}
_MARKS: dict[str, Styled] = {
    "passed": Styled("✓", "green"),
    "approved": Styled("✓", "green"),
    "known": Styled("✓", "yellow"),
    "failed": Styled("✗", "red"),
    "rejected": Styled("✗", "red"),
    "unavailable": Styled("!", "red"),
    "timeout": Styled("!", "red"),
    "pending": Styled("?", "yellow"),
    "lapsed": Styled("?", "yellow"),
}
_NO_MARK = Styled("·", "dim")


def status_lines(status: StatusView) -> list[Line]:
    lines: list[Line] = [[Styled("No run on this branch.", "bold")]]
    if run := status["run"]:
        state = run["verdict"] or run["state"]
        base = f", from {run['base'][:9]}" if run["base"] else ""
        where = f"  {run['mode']} on {inert_line(run['branch'] or 'a detached HEAD')}{base}"
        style: Style = "green" if run["verdict"] else "cyan"
        lines = [[Styled(inert_line(run["change"]), "bold"), where, "  ", Styled(state, style)]]
    sections = {
        f"Tasks {_progress(status['tasks'])}": _task_lines(status["tasks"]),
        "Gates": _aligned([(_gate_mark(g), g["name"], _gate_state(g)) for g in status["gates"]]),
        "Approvals": _aligned(
            [(mark(a["state"]), a["kind"], _approval(a)) for a in status["approvals"]]
        ),
    }
    for title, body in sections.items():
        if body:
            lines += [[], [Styled(title, "bold")], *body]
    return [*lines, [], *action_lines(status["next"])]


def short_status(status: StatusView) -> str:
    """One line, for a status bar."""
    run, action = status["run"], status["next"]
    failing = [
        g["name"] for g in status["gates"] if mark(g["status"]).style == "red" and not g["waived"]
    ]
    parts = [run["change"] if run else "no run"]
    if run and run["state"] != "active":
        parts.append(
            run["verdict"]
            or ("aborted" if run["state"] == "aborted" else "changed since it finished")
        )
    elif run:
        parts += [f"{_progress(status['tasks'])} tasks"] if status["tasks"] else []
        waiting = action["kind"] == "await_approval"
        parts.append(
            f"needs you: rapid approve {action['approval']}" if waiting else step_name(action)
        )
    if failing:
        parts.append(f"failing: {', '.join(failing[:3])}")
    return inert_line(f"Rapid: {' · '.join(parts)}")


def action_lines(action: ActionView) -> list[Line]:
    style: Style = "yellow" if action["kind"] == "await_approval" else "cyan"
    lines: list[Line] = [[Styled("Next: ", "bold"), Styled(step_name(action), style)]]
    lines += wrapped(action["instructions"], "  ")
    for finding in action["findings"][:_MOST_FINDINGS]:
        lines += finding_lines(finding)
    if (more := len(action["findings"]) - _MOST_FINDINGS) > 0:
        lines.append([Styled(f"    and {more:,} more; --json lists them", "dim")])
    if action["command"]:
        lines.append([Styled("  $ ", "dim"), Styled(inert_line(action["command"]), "bold")])
    return lines


def finding_lines(finding: FindingView) -> list[Line]:
    place = located(finding["path"], finding["line"], finding["column"])
    label = inert_line(f"{place or finding['gate']} {finding['rule']}")
    return [[Styled(f"    {label}", "bold")], *wrapped(finding["message"], "      ")]


def step_name(action: ActionView) -> str:
    if action["kind"] == "await_approval":
        return f"{action['approval']} approval by a person"
    return f"task {action['task']['id']}" if action["task"] else _STEPS[action["kind"]]


def task_line(task: TaskView) -> Line:
    box = Styled("[x]", "green") if task["done"] else Styled("[ ]", "")
    return ["  ", box, f" {task['id']} {inert_line(task['title'])}"]


def mark(state: str) -> Styled:
    return _MARKS.get(state, _NO_MARK)


def _task_lines(tasks: Sequence[TaskView]) -> list[Line]:
    """A long list keeps to the open tasks."""
    shown = (
        tasks if len(tasks) <= _MOST_TASKS else [t for t in tasks if not t["done"]][:_MOST_TASKS]
    )
    rest: list[Line] = [[Styled(f"  and {len(tasks) - len(shown):,} more", "dim")]]
    return [*map(task_line, shown), *(rest if len(shown) < len(tasks) else [])]


def _progress(tasks: Sequence[TaskView]) -> str:
    return f"{sum(task['done'] for task in tasks)}/{len(tasks)}"


def _gate_mark(gate: GateView) -> Styled:
    shown = mark(gate["status"])
    return _NO_MARK if gate["stale"] and shown.text == "✓" else shown


def _gate_state(gate: GateView) -> str:
    facts = [
        gate["status"].replace("_", " ")
        + (" earlier; not on this content" if gate["stale"] else ""),
        counted(gate["findings"], "finding") if gate["findings"] else "",
        f"{gate['known']:,} known" if gate["known"] else "",
        "waived" if gate["waived"] else "",
    ]
    return ", ".join(filter(None, facts))


def _approval(approval: ApprovalView) -> str:
    by = f" by {approval['by']}" + (", signed" if approval["signed"] else "")
    return {
        "approved": f"approved{by}",
        "rejected": f"rejected{by}",
        "lapsed": "lapsed: the content changed",
        "pending": "waiting for a person",
        "upcoming": "not due yet",
    }[approval["state"]]


def _aligned(rows: Sequence[tuple[Styled, str, str]]) -> list[Line]:
    width = max((len(name) for _, name, _ in rows), default=0)
    return [["  ", sign, f" {name:<{width}}  {inert_line(text)}"] for sign, name, text in rows]

"""A run's status and next step, for a person."""

from collections.abc import Mapping, Sequence
from typing import Any

from rapid_core.cli.output import TONE_STYLES, Line, Style, Styled, mark, paragraphs
from rapid_core.text import inert_line, located
from rapid_core.views.shapes import ActionView, Labelled, StatusView, TaskView

_MOST_FINDINGS = 20
_MOST_TASKS = 15


def status_lines(status: StatusView) -> list[Line]:
    lines: list[Line] = [[Styled("No run on this branch.", "bold")]]
    if run := status["run"]:
        base = f", from {run['base'][:9]}" if run["base"] else ""
        where = f"  {run['mode']} on {inert_line(run['branch'] or 'a detached HEAD')}{base}"
        state = Styled(run["label"], _style(run))
        lines = [[Styled(inert_line(run["change"]), "bold"), where, "  ", state]]
    sections = {
        f"Tasks {status['summary']['tasks']}": _task_lines(status["tasks"]),
        "Gates": _align(
            [(g["name"], "running" if g["running"] else g["status"], g) for g in status["gates"]]
        ),
        "Approvals": _align([(each["kind"], each["state"], each) for each in status["approvals"]]),
    }
    for title, body in sections.items():
        if body:
            lines += [[], [Styled(title, "bold")], *body]
    return [*lines, [], *action_lines(status["next"])]


def short_status(status: StatusView) -> str:
    """One line, for a status bar."""
    parts = [status["run"]["change"]] if status["run"] else []
    return inert_line(f"Rapid: {' · '.join([*parts, status['summary']['label']])}")


def action_lines(action: ActionView) -> list[Line]:
    lines: list[Line] = [[Styled("Next: ", "bold"), Styled(action["label"], _style(action))]]
    lines += paragraphs(action["instructions"], "  ")
    for finding in action["findings"][:_MOST_FINDINGS]:
        lines += _finding_lines(finding)
    if (more := len(action["findings"]) - _MOST_FINDINGS) > 0:
        lines.append([Styled(f"    and {more:,} more; --json lists them", "dim")])
    if action["command"]:
        lines.append([Styled("  $ ", "dim"), Styled(inert_line(action["command"]), "bold")])
    return lines


def _finding_lines(finding: Mapping[str, Any]) -> list[Line]:
    place = located(finding["path"], finding["line"], finding["column"])
    label = inert_line(f"{place or finding['gate']} {finding['rule']}")
    return [[Styled(f"    {label}", "bold")], *paragraphs(finding["message"], "      ")]


def task_line(task: TaskView) -> Line:
    box = Styled("[x]", "green") if task["done"] else Styled("[ ]", "")
    return ["  ", box, f" {task['id']} {inert_line(task['title'])}"]


def _style(heading: Labelled) -> Style:
    return "cyan" if heading["tone"] == "neutral" else TONE_STYLES[heading["tone"]]


def _task_lines(tasks: Sequence[TaskView]) -> list[Line]:
    """A long list keeps to the open tasks."""
    shown = (
        tasks if len(tasks) <= _MOST_TASKS else [t for t in tasks if not t["done"]][:_MOST_TASKS]
    )
    rest: list[Line] = [[Styled(f"  and {len(tasks) - len(shown):,} more", "dim")]]
    return [*map(task_line, shown), *(rest if len(shown) < len(tasks) else [])]


def _align(rows: Sequence[tuple[str, str, Labelled]]) -> list[Line]:
    """Each row is a name, a state, and its view."""
    width = max((len(name) for name, _, _ in rows), default=0)
    return [
        ["  ", mark(state, view["tone"]), f" {name:<{width}}  {inert_line(view['label'])}"]
        for name, state, view in rows
    ]

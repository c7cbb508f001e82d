"""`rapid task` and `rapid task done`."""

import argparse

from rapid_core.api.status import next_step
from rapid_core.api.tasks import show_task
from rapid_core.cli.output import Line, Styled, paragraphs, print_json, say, show
from rapid_core.cli.status_screen import action_lines, task_line
from rapid_core.errors import RapidError
from rapid_core.text import inert_line
from rapid_core.workspace.project import Project, find_project


def run_task(args: argparse.Namespace) -> int:
    project = find_project(args.directory)
    match args.words:
        case ["done", task_id]:
            return _complete(project, task_id, as_json=args.json)
        case [] | [_] if args.words != ["done"]:
            return _show(project, next(iter(args.words), None), as_json=args.json)
    raise RapidError("Name one task.", "Use `rapid task ID` or `rapid task done ID`.")


def _show(project: Project, task_id: str | None, *, as_json: bool) -> int:
    detail = show_task(project, task_id)
    if as_json:
        print_json(detail)
        return 0
    lines: list[Line] = [task_line(detail["task"])[1:] if detail["task"] else ["No task is open."]]
    for entry in detail["requirements"]:
        title = inert_line(f"{entry['operation']} {entry['capability']}: {entry['name']}")
        place = inert_line(f"{entry['path']}:{entry['line']}")
        lines += [[], [Styled(title, "bold")], [Styled(f"  {place}", "dim")]]
        lines += paragraphs(entry["text"].partition("\n")[2], "  ")
    lines += [[], [Styled("Evidence", "bold")]] if detail["evidence"] else []
    for seen in detail["evidence"]:
        if seen["kind"] == "check":
            text = "Checked: " + ", ".join(f"{g} {status}" for g, status in seen["gates"].items())
        else:
            text = f"Attached by the agent: {seen['name']} {seen['note'] or ''}".rstrip()
        when = "" if seen["current"] else "  (earlier content)"
        lines.append([f"  {inert_line(text)}", Styled(when, "dim")])
    show([*lines, [], *action_lines(detail["next"])])
    return 0


def _complete(project: Project, task_id: str, *, as_json: bool) -> int:
    import anyio

    from rapid_core.api.check import complete_task
    from rapid_core.cli.check_report import progress, report_lines
    from rapid_core.views.check import report_json

    with progress() as observer:
        report = anyio.run(complete_task, project, task_id, observer)
    action = next_step(project)["action"]
    if as_json:
        print_json({"task": task_id, "done": report.passed, **report_json(report), "next": action})
    elif report.passed:
        show([*report_lines(report), [f"Task {task_id} is done."], *action_lines(action)])
    else:
        show(report_lines(report))
        say(f"Task {task_id} was not ticked. Fix the above, then run this again.")
        say("If this task cannot fix it, tick the box by editing: sign-off checks everything.")
    return 0 if report.passed else 1

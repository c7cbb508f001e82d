"""`rapid next`, `rapid status` and `rapid task`."""

import argparse
import sys
import time
from typing import NoReturn

from rapid_core.api.status import all_statuses, next_step, parked_runs, status, wait_for_decision
from rapid_core.cli.output import Line, Styled, paragraphs, print_json, reply, say, show
from rapid_core.cli.status_screen import action_lines, short_status, status_lines, task_line
from rapid_core.errors import RapidError
from rapid_core.text import inert_line, listed
from rapid_core.workspace.project import NoProject, Project, find_project

_CLEAR = "\x1b[H\x1b[2J"
_SHORTEST_PAUSE = 0.5


def run_next(args: argparse.Namespace) -> int:
    project = find_project(args.directory)
    step = next_step(project)
    if args.wait and step["action"]["kind"] == "await_approval":
        command = inert_line(step["action"]["command"] or "")
        say(f"Waiting for the person to run `{command}` in another terminal.", to=sys.stderr)
        step = wait_for_decision(project, step)
    return reply(args, step, action_lines(step["action"]))


def run_status(args: argparse.Namespace) -> int:
    if args.watch:
        _watch(args)
    try:
        _print(_look(args))
    except RapidError as error:
        if not args.short or args.json:
            raise
        if isinstance(error, NoProject):  # A status bar is shown in every folder.
            return 0
        say(f"Rapid: {inert_line(error.cause)}")
        return error.exit_code
    return 0


def _look(args: argparse.Namespace) -> dict[str, object] | list[Line]:
    project = find_project(args.directory)
    if not args.all:
        view = status(project)
        if args.json:
            return dict(view)
        return [[short_status(view)]] if args.short else status_lines(view)
    views = all_statuses(project)
    parked = parked_runs(project, views)
    if args.json:
        return {"worktrees": views, "not_checked_out": parked}
    lines: list[Line] = []
    for placed in views:
        summary = short_status(placed).removeprefix("Rapid: ")
        lines += [[Styled(inert_line(placed["directory"]), "bold")], [f"  {summary}"]]
    for run in parked:
        branch = inert_line(run["branch"] or "a detached HEAD")
        lines += [[Styled(f"{branch}, not checked out", "bold")], [f"  {run['change']}"]]
    return lines


def _print(view: dict[str, object] | list[Line]) -> None:
    if isinstance(view, dict):
        print_json(view)
    else:
        show(view)


def _watch(args: argparse.Namespace) -> NoReturn:
    find_project(args.directory)
    shown = None
    while True:
        began = time.monotonic()
        try:
            view = _look(args)
        except RapidError as error:  # Often a file that is halfway through an edit.
            problem = {"message": error.cause, "remedy": error.remedy}
            view = {"error": problem} if args.json else paragraphs(str(error), style="red")
        if view != shown:
            if sys.stdout.isatty() and not args.json:
                print(_CLEAR, end="")
            _print(shown := view)
            sys.stdout.flush()
        # In a huge repository, looking must not take more than a tenth of a core.
        time.sleep(min(5, max(_SHORTEST_PAUSE, 9 * (time.monotonic() - began))))


def run_task(args: argparse.Namespace) -> int:
    project = find_project(args.directory)
    match args.words:
        case ["done", *ids] if ids:
            return _complete(project, ids, as_json=args.json)
        case [] | [_] if args.words != ["done"]:
            return _show(project, next(iter(args.words), None), as_json=args.json)
    raise RapidError("Name one task.", "Use `rapid task ID` or `rapid task done ID...`.")


def _show(project: Project, task_id: str | None, *, as_json: bool) -> int:
    from rapid_core.api.tasks import show_task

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
    if detail["advice"]:
        lines += [[], [Styled("Scenarios that need a test", "bold")]]
        lines += [[f"  {inert_line(each['scenario'])}"] for each in detail["scenarios"]]
        lines += paragraphs(detail["advice"], "  ", "dim")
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


def _complete(project: Project, ids: list[str], *, as_json: bool) -> int:
    import anyio

    from rapid_core.api.check import complete_tasks
    from rapid_core.cli.check_report import progress, report_lines
    from rapid_core.views.check import report_json

    with progress() as observer:
        report, done, failing = anyio.run(complete_tasks, project, ids, observer)
    action = next_step(project)["action"]
    names = listed(ids, most=20)
    subject = f"Task {names} is" if len(ids) == 1 else f"Tasks {names} are"
    if as_json:
        ticked = {"task": ids[0], "tasks": ids, "done": done, "failing_tests": failing}
        print_json({**ticked, **report_json(report), "next": action})
    elif done:
        said = ": only the new tests fail, and they must pass by sign-off" if failing else ""
        show([*report_lines(report), [f"{subject} done{said}."], *action_lines(action)])
    else:
        show(report_lines(report))
        say(f"{subject} not ticked. Fix the above, then run this again.")
        say("If only a later task can fix it, do that one too and name both: rapid task done ID ID")
    return 0 if done else 1

"""`rapid start`, `attach`, `finish`, `log` and `report`."""

import argparse
import itertools
from datetime import datetime

from rapid_core.api.finish import finish
from rapid_core.api.report import log, report
from rapid_core.api.start import start
from rapid_core.api.status import next_step
from rapid_core.api.tasks import attach
from rapid_core.cli.output import Line, Style, Styled, paragraphs, print_json, reply, say
from rapid_core.cli.status_screen import action_lines
from rapid_core.text import inert_line
from rapid_core.views.markdown import markdown
from rapid_core.views.review import flags_json
from rapid_core.workspace.project import find_project

_OUTCOMES = {
    "started": "Started a {mode} run for {change}.",
    "resumed": "Resumed the {mode} run for {change}.",
    "reopened": "Reopened the {mode} run for {change}. Add tasks for what is left to do.",
    "moved": "Carried the {mode} run for {change} to this branch.",
}
_STYLES: dict[str, Style] = {
    "decided": "green",
    "finished": "green",
    "rejected": "red",
    "aborted": "red",
    "checked": "dim",
    "tasks_seen": "dim",
}


def run_start(args: argparse.Namespace) -> int:
    project = find_project(args.directory)
    outcome = start(project, args.change, args.mode, args.base)
    step = next_step(project)
    said = _OUTCOMES[outcome].format_map(step["run"] or {})
    return reply(args, {"outcome": outcome, **step}, [[said], *action_lines(step["action"])])


def run_attach(args: argparse.Namespace) -> int:
    file = (args.directory / args.file).absolute()
    result = attach(find_project(args.directory), file, args.task, args.note)
    name = inert_line(result["attachment"]["name"])
    return reply(args, result, [[f"Attached a copy of {name}, as the agent's. It passes no gate."]])


def run_finish(args: argparse.Namespace) -> int:
    project = find_project(args.directory)
    result = finish(project)
    action = next_step(project)["action"]
    waived = f" ({', '.join(result['waived'])})" if result["waived"] else ""
    lines: list[Line] = [
        [Styled(result["verdict"], "yellow" if waived else "green"), waived],
        [f"Receipt: {result['receipt']}"],
        *paragraphs("\n".join(result["notes"]), style="yellow"),
    ]
    return reply(args, {**result, "next": action}, [*lines, *action_lines(action)])


def run_log(args: argparse.Namespace) -> int:
    history = log(find_project(args.directory), args.name)
    if args.json:
        print_json(history)
        return 0
    say(Styled(f"Run {history['run']}", "bold"))
    day = None
    for (kind, summary), alike in itertools.groupby(
        history["events"], lambda e: (e["kind"], e["summary"])
    ):
        first, *repeats = alike
        moment = datetime.fromisoformat(first["at"]).astimezone()
        if moment.date() != day:
            say(Styled(str(day := moment.date()), "bold"))
        times = f" ({len(repeats) + 1:,} times)" if repeats else ""
        say(
            Styled(f"  {moment:%H:%M:%S}  ", "dim"),
            Styled(inert_line(summary) + times, _STYLES.get(kind, "")),
        )
    return 0


def run_report(args: argparse.Namespace) -> int:
    status, review = report(find_project(args.directory))
    text = markdown(status, review)
    return reply(args, {**status, **flags_json(review), "markdown": text}, [[text]])

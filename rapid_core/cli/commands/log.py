"""`rapid log`."""

import argparse
import itertools
from datetime import datetime

from rapid_core.cli.output import Style, Styled, add_json_flag, print_json, say
from rapid_core.text import inert_line
from rapid_core.workspace.project import find_project

_STYLES: dict[str, Style] = {
    "decided": "green",
    "finished": "green",
    "rejected": "red",
    "aborted": "red",
    "checked": "dim",
    "tasks_seen": "dim",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="RUN", help="a change or run id (default: this branch's run)"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from rapid_core.api.history import log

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

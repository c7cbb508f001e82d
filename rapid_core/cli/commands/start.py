"""`rapid start`."""

import argparse

from rapid_core.cli.output import add_json_flag, print_json, say, show
from rapid_core.workspace.project import find_project

_OUTCOMES = {
    "started": "Started a {mode} run for {change}.",
    "resumed": "The {mode} run for {change} is already active.",
    "reopened": "Reopened the {mode} run for {change}. Add tasks for what is left to do.",
    "moved": "Carried the {mode} run for {change} to this branch.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", metavar="CHANGE", help="the change's name, such as add-login")
    parser.add_argument(
        "--mode",
        choices=("feature", "bugfix", "chore"),
        help="a bugfix begins with a failing test; a chore changes no spec (default: feature)",
    )
    parser.add_argument(
        "--base", metavar="REF", help="the branch this will merge into (default: the main branch)"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from rapid_core.api.start import start
    from rapid_core.api.status import next_step
    from rapid_core.cli.status_screen import action_lines

    project = find_project(args.directory)
    outcome = start(project, args.change, args.mode, args.base)
    step = next_step(project)
    if args.json:
        print_json({"outcome": outcome, **step})
    else:
        say(_OUTCOMES[outcome].format_map(step["run"] or {}))
        show(action_lines(step["action"]))
    return 0

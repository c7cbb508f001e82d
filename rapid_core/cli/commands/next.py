"""`rapid next`."""

import argparse

from rapid_core.cli.output import add_json_flag, print_json, show
from rapid_core.workspace.project import find_project


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from rapid_core.api.status import next_step
    from rapid_core.cli.status_screen import action_lines

    step = next_step(find_project(args.directory))
    if args.json:
        print_json(step)
    else:
        show(action_lines(step["action"]))
    return 0

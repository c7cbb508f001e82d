"""`rapid abort`."""

import argparse

from rapid_core.cli.output import say
from rapid_core.workspace.project import find_project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reason", metavar="TEXT", help="why, for the log")


def run(args: argparse.Namespace) -> int:
    from rapid_core.api.start import abort

    change = abort(find_project(args.directory), args.reason)
    say(f"Aborted the run for {change}. No file was changed.")
    return 0

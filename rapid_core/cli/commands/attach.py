"""`rapid attach`."""

import argparse
from pathlib import Path

from rapid_core.cli.output import add_json_flag, print_json, say
from rapid_core.text import inert_line
from rapid_core.workspace.project import find_project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="a file in the project, up to 25 MB"
    )
    parser.add_argument("--task", metavar="ID", help="the task it is evidence for")
    parser.add_argument("--note", metavar="TEXT", help="what it shows")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from rapid_core.api.attach import attach

    file = (args.directory / args.file).absolute()
    result = attach(find_project(args.directory), file, args.task, args.note)
    if args.json:
        print_json(result)
    else:
        name = inert_line(result["attachment"]["name"])
        say(f"Attached a copy of {name}, as the agent's. It passes no gate.")
    return 0

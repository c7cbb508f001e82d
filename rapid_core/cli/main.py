"""Find the command, load only its module, and turn failures into exit codes."""

import argparse
import importlib
import io
import os
import sys
from pathlib import Path
from types import ModuleType

from rapid_core import __version__

COMMANDS = {
    "init": "detect the project's tools, write rapid.toml and install the hooks",
    "check": "run the gates",
    "validate": "validate OpenSpec specs and changes",
    "start": "start a run for an OpenSpec change",
    "next": "say what to do next",
    "status": "show the run, its tasks, gates and approvals",
    "task": "show a task, or check and tick it",
    "attach": "add a file to the run's evidence",
    "approve": "approve, reject or waive (a person, in a terminal)",
    "finish": "close the run and write its receipt",
    "abort": "abandon the run (a person, in a terminal)",
    "log": "show what happened in the run",
    "report": "write Markdown for a pull request",
    "verify": "check a branch against its receipts, as CI does",
    "enrol": "add your SSH key to the signers (a person, in a terminal)",
    "restore": "put protected files back (a person, in a terminal)",
    "baseline": "record today's findings as known",
    "integrate": "install or remove an agent's hooks",
    "doctor": "check the set-up, with a remedy for each finding",
    "schema": "print the JSON Schema of rapid.toml",
    "completion": "print the shell completion script",
    "hook": "answer an agent's hook event",
}


def run(argv: list[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        from rapid_core.cli.completing import complete

        complete(build_parser)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    name = _command_name(argv)
    parser = build_parser([name] if name in COMMANDS else [])
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help()
        return 0
    try:
        return int(_module(args.command).run(args))
    except BrokenPipeError:  # The reader left, as `head` does; keep the exit flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except Exception as error:
        if os.environ.get("RAPID_DEBUG"):
            raise
        from rapid_core.cli.output import report_error

        return report_error(error, as_json=getattr(args, "json", False))


def build_parser(loaded: list[str]) -> argparse.ArgumentParser:
    """The whole command line, with the options of the `loaded` commands."""
    parser = argparse.ArgumentParser(
        prog="rapid",
        description="Governance for coding agents. Begin with `rapid init`.",
        epilog="Exit status: 0 passed, 1 findings or refused, 2 could not run.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"rapid {__version__}")
    _add_directory(parser, default=Path())
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            allow_abbrev=False,
        )
        if name in loaded:
            _add_directory(command, default=argparse.SUPPRESS)
            _module(name).configure(command)
    return parser


def _add_directory(parser: argparse.ArgumentParser, default: Path | str) -> None:
    parser.add_argument(
        "-C", dest="directory", metavar="DIR", type=Path, default=default, help="run as if in DIR"
    )


def _command_name(argv: list[str]) -> str | None:
    words = iter(argv)
    for word in words:
        if word == "-C":
            next(words, None)
        elif not word.startswith("-"):
            return word
    return None


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"rapid_core.cli.commands.{name}")

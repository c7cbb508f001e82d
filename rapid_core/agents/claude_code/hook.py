"""`rapid hook`: the one function that the cold path and the warm path both run."""

import argparse
import os
import traceback
from pathlib import Path
from typing import NoReturn

from rapid_core.agents.claude_code.replies import HookOutput, give_up
from rapid_core.errors import RapidError, as_rapid_error
from rapid_core.workspace.worktrees import hooked_project


def main(argv: list[str], stdin: bytes) -> HookOutput:
    """Answer one event, given the words after `rapid hook`. This never raises."""
    try:
        return _answer(argv, stdin)
    except Exception as error:
        output = give_up(f"Rapid could not check this. {as_rapid_error(error)}")
        detail = traceback.format_exc() if os.environ.get("RAPID_DEBUG") else ""
        return output._replace(stderr=output.stderr + detail)


def _answer(argv: list[str], stdin: bytes) -> HookOutput:
    if "--help" in argv or "-h" in argv:
        return HookOutput(0, _PARSER.format_help())
    options = _PARSER.parse_args(argv)
    project = hooked_project(options.directory)
    if options.guard_approved_specs:
        from rapid_core.agents.claude_code import guard_hook

        return guard_hook.answer(project, stdin)
    from rapid_core.agents.claude_code import check_hook

    return check_hook.answer(project, stdin, options.learn_after, options.exclude_spec)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Argparse would exit with 2, which Claude Code takes as an order to block."""
        raise RapidError(
            f"rapid hook: {message}.",
            "See `rapid hook --help`; `rapid integrate claude-code` rewrites the hook scripts.",
        )


def _episodes(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _build_parser() -> _Parser:
    parser = _Parser(
        prog="rapid hook",
        description="Answer an agent's hook event. The scripts in .claude/hooks/ run this.",
        epilog="Exit status, as Claude Code reads it: 0 see stdout, 1 could not run, "
        "2 findings for the agent on stderr.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("agent", choices=["claude-code"], help="whose event it is")
    add("--event-stdin", action="store_true", required=True, help="read the event from stdin")
    add("-C", dest="directory", metavar="DIR", type=Path, default=Path(), help="the project")
    add("--guard-approved-specs", action="store_true", help="be the guard, not the checks")
    add("--exclude-spec", action="store_true", help="after an edit, run no spec gate whole")
    add(
        "--learn-after",
        metavar="N",
        type=_episodes,
        help="ask for a preventive note once a rule has been broken and fixed N times",
    )
    return parser


_PARSER = _build_parser()

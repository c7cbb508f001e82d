"""`rapid approve`."""

import argparse

from rapid_core.cli.output import Styled, say, show
from rapid_core.errors import RapidError
from rapid_core.workspace.project import find_project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kind",
        nargs="?",
        choices=("spec", "final", "policy", "protected"),
        help="what to decide on (default: what is pending)",
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--reject", action="store_true", help="send it back with feedback")
    instead.add_argument(
        "--waive", metavar="GATE", help="accept a gate's failed sign-off, or skip `reproduce`"
    )
    parser.add_argument("--reason", metavar="TEXT", help="why; asked for if you reject or waive")


def run(args: argparse.Namespace) -> int:
    from rapid_core.api import approve
    from rapid_core.api.status import next_step
    from rapid_core.cli.approval_prompt import ask, ask_reason
    from rapid_core.cli.status_screen import action_lines

    def reason() -> str:
        return str(args.reason or ask_reason())

    project = find_project(args.directory)
    if args.waive and args.kind not in (None, "final"):
        raise RapidError(
            f"A waiver is not part of the {args.kind} approval.", f"Leave out `{args.kind}`."
        )
    if args.reject:
        done = approve.reject(project, args.kind, reason)
    elif args.waive:
        done = approve.waive(project, args.waive, reason, ask)
    else:
        done = approve.approve(project, args.kind, args.reason, ask)
    say(Styled(done, "bold"))
    step = next_step(project)
    if step["action"]["kind"] == "await_approval":
        show(action_lines(step["action"]))
    elif step["run"] and step["run"]["state"] == "active":
        say("The agent can go on.")
    return 0

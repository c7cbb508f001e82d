"""`rapid restore`"""

import argparse
from pathlib import Path

from rapid_core.api.restore import restore
from rapid_core.cli.output import Styled, say
from rapid_core.text import inert_line
from rapid_core.workspace.project import existing_folder
from rapid_core.workspace.worktrees import find_project_or_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        type=Path,
        help="only these files or folders, including unattributed changes to them",
    )


def run(args: argparse.Namespace) -> int:
    paths = [(args.directory / path).absolute() for path in args.paths]
    restored = restore(find_project_or_folder(existing_folder(args.directory)), paths)
    for each in restored:
        verb = "restored " if each.change.before else "removed  "
        say(Styled(verb, "green"), inert_line(each.change.path))
        if each.kept_at:
            say(Styled(f"  what was there is kept in {each.kept_at}", "dim"))
    if not restored:
        say("Nothing to restore: no change of the agent's to a protected file stands.")
    return 0

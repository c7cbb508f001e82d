"""`rapid finish`."""

import argparse

from rapid_core.cli.folding import paragraphs
from rapid_core.cli.output import Styled, add_json_flag, print_json, say, show
from rapid_core.workspace.project import find_project


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from rapid_core.api.finish import finish
    from rapid_core.api.status import next_step
    from rapid_core.cli.status_screen import action_lines

    project = find_project(args.directory)
    result = finish(project)
    action = next_step(project)["action"]
    if args.json:
        print_json({**result, "next": action})
        return 0
    waived = f" ({', '.join(result['waived'])})" if result["waived"] else ""
    say(Styled(result["verdict"], "yellow" if waived else "green"), waived)
    say(f"Receipt: {result['receipt']}")
    for note in result["notes"]:
        show(paragraphs(note, style="yellow"))
    show(action_lines(action))
    return 0

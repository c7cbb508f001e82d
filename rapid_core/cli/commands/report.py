"""`rapid report`."""

import argparse

from rapid_core.cli.output import add_json_flag, print_json, say
from rapid_core.workspace.project import find_project


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from rapid_core.api.report import report
    from rapid_core.views.markdown import markdown

    status, review = report(find_project(args.directory))
    text = markdown(status, review)
    if args.json:
        print_json({**status, "flags": list(review.flags), "markdown": text})
    else:
        say(text)
    return 0

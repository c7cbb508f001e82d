"""`rapid review`."""

import argparse

from rapid_core.api.review import review
from rapid_core.cli.approval_screen import heading, review_lines
from rapid_core.cli.commands.verify import fault_lines
from rapid_core.cli.output import Line, Styled, reply
from rapid_core.views.review import coverage_label, review_json
from rapid_core.workspace.project import find_project


def run_review(args: argparse.Namespace) -> int:
    result = review(find_project(args.directory), args.base)
    lines: list[Line] = [
        heading("Review", result.name, result.mode, result.base),
        *review_lines(result.review, "--json lists them"),
        [],
        *fault_lines(result.faults),
        [Styled(coverage_label(result), "yellow" if result.faults else "bold")],
    ]
    return reply(args, review_json(result), lines)

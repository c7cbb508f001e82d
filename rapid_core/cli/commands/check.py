"""`rapid check`."""

import argparse

from rapid_core.cli.output import add_json_flag, print_json, show
from rapid_core.workspace.project import find_project


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--profile", default="default", metavar="P", help="run the gates of profile P")
    add("--gate", action="append", default=[], metavar="G", help="run only gate G (repeatable)")
    add(
        "--path",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="check as after an edit of these files: gates with `partial` skip or narrow",
    )
    add("--exclude-spec", action="store_true", help="leave out the spec gates")
    add("--fail-fast", action="store_true", help="stop at the first gate that fails")
    add("--no-cache", action="store_true", help="run gates even if they passed on this content")
    add("--signoff", action="store_true", help="run the default and signoff profiles afresh")
    add("--format", choices=("text", "json", "sarif"), default="text", help="default: text")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    import anyio

    from rapid_core.api.check import check
    from rapid_core.cli.check_report import report_lines
    from rapid_core.cli.progress import progress
    from rapid_core.gates.request import CheckRequest
    from rapid_core.views.check import report_json
    from rapid_core.views.sarif import report_sarif

    args.json = args.json or args.format == "json"  # So that an error is JSON too.
    project = find_project(args.directory)
    request = CheckRequest(
        profile=args.profile,
        gates=args.gate,
        paths=[str((args.directory / path).absolute()) for path in args.path],
        exclude_spec=args.exclude_spec,
        fail_fast=args.fail_fast,
        no_cache=args.no_cache,
        signoff=args.signoff,
    )
    with progress() as observer:
        report = anyio.run(check, project, request, observer)
    if args.json:
        print_json(report_json(report))
    elif args.format == "sarif":
        print_json(report_sarif(report, project.prefix))
    else:
        show(report_lines(report))
    return 0 if report.passed else 1

"""`rapid probe`."""

import argparse
import contextlib
import math
import sys
from collections.abc import Callable, Iterator

import anyio

from rapid_core.api.probe import probe
from rapid_core.cli.output import Line, Style, Styled, fold, print_json, show
from rapid_core.errors import RapidError
from rapid_core.probe.report import ProbeReport
from rapid_core.probe.request import ProbeObserver
from rapid_core.text import inert_line, listed, located
from rapid_core.views.probe import headline, outcome_line, probe_json, probe_markdown, probe_sarif


def run_probe(args: argparse.Namespace) -> int:
    args.json = args.json or args.format == "json"  # So that an error is JSON too.
    if args.budget is not None and not 0 < args.budget < math.inf:
        raise RapidError(
            f"--budget {args.budget:g} is no time.", "Give a number of seconds above 0."
        )
    with _progress_bar() as observer:
        report = anyio.run(probe, args.directory, args.base, args.budget, observer)
    if args.json:
        print_json(probe_json(report))
    elif args.format == "sarif":
        print_json(probe_sarif(report))
    elif args.format == "markdown":
        print(probe_markdown(report))
    else:
        show(_report_lines(report))
    if report.flags:
        return 1
    return 2 if ("base-tests", "not_run") in (each[:2] for each in report.probes) else 0


def _report_lines(report: ProbeReport) -> list[Line]:
    lines = _findings(report)
    for outcome in report.probes:
        ran = outcome.status == "ran"
        lines += fold(
            outcome_line(outcome), "✓ " if ran else "! ", "  ", "dim" if ran else "yellow"
        )
    is_whole = all(outcome.status == "ran" for outcome in report.probes)
    style: Style = "green" if is_whole and not (report.flags or report.untested) else "yellow"
    base = f" Compared with {report.base[:9]}." if report.base else ""
    return [*lines, [Styled(f"{headline(report)}.", style), Styled(base, "dim")]]


def _findings(report: ProbeReport) -> list[Line]:
    lines: list[Line] = []
    rows = [(Styled(f.kind, "red"), f.path, f.line, f.message) for f in report.flags]
    rows += [(Styled("untested", "yellow"), *line) for line in report.untested]
    for kind, path, line, message in rows:
        lines.append([kind, "  ", Styled(inert_line(located(path, line)), "bold")])
        lines += fold(message, "    ", "    ", chop=sys.stdout.isatty())
    if report.scenarios:
        lines += [*([[]] if lines else []), [Styled("Scenarios and their passing tests", "bold")]]
    for requirement, scenario, tests in report.scenarios:
        sign = Styled("✓", "green") if tests else Styled("✗", "red")
        lines.append([sign, f" {inert_line(requirement)}: {inert_line(scenario)}"])
        lines += fold(listed(list(tests), 3) or "none", "    ", "    ", "dim")
    return [*lines, []] if lines else []


@contextlib.contextmanager
def _progress_bar() -> Iterator[ProbeObserver]:
    """An observer that draws on stderr if that is a terminal, and otherwise does nothing."""
    if not sys.stderr.isatty():
        yield ProbeObserver()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        console.show_cursor()  # A signal that ends us would leave it hidden.
        task = bar.add_task("", total=1)
        yield _Bar(lambda share, doing: bar.update(task, completed=share, description=doing))


class _Bar(ProbeObserver):
    def __init__(self, draw: Callable[[float, str], None]) -> None:
        self._draw = draw

    def advanced(self, share: float, doing: str) -> None:
        self._draw(share, inert_line(doing))

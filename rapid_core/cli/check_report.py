"""A check's results for a person: live on a terminal while it runs, and in full afterwards."""

import contextlib
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, get_args

from rapid_core.cli.output import Line, Style, Styled, mark, render, wants_colour
from rapid_core.gates.request import Observer
from rapid_core.gates.results import CheckReport, Finding, GateResult, Status
from rapid_core.probe.request import ProbeObserver
from rapid_core.text import inert_line
from rapid_core.views.labels import gate_facts, gate_tone

if TYPE_CHECKING:
    from rich.text import Text

_MOST_FINDINGS = 50
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 10


def report_lines(report: CheckReport) -> list[Line]:
    width = max((len(inert_line(gate.name)) for gate in report.gates), default=0)
    lines = [line for gate in report.gates for line in (headline(gate, width), *details(gate))]
    if any(gate.fixed for gate in report.gates):
        lines.append(
            [Styled("Drop what was fixed from the baseline: rapid baseline --prune", "dim")]
        )
    return [*lines, _verdict(report)]


def headline(result: GateResult, width: int = 0) -> Line:
    sign = mark(result.status, gate_tone(result))
    facts = [
        *gate_facts(result),
        ("" if result.blocks else result.note) or ("named files only" if result.narrowed else ""),
        "cached" if result.cached else f"{result.seconds:.1f} s" if result.seconds else "",
    ]
    said = ", ".join(filter(None, facts))
    return [
        sign,
        f" {inert_line(result.name):<{width}}  ",
        Styled(result.status, sign.style),
        Styled(f"  {said}" if said else "", "dim"),
    ]


def details(result: GateResult) -> list[Line]:
    """Why a gate blocks; nothing if it doesn't."""
    if not result.blocks:
        return []
    lines = [_finding(finding) for finding in result.findings[:_MOST_FINDINGS]]
    if (more := len(result.findings) - _MOST_FINDINGS) > 0:
        lines.append([Styled(f"    and {more:,} more; --json lists them all", "dim")])
    lines += [[f"    {line}"] for line in result.note.splitlines()]
    if result.log and (result.note or any(finding.test for finding in result.findings)):
        lines.append([Styled(f"    Log: {inert_line(_nearby(result.log))}", "dim")])
    return lines


def _finding(finding: Finding) -> Line:
    colour: Style = "red" if finding.severity == "error" else "yellow"
    labels = (Styled(finding.place, "bold"), Styled(finding.rule, colour))
    shown = [Styled(f"{inert_line(text)} ", style) for text, style in labels if text]
    return ["    ", *shown, inert_line(finding.message)]


def _verdict(report: CheckReport) -> Line:
    statuses = Counter(gate.status for gate in report.gates)
    if set(statuses) <= {"skipped"}:
        return [Styled("No gate applies to these files.", "dim")]
    tally = ", ".join(
        f"{statuses[status]} {status}" for status in get_args(Status) if statuses[status]
    )
    return [Styled("Passed", "green") if report.passed else Styled("Failed", "red"), f": {tally}."]


def _nearby(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)


@contextlib.contextmanager
def progress() -> Iterator[Observer]:
    """An observer that draws on stderr if that is a terminal, and otherwise does nothing."""
    if not sys.stderr.isatty():
        yield Observer()
        return
    from rich.console import Console
    from rich.live import Live

    board, console = _Board(), Console(stderr=True)
    with Live(
        console=console,
        get_renderable=board.frame,
        refresh_per_second=_FRAMES_A_SECOND,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ):
        console.show_cursor()  # A signal that ends us would leave it hidden.
        yield board


class _Board(Observer, ProbeObserver):
    def __init__(self) -> None:
        # Each gate's result, the time it started, or what it is waiting for.
        self._states: dict[str, GateResult | float | str] = {}

    def planned(self, names: Sequence[str]) -> None:
        self._states = dict.fromkeys(names, "queued")

    def waiting(self, name: str) -> None:
        self._states[name] = "waiting for another check that is running it"

    def started(self, name: str) -> None:
        self._states[name] = time.monotonic()

    def finished(self, result: GateResult) -> None:
        self._states[result.name] = result

    def advanced(self, share: float, doing: str) -> None:
        self._states["(probe)"] = inert_line(f"{share:.0%}, {doing}")

    def frame(self) -> "Text":
        from rich.text import Text

        states = dict(self._states)  # Another thread draws.
        width = max((len(inert_line(name)) for name in states), default=0)
        colour = wants_colour(sys.stderr)
        rows = (render(_row(name, state, width), colour=colour) for name, state in states.items())
        return Text.from_ansi("\n".join(rows), no_wrap=True, overflow="ellipsis")


def _row(name: str, state: GateResult | float | str, width: int) -> Line:
    if isinstance(state, GateResult):
        return headline(state, width)
    label = f" {inert_line(name):<{width}}  "
    if isinstance(state, str):
        return [Styled(f" {label}{state}", "dim")]
    elapsed = time.monotonic() - state
    frame = _SPINNER[int(elapsed * _FRAMES_A_SECOND) % len(_SPINNER)]
    return [Styled(frame, "cyan"), label, "running", Styled(f"  {elapsed:.1f} s", "dim")]

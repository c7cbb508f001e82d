"""Live progress of a check, on a terminal. It vanishes when the check ends."""

import contextlib
import sys
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rapid_core.cli.check_report import headline
from rapid_core.cli.output import Line, Styled, render, wants_colour
from rapid_core.gates.request import Observer
from rapid_core.gates.results import GateResult
from rapid_core.text import inert_line

if TYPE_CHECKING:
    from rich.text import Text

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 10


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


class _Board(Observer):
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

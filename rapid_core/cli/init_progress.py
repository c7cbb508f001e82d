"""Showing which gates `rapid init` is trying: one live line on a terminal, else a line for each."""

import contextlib
import sys
import time
from collections.abc import Iterator, Sequence

from rapid_core.cli.output import say
from rapid_core.gates.request import Observer
from rapid_core.gates.results import GateResult
from rapid_core.text import listed


@contextlib.contextmanager
def trial_progress(folders: Sequence[str], total: int, *, is_quiet: bool) -> Iterator[Observer]:
    """`folders` label the projects, in the order of their trials. All goes to stderr."""
    progress = _Progress(list(folders), total, prints=not (is_quiet or sys.stderr.isatty()))
    if not sys.stderr.isatty():
        yield progress
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console, spinner = Console(stderr=True), Spinner("dots", style="cyan")

    def frame() -> Spinner:
        spinner.text = Text(progress.line(), no_wrap=True, overflow="ellipsis")
        return spinner

    with Live(
        console=console,
        get_renderable=frame,
        refresh_per_second=10,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ):
        console.show_cursor()  # A signal that ends us would leave it hidden.
        yield progress


class _Progress(Observer):
    def __init__(self, folders: list[str], total: int, *, prints: bool) -> None:
        self._folders, self._folder, self._total, self._prints = folders, "", total, prints
        self._seen: set[str] = set()
        self._running: dict[str, float] = {}

    def planned(self, names: Sequence[str]) -> None:
        self._folder = self._folders.pop(0)

    def started(self, name: str) -> None:
        label = self._folder + name
        self._running[label] = time.monotonic()
        if label not in self._seen:
            self._seen.add(label)
            if self._prints:
                say(self._trying([label]), to=sys.stderr)

    def finished(self, result: GateResult) -> None:
        del self._running[self._folder + result.name]

    def line(self) -> str:
        running = dict(self._running)  # Another thread draws.
        if not running:
            return "Trying the gates"
        seconds = time.monotonic() - min(running.values())
        return f"{self._trying(list(running))}, {seconds:.0f} s"

    def _trying(self, labels: list[str]) -> str:
        return f"Trying {listed(labels, 3)} ({len(self._seen)} of {self._total})"

"""A check's progress as the servers report it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rapid_core.gates.request import Observer
from rapid_core.gates.results import GateResult
from rapid_core.probe.request import ProbeObserver
from rapid_core.text import inert_line


class Update(NamedTuple):
    done: float
    gates: int
    message: str


class Progress(Observer, ProbeObserver):
    """MCP requires each update to be higher, so a gate counts in part once it begins."""

    def __init__(self, send: Callable[[Update], object]) -> None:
        self._send = send
        self._done: dict[str, float] = {}

    def planned(self, names: Sequence[str]) -> None:
        self._done = dict.fromkeys(names, 0)

    def waiting(self, name: str) -> None:
        self._advance(name, 0.25, "waiting for another check")

    def started(self, name: str) -> None:
        self._advance(name, 0.5, "running")

    def finished(self, result: GateResult) -> None:
        self._advance(result.name, 1, result.status)

    def advanced(self, share: float, doing: str) -> None:
        self._advance("(probe)", share, doing)

    def _advance(self, name: str, share: float, state: str) -> None:
        if share > self._done.get(name, 0):
            self._done[name] = share
            message = inert_line(f"{name}: {state}")
            self._send(Update(sum(self._done.values()), len(self._done), message))

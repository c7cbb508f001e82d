"""Timing rivals in turn, so that a drifting machine treats them alike."""

import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Side = Callable[[], float]
"""Prepares one round, runs it, checks the answer, and gives the seconds that count."""

# Lets the warm process ready its next worker, which would otherwise slow whoever is timed next.
_SETTLE_SECONDS = 0.025


class WrongAnswer(Exception):
    """A fast wrong answer is no result, so this ends the benchmark."""


class Samples(NamedTuple):
    seconds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def p95(self) -> float:
        return statistics.quantiles(self.seconds, n=20, method="inclusive")[-1]

    def __str__(self) -> str:
        if self.median >= 2:
            return f"{self.median:.1f} ({self.p95:.1f}) s"
        digits = 1 if self.median < 0.1 else 0
        return f"{self.median * 1000:,.{digits}f} ({self.p95 * 1000:,.{digits}f}) ms"


class Ran(NamedTuple):
    command: str
    code: int
    output: str
    """Stdout, then stderr."""
    seconds: float

    def expect(self, code: int, saying: str | None = None, *, silent: bool = False) -> float:
        """The seconds it took, provided that it answered this way."""
        if self.code != code or (saying or "") not in self.output or (silent and self.output):
            wanted = f"exit {code} and {'silence' if silent else repr(saying or '')}"
            raise WrongAnswer(f"{self.command}: wanted {wanted}, got {self.code}:\n{self.output}")
        return self.seconds


def alternate(rounds: int, *sides: Side, warm_up: int = 3) -> list[Samples]:
    """One Samples for each side. The order reverses every round."""
    samples = [Samples([]) for _ in sides]
    turns = list(zip(sides, samples, strict=True))
    for number in range(-warm_up, rounds):
        for side, kept in turns:
            seconds = side()
            if number >= 0:
                kept.seconds.append(seconds)
        turns.reverse()
    return samples


def timed(
    argv: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes = b"",
    *,
    settle: bool = True,
) -> Ran:
    """Wall time from the spawn to the exit, with all output read."""
    time.sleep(_SETTLE_SECONDS if settle else 0)
    start = time.perf_counter()
    done = subprocess.run(argv, cwd=cwd, env=env, input=stdin, capture_output=True)
    seconds = time.perf_counter() - start
    output = (done.stdout + done.stderr).decode(errors="replace")
    return Ran(" ".join(map(str, argv)), done.returncode, output, seconds)

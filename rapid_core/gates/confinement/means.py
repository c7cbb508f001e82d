"""Finding what this machine can confine with, by trying it."""

import functools
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.gates.confinement.command import STARTED, Means, View, confine_command
from rapid_core.text import inert_line

MEANS_VARIABLE = "RAPID_CONFINEMENT"
OPT_IN_VARIABLE = "RAPID_ALLOW_UNCONFINED"

_MEANS: dict[str, list[Means]] = {"linux": ["namespaces", "bubblewrap"], "darwin": ["seatbelt"]}
_TRIAL_SECONDS = 10
_FOR_LINUX = (
    "It takes Linux 5.12 with user namespaces, or bubblewrap 0.11 where only that may use them. "
)
_OPT_IN = f"To run such work unconfined, set {OPT_IN_VARIABLE}=1 in your own environment."


class ConfinementError(RapidError):
    """There is no confinement, or it failed. This says nothing about the command."""


@dataclass(frozen=True)
class Confinement:
    means: Means | None
    """None where there is no means, and the person has chosen to do without."""

    @property
    def isolated(self) -> bool:
        """Whether a command has its own ports and its own view of the files.

        Only then can it overlap other runs, and can files be replaced for it.
        """
        return self.means in ("namespaces", "bubblewrap")


def find_confinement() -> Confinement:
    """The first means that works. Without one, and without the opt-in, a `ConfinementError`."""
    chosen = os.environ.get(MEANS_VARIABLE)
    reasons = []
    for means in _MEANS.get(sys.platform, []):
        if not chosen or chosen == means:
            if not (reason := _try_means(means)):
                return Confinement(means)
            reasons.append(f"{means}: {reason}")
    if os.environ.get(OPT_IN_VARIABLE) == "1":
        return Confinement(None)
    if reasons:
        cause, remedy = "; ".join(reasons), _FOR_LINUX if sys.platform == "linux" else ""
    elif chosen:
        cause, remedy = f"{MEANS_VARIABLE} is {inert_line(chosen)}", "Unset that variable. "
    else:
        cause, remedy = "this system has no means to", ""
    raise ConfinementError(f"Rapid cannot confine commands here ({cause}).", remedy + _OPT_IN)


def failure_reason(output: bytes) -> str:
    """What a confinement that did not start said last."""
    last_line = output.decode(errors="replace").strip().rpartition("\n")[2]
    return inert_line(last_line) or "it ended without a word"


@functools.cache
def _try_means(means: Means) -> str:
    """Why this means does not work, or nothing."""
    try:
        with confine_command(means, [], Path("/usr"), os.environ, View()) as command:
            trial = subprocess.run(
                command.argv,
                env=command.env,
                stdin=command.stdin,
                capture_output=True,
                timeout=_TRIAL_SECONDS,
                start_new_session=True,
            )
    except OSError as error:
        return str(error)
    except subprocess.TimeoutExpired:
        return f"it did not start in {_TRIAL_SECONDS} s"
    return "" if STARTED in trial.stdout else failure_reason(trial.stderr)

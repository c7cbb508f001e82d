"""Programs that only start another, such as `uv run` and `npx`."""

import posixpath
import re
from collections.abc import Sequence

_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pdm|hatch|pipenv) run|(?:p?npm|yarn) exec|uvx|npx|bunx)(?: -\S+)* "
    r"|python[\d.]* -m |(?:pnpm|yarn) "
)


def without_launcher(command: Sequence[str]) -> list[str]:
    """The last words of a command, from the bare name of the program that does the work."""
    words = list(command)
    while words:
        words[0] = posixpath.basename(words[0])
        launcher = _LAUNCHER.match(" ".join(words))
        if not launcher:
            break
        del words[: len(launcher[0].split())]
    return words

"""One command that a project's CI or tasks would run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

UNKNOWN = "\0"
"""Stands in a word for text that only running the CI would give."""


@dataclass(frozen=True)
class Step:
    words: tuple[str, ...] = ()
    source: str = ""
    """The file that holds the command, from the repository's top."""
    folder: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    """The variables that are set for it in particular."""
    variables: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The others that it would see."""
    globs: frozenset[str] = frozenset()
    """The words that a shell would expand to files."""
    via: tuple[str, ...] = ()
    """The commands that led to it, outermost first."""
    in_ci: bool = True
    """False for a task that only has a check's name, such as `make lint`."""
    is_fetched: bool = False
    """Whether its runner brings the tool along, as pre-commit and `uvx` do."""
    obstacle: str = ""
    """Why it cannot be a gate, whichever tool it runs."""
    script: tuple[str, ...] = ()
    """The command of the package script that it is a part of."""
    before: tuple["Step", ...] = ()
    """What that script runs first."""

    @property
    def text(self) -> str:
        return " ".join(self.words).replace(UNKNOWN, "…")

    def running(self, words: Iterable[str]) -> "Step":
        return replace(self, words=tuple(words))

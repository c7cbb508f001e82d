"""One command that a project's CI or tasks would run."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from rapid_core.setup.project_files import join

UNKNOWN = "\0"
"""Stands in a word for text that only running the CI would give."""
TOP = "/\1"
"""Stands in a word for the repository's own absolute path."""
MAY_FAIL = "The CI lets it fail"


@dataclass(frozen=True)
class Step:
    words: tuple[str, ...] = ()
    """From the program that does the work, without `uv run` and the like."""
    written: tuple[str, ...] = ()
    """With those."""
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

    def within(self, path: str) -> "Step":
        """The same, after a change of folder."""
        return replace(self, folder=self.locate(path))

    def locate(self, path: str) -> str:
        """A path that it names, from the repository's top."""
        return join(".", f".{path.rpartition(TOP)[2]}") if TOP in path else join(self.folder, path)

    def setting(self, env: Mapping[str, str]) -> "Step":
        return replace(self, env={**self.env, **env})

    def option(self, *names: str) -> list[str]:
        """The values that it gives to an option."""
        words = [part for word in self.words for part in _split_option(word)]
        return [value for name, value in itertools.pairwise(words) if name in names]

    def operands(self, valued: str) -> list[str]:
        """Its arguments before any `--`, less the options. `valued` matches those with a value."""
        words = list(itertools.takewhile("--".__ne__, self.words))
        return [
            word
            for before, word in itertools.pairwise(words)
            if not word.startswith("-") and not re.fullmatch(valued, before)
        ]

    @property
    def passed_on(self) -> tuple[str, ...]:
        """Its arguments after `--`."""
        return self.words[self.words.index("--") + 1 :] if "--" in self.words else ()


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]

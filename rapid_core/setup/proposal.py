"""The gates that detection proposes."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rapid_core.setup.automation.step import Step
from rapid_core.setup.suite_files import SuiteFiles

ABOUT_TESTS = "The tests, at the end of a turn."
ABOUT_FORMAT = "Formatting is checked at the end of a turn, and never rewritten."
ABOUT_TYPES = "{}, on the whole project, since an edit can break the files that import it."


@dataclass(frozen=True)
class Proposal:
    """A gate, with the comment that explains it."""

    name: str
    about: str
    command: Sequence[str] = ()
    uses: str | None = None
    directory: str = ""
    """The folder below the project that it runs in. Its globs start at the project all the same."""
    inputs: Sequence[str] = ()
    match: Sequence[str] = ()
    """The files whose edit runs it. With none, it waits for the end of the turn."""
    full: Sequence[str] = ()
    partial_command: Sequence[str] = ()
    parallel: bool = True
    env: Mapping[str, str] = field(default_factory=dict)
    builds: bool = False
    """Whether its first run fills a cache, and so says little of how long it takes."""
    prepares: bool = False
    """Whether it makes what later gates read, and so runs every time, however slow it is."""
    makes: Sequence[str] = ()
    """The folders that it prepares, from the project's root."""
    waits_for_builds: bool = False
    """Whether it reads what such a gate makes, and so cannot start in the background."""
    fatal_exits: Sequence[int] = ()
    """Exit codes with which the tool gives up. To baseline those would hide all later findings."""
    strict: bool = False
    on_edit: bool = True
    defer: Sequence[str] = ()
    background: bool | None = None
    """False when it was tried there, and did not do."""
    confine: bool = True
    is_suite: bool = False
    suite_files: SuiteFiles | None = None
    enabled: bool = True
    signoff_only: bool = False
    timeout: int | None = None
    remark: str = ""
    """A further comment, on what its trial showed."""
    steps: Sequence[Step] = ()
    """The steps of the project's CI and tasks that it stands for. The first gave its command."""

    @property
    def source(self) -> str:
        """The file that its command was read from, if any."""
        return self.steps[0].source if self.steps else ""

    @property
    def runs_on_edit(self) -> bool:
        return self.on_edit and bool(self.match)


@dataclass(frozen=True)
class Stack:
    """One language of the project, and its gates."""

    language: str
    manager: str
    install: str
    """What to do when a tool is missing, as a sentence without its full stop."""
    gates: Sequence[Proposal]
    outputs: Sequence[str] = ()
    """What its tools write, as .gitignore lines."""


def command_text(words: Sequence[str]) -> str:
    return " ".join(w if re.fullmatch(r"[\w@%+=:,./{}-]+", w) else shlex.quote(w) for w in words)

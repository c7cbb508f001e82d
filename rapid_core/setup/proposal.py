"""What detection proposes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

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
    match: Sequence[str] = ()
    """The files whose edit runs it. With none, it waits for the end of the turn."""
    full: Sequence[str] = ()
    partial_command: Sequence[str] = ()
    parallel: bool = True
    env: Mapping[str, str] = field(default_factory=dict)
    builds: bool = False
    """Whether its first run fills a cache, and so says little of how long it takes."""
    fatal_exits: Sequence[int] = ()
    """Exit codes with which the tool gives up. To baseline those would hide all later findings."""
    on_edit: bool = True
    enabled: bool = True
    signoff_only: bool = False
    timeout: int | None = None
    remark: str = ""
    """A further comment, on what its trial showed."""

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

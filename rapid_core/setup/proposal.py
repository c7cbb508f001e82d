"""The gates that detection proposes, and their text in rapid.toml."""

import json
import re
import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

ABOUT_TESTS = "The tests, at the end of a turn."
ABOUT_FORMAT = "Formatting is checked at the end of a turn, and never rewritten."
ABOUT_TYPES = "{}, on the whole project, since an edit can break the files that import it."
_HEADER = """\
# Rapid's gates: what is checked after each of the agent's edits, and when its turn ends.
# Commands run in this folder, without a shell, and must leave the project's files as they are.
# `rapid check` runs them, and `rapid schema` describes every key.
"""
_EXAMPLE = """\
# A gate is any command that exits 0 when all is well:
#
# [gates.lint]
# command = "my-linter ."
#
# [gates.lint.partial]              # After an edit, check only the edited file.
# match = ["src/**"]
# command = "my-linter {paths}"
#
# [gates.tests]
# command = "make test"
# on_edit = false                   # Only at the end of a turn.
"""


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
    strict: bool = False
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


def config_text(proposals: Sequence[Proposal]) -> str:
    blocks = ["\n".join(_gate_lines(proposal)) + "\n" for proposal in proposals]
    example = [] if any(proposal.command for proposal in proposals) else [_EXAMPLE]
    return "\n".join([_HEADER, *example, *blocks])


def command_text(words: Sequence[str]) -> str:
    return " ".join(w if re.fullmatch(r"[\w@%+=:,./{}-]+", w) else shlex.quote(w) for w in words)


def _gate_lines(gate: Proposal) -> Iterator[str]:
    for comment in (gate.about, gate.remark):
        yield from textwrap.wrap(comment, 98, initial_indent="# ", subsequent_indent="# ")
    yield f"[gates.{gate.name}]"
    if gate.uses:
        yield f"uses = {_toml(gate.uses)}"
        return
    yield f"command = {_toml(command_text(gate.command))}"
    if gate.env:
        pairs = ", ".join(f"{name} = {_toml(value)}" for name, value in gate.env.items())
        yield f"env = {{ {pairs} }}"
    if gate.strict:
        yield "strict = true"
    if not gate.enabled:
        yield "enabled = false"
    if gate.signoff_only:
        yield 'profiles = ["signoff"]'
    if gate.timeout:
        yield f"timeout = {gate.timeout}"
    if gate.parallel:
        yield "parallel = true"
    if not gate.runs_on_edit:
        yield "on_edit = false"
    if gate.match:
        yield from _partial_lines(gate)


def _partial_lines(gate: Proposal) -> Iterator[str]:
    yield f"\n[gates.{gate.name}.partial]"
    yield f"match = {_toml(list(gate.match))}"
    if gate.full:
        yield f"full = {_toml(list(gate.full))}"
    if gate.partial_command:
        yield f"command = {_toml(command_text(gate.partial_command))}"


def _toml(value: str | list[str]) -> str:
    """A value in TOML, whose strings and lists are JSON's."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

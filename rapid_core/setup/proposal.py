"""The gates that detection proposes, and their text in rapid.toml."""

import json
import re
import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rapid_core.setup.automation.step import Step
from rapid_core.setup.suite_files import SuiteFiles
from rapid_core.text import inert_line

ABOUT_TESTS = "The tests, at the end of a turn."
ABOUT_FORMAT = "Formatting is checked at the end of a turn, and never rewritten."
ABOUT_TYPES = "{}, on the whole project, since an edit can break the files that import it."
_ABOUT_DEFER = "# Half-written code breaks these rules, so they wait for the end of the turn."
_ABOUT_BACKGROUND = "# It starts when the agent's edits pause, {}."
_ABOUT_SUITE_FILES = "# How to run only the test files that changed, or that failed last."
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


def config_text(proposals: Sequence[Proposal]) -> str:
    blocks = ["\n".join(_gate_lines(proposal)) + "\n" for proposal in proposals]
    example = [] if any(proposal.command for proposal in proposals) else [_EXAMPLE]
    return "\n".join([_HEADER, *example, *blocks])


def command_text(words: Sequence[str]) -> str:
    return " ".join(w if re.fullmatch(r"[\w@%+=:,./{}-]+", w) else shlex.quote(w) for w in words)


def defer_lines(rules: Sequence[str]) -> list[str]:
    if len(line := f"defer = {_toml(list(rules))}") <= 100:
        return [line]
    lines = ["   "]
    for item in (f" {_toml(rule)}," for rule in rules):
        if len(lines[-1] + item) > 100:
            lines.append("   ")
        lines[-1] += item
    return ["defer = [", *lines, "]"]


def suite_file_lines(name: str, suite: SuiteFiles) -> list[str]:
    return [
        f"[gates.{name}.test_files]",
        f"match = {_toml(list(suite.match))}",
        f"command = {_toml(command_text(suite.command))}",
    ]


def _gate_lines(gate: Proposal) -> Iterator[str]:
    source = f" From {inert_line(gate.source)}." if gate.source else ""
    for comment in (gate.about + source, gate.remark):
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
    yield from _timing_lines(gate)
    if gate.match:
        yield from _partial_lines(gate)
    if gate.suite_files:
        yield from ("", _ABOUT_SUITE_FILES, *suite_file_lines(gate.name, gate.suite_files))


def _timing_lines(gate: Proposal) -> Iterator[str]:
    if not gate.runs_on_edit:
        yield "on_edit = false"
    if gate.background:
        how = (
            "with no network and no lasting writes" if gate.confine else "and runs none of the code"
        )
        yield _ABOUT_BACKGROUND.format(how)
    if gate.background is not None:
        yield f"background = {_toml(gate.background)}"
    if gate.background and not gate.confine:
        yield "confine = false"
    if gate.defer:
        yield from (_ABOUT_DEFER, *defer_lines(gate.defer))


def _partial_lines(gate: Proposal) -> Iterator[str]:
    yield f"\n[gates.{gate.name}.partial]"
    yield f"match = {_toml(list(gate.match))}"
    if gate.full:
        yield f"full = {_toml(list(gate.full))}"
    if gate.partial_command:
        yield f"command = {_toml(command_text(gate.partial_command))}"


def _toml(value: str | bool | list[str]) -> str:
    """A value in TOML, whose strings and lists are JSON's."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

"""The text of rapid.toml for proposed gates, laid out as the project's formatter would."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal, command_text
from rapid_core.setup.suite_files import SuiteFiles
from rapid_core.text import inert_line

_ABOUT_DEFER = "# Half-written code breaks these rules, so they wait for the end of the turn."
_ABOUT_BACKGROUND = "# It starts when the agent's edits pause, {}."
_ABOUT_SUITE_FILES = "# How to run only the test files that changed, or that failed last."
HEADER = """\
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
_AUTO_GATES = """\
# Specs and changes are validated too, once there is an openspec/ folder.
[specs]
auto_gates = true
"""
_TOML_FORMATTER = re.compile(r"taplo|tombi|prettier-plugin-toml|dprint\.dev/toml|dprint/toml")


class TomlStyle(NamedTuple):
    width: int = 100
    indent: str = "    "
    is_enforced: bool = False
    """A formatter gives each item of a long list a line of its own."""

    def list_lines(self, key: str, items: Sequence[str]) -> list[str]:
        if len(line := f"{key} = {_toml(list(items))}") <= self.width:
            return [line]
        rows: list[str] = []
        for item in (f"{_toml(item)}," for item in items):
            if rows and not self.is_enforced and len(f"{rows[-1]} {item}") <= self.width:
                rows[-1] += f" {item}"
            else:
                rows.append(self.indent + item)
        return [f"{key} = [", *rows, "]"]


PLAIN = TomlStyle()


def toml_style(files: ProjectFiles) -> TomlStyle:
    """Taplo's layout, which the other formatters of TOML share, if the project has one."""
    own = ("taplo.toml", ".taplo.toml", "tombi.toml")
    habits = files.automation() + files.text("package.json", "*dprint.json*", "*mise.toml")
    if not (files.nearby(*own) or _TOML_FORMATTER.search(habits) or files.is_installed("taplo")):
        return PLAIN
    settings = re.split(r"\[\[rule\]\]", files.text(*own))[0]
    width = re.search(r"(?:column_width|line-width)\s*=\s*(\d+)", settings)
    indent = re.search(r"""indent_string\s*=\s*["']((?: |\\?t|\t)*)["']""", settings)
    spaces = indent[1].replace("\\t", "\t") if indent else "  "
    return TomlStyle(int(width[1]) if width else 80, spaces, is_enforced=True)


def config_text(proposals: Sequence[Proposal], style: TomlStyle = PLAIN) -> str:
    example = [] if any(proposal.command for proposal in proposals) else [_EXAMPLE]
    specs = [] if any(proposal.uses for proposal in proposals) else [_AUTO_GATES]
    return "\n".join(filter(None, [HEADER, *specs, *example, gates_text(proposals, style)]))


def gates_text(proposals: Sequence[Proposal], style: TomlStyle) -> str:
    """The gates' tables. What explains a key is said once, since a workspace has many gates."""
    said: set[str] = set()
    blocks = []
    for proposal in proposals:
        lines = list(_gate_lines(proposal, style))
        blocks.append("".join(f"{line}\n" for line in lines if line not in said))
        keys = lines[lines.index(f"[gates.{proposal.name}]") :]
        said.update(line for line in keys if line.startswith("#"))
    return "\n".join(blocks)


def suite_file_lines(name: str, suite: SuiteFiles, style: TomlStyle = PLAIN) -> list[str]:
    return [
        f"[gates.{name}.test_files]",
        *style.list_lines("match", suite.match),
        f"command = {_toml(command_text(suite.command))}",
    ]


def _gate_lines(gate: Proposal, style: TomlStyle) -> Iterator[str]:
    source = f" From {gate.source}." if gate.source else ""
    for comment in (gate.about + source, gate.remark):
        words = inert_line(" ".join(comment.split()))
        yield from textwrap.wrap(words, 98, initial_indent="# ", subsequent_indent="# ")
    yield f"[gates.{gate.name}]"
    if gate.uses:
        yield f"uses = {_toml(gate.uses)}"
        return
    if gate.directory:
        yield f"directory = {_toml(gate.directory)}"
    yield f"command = {_toml(command_text(gate.command))}"
    if gate.env:
        pairs = ", ".join(f"{name} = {_toml(value)}" for name, value in gate.env.items())
        yield f"env = {{ {pairs} }}"
    if gate.inputs:
        yield from style.list_lines("inputs", gate.inputs)
    yield from _choice_lines(gate)
    yield from _timing_lines(gate, style)
    if gate.match:
        yield from _partial_lines(gate, style)
    if gate.suite_files:
        yield from ("", _ABOUT_SUITE_FILES, *suite_file_lines(gate.name, gate.suite_files, style))


def _choice_lines(gate: Proposal) -> Iterator[str]:
    if gate.prepares:
        yield "cache = false"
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


def _timing_lines(gate: Proposal, style: TomlStyle) -> Iterator[str]:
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
        yield from (_ABOUT_DEFER, *style.list_lines("defer", gate.defer))


def _partial_lines(gate: Proposal, style: TomlStyle) -> Iterator[str]:
    yield from ("", f"[gates.{gate.name}.partial]", *style.list_lines("match", gate.match))
    if gate.full:
        yield from style.list_lines("full", gate.full)
    if gate.partial_command:
        yield f"command = {_toml(command_text(gate.partial_command))}"


def _toml(value: str | bool | list[str]) -> str:
    """A value in TOML, whose strings and lists are JSON's."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

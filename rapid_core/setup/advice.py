"""What `init` would choose today for the gates of an existing rapid.toml."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rapid_core.config.models import Gate, argv
from rapid_core.gates.results import GateResult
from rapid_core.setup.config_text import PLAIN, suite_file_lines
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.schedule import SLOW_TIMEOUT, TURN_SECONDS
from rapid_core.setup.suite_files import find_suite_files, runner_of
from rapid_core.setup.tools import can_leave_edits, deferred_rules, only_reads


class Advice(NamedTuple):
    gain: str
    lines: list[str]
    """What to put in rapid.toml."""


def advise(gates: Mapping[str, Gate], files: ProjectFiles) -> Iterator[Advice]:
    """A key that is written out, with any value, is a choice, and gets no advice."""
    commands = {name: argv(gate.command) for name, gate in gates.items() if gate.command}
    on_edit = [command for name, command in commands.items() if gates[name].on_edit]
    for name, command in commands.items():
        gate = gates[name]
        in_turn, chosen = "default" in gate.profiles, gate.model_fields_set
        add = f"Add to [gates.{name}]:"
        if in_turn and "defer" not in chosen and (rules := deferred_rules(command, files)):
            lines = PLAIN.list_lines("defer", rules)
            yield Advice(f"{name} could stop interrupting half-written code. {add}", lines)
        can_wait = runner_of(command) or can_leave_edits(command, on_edit)
        if in_turn and "background" not in chosen and can_wait:
            lines = _background_lines(gate, command, files)
            yield Advice(f"{name} could run while the agent thinks. {add}", lines)
        is_open = not (gate.test_files or gate.directory)
        if is_open and (suite := find_suite_files(command, files)):
            gain = "failed tests first" if in_turn else "its changed test files at a turn's end"
            yield Advice(f"{name} could run {gain}. Add:", suite_file_lines(name, suite))


def advise_on_time(name: str, gate: Gate, last: GateResult) -> Iterator[Advice]:
    """For a gate that `init` found too slow for a turn, if its last whole run was not."""
    was_moved = gate.profiles == ["signoff"] and gate.timeout == SLOW_TIMEOUT
    if was_moved and last.complete and not last.narrowed and last.seconds < TURN_SECONDS * 2 / 3:
        gain = f"{name} last took {last.seconds:.0f} s, so it could run at the end of each turn."
        yield Advice(f"{gain} In [gates.{name}], set:", ['profiles = ["default"]'])


def _background_lines(gate: Gate, command: Sequence[str], files: ProjectFiles) -> list[str]:
    lines = ["background = true"]
    if "confine" not in gate.model_fields_set and only_reads(command, files):
        lines.append("confine = false")
    if "on_edit" not in gate.model_fields_set and not (gate.partial and gate.partial.command):
        lines.append("on_edit = false")
    return lines

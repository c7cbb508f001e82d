"""What the project's CI runs besides its languages' gates: further gates, and the rest."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.setup import text_tools
from rapid_core.setup.automation import project_steps
from rapid_core.setup.automation.effects import BUILDS, PLUMBING, effect_of, seems_a_check
from rapid_core.setup.automation.step import UNKNOWN, Step
from rapid_core.setup.availability import off_unless_installed
from rapid_core.setup.choice import choose_gates, find_tool, free_name
from rapid_core.setup.node import DELEGATORS
from rapid_core.setup.project_files import ProjectFiles, join
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.tool import is_valid, shell_text
from rapid_core.setup.tools import TOOLS, only_reads, tool_of
from rapid_core.text import shorten

_VARIANT = "A gate runs its tool already, or it is no check"
_OTHER_FOLDER = "It runs in another folder"
_UNKNOWN = "Rapid does not know what it does"
_OFFER = "Off, because Rapid cannot tell that it only reads. If it does, remove `enabled`."
_MOST_OFFERS, _LONGEST_COMMAND = 5, 60
_SAYS_NOTHING = re.compile("-.*|python|node|tsx|sh|bash|run|go|deno|bun|ruby|php")
_INLINE_CODE = re.compile(r"\S+ -[ce] ")
# A program, with its subcommand or script.
_START = re.compile(r"(?:sudo )?\S+(?: [\w./][\w./:-]*(?= |$))?")


class LeftOut(NamedTuple):
    reason: str
    commands: list[str]


class RestOfCi(NamedTuple):
    gates: list[Proposal]
    left_out: list[LeftOut]


def rest_of_ci(
    files: ProjectFiles, gates: Sequence[Proposal], elsewhere: Sequence[str] = ()
) -> RestOfCi:
    """`elsewhere` are the folders below that are projects of their own."""
    steps = [
        step
        for step in project_steps(files)
        if not step.folder.startswith("..")
        and not any(f"{step.folder}/".startswith(f"{folder}/") for folder in elsewhere)
        and step.words[0] not in DELEGATORS
    ]
    further = list(_further_checks(files, gates))
    rest = _not_covered(steps, [*gates, *further])
    has_ci = any(step.in_ci for step in steps)
    further += _offers([step for step in rest if step.in_ci or not has_ci])
    names = [gate.name for gate in gates]
    for index, gate in enumerate(further):
        names.append(free_name([gate.name], names))
        further[index] = replace(gate, name=names[-1])
    return RestOfCi(further, _group([s for s in _not_covered(rest, further) if s.in_ci]))


def _further_checks(files: ProjectFiles, gates: Sequence[Proposal]) -> Iterator[Proposal]:
    """The checks that no language's gates have, such as one for spelling."""
    covered = [tool_of(each) for g in gates for each in (g.command, *(s.words for s in g.steps))]
    for tool in TOOLS:
        if (tool.kind in ("lint", "format") or tool in text_tools.TOOLS) and tool not in covered:
            for gate in choose_gates(files, [tool]):
                if gate.steps[0].in_ci or tool.gate:
                    confine = not only_reads(gate.command, files)
                    gate = replace(
                        gate, name=tool.gate or tool.name, defer=tool.defer, confine=confine
                    )
                    yield off_unless_installed(gate, files)


def _not_covered(steps: Sequence[Step], gates: Sequence[Proposal]) -> list[Step]:
    """The steps that no gate stands for, each once."""
    taken = {(step.source, step.written) for gate in gates for step in gate.steps}
    same = {
        (join(gate.directory, step.folder), step.words) for gate in gates for step in gate.steps
    }
    rest = (
        s for s in steps if (s.source, s.written) not in taken and (s.folder, s.words) not in same
    )
    return list({(step.folder, step.words, step.in_ci): step for step in rest}.values())


def _offers(steps: Sequence[Step]) -> list[Proposal]:
    """Gates that are turned off, for unknown commands that are named like checks."""
    unknown = (step for step in steps if _reason(step) == _UNKNOWN and seems_a_check(step))
    unknown = (step for step in unknown if not _INLINE_CODE.match(step.text))
    offers: dict[str, Proposal] = {}
    for gate in filter(is_valid, map(_offer, unknown)):
        offers.setdefault(gate.name, gate)
    return list(offers.values())[:_MOST_OFFERS]


def _offer(step: Step) -> Proposal:
    command = list(step.written)
    if step.globs.intersection(command):
        command = ["sh", "-c", shell_text(command, step.globs)]
    words = [word for word in step.words if not _SAYS_NOTHING.fullmatch(word)]
    has_verb = re.fullmatch(r"\w+ [a-z:-]+", " ".join(words[:2]))
    name = posixpath.splitext(posixpath.basename(" ".join(words[: 2 if has_verb else 1])))[0]
    about = "It seems to be one of the project's checks."
    gate = Proposal(name, about, command, env=step.env, parallel=False, steps=[step])
    return replace(gate, enabled=False, remark=_OFFER)


def _reason(step: Step) -> str:
    tool, effect = find_tool(TOOLS, step.words), effect_of(step)
    if effect and (not tool or effect in (PLUMBING, BUILDS)):
        return effect
    if step.obstacle or step.folder != ".":
        return step.obstacle or _OTHER_FOLDER
    return _VARIANT if tool else _UNKNOWN


def _group(steps: Sequence[Step]) -> list[LeftOut]:
    """By reason, with those that may be checks first. The others are known by their start."""
    groups: dict[str, dict[str, None]] = {}
    for step in sorted(steps, key=lambda step: (bool(effect_of(step)), _reason(step) == _VARIANT)):
        text, reason = " ".join(step.text.split()), _reason(step)
        if reason == PLUMBING or not text.strip("…"):
            continue
        if not find_tool(TOOLS, step.words) and (start := _START.match(text)):
            text = start[0]
        place = f" (in {step.folder.replace(UNKNOWN, '…')})" if reason == _OTHER_FOLDER else ""
        groups.setdefault(reason, {})[shorten(text, _LONGEST_COMMAND) + place] = None
    return [LeftOut(reason, list(commands)) for reason, commands in groups.items()]

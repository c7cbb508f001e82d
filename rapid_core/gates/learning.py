"""Noticing a mistake that keeps coming back, and asking for a line that would prevent it."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from rapid_core.gates.baseline.identity import stable_message
from rapid_core.gates.places import files_of, gate_file
from rapid_core.gates.results import TEST_RULES, Finding, GateResult
from rapid_core.text import counted, inert_line
from rapid_core.workspace import cache
from rapid_core.workspace.project import Project

_MOST_RULES = 500
_MOST_PROMPTS = 3
_MOST_QUOTED = 200
# A test fails before the code is written, and a change begins without deltas.
_PART_OF_THE_WORK = (*TEST_RULES, "no-deltas")
_ASKED = ".asked"


class History(NamedTuple):
    """One rule of one gate."""

    episodes: int
    open_in: frozenset[str]
    """The files where it is still reported; none between episodes."""
    example: str


def advance(
    histories: Mapping[str, History],
    result: GateResult,
    covered: Collection[str] = (),
    is_mistake: Callable[[Finding], bool] = bool,
) -> dict[str, History]:
    """The histories after a check. `covered` holds the files that a narrowed result speaks for.

    A finding that is no mistake, as one of half-written code, begins no episode.
    """
    reported: dict[str, list[Finding]] = {}
    for finding in result.findings if result.blocks else ():
        if finding.path and finding.rule not in _PART_OF_THE_WORK:
            reported.setdefault(finding.rule or stable_message(finding.message), []).append(finding)

    def unresolved(history: History) -> frozenset[str]:
        if not result.complete:
            return history.open_in
        return history.open_in.difference(covered) if result.narrowed else frozenset()

    advanced = {rule: old._replace(open_in=unresolved(old)) for rule, old in histories.items()}
    for rule, findings in reported.items():
        old = histories.get(rule, History(0, frozenset(), ""))
        if not old.open_in and not any(map(is_mistake, findings)):
            continue
        advanced.pop(rule, None)  # The most recent go last, and are the last to be forgotten.
        advanced[rule] = History(
            old.episodes + (not old.open_in),
            unresolved(old).union(finding.path or "" for finding in findings),
            findings[0].one_line[:_MOST_QUOTED],
        )
    return dict(list(advanced.items())[-_MOST_RULES:])


def count_episodes(
    project: Project,
    result: GateResult,
    covered: Collection[str],
    is_mistake: Callable[[Finding], bool],
) -> None:
    file = gate_file(project, "episodes", result.name)
    _, histories = _load(file)
    if (advanced := advance(histories, result, covered, is_mistake)) != histories:
        cache.store(file, (result.name, {rule: tuple(kept) for rule, kept in advanced.items()}))


def take_prompts(project: Project, after: int) -> list[str]:
    """A prompt for each rule that has had `after` episodes and is now fixed; each comes once."""
    prompts: list[str] = []
    for file in files_of(project, "episodes") if after > 0 else ():
        if "." in file.name:
            continue
        gate, histories = _load(file)
        due = [rule for rule, kept in histories.items() if kept.episodes >= after]
        asked_file = file.with_name(file.name + _ASKED)
        asked = (cache.load(asked_file) or set()) if due else set()
        fixed = [rule for rule in due if rule not in asked and not histories[rule].open_in]
        if fixed := fixed[: _MOST_PROMPTS - len(prompts)]:
            cache.store(asked_file, asked.intersection(histories).union(fixed))
            prompts += [_prompt(project, gate, rule, histories[rule]) for rule in fixed]
    return prompts


def _prompt(project: Project, gate: str, rule: str, history: History) -> str:
    present = (name for name in ("AGENTS.md", "CLAUDE.md") if (project.root / name).exists())
    return (
        f"The gate `{inert_line(gate)}` has reported `{inert_line(rule[:_MOST_QUOTED])}` "
        f"{counted(history.episodes, 'separate time')}, most recently as: {history.example}\n"
        f"Add one line to {next(present, 'AGENTS.md or CLAUDE.md')} that would prevent this "
        "mistake, unless one is there already."
    )


def _load(file: Path) -> tuple[str, dict[str, History]]:
    gate, histories = cache.load(file) or ("", {})
    return gate, {rule: History(*kept) for rule, kept in histories.items()}

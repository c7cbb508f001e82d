"""Which of a project's commands become its gates."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.setup.automation import project_steps
from rapid_core.setup.automation.step import Step
from rapid_core.setup.availability import off_if_absent, program_of
from rapid_core.setup.project_files import ProjectFiles, join, relative
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.tool import Tool, propose_gate
from rapid_core.setup.variants import needs_a_build, variant_of

_MOST_OF_A_TOOL, _LEAST_TO_JOIN = 5, 4
_SETTINGS_OPTION = re.compile(r"(?:^| )(?:-p|--(?:project|package|test))[ =](\S+)")
_NARROWS = re.compile(
    r"(?i)(?:^| )(?:-k|-m(?! (?:pytest|unittest|mypy|coverage|tox|nox))|-run"
    r"|--(?:grep|doc|lib|ignored))\b"
    r"|bench|browser|e2e|fuzz|integration|smoke|live\b|miri|no-default-features"
)
_LEAVES_OUT = re.compile(
    r" -[km] \(?not .*?(?= -|$)| --?(?:ignore|exclude|deselect|skip)\S*(?: [^- ]\S*)?"
    r"| -run[ =]\.\*?(?= |$)"
)


class _Candidate(NamedTuple):
    tool: Tool
    gate: Proposal
    scope: frozenset[str]
    """The paths that it checks, and the settings file that it names. Empty for everything."""
    variant: str
    """What gives it other files than the tool's plain command has. Empty for that one."""


def choose_gates(
    files: ProjectFiles, tools: Sequence[Tool], fallback: Iterable[Sequence[str]] = ()
) -> list[Proposal]:
    """A gate for each of these tools that the project runs, in the order of `tools`.

    What the CI runs comes first, then tasks with a check's name, then `fallback`: the commands that
    settings imply. Each of these fills only the roles that those before it left open.
    """
    implied = [Step(tuple(words)) for words in fallback]
    expected = [find_tool(tools, step.words) for step in implied]
    programs = {_program(tool) for tool in expected if tool}
    steps = list(_steps_here(files, tools, expected))
    chosen: list[_Candidate] = []
    for tier in ([s for s in steps if s.in_ci], [s for s in steps if not s.in_ci], implied):
        filled = {each.tool.role for each in chosen if each.gate.enabled}
        for tool in tools:
            if tool.role not in filled and all(each.tool is not tool for each in chosen):
                own = [step for step in tier if find_tool(tools, step.words) is tool]
                chosen += _choose_commands(tool, own, files, is_expected=_program(tool) in programs)
    chosen.sort(key=lambda each: tools.index(each.tool))
    return _name_gates(chosen)


def find_tool(tools: Sequence[Tool], words: Sequence[str]) -> Tool | None:
    return next((tool for tool in tools if tool.runs(words)), None)


def free_name(wanted: Iterable[str], taken: Iterable[str]) -> str:
    """The first of these that makes a new gate's name; else the last, with a number."""
    names = [re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or "check" for name in wanted]
    numbered = (f"{names[-1]}-{number}" for number in itertools.count(2))
    used = set(taken)
    return next(name for name in itertools.chain(names, numbered) if name not in used)


def _program(tool: Tool) -> str:
    return program_of(tool.name.split())


def _steps_here(
    files: ProjectFiles, tools: Sequence[Tool], expected: Sequence[Tool | None]
) -> Iterator[Step]:
    for step in project_steps(files):
        if step.obstacle or not (tool := find_tool(tools, step.words)):
            continue
        if tool.kind == "format" and _tidies_output(step):
            continue
        if step.folder == ".":
            yield step
        elif set(step.folder.split("/")) == {".."}:
            yield from _from_above(step, tool, files, is_expected=tool in expected)


def _tidies_output(step: Step) -> bool:
    """Whether a formatter is run by a build, on what that has made."""
    tasks = " ".join(each.partition(": ")[2] for each in step.via if step.words[0] not in each)
    is_check = re.search("check|lint|format|fmt|style|verify", f"{tasks} {step.text}")
    return not is_check and bool(re.search("build|generate|release", tasks))


def _from_above(
    step: Step, tool: Tool, files: ProjectFiles, *, is_expected: bool
) -> Iterator[Step]:
    """A step of a folder above as it would be run here, if it checks this project."""

    def moved(word: str) -> str:
        option, equals, path = word.rpartition("=")
        there = relative(join(join(files.folder, step.folder), path), files.folder)
        is_path = path and path[0] not in "-/" and files.exists(there.partition("*")[0] or ".")
        if path.startswith("**"):
            return word
        return option + equals + there if is_path else word

    start = len(tool.name.split())
    words = [*step.words[:start], *map(moved, step.words[start:])]
    targets = tool.find_targets(words, files)
    around = {i for i, path in targets.items() if set(path.split("/")) <= {"..", "..."}}
    outside = {i for i, path in targets.items() if path.startswith("../")} - around
    is_named = len(targets) > len(outside | around)
    has_other_settings = tool.kind in ("types", "tests") and "../" in " ".join(
        word for index, word in enumerate(words) if index not in targets
    )
    has_other_settings |= words[0] == "cargo" and bool(step.option("-p", "--package"))
    if is_named or (is_expected and (around or not targets) and not has_other_settings):
        here = {i: "./..." if words[i].endswith("...") else "." for i in around}
        kept = [here.get(i, word) for i, word in enumerate(words) if i not in outside]
        yield replace(step, words=tuple(kept), globs=frozenset(map(moved, step.globs)))


def _choose_commands(
    tool: Tool, steps: Sequence[Step], files: ProjectFiles, *, is_expected: bool
) -> list[_Candidate]:
    """The widest command of a tool, and those that check other files than it does."""
    if tool.kind in ("lint", "format"):
        steps = [*_joined(tool, steps, files), *steps]
    candidates = [
        _Candidate(tool, gate, _scope(tool, step, files), variant_of(step))
        for step in steps
        if (gate := propose_gate(tool, step, files))
        # The settings give the whole suite, which is better than a part of it.
        and not (is_expected and gate.is_suite and step.source and _narrows(step.text))
    ]
    candidates.sort(key=lambda each: _narrowness(each, files))
    chosen: list[_Candidate] = []
    for each in candidates:
        same = next((c for c in chosen if c.gate.command == each.gate.command), None)
        if same:
            gate = replace(same.gate, steps=(*same.gate.steps, *each.gate.steps))
            chosen[chosen.index(same)] = same._replace(gate=gate)
        elif not chosen or (_adds_to(chosen, each) and not needs_a_build(each.gate.steps, files)):
            chosen.append(each)
    if is_expected:
        return chosen
    return [each._replace(gate=off_if_absent(each.gate, files)) for each in chosen]


def _joined(tool: Tool, steps: Sequence[Step], files: ProjectFiles) -> Iterator[Step]:
    """One step for many that differ only in the path at their end, as a loop's do."""
    alike: dict[tuple[str, ...], dict[str, Step]] = {}
    for step in steps:
        if list(tool.find_targets(step.words, files)) == [len(step.words) - 1]:
            alike.setdefault(step.words[:-1], {}).setdefault(step.words[-1], step)
    for start, by_path in alike.items():
        if len(by_path) >= _LEAST_TO_JOIN:
            globs = frozenset(glob for step in by_path.values() for glob in step.globs)
            yield replace(next(iter(by_path.values())), words=(*start, *by_path), globs=globs)


def _scope(tool: Tool, step: Step, files: ProjectFiles) -> frozenset[str]:
    paths = {posixpath.normpath(path) for path in tool.find_targets(step.words, files).values()}
    named = _SETTINGS_OPTION.findall(step.text) if not paths and tool.name != "pytest" else []
    if tool.name.endswith("tsc"):  # Each settings file has sources of its own.
        settings = (
            p if p.endswith(".json") else join(p, "tsconfig.json") for p in (*paths, *named)
        )
        return frozenset(map(posixpath.normpath, settings)) or frozenset(["tsconfig.json"])
    if tool.name == "go test":  # A folder is one package, without those below it.
        paths = {
            path.removesuffix("/...") if path.endswith("...") else f"{path}/*" for path in paths
        }
    return frozenset(() if paths & {".", "..."} else (*paths, *named))


def _narrowness(candidate: _Candidate, files: ProjectFiles) -> tuple[int, ...]:
    gate = candidate.gate
    is_partial = bool(candidate.scope - {"tsconfig.json"})
    is_usual = "--all-features" not in gate.command
    is_one_crate = not {"--workspace", "--all"} & set(gate.command)
    ranks = (not gate.enabled, _is_special(gate), bool(candidate.variant), is_partial)
    globs = [glob for path in candidate.scope for glob in (join(".", path), f"{path}/*")]
    size = len(files.matching(*globs)) if gate.is_suite and globs else 0
    return (*ranks, is_one_crate, is_usual, -size, -len(candidate.scope))


def _is_special(gate: Proposal) -> bool:
    """Whether it runs a chosen part of the checks, or tests that need more than the code."""
    texts = (text for step in gate.steps[:1] for text in (*step.via, step.text))
    return any(map(_narrows, texts))


def _narrows(command: str) -> bool:
    return bool(_NARROWS.search(_LEAVES_OUT.sub("", command)))


def _adds_to(chosen: Sequence[_Candidate], new: _Candidate) -> bool:
    """Whether a further command of a tool would find what the others don't, and nothing twice."""
    is_special_suite = new.gate.is_suite and _is_special(new.gate)
    overlaps = any(
        _overlap(new.scope, each.scope)
        for each in chosen
        if each.variant == new.variant or (each.scope and new.scope)
    )
    return len(chosen) < _MOST_OF_A_TOOL and not overlaps and not is_special_suite


def _overlap(one: frozenset[str], other: frozenset[str]) -> bool:
    pairs = itertools.product(one, other)
    nested = (f"{a}/".startswith(f"{b}/") or f"{b}/".startswith(f"{a}/") for a, b in pairs)
    return not one or not other or any(nested)


def _name_gates(chosen: Sequence[_Candidate]) -> list[Proposal]:
    """The first that is on in each role has the role's name, and the others their tool's."""
    names: dict[int, str] = {}
    for index, (tool, gate, *_) in sorted(enumerate(chosen), key=lambda e: not e[1].gate.enabled):
        names[index] = free_name([gate.name, tool.name], names.values())
    return [replace(each.gate, name=names[index]) for index, each in enumerate(chosen)]

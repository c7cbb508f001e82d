"""Gates for a workspace's members, where the tools at its root do not check them.

They run each member's own tools, never Turborepo, Nx or `pnpm -r`. So no gate reaches a remote
cache, starts a daemon or replays a result, and each tool's output can be read and proved known.
"""

import itertools
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from rapid_core.setup import package_json
from rapid_core.setup.automation import script_steps
from rapid_core.setup.automation.effects import COMPILERS
from rapid_core.setup.choice import free_name
from rapid_core.setup.overlap import builds_references
from rapid_core.setup.project_files import ProjectFiles, join
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.suite_files import SuiteFiles
from rapid_core.setup.tool import in_a_row
from rapid_core.setup.workspace import Workspace, literal

_ENTRY_POINTS = ("main", "module", "types", "typings", "exports")
_BUILD = "Build the packages that others import, by their `build` scripts"


def member_files(files: ProjectFiles, folder: str) -> ProjectFiles:
    """The files as a member sees them, with its own tools before the workspace's."""

    def is_installed(program: str) -> bool:
        if "/" in program:
            return files.is_installed(f"{folder}/{program}")
        own = (f"{folder}/{place}/{program}" for place in ("node_modules/.bin", ".venv/bin"))
        return any(map(files.is_installed, (program, *own)))

    seen = replace(files.below(folder), is_installed=is_installed, agent_files=())
    seen.memo["top"] = files.top  # So that the CI is read once.
    return seen


def as_gates_of_root(
    workspace: Workspace, members: Mapping[str, Sequence[Stack]], taken: Sequence[str]
) -> list[Stack]:
    """Members' stacks as the root's rapid.toml holds them, after the builds that they need."""
    names, stacks = list(taken), []
    builds = _builds_needed(workspace, list(members))

    def name(folder: str, gate: Proposal) -> Proposal:
        label = _label(folder, {*members, *builds})[-28:]
        names.append(free_name([f"{label}-{gate.name}"], names))
        return replace(gate, name=names[-1])

    for folder, dependents in builds.items():
        inputs = [glob for each in (folder, *dependents) for glob in workspace.inputs(each)]
        gate = _placed(_build_gate(workspace, folder), folder, sorted(set(inputs)))
        like = members[dependents[0]][0]
        stacks.append(replace(like, install=_BUILD, gates=[name(folder, gate)], outputs=[]))
    for folder, own in members.items():
        built = [each for each in builds if folder in builds[each]]
        outputs = [literal(path) for each in built for path in _built_folders(workspace, each)]
        inputs = [*workspace.inputs(folder), *outputs]
        for stack in own:
            gates = [_after_builds(gate) if built else gate for gate in stack.gates]
            gates = [name(folder, _placed(gate, folder, inputs)) for gate in gates]
            ignored = [f"/{folder}{line}" if line[0] == "/" else line for line in stack.outputs]
            stacks.append(replace(stack, gates=gates, outputs=ignored))
    return stacks


def _label(folder: str, folders: Collection[str]) -> str:
    """The shortest end of its path that no other folder has."""
    names = folder.split("/")
    ends = ("/".join(names[start:]) for start in reversed(range(len(names))))
    unique = (end for end in ends if sum(f"/{each}".endswith(f"/{end}") for each in folders) == 1)
    return next(unique, folder)


def _placed(gate: Proposal, folder: str, inputs: Sequence[str]) -> Proposal:
    """A gate of a folder below, with its globs from the root."""

    def from_root(globs: Sequence[str]) -> list[str]:
        return [
            "!" * glob.startswith("!") + join(literal(folder), glob.removeprefix("!"))
            for glob in globs
        ]

    suite = gate.suite_files
    return replace(
        gate,
        directory=join(folder, gate.directory),
        inputs=inputs,
        parallel=gate.parallel and not builds_references(gate),
        match=from_root(gate.match),
        full=from_root(gate.full),
        suite_files=suite and SuiteFiles(from_root(suite.match), suite.command),
    )


def _after_builds(gate: Proposal) -> Proposal:
    """Before the turn's end, what it imports may not have been built from today's sources."""
    return replace(gate, waits_for_builds=True, on_edit=gate.on_edit and bool(gate.partial_command))


def _builds_needed(workspace: Workspace, folders: Sequence[str]) -> dict[str, list[str]]:
    """The packages that these import from build output, in build order, each with who does."""
    found: dict[str, list[str]] = {}
    if "customConditions" in workspace.files.text("tsconfig*.json"):  # They resolve to sources.
        return found
    for folder in folders:
        for each in workspace.needs(folder):
            if each in workspace.members and _built_folders(workspace, each):
                found.setdefault(each, []).append(folder)
    return found


def _built_folders(workspace: Workspace, folder: str) -> list[str]:
    """The folders of a package's entry points that only its `build` script makes."""
    package = workspace.package(folder)
    if "build" not in package_json.scripts(package):
        return []
    entries = itertools.chain.from_iterable(_paths(package.get(key)) for key in _ENTRY_POINTS)
    tops = {posixpath.normpath(entry).partition("/")[0] for entry in entries}
    named = (f"{folder}/{top}" for top in sorted(tops) if re.fullmatch(r"\.?\w[\w.-]*", top))
    return [path for path in named if not workspace.files.exists(path)]


def _paths(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths(each)


def _build_gate(workspace: Workspace, folder: str) -> Proposal:
    steps = script_steps(workspace.files.below(folder), "build")
    command = in_a_row(steps)
    is_known = all(re.match(rf"(?:{COMPILERS})(?: |$)", step.text) for step in steps)
    is_known &= not re.search(r"--watch| -w\b", " ".join(step.text for step in steps))
    gate = Proposal(
        "build",
        "Other packages import what this builds, so it runs before their checks.",
        command or ["npm", "run", "build"],
        parallel=False,
        builds=True,
        prepares=True,
        makes=_built_folders(workspace, folder),
    )
    if command and is_known:
        return gate
    remark = (
        "Off, because the script may do more than compile. Until you remove `enabled`, the checks "
        "see whatever was built last."
    )
    return replace(gate, enabled=False, remark=remark)

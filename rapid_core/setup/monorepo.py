"""Dividing a folder's packages among projects, and giving each project its gates.

A workspace is one project, since one change spans its members. Any other package that the gates
above it do not check is a project of its own.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.config.models import Gate, argv
from rapid_core.setup import nx
from rapid_core.setup.config_text import HEADER
from rapid_core.setup.members import as_gates_of_root, member_files
from rapid_core.setup.overlap import give_way, left_to_member, skip_packages
from rapid_core.setup.project_files import ProjectFiles, join, relative, table
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.stacks import detect_stacks
from rapid_core.setup.workspace import SAMPLES, Workspace, literal
from rapid_core.workspace.globs import matcher
from rapid_core.workspace.project import CONFIG_FILE

_AIDS = re.compile(
    r"(?:^|/)(?:docs?|website|_*tests?_*|e2e|bench(?:marks?|es)?|fuzz|scripts|hooks"
    r"|[^/]*[-_](?:examples?|samples?|demos?|fixtures))(?:/|$)"
)
_DEEPEST_PROJECT = 4
_LOCKS = ("uv.lock", "poetry.lock", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")
_RUNS_MEMBERS = re.compile(
    r"\b(?:turbo|nx|lerna|workspaces?)\b|^(?:npm|pnpm|yarn|bun|make|just|sh|bash)\b"
)


class Layout(NamedTuple):
    stacks: list[Stack]
    """The project's own, then those of its workspace's members."""
    members: list[str]
    projects: list[str]
    """The nearest folders below that are, or are to be, projects of their own."""


def lay_out(files: ProjectFiles) -> Layout:
    """What a project without a rapid.toml gets."""
    files = nx.with_inferred_scripts(files)
    workspace, root = Workspace(files), detect_stacks(files)
    marked = _marked_projects(files)
    members = [
        folder
        for folder in workspace.members
        if not SAMPLES.search(folder) and not any(_is_within(folder, each) for each in marked)
    ]
    others = list(_other_packages(workspace, marked))
    scripted = (each for each in others if workspace.packages[each] & {"Python", "Node"})
    found = {each: detect_stacks(member_files(files, each)) for each in (*members, *scripted)}
    root = give_way(files, root, found)
    apart = [
        folder
        for folder in others
        for language in workspace.packages[folder]
        if not _is_checked_from_root(files, root, folder, language, found.get(folder, ()))
    ]
    own = {folder: found[folder] for folder in members}
    root = skip_packages(files, root, own, {f: found[f] for f in apart if f in found})
    left = {f: stacks for f in members if (stacks := left_to_member(files, root, f, own))}
    taken = [gate.name for stack in root for gate in stack.gates]
    stacks = _with_nx(files, _builds_first(root, as_gates_of_root(workspace, left, taken)))
    return Layout(stacks, members, _outermost([*marked, *apart]))


def lay_out_again(files: ProjectFiles, gates: Mapping[str, Gate]) -> Layout:
    """What a project that has these gates still lacks. A member with any gate has all it wants."""
    layout = lay_out(files)
    served = {gate.directory for gate in gates.values()}
    commands = (" ".join(argv(gate.command)) for gate in gates.values() if gate.command)
    is_by_hand = not files.read(CONFIG_FILE).startswith(HEADER[:15])
    if served <= {""} and (is_by_hand or any(map(_RUNS_MEMBERS.search, commands))):
        stacks = []  # Its gates may well check every member.
    else:
        stacks = [
            replace(
                stack,
                gates=[
                    gate
                    for gate in stack.gates
                    if gate.directory
                    and gate.name not in gates
                    and (gate.directory not in served or gate.prepares)
                ],
            )
            for stack in layout.stacks
        ]
    projects = [f for f in layout.projects if f not in served or f"{f}/{CONFIG_FILE}" in files]
    return Layout([stack for stack in stacks if stack.gates], layout.members, projects)


def with_inputs(files: ProjectFiles, gates: Sequence[Proposal]) -> list[Proposal]:
    """The gates of a project, told what they read outside it if it is below the root."""
    if files.folder == ".":
        return list(gates)
    own, *outside = _from_top(files).inputs(files.folder)
    shared = [relative(glob, own) for glob in outside if not _is_within(glob, own)]
    whole = ["**", "!openspec", "!.rapid"]  # Ticking a task or approving changes no result.
    return [replace(gate, inputs=[*(gate.inputs or whole), *shared]) for gate in gates]


def missing_inputs(files: ProjectFiles, gates: Mapping[str, Gate]) -> dict[str, list[str]]:
    """For each gate of a package, the packages that it has come to depend on and does not name."""
    workspace = _from_top(files)
    found: dict[str, list[str]] = {}
    for name, gate in gates.items():
        folder = join(files.folder, gate.directory)
        if gate.enabled and gate.inputs and folder in workspace.packages:
            globs = tuple(join(literal(files.folder), g) for g in gate.inputs if g[0] != "!")
            is_named = matcher(tuple("**" if glob == "." else glob for glob in globs))
            packages = (each for each in workspace.needs(folder) if each in workspace.packages)
            lacking = [
                relative(each, files.folder)
                for each in packages
                if not (is_named(f"{each}/any") or any(_is_within(g, each) for g in globs))
            ]
            found |= {name: lacking} if lacking else {}
    return found


def _from_top(files: ProjectFiles) -> Workspace:
    return Workspace(files.top)


def _builds_first(root: Sequence[Stack], members: Sequence[Stack]) -> list[Stack]:
    """The root's own suite may import what the members' builds make, too."""
    builds = [stack for stack in members if stack.gates[0].prepares]
    waiting = [
        replace(stack, gates=[replace(g, waits_for_builds=g.is_suite) for g in stack.gates])
        if builds and stack.language == "Node"
        else stack
        for stack in root
    ]
    return [*builds, *waiting, *members[len(builds) :]]


def _with_nx(files: ProjectFiles, stacks: list[Stack]) -> list[Stack]:
    if "nx.json" not in files or not stacks:
        return stacks
    stacks = [replace(stacks[0], gates=[*nx.graph_gates(files), *stacks[0].gates]), *stacks[1:]]
    return [
        replace(stack, gates=[replace(gate, env={**gate.env, **nx.ENV}) for gate in stack.gates])
        for stack in stacks
    ]


def _marked_projects(files: ProjectFiles) -> list[str]:
    """Folders below that have a rapid.toml, or specs, of their own."""
    marks = files.matching(f"*/{CONFIG_FILE}", "*/openspec/config.y*ml", "*/openspec/specs/*")
    folders = {re.sub(rf"/(?:{CONFIG_FILE}$|openspec/.*)", "", path) for path in marks}
    is_marked = (f for f in folders if f"{f}/{CONFIG_FILE}" in files or not _AIDS.search(f))
    return sorted(folder for folder in is_marked if not SAMPLES.search(folder))


def _other_packages(workspace: Workspace, marked: Sequence[str]) -> Iterator[str]:
    """Those that may become projects. A member may hold one in another language."""
    for folder, languages in workspace.packages.items():
        is_aside = SAMPLES.search(folder) or _AIDS.search(folder)
        if is_aside or folder.count("/") >= _DEEPEST_PROJECT:
            continue
        holders = (workspace.packages[m] for m in workspace.members if _is_within(folder, m))
        if languages.difference(*holders) and not any(_is_within(folder, m) for m in marked):
            yield folder


def _is_checked_from_root(
    files: ProjectFiles, root: Sequence[Stack], folder: str, language: str, own: Sequence[Stack]
) -> bool:
    gates = [gate for stack in root if stack.language == language for gate in stack.gates]
    if not gates:
        return False
    if language == "Go":
        return any(f"./{folder}/..." in gate.command for gate in gates)
    if language == "Rust":
        excluded = table(files.toml("Cargo.toml"), "workspace").get("exclude")
        places = map(str, excluded) if isinstance(excluded, list) else ()
        is_excluded = any(_is_within(folder, posixpath.normpath(place)) for place in places)
        return not is_excluded and "workspace" not in files.toml(f"{folder}/Cargo.toml")
    if language in ("Python", "Node"):
        has_lock = any(f"{folder}/{name}" in files for name in _LOCKS)
        return not has_lock and not left_to_member(files, root, folder, {folder: own})
    return True


def _outermost(folders: Sequence[str]) -> list[str]:
    return sorted({f for f in folders if not any(f.startswith(f"{each}/") for each in folders)})


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")

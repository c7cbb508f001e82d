"""What `rapid init` would do for each project in a folder. Finding out runs no gate."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rapid_core.config.models import load_config
from rapid_core.errors import RapidError
from rapid_core.setup import nx
from rapid_core.setup.gitignore import missing_ignore_lines
from rapid_core.setup.left_out import LeftOut, rest_of_ci
from rapid_core.setup.members import member_files
from rapid_core.setup.monorepo import Layout, lay_out, lay_out_again, missing_inputs, with_inputs
from rapid_core.setup.project_files import ProjectFiles, join, read_project_files
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.stacks import SPEC_GATES, check_manifests, enclosing_project
from rapid_core.workspace import sparse
from rapid_core.workspace.project import CONFIG_FILE, Project, folder_as_project


class Plan(NamedTuple):
    project: Project
    files: ProjectFiles
    action: Literal["create", "update", "keep", "none"]
    """What becomes of its rapid.toml. An update only adds gates; with `none` it gets no file."""
    stacks: Sequence[Stack] = ()
    gates: Sequence[Proposal] = ()
    ignore: Sequence[str] = ()
    left_out: Sequence[LeftOut] = ()
    warnings: Sequence[str] = ()
    """What an existing rapid.toml misses, that only the person can add."""

    @property
    def unchecked(self) -> list[str]:
        """The folders, from the repository's top, that have no gates until it is carried out."""
        gates = (gate for gate in self.gates if gate.enabled and not gate.prepares)
        places = (gate.directory if self.action == "update" else "." for gate in gates)
        return list(dict.fromkeys(join(self.files.folder, place) for place in places))


def survey(project: Project, agent_files: Sequence[str]) -> list[Plan]:
    """The plan for this folder, then for each project below it."""
    files = read_project_files(project, agent_files)
    is_marked = os.path.lexists(project.root / CONFIG_FILE) or (project.root / "openspec").is_dir()
    if not is_marked and (above := enclosing_project(files)):
        raise RapidError(
            f"This folder is only a part of the project in {(project.root / above).resolve()}.",
            f"Run `rapid init` there. To make this one too, write a {CONFIG_FILE} here first.",
        )
    first, *rest = _plans(project, files)
    if first.action == "none" and all(plan.action == "none" for plan in rest):
        first = first._replace(action="create")
    return [p._replace(gates=(), ignore=()) if p.action == "none" else p for p in (first, *rest)]


def _plans(project: Project, files: ProjectFiles) -> Iterator[Plan]:
    if os.path.lexists(project.root / CONFIG_FILE):
        config = load_config(project)
        layout = lay_out_again(files, config.gates)
        warnings = [
            f"The gate `{name}` now depends on {', '.join(paths)}. Add that to its `inputs` in "
            f"{project.prefix}{CONFIG_FILE}, or a change there will not run it."
            for name, paths in missing_inputs(files, config.gates).items()
        ]
        plan = _plan(project, files, layout)
        yield plan._replace(action="update" if plan.gates else "keep", warnings=warnings)
    else:
        sparse.require_checked_out(project, CONFIG_FILE)
        check_manifests(files)
        layout = lay_out(files)
        for member in layout.members:
            check_manifests(member_files(files, member))
        yield _with_the_rest(_plan(project, files, layout), layout)
    for folder in layout.projects:
        if (project.root / folder).is_dir():  # A sparse checkout may leave it out.
            below = folder_as_project(project.root / folder)
            if below.repository == project.repository:
                yield from _plans(below, read_project_files(below, files.agent_files))


def _plan(project: Project, files: ProjectFiles, layout: Layout) -> Plan:
    gates = with_inputs(files, [gate for stack in layout.stacks for gate in stack.gates])
    outputs = dict.fromkeys(
        line for stack in layout.stacks if stack.gates for line in stack.outputs
    )
    return Plan(
        project, files, "create", layout.stacks, gates, missing_ignore_lines(project, outputs)
    )


def _with_the_rest(plan: Plan, layout: Layout) -> Plan:
    """A new project's plan, with the spec gates and what else its CI runs."""
    rest = rest_of_ci(plan.files, plan.gates, elsewhere=layout.projects)
    specs = SPEC_GATES if (plan.project.root / "openspec").is_dir() else ()
    gates = [*plan.gates, *with_inputs(plan.files, rest.gates), *specs]
    left_out = [*nx.left_out(plan.files), *rest.left_out]
    action = plan.action if any(gate.enabled for gate in gates) else "none"
    return plan._replace(action=action, gates=gates, left_out=left_out)

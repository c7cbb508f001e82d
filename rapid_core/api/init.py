"""Setting a project up: find its tools, try them, and write rapid.toml and the baseline."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rapid_core.api.baseline import record_results
from rapid_core.config.models import load_config
from rapid_core.errors import RapidError
from rapid_core.gates.request import Observer
from rapid_core.setup.gitignore import missing_ignore_lines
from rapid_core.setup.project_files import ProjectFiles, read_project_files
from rapid_core.setup.proposal import Proposal, Stack, config_text
from rapid_core.setup.stacks import (
    SPEC_GATES,
    check_manifests,
    detect_stacks,
    enclosing_project,
    other_projects,
)
from rapid_core.setup.trial_run import Trial, TrialRunner
from rapid_core.workspace import sparse
from rapid_core.workspace.files import write_atomically
from rapid_core.workspace.project import CONFIG_FILE, Project, folder_as_project


class Plan(NamedTuple):
    """What was detected. Making one writes nothing and runs no gate."""

    files: ProjectFiles
    stacks: Sequence[Stack]
    gates: Sequence[Proposal]
    ignore: Sequence[str]
    other_projects: Sequence[str]

    @property
    def text(self) -> str:
        return config_text(self.gates)


class SetUp(NamedTuple):
    gates: Sequence[Proposal]
    trials: Mapping[str, Trial]
    """The results in these are those under the new baseline."""
    ignored: Sequence[str]
    wrote_baseline: bool
    lacking: Sequence[Stack]
    """The languages that have a tool or a dependency missing."""
    confinement_error: RapidError | None
    """Why no gate could be tried confined."""


def project_at(directory: Path) -> Project:
    """The project whose root is `directory`, whether or not it has a rapid.toml yet."""
    project = folder_as_project(directory)
    if project.top == Path(os.path.realpath(Path.home())):
        raise RapidError(
            f"{project.top} is your home folder, where hooks would apply to all that you do.",
            "Run `rapid init` in a project's own folder or repository.",
        )
    return project


def plan_project(project: Project, agent_files: Sequence[str]) -> Plan | None:
    """None if the project has a rapid.toml, which is only checked."""
    if os.path.lexists(project.root / CONFIG_FILE):
        load_config(project)
        return None
    sparse.require_checked_out(project, CONFIG_FILE)
    files = read_project_files(project, agent_files)
    has_specs = (project.root / "openspec").is_dir()
    if not has_specs and (above := enclosing_project(files)):
        raise RapidError(
            f"This folder is only a part of the project in {(project.root / above).resolve()}.",
            f"Run `rapid init` there. To make this one too, write a {CONFIG_FILE} here first.",
        )
    check_manifests(files)
    stacks = detect_stacks(files)
    gates = [*(gate for stack in stacks for gate in stack.gates), *SPEC_GATES * has_specs]
    outputs = [line for stack in stacks if stack.gates for line in stack.outputs]
    return Plan(
        files, stacks, gates, missing_ignore_lines(project, outputs), other_projects(files, stacks)
    )


async def set_up(project: Project, plan: Plan, observer: Observer) -> SetUp:
    """rapid.toml is written last, so that an interrupted set-up can simply be run again."""
    runner = TrialRunner(project, plan.files, observer)
    runner.ignore(plan.ignore)
    enabled = [gate for gate in plan.gates if gate.enabled]
    observer.planned([gate.name for gate in enabled])
    trials = {gate.name: await runner.try_gate(gate) for gate in enabled}

    missing = {name for name, trial in trials.items() if trial.result.status == "unavailable"}
    unready = _stacks_of(plan, missing)
    gates = [
        runner.place_gate(
            gate, trials[gate.name], lacks_tools=any(gate in stack.gates for stack in unready)
        )
        if gate.enabled
        else gate
        for gate in plan.gates
    ]
    lacking = _stacks_of(plan, {name for name, trial in trials.items() if trial.lacks_something})
    if os.path.lexists(project.root / CONFIG_FILE):
        raise RapidError(
            f"A {CONFIG_FILE} appeared meanwhile.", "Run `rapid init` again to use it."
        )
    results = [trial.result for trial in trials.values()]
    baseline = await record_results(project, results, runner.second_runs)
    write_atomically(project.root / CONFIG_FILE, config_text(gates).encode())
    for judged, _, _ in baseline.gates:
        trials[judged.name] = trials[judged.name]._replace(result=judged)
    return SetUp(gates, trials, runner.ignored, baseline.written, lacking, runner.confinement_error)


def _stacks_of(plan: Plan, gates: set[str]) -> list[Stack]:
    return [stack for stack in plan.stacks if gates & {gate.name for gate in stack.gates}]

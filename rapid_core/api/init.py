"""Setting projects up: try their gates, then write each one's rapid.toml and baseline."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rapid_core.api.baseline import record_results
from rapid_core.config.models import parse_config
from rapid_core.errors import RapidError
from rapid_core.gates.request import Observer
from rapid_core.gates.results import GateResult
from rapid_core.setup.config_text import config_text, gates_text, toml_style
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.schedule import Trial
from rapid_core.setup.survey import Plan
from rapid_core.setup.trial_run import TrialRunner
from rapid_core.workspace.files import read_if_present, write_atomically
from rapid_core.workspace.project import CONFIG_FILE, Project, folder_as_project


class SetUp(NamedTuple):
    """A project's gates, tried and placed."""

    plan: Plan
    gates: Sequence[Proposal]
    trials: Mapping[str, Trial] = {}
    """Once it is written, the results in these are those under the new baseline."""
    second_runs: Sequence[GateResult] = ()
    ignored: Sequence[str] = ()
    lacking: Sequence[Stack] = ()
    """The languages that have a tool or a dependency missing."""
    confinement_error: RapidError | None = None
    """Why no gate could be tried confined."""
    was_busy: bool = False
    wrote_baseline: bool = False

    @property
    def new_text(self) -> str:
        """The whole rapid.toml, or what is added to one."""
        write = config_text if self.plan.action == "create" else gates_text
        return write(self.gates, toml_style(self.plan.files))


def project_at(directory: Path) -> Project:
    """The project whose root is `directory`, whether or not it has a rapid.toml yet."""
    project = folder_as_project(directory)
    if project.top == Path(os.path.realpath(Path.home())):
        raise RapidError(
            f"{project.top} is your home folder, where hooks would apply to all that you do.",
            "Run `rapid init` in a project's own folder or repository.",
        )
    return project


def untried(plan: Plan) -> SetUp:
    return SetUp(plan, plan.gates, ignored=plan.ignore)


@contextlib.contextmanager
def undone_on_failure(plans: Sequence[Plan]) -> Iterator[None]:
    """Put back each .gitignore, which is all that trying the gates writes."""
    files = (plan.project.root / ".gitignore" for plan in plans if plan.gates)
    before = {file: read_if_present(file) for file in files}
    try:
        yield
    except BaseException:
        for file, content in before.items():
            if content is None:
                file.unlink(missing_ok=True)
            elif content != read_if_present(file):
                write_atomically(file, content)
        raise


async def try_projects(plans: Sequence[Plan], observer: Observer) -> list[SetUp]:
    tried = [await _try(plan, observer) if plan.gates else untried(plan) for plan in plans]
    for each in tried:
        _config_content(each)  # So that none is written unless all can be.
    return tried


async def write_projects(tried: Sequence[SetUp]) -> list[SetUp]:
    return [await _write(each) for each in tried]


async def _try(plan: Plan, observer: Observer) -> SetUp:
    runner = TrialRunner(plan.project, plan.files, observer)
    runner.ignore(plan.ignore)
    enabled = [gate for gate in plan.gates if gate.enabled]
    observer.planned([gate.name for gate in enabled])
    trials = await runner.try_gates(enabled)

    missing = {name for name, trial in trials.items() if trial.result.status == "unavailable"}
    unready = {gate.name for stack in _stacks_of(plan, missing) for gate in stack.gates}
    unbuilt = {gate.name for gate in plan.gates if _is_unbuilt(gate, plan.project)}
    unready |= {gate.name for gate in plan.gates if unbuilt and gate.waits_for_builds}
    gates = [
        runner.place_gate(gate, trials[gate.name], lacks_tools=gate.name in unready)
        if gate.enabled
        else gate
        for gate in plan.gates
    ]
    lacking = _stacks_of(plan, {name for name, trial in trials.items() if trial.lacks_something})
    lacking.sort(key=lambda stack: stack.gates[0].prepares)  # Installing comes first.
    lacking += _stacks_of(plan, unbuilt)
    return SetUp(
        plan,
        gates,
        trials,
        runner.second_runs,
        runner.ignored,
        lacking,
        runner.confinement_error,
        runner.is_busy,
    )


async def _write(tried: SetUp) -> SetUp:
    """rapid.toml is written last, so that a set-up that is killed can simply be run again."""
    if (content := _config_content(tried)) is None:
        return tried
    project, trials = tried.plan.project, dict(tried.trials)
    results = [trial.result for trial in trials.values()]
    baseline = await record_results(project, results, tried.second_runs)
    write_atomically(project.root / CONFIG_FILE, content)
    for judged, _, _ in baseline.gates:
        trials[judged.name] = trials[judged.name]._replace(result=judged)
    return tried._replace(trials=trials, wrote_baseline=baseline.written)


def _config_content(tried: SetUp) -> bytes | None:
    file, action = tried.plan.project.root / CONFIG_FILE, tried.plan.action
    if action == "create":
        if os.path.lexists(file):
            raise RapidError(f"{file} appeared meanwhile.", "Run `rapid init` again to use it.")
        return tried.new_text.encode()
    if action != "update":
        return None
    old = file.read_bytes()
    added = ("\n" if old.endswith(b"\n") else "\n\n") + tried.new_text
    content = old + added.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
    parse_config(content, f"{file}, with the new gates")
    return content


def _is_unbuilt(gate: Proposal, project: Project) -> bool:
    """Whether it is a build that the trial did not run, and nobody else has yet."""
    is_there = ((project.root / folder).exists() for folder in gate.makes)
    return bool(gate.makes) and not gate.enabled and not any(is_there)


def _stacks_of(plan: Plan, gates: set[str]) -> list[Stack]:
    return [stack for stack in plan.stacks if gates & {gate.name for gate in stack.gates}]

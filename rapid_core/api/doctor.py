"""Examining a project's set-up, apart from any agent's. No gate runs, and nothing is written."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from rapid_core.config.models import Gate, load_config
from rapid_core.errors import RapidError, as_rapid_error
from rapid_core.gates.baseline.file import load_baseline
from rapid_core.gates.confinement import ConfinementError, find_confinement
from rapid_core.gates.environment import gate_environment
from rapid_core.gates.execute import Launch
from rapid_core.gates.plan import Job, enabled_gates, select_gates
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.store import read_records, read_retired
from rapid_core.ledger.streams import ledger_of
from rapid_core.setup.advice import advise, advise_on_time
from rapid_core.setup.project_files import read_project_files
from rapid_core.text import counted, listed
from rapid_core.workspace import git
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot


class Diagnosis(NamedTuple):
    name: str
    status: Literal["ok", "warning", "error"]
    message: str
    remedy: str | None = None


Examination = Callable[[Project], Iterable[Diagnosis]]


def examine(project: Project, agents: dict[str, Examination]) -> list[Diagnosis]:
    """One examination that fails does not keep the others from being made."""
    examinations = {"config": _config, "baseline": _baseline, "git": _git, "ledger": _ledger}
    found: list[Diagnosis] = []
    for name, examination in (examinations | agents).items():
        try:
            found.extend(examination(project))
        except Exception as failure:
            error = as_rapid_error(failure)
            found.append(Diagnosis(name, "error", error.cause, error.remedy))
    return found


def _config(project: Project) -> Iterator[Diagnosis]:
    config = load_config(project)
    gates = enabled_gates(config)
    select_gates(config, CheckRequest())
    yield Diagnosis("config", "ok", f"rapid.toml has {counted(len(gates), 'enabled gate')}")
    for name, gate in gates.items():
        yield _tool(project, name, gate)
    if confined := [name for name, gate in gates.items() if gate.background and gate.confine]:
        yield _confinement(confined)
    yield from _advice(project, gates)


def _confinement(gates: list[str]) -> Diagnosis:
    try:
        means = find_confinement().means
    except ConfinementError as error:
        message = f"{error.cause} So {listed(gates)} will not start in the background."
        return Diagnosis("confinement", "warning", message, error.remedy)
    how = f"by {means}" if means else "not at all, as you chose"
    return Diagnosis("confinement", "ok", f"{listed(gates)}: confined in the background {how}")


def _advice(project: Project, gates: Mapping[str, Gate]) -> Iterator[Diagnosis]:
    with contextlib.suppress(RapidError):  # Another examination says why files cannot be listed.
        advice = list(advise(gates, read_project_files(project, ())))
        for name, gate in gates.items():
            for record in read_records(project, name)[-1:]:
                advice += advise_on_time(name, gate, record.result)
        for gain, lines in advice:
            yield Diagnosis("advice", "ok", gain, "\n".join(lines))


def _tool(project: Project, name: str, gate: Gate) -> Diagnosis:
    if gate.uses:
        if (project.root / "openspec").is_dir():
            return Diagnosis("tools", "ok", f"{name} is built in")
        message = f"The gate {name} needs an openspec/ folder."
        return Diagnosis(
            "tools", "error", message, "Create it, or take the gate out of rapid.toml."
        )
    env = gate_environment(project, gate)
    whole = Launch(Job(name, gate), project.root, env)
    narrows = gate.partial and gate.partial.command
    narrowed = Launch(Job(name, gate, ("any file",)), project.root, env) if narrows else whole
    for launch in (whole, narrowed):
        if not launch.program:
            message = f"The gate {name} cannot run `{launch.argv[0]}`: missing, or not executable."
            return Diagnosis("tools", "error", message, "Install it, or correct rapid.toml.")
    return Diagnosis("tools", "ok", f"{name} runs {whole.program}")


def _baseline(project: Project) -> Iterator[Diagnosis]:
    baseline = load_baseline(project)
    if not (known := sum(gate.number for gate in baseline.gates.values())):
        return
    said = counted(known, "known finding")
    if fixed := sum(len(read_retired(project, gate, baseline)) for gate in baseline.gates):
        remedy = "Run `rapid baseline --prune`, and commit the result."
        yield Diagnosis("baseline", "warning", f"{said}, {fixed:,} seen fixed", remedy)
    elif any(gate.from_format_1 for gate in baseline.gates.values()):
        remedy = "Run `rapid baseline`: format 1 knows less of each, and holds messages as text."
        yield Diagnosis("baseline", "warning", f"{said}, from format 1", remedy)
    else:
        yield Diagnosis("baseline", "ok", said)


def _git(project: Project) -> Iterator[Diagnosis]:
    without = "Gates and hooks work without git, but runs and approvals do not."
    if not find_program("git"):
        yield Diagnosis("git", "warning", f"git is not on PATH. {without}", "Install git.")
    elif project.repository is None:
        yield Diagnosis("git", "warning", f"This is no repository. {without}", "Run `git init`.")
    else:
        version = ".".join(map(str, git.require_version()))
        take_snapshot(project, read_only=True)
        yield Diagnosis("git", "ok", f"version {version}; the worktree is {project.top}")


def _ledger(project: Project) -> Iterator[Diagnosis]:
    events = ledger_of(project).verify()
    yield Diagnosis("ledger", "ok", f"{counted(events, 'event')}, intact" if events else "empty")

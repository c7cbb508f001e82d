"""`rapid probe`: in a run, in a project, or in a repository that has never seen Rapid."""

from dataclasses import replace
from pathlib import Path

from rapid_core.config.models import load_config
from rapid_core.errors import RapidError
from rapid_core.probe.report import ProbeReport
from rapid_core.probe.request import ProbeObserver, ProbeRequest
from rapid_core.probe.run import run_probe
from rapid_core.runs.base import choose_base
from rapid_core.runs.context import load_run_context
from rapid_core.runs.journal import visible_journal
from rapid_core.runs.kept_probe import keep_probe
from rapid_core.runs.probing import probe_request
from rapid_core.setup.project_files import read_project_files
from rapid_core.setup.stacks import check_manifests, detect_stacks
from rapid_core.workspace.project import NoProject, Project, find_project, folder_as_project
from rapid_core.workspace.snapshot import take_snapshot


async def probe(
    directory: Path,
    base: str | None = None,
    budget: float | None = None,
    observer: ProbeObserver | None = None,
) -> ProbeReport:
    """`base` is a branch or commit. By default it is the run's, or else the main branch."""
    if not (repository := folder_as_project(directory).repository):
        raise RapidError(
            f"{directory.resolve()} is not in a git repository, so there is no base to compare.",
            "Run `rapid probe` in one, or name it with -C.",
        )
    try:
        project = find_project(directory)
    except NoProject:
        project, config, request = _nearest_with_tests(folder_as_project(directory)), None, None
    else:
        config, request = load_config(project), _request_of_run(project)
    if base is not None or request is None:
        request = replace(request or ProbeRequest(None), base=choose_base(repository, base)[0])
    content = take_snapshot(project, read_only=True)
    report = await run_probe(project, config, replace(request, budget=budget), observer)
    if config and take_snapshot(project, read_only=True) == content:
        keep_probe(project, content.digest, report)
    return report


def _request_of_run(project: Project) -> ProbeRequest | None:
    journal = visible_journal(project)
    context = load_run_context(project, journal) if journal else None
    is_open = context and context.run.state != "aborted" and not context.is_merged
    return probe_request(context) if context and is_open else None


def _nearest_with_tests(start: Project) -> Project:
    """The nearest folder, from here up, that has a manifest and a test command."""
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "package.json", "go.mod", "Cargo.toml")
    for folder in (start.root, *start.root.parents):
        project = replace(start, root=folder)
        if folder == start.top or any((folder / name).exists() for name in manifests):
            files = read_project_files(project, [])
            check_manifests(files)
            gates = (gate for stack in detect_stacks(files) for gate in stack.gates)
            if folder == start.top or any(gate.name.endswith("tests") for gate in gates):
                break
    return project

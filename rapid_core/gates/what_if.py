"""Running a failed gate again as if some files were otherwise. Nothing is written or recorded."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import anyio

from rapid_core.config.models import Config
from rapid_core.gates.baseline.file import load_baseline
from rapid_core.gates.confinement import Confined, ConfinementError, find_confinement
from rapid_core.gates.job_runner import JobRunner
from rapid_core.gates.plan import Job, narrow_to_failures, narrow_to_tests
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import GateResult
from rapid_core.workspace.project import Project


async def run_with_files(
    project: Project,
    config: Config,
    failure: GateResult,
    files: Mapping[Path, bytes | None],
    deadline: float,
) -> GateResult | None:
    """The result with these files replaced or removed; None if it cannot be had by the deadline."""
    name, gate = failure.name, config.gates[failure.name]

    def is_file(path: str) -> bool:
        file = project.root / path
        return files[file] is not None if file in files else file.is_file()

    job = narrow_to_failures(gate, failure, is_file)
    if failure.narrowed:  # The whole suite is too slow.
        paths = (path for finding in failure.findings for path in finding.files)
        job = narrow_to_tests(name, gate, paths, is_file)
    if gate.uses or (failure.narrowed and not job):
        return None
    runner = JobRunner(project, config, CheckRequest(trial=True), load_baseline(project))
    launch, _ = runner.launch(job or Job(name, gate))
    with contextlib.suppress(ConfinementError), anyio.move_on_after(deadline - time.monotonic()):
        if find_confinement().isolated:
            result = await runner.execute(replace(launch, confined=Confined(project, files=files)))
            return result if result.fixable or not result.blocks else None
    return None

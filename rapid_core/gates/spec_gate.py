"""The built-in gates, which validate OpenSpec specs and changes in this process."""

from collections.abc import Sequence

import anyio
import anyio.to_thread

from rapid_core.config.models import Config
from rapid_core.gates.parsers.parsed_output import severity_of
from rapid_core.gates.results import Finding, GateResult
from rapid_core.gates.selection import Job
from rapid_core.specs.findings import Item, ItemReport
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import validate_all, validate_archived, validate_item
from rapid_core.workspace.layout import CHANGES, spec_path
from rapid_core.workspace.project import Project


async def run_spec_gate(project: Project, config: Config, job: Job) -> GateResult:
    tree = SpecTree(project.root)
    options = config.specs.options(strict=job.gate.strict)
    if job.paths:
        items = _edited_items(tree, job)
        if not items:
            return GateResult(job.name, "skipped", note="None of the files is its concern.")
        return _result(job, [validate_item(tree, item, options) for item in items])
    if not (project.root / "openspec").is_dir():
        note = "There is no openspec/ folder. Create it, or remove this gate from rapid.toml."
        return GateResult(job.name, "unavailable", note=note)
    validate = validate_all if job.gate.uses == "openspec" else validate_archived
    with anyio.move_on_after(job.gate.timeout):
        reports = await anyio.to_thread.run_sync(validate, tree, options, abandon_on_cancel=True)
        return _result(job, reports)
    note = f"It was stopped after {job.gate.timeout:g} s. Raise the gate's `timeout` in rapid.toml."
    return GateResult(job.name, "timeout", note=note)


def item_files(project: Project, job: Job) -> list[str]:
    """The files that a narrowed spec gate speaks for: all those of each edited item."""
    tree, files = SpecTree(project.root), list(job.paths)
    for item in _edited_items(tree, job):
        folder = f"{CHANGES}/{item.id}"
        if item.type == "spec":
            files.append(spec_path(item.id))
        else:
            files += [folder, *(f"{folder}/{name}" for name in tree.files(folder))]
    return files


def _edited_items(tree: SpecTree, job: Job) -> list[Item]:
    items = map(tree.item_for_path, job.paths if job.gate.uses == "openspec" else ())
    return list(dict.fromkeys(filter(None, items)))


def _result(job: Job, reports: Sequence[ItemReport]) -> GateResult:
    valid = all(report.valid for report in reports)
    findings = tuple(
        Finding(f.code, severity_of(f.level), f.message, f.path, f.range.line, f.range.column)
        for report in reports
        for f in report.findings
        if f.level == "ERROR" or (f.level == "WARNING" and (valid or job.gate.strict))
    )
    return GateResult(
        job.name,
        "passed" if valid else "failed",
        findings,
        narrowed=bool(job.paths),
        exit_code=0 if valid else 1,
        complete=True,
    )

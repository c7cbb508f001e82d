"""The built-in gates, which validate OpenSpec specs and changes in this process."""

from collections.abc import Sequence
from pathlib import Path

from rapid_core.config.models import Specs
from rapid_core.gates.parsers.parsed_output import severity_of
from rapid_core.gates.plan import Job
from rapid_core.gates.results import Finding, GateResult
from rapid_core.specs.findings import Item, ItemReport, SpecFinding
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import validate_all, validate_archived, validate_item
from rapid_core.workspace.layout import CHANGES, spec_path


async def run_spec_gate(folder: Path, specs: Specs, job: Job) -> GateResult:
    tree = SpecTree(folder)
    options = specs.options(strict=job.gate.is_strict)
    if job.paths:
        items = _edited_items(tree, job)
        if not items:
            return GateResult(job.name, "skipped", note="None of the files is its concern.")
        return _result(job, [validate_item(tree, item, options) for item in items])
    if not (folder / "openspec").is_dir():
        note = "There is no openspec/ folder. Create it, or remove this gate from rapid.toml."
        return GateResult(job.name, "unavailable", note=note)
    import anyio.to_thread  # `rapid next` uses this module too, and runs nothing.

    validate = validate_all if job.gate.uses == "openspec" else validate_archived
    with anyio.move_on_after(job.gate.timeout):
        reports = await anyio.to_thread.run_sync(validate, tree, options, abandon_on_cancel=True)
        return _result(job, reports)
    note = f"It was stopped after {job.gate.timeout:g} s. Raise the gate's `timeout` in rapid.toml."
    return GateResult(job.name, "timeout", note=note)


def as_finding(found: SpecFinding) -> Finding:
    """A finding of the validator as a gate reports it, without its range's end and its fixes."""
    where = (found.path, found.range.line, found.range.column)
    return Finding(found.code, severity_of(found.level), found.message, *where)


def item_files(root: Path, job: Job) -> list[str]:
    """The files that a narrowed spec gate speaks for: all those of each edited item."""
    tree, files = SpecTree(root), list(job.paths)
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
        as_finding(f)
        for report in reports
        for f in report.findings
        if f.level == "ERROR" or (f.level == "WARNING" and (valid or job.gate.is_strict))
    )
    return GateResult(
        job.name,
        "passed" if valid else "failed",
        findings,
        narrowed=bool(job.paths),
        exit_code=0 if valid else 1,
        complete=True,
    )

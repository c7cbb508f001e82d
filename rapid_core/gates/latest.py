"""Each gate's latest result, from whichever front end ran it, for status lines and editors."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rapid_core.gates.results import GateResult, as_plain, from_plain
from rapid_core.gates.storage import files_of, folder_of, gate_file
from rapid_core.workspace import cache
from rapid_core.workspace.files import STAGING_PREFIX
from rapid_core.workspace.identity import file_hashes
from rapid_core.workspace.project import Project

_MOST_FINDINGS = 5_000


class Latest(NamedTuple):
    result: GateResult
    snapshot: str | None
    """The digest of the content it saw; None once a narrowed check has added to it."""
    files: dict[str, str]
    """The SHA-256 that each file with findings had when they were found."""


def latest_folder(project: Project) -> Path:
    return folder_of(project, "latest")


def read_latest(project: Project) -> dict[str, Latest]:
    """By gate, those since removed from rapid.toml included. This writes nothing."""
    files = (f for f in files_of(project, "latest") if not f.name.startswith(STAGING_PREFIX))
    return {latest.result.name: latest for latest in map(_load, files) if latest}


def record_latest(
    project: Project, result: GateResult, snapshot: str | None, covered: Collection[str] = ()
) -> None:
    """`covered` holds the files that a narrowed result speaks for."""
    file = gate_file(project, "latest", result.name)
    result = replace(result, findings=result.findings[:_MOST_FINDINGS], seconds=0)
    paths = {finding.path for finding in result.findings if finding.path}
    hashes = file_hashes(project, paths) | dict.fromkeys(paths.intersection(result.changed), "")
    latest = Latest(result, snapshot, hashes)
    if result.narrowed and (earlier := _load(file)):
        latest = _merged(earlier, latest, {*paths, *(covered if result.complete else ())})
        if latest == earlier:  # As after most edits; writing would wake every editor.
            return
    cache.store(file, (as_plain(latest.result), latest.snapshot, latest.files))


def _merged(earlier: Latest, narrowed: Latest, covered: set[str]) -> Latest:
    """What the narrowed check found, and whatever it had no chance to clear."""
    old, new = earlier.result, narrowed.result
    others = tuple(finding for finding in old.findings if finding.path not in covered)
    unexplained = not old.findings and not old.narrowed
    stands = old.blocks and not new.blocks and (others or unexplained)
    findings = (new.findings + others)[:_MOST_FINDINGS]
    files = {path: earlier.files[path] for finding in others if (path := finding.path)}
    return Latest(replace(old if stands else new, findings=findings), None, files | narrowed.files)


def _load(file: Path) -> Latest | None:
    kept = cache.load(file)
    return Latest(from_plain(kept[0]), kept[1], kept[2]) if kept else None

"""Checking a branch against its receipts, from nothing but a clone."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rapid_core.config.models import with_spec_gates
from rapid_core.errors import RapidError
from rapid_core.gates.baseline.file import Baseline
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport
from rapid_core.gates.runner import run_check
from rapid_core.runs import policy
from rapid_core.runs.approvals.rule import excuses
from rapid_core.runs.base import Target
from rapid_core.runs.journal import current_journal, require_repository
from rapid_core.runs.receipts.audit import Audit
from rapid_core.runs.receipts.files import committed_paths, read_committed
from rapid_core.runs.receipts.receipt import Receipt
from rapid_core.runs.receipts.remedies import with_remedies
from rapid_core.runs.receipts.trust import Trust
from rapid_core.runs.receipts.unapproved_paths import Branch, Fault
from rapid_core.runs.untracked import still_untracked
from rapid_core.text import inert_line, listed
from rapid_core.workspace import git, sparse
from rapid_core.workspace.listing import Snapshot, receipts_in, without_receipts
from rapid_core.workspace.project import (
    BASELINE_FILE,
    CONFIG_FILE,
    POLICY_FILES,
    Project,
    Repository,
    folder_as_project,
)
from rapid_core.workspace.snapshot import take_snapshot


@dataclass(frozen=True)
class Verification:
    audit: Audit
    faults: list[Fault]
    check: CheckReport
    left_out: list[str]
    """The person's own untracked files, which a clone would not have."""

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def waived(self) -> list[str]:
        return sorted({d.waiver.gate for r in self.audit.branch.live for d in r.of_kind("waiver")})


async def verify(
    directory: Path, base_ref: str, *, allow_unsigned: bool, observer: Observer | None = None
) -> Verification:
    """Verify the project that, at the base, is at or above `directory`."""
    here = folder_as_project(directory)
    repository = require_repository(here)
    tip, head, fork = _commits(repository, base_ref)
    project = _project_at(repository, here.root, tip, base_ref)
    whole_head, before = git.list_tree(project.top, head), committed_paths(project, fork)
    new = dict(committed_paths(project, head).items() - before.items())
    audit = Audit(
        Trust(project, Target(tip, fork), allow_unsigned),
        without_receipts(whole_head.records),
        policy.policy_at(project, head),
        read_committed(project, dict(sorted(new.items()))),
    )
    uncommitted, left_out = _uncommitted(project, audit.content)
    faults = [
        *audit.faults,
        *_stray_files(project, git.list_tree(project.top, fork), whole_head),
        *uncommitted,
        *_not_checked_out(project, audit.branch),
    ]
    known = audit.policy_in_force[BASELINE_FILE]
    baseline = Baseline(known, f"{BASELINE_FILE} (the policy in force)")
    request = CheckRequest(signoff=True)
    config = with_spec_gates(audit.config, project)
    report = await run_check(project, config, request, observer, baseline=baseline)
    faults += _gate_faults(report, audit.branch.live)
    return Verification(audit, with_remedies(faults, base_ref, project.prefix), report, left_out)


def _commits(repository: Repository, base_ref: str) -> tuple[str, str, str]:
    """The base's tip, HEAD, and where they part."""
    if len(meanings := git.refs_named(repository, base_ref)) > 1:
        raise RapidError(
            f"{inert_line(base_ref)} could mean any of {listed(meanings)}.",
            "Name the base in full. If you did not expect one of those, find out who made it.",
        )
    tip, head = git.commit_id(repository, base_ref), git.commit_id(repository, "HEAD")
    fork = tip and head and git.merge_base(repository, head, tip)
    if not (tip and head and fork):
        problem = "shares no history with HEAD here" if tip else "is not a commit in this clone"
        raise RapidError(
            f"{inert_line(base_ref)} {problem}.",
            "Fetch it with its history: `git fetch --unshallow`, or `fetch-depth: 0` in CI.",
        )
    return tip, head, fork


def _project_at(repository: Repository, folder: Path, tip: str, base_ref: str) -> Project:
    """The base says where the project is: by deleting a rapid.toml, a branch could pick another."""
    for root in (folder, *folder.parents):
        project = Project(root, repository)
        if policy.policy_at(project, tip)[CONFIG_FILE] is not None:
            return project
        if root == repository.worktree or (root / CONFIG_FILE).exists():
            break
    raise RapidError(
        f"{inert_line(base_ref)} has no {project.prefix}{CONFIG_FILE}, so there is no policy to "
        "verify by.",
        "Merge the commit that adds it first, or name the project's folder with -C.",
    )


def _stray_files(project: Project, fork: Snapshot, head: Snapshot) -> Iterator[Fault]:
    """No approval covers a file that is named like a receipt, so only a project may have one."""
    for path in map(os.fsdecode, receipts_in(head.under(project.prefix).records)):
        owner = path.rpartition(".rapid/")[0]
        if head.get(path) != fork.get(path) and not head.get(owner + CONFIG_FILE):
            message = f"is named like a receipt, beside no {CONFIG_FILE}"
            yield Fault("not-covered", path, message, "stray")


def _uncommitted(project: Project, head: Snapshot) -> tuple[list[Fault], list[str]]:
    """The gates run on the files, so those must be the commit's, bar what a run here leaves out."""
    snapshot = take_snapshot(project)
    paths = snapshot.changes_since(head)
    journal = current_journal(project) if paths else None
    left_out = still_untracked(project, snapshot, journal.run.origin.untracked) if journal else []
    message = "differs from HEAD, so the gates would not see what is verified"
    return [Fault("uncommitted", p, message) for p in sorted(paths.keys() - left_out)], left_out


def _not_checked_out(project: Project, branch: Branch) -> Iterator[Fault]:
    """The gates cannot judge a changed file that a sparse checkout leaves out."""
    for path in sparse.left_out(project, ""):
        if project.prefix + path in branch.changed and path not in POLICY_FILES:
            remedy = f"run `{sparse.add_command(project, path)}`, so the gates see it"
            message = f"is not checked out; {remedy}"
            yield Fault("uncommitted", project.prefix + path, message, "sparse")


def _gate_faults(report: CheckReport, receipts: list[Receipt]) -> Iterator[Fault]:
    waivers = [(d, r.decisions[-1]) for r in receipts for d in r.of_kind("waiver")]
    for gate in report.gates:
        if gate.blocks and not any(excuses(waiver, gate, final) for waiver, final in waivers):
            message = f"The gate `{gate.name}` did not pass: {gate.status}"
            if any(waiver.waiver.gate == gate.name for waiver, _ in waivers):
                message += ". Its waiver is for another failure: fix this one, or waive it too"
            yield Fault("gate", None, message)
    if report.snapshot is None:
        yield Fault("gate", None, "Files changed while the gates ran")

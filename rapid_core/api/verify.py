"""Checking a branch against its receipts, from nothing but a clone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rapid_core.config.models import parse_config
from rapid_core.errors import RapidError
from rapid_core.gates.baseline.file import Baseline
from rapid_core.gates.request import CheckRequest, Observer
from rapid_core.gates.results import CheckReport
from rapid_core.gates.runner import run_check
from rapid_core.runs import policy
from rapid_core.runs.approvals.rule import excuses
from rapid_core.runs.approvals.work import across_renames
from rapid_core.runs.blobs import fetch_bases, is_same_change, read_entries
from rapid_core.runs.journal import require_repository
from rapid_core.runs.receipts.committed import added_receipts, merged_receipts, stray_receipts
from rapid_core.runs.receipts.receipt import Receipt
from rapid_core.runs.receipts.unapproved_paths import Branch, Fault, edited_specs, unapproved_paths
from rapid_core.text import inert_line, listed
from rapid_core.workspace import git, sparse
from rapid_core.workspace.globs import matcher
from rapid_core.workspace.listing import Snapshot, without_receipts
from rapid_core.workspace.project import (
    BASELINE_FILE,
    CONFIG_FILE,
    SIGNERS_FILE,
    Project,
    Repository,
    folder_as_project,
)
from rapid_core.workspace.snapshot import take_snapshot


@dataclass(frozen=True)
class Verification:
    base: str
    receipts: list[Receipt]
    changed: int
    faults: list[Fault]
    waived: list[str]
    check: CheckReport
    signed: bool

    @property
    def passed(self) -> bool:
        return not self.faults


async def verify(
    directory: Path, base_ref: str, *, allow_unsigned: bool, observer: Observer | None = None
) -> Verification:
    """Verify the project that, at the base, is at or above `directory`."""
    here = folder_as_project(directory)
    repository = require_repository(here)
    tip, head, fork = _commits(repository, base_ref)
    project = _project_at(repository, here.root, tip, base_ref)
    trusted = policy.policy_at(project, tip)
    signers = trusted[SIGNERS_FILE]
    receipts, faults = added_receipts(
        project, tip, fork, head, signers, allow_unsigned=allow_unsigned
    )
    before, proposed = policy.policy_at(project, fork), policy.policy_at(project, head)
    departed = policy.departures_from_base(proposed, before, [])
    approved = [decision.files for receipt in receipts for decision in receipt.of_kind("policy")]
    refused = policy.departures_from_base(proposed, before, approved)
    in_force = {
        name: trusted[name] if proposed[name] == before[name] or name in refused else proposed[name]
        for name in trusted
    }
    config = parse_config(in_force[CONFIG_FILE] or b"", f"{CONFIG_FILE} (the policy in force)")
    required = matcher(tuple(config.verify.require))
    whole_fork, whole_head = git.list_tree(project.top, fork), git.list_tree(project.top, head)
    branch = Branch(
        prefix=project.prefix,
        base=without_receipts(whole_fork.records),
        head=without_receipts(whole_head.records),
        added=receipts,
        merged=partial(merged_receipts, project, tip),
        # A `policy` approval names only the new content; the final one also names what it replaces.
        requires=lambda path: path not in refused and (path in departed or required(path)),
        read=partial(read_entries, repository),
        same=partial(is_same_change, repository),
        across_renames=partial(across_renames, repository, fork),
    )
    steps = ((path, step) for path, steps in branch.approved.items() for step in steps)
    fetch_bases(repository, ((step, branch.changed.get(path, step)) for path, step in steps))
    faults += [_policy_fault(project, name, before, proposed) for name in refused]
    faults += [*edited_specs(branch), *unapproved_paths(branch)]
    faults += stray_receipts(project, whole_fork, whole_head)
    faults += [*_uncommitted(project, branch.head), *_left_out(project, branch, set(before))]
    waived = {d.waiver.gate for receipt in branch.live for d in receipt.of_kind("waiver")}
    baseline = Baseline(in_force[BASELINE_FILE], f"{BASELINE_FILE} (the policy in force)")
    report = await run_check(
        project, config, CheckRequest(signoff=True), observer, baseline=baseline
    )
    faults += _gate_faults(report, branch.live)
    signed = signers is not None and all(d.signature for r in receipts for d in r.decisions)
    return Verification(fork, receipts, len(branch.changed), faults, sorted(waived), report, signed)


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


def _policy_fault(
    project: Project, name: str, before: policy.Policy, after: policy.Policy
) -> Fault:
    return Fault(
        "policy-changed",
        project.prefix + name,
        f"changes {_what_changed(name, before, after)}, and no receipt holds a policy approval of "
        "that; the base's policy was used",
    )


def _what_changed(name: str, before: policy.Policy, after: policy.Policy) -> str:
    if name != CONFIG_FILE:
        return "the signers" if name == SIGNERS_FILE else "the known findings"
    try:
        old, new = (parse_config(version[name] or b"", name).gates for version in (before, after))
    except RapidError:
        return "the policy"
    gates = [gate for gate in old | new if old.get(gate) != new.get(gate)]
    return f"the gate {listed(gates)}" if gates else "the policy"


def _uncommitted(project: Project, head: Snapshot) -> list[Fault]:
    """The gates run on the files, so those must be the commit's."""
    message = (
        "differs from HEAD; commit it, or have git ignore it, so the gates see what is verified"
    )
    return [
        Fault("uncommitted", path, message) for path in take_snapshot(project).changes_since(head)
    ]


def _left_out(project: Project, branch: Branch, policy_files: set[str]) -> Iterator[Fault]:
    """The gates cannot judge a changed file that a sparse checkout leaves out."""
    for path in sparse.left_out(project, ""):
        if project.prefix + path in branch.changed and path not in policy_files:
            remedy = f"run `{sparse.add_command(project, path)}`, so the gates see it"
            yield Fault("uncommitted", project.prefix + path, f"is not checked out; {remedy}")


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

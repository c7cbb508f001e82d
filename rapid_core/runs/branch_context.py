"""A branch's working files against its target, with or without a run."""

from dataclasses import dataclass
from functools import cached_property

from rapid_core.config.models import Config, load_config
from rapid_core.errors import RapidError
from rapid_core.gates.plan import SIGNOFF_PROFILES, gates_in
from rapid_core.gates.store import read_verdicts
from rapid_core.gates.verdict import Verdict
from rapid_core.runs.archiving import is_approved_spec
from rapid_core.runs.base import Target, choose_base, find_target
from rapid_core.runs.blobs import Transition
from rapid_core.runs.context import RunContext, load_run_context
from rapid_core.runs.journal import require_repository, visible_journal
from rapid_core.runs.policy import policy_at, working_policy
from rapid_core.runs.receipts.audit import Audit
from rapid_core.runs.receipts.files import new_working_files
from rapid_core.runs.receipts.trust import Trust
from rapid_core.runs.untracked import bystanders, without
from rapid_core.workspace import git
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import SIGNERS_FILE, Project
from rapid_core.workspace.snapshot import take_snapshot


@dataclass(frozen=True)
class BranchContext:
    project: Project
    config: Config
    target: Target
    snapshot: Snapshot
    left_out: list[str]
    """The untracked files that are no part of the branch."""
    run_context: RunContext | None

    @cached_property
    def audit(self) -> Audit:
        """Where there are no signers, unsigned receipts are all that there can be."""
        has_signers = policy_at(self.project, self.target.tip)[SIGNERS_FILE] is not None
        return Audit(
            Trust(self.project, self.target, allow_unsigned=not has_signers),
            without(self.snapshot, self.left_out),
            working_policy(self.project),
            new_working_files(self.project, self.target.fork),
        )

    @property
    def is_covered(self) -> bool:
        """Whether it has receipts, and they lack nothing but perhaps signatures."""
        audit = self.audit
        return bool(audit.receipts) and not (audit.uncovered or audit.file_faults)

    @cached_property
    def paths(self) -> dict[str, Transition]:
        """What it changes, apart from what archiving did to approved specs."""
        branch = self.audit.branch
        return {
            path: transition
            for path, transition in branch.changed.items()
            if path in branch.hand_edits or not is_approved_spec(path, branch.prefix)
        }

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """Those of the gates that a sign-off runs, on this content."""
        verdicts = read_verdicts(self.project, self.config, self.snapshot.digest)
        return {name: verdicts[name] for name in gates_in(self.config, *SIGNOFF_PROFILES)}


def load_branch_to_approve(project: Project, base: str | None) -> tuple[BranchContext, bool]:
    """The branch, and whether it is `unfinished`: all that it has to approve is untracked."""
    context = load_branch_context(project, base)
    if context.left_out and (context.is_covered or not context.paths):
        return load_branch_context(project, base, unfinished=True), True
    return context, False


def load_branch_context(
    project: Project, base: str | None, *, unfinished: bool = False
) -> BranchContext:
    """The branch now. This writes nothing, and runs none of the branch's code.

    With `unfinished`, recent untracked files are its own even if all else is committed.
    """
    repository = require_repository(project)
    journal = visible_journal(project)
    context = load_run_context(project, journal) if journal else None
    if context and (context.run.state == "aborted" or context.is_merged):
        context = None
    if base:
        choose_base(repository, base)  # For its error, if that is no base.
        refs = [base]
    elif context:
        refs = context.run.targets or [context.base or "HEAD"]
    else:
        refs = choose_base(repository, None)[1]
    if (target := find_target(repository, refs)) is None:
        raise RapidError("There is no commit to compare the files with.", "Make the first commit.")
    snapshot = context.snapshot if context else take_snapshot(project, read_only=True)
    if context and not (context.run.arrived and unfinished):
        left_out = context.left_out
    else:
        has_commits = git.commit_id(repository, "HEAD") != target.fork
        left_out = bystanders(project, snapshot, may_be_committed=has_commits and not unfinished)
    return BranchContext(project, load_config(project), target, snapshot, left_out, context)

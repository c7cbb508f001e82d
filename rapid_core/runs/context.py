"""A run together with the project as it is now. A fact is read once, when asked for."""

import functools
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from rapid_core.config.models import Config, load_config
from rapid_core.gates.plan import SIGNOFF_PROFILES, gates_in, spec_gates
from rapid_core.gates.store import read_verdicts
from rapid_core.gates.verdict import Verdict
from rapid_core.guard.outcome.change_log import ProtectedChange, outstanding_changes
from rapid_core.ledger.contents import contents_of
from rapid_core.probe.report import ProbeReport
from rapid_core.runs import policy
from rapid_core.runs.approvals import rule, signing
from rapid_core.runs.approvals.statements import (
    ApprovalKind,
    Decision,
    Final,
    Work,
    digest,
    fingerprints,
)
from rapid_core.runs.approvals.work import (
    Difference,
    SameChange,
    across_renames,
    difference,
    work_of,
)
from rapid_core.runs.archiving import CHANGES, Reader
from rapid_core.runs.base import choose_base, current_base
from rapid_core.runs.blobs import is_same_change, read_entries
from rapid_core.runs.branch_feedback import feedback_files, rejections_in
from rapid_core.runs.change import Change, require_checked_out
from rapid_core.runs.comments import PlacedComment, place_in_working_files
from rapid_core.runs.events import Rejected
from rapid_core.runs.journal import Journal
from rapid_core.runs.next import Facts
from rapid_core.runs.receipts import files as receipt_files
from rapid_core.runs.receipts.receipt import Receipt, id_prefix, receipt_path, receipts_of
from rapid_core.runs.state import Run, signoff_records
from rapid_core.runs.untracked import still_untracked, without
from rapid_core.runs.weak_tests import weak_tests
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options
from rapid_core.workspace import sparse
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.diffs import FileDiff
from rapid_core.workspace.files import read_if_present
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import (
    CONFIG_FILE,
    SIGNERS_FILE,
    Project,
    Repository,
)
from rapid_core.workspace.snapshot import commit_snapshot, take_snapshot


@dataclass(frozen=True)
class RunContext:
    project: Project
    config: Config
    journal: Journal
    snapshot: Snapshot
    spec_options: Options
    protected_changes: Sequence[FileDiff]
    """What the agent did to protected files, that is neither undone nor accepted."""
    deciding: bool = False
    """Whether a person is deciding, which they may on a run that is finished or not taken up."""

    @cached_property
    def facts(self) -> Facts:
        run, active = self.run, self.run.state == "active" or self.deciding
        problems = self.change.findings(run.mode, self.spec_options) if active else []
        signoff_gates = gates_in(self.config, *SIGNOFF_PROFILES)
        # No approval can excuse a warning that a gate will go on failing for.
        is_gated = any(
            gate.uses == "openspec" and gate.is_strict for gate in signoff_gates.values()
        )
        errors = [problem for problem in problems if is_gated or problem.severity == "error"]
        warnings = [problem for problem in problems if problem not in errors]
        return Facts(
            run=run,
            command=partial(spell_command, self.project),
            folder=self.change.folder,
            archived=self.change.archived,
            tasks=self.change.tasks,
            spec_errors=errors,
            spec_warnings=warnings if self.spec_options.strict else [],
            approved=self.approved,
            unanswered=[r for r in run.rejections.values() if self._is_unanswered(r)],
            policy_changes=self.policy_changes,
            protected_changes=[change.path for change in self.protected_changes],
            has_default_gates=bool(gates_in(self.config, "default")),
            verdicts={name: self.verdicts[name] for name in signoff_gates},
            waivers=self.waivers,
            has_receipt=not active
            and bool(receipt_files.read_working(self.project, receipt_path(run.id))),
            has_deltas=self.change.has_deltas,
            weak_tests=weak_tests(self.probe, self.project.prefix) if self.probe else (),
            is_taken_up=self.journal.is_stored or self.deciding,
            branch_rejections=self.branch_rejections,
            comments=self.comments,
            prefix=self.project.prefix,
        )

    @cached_property
    def branch_rejections(self) -> list[Rejected]:
        """Those that the branch got while it had no run. The final approval answers them too."""
        return rejections_in(feedback_files(self.project))

    @property
    def rejections(self) -> list[Rejected]:
        """All that stand."""
        return [*self.branch_rejections, *self.run.rejections.values()]

    @property
    def comments(self) -> list[PlacedComment]:
        sent = (comment for rejection in self.rejections for comment in rejection.comments)
        return place_in_working_files(self.project, sent)

    @property
    def run(self) -> Run:
        return self.journal.run

    @property
    def repository(self) -> Repository:
        assert self.project.repository
        return self.project.repository

    @cached_property
    def change(self) -> Change:
        change = Change(SpecTree(self.project.root), self.run.change)
        require_checked_out(self.project, change)
        return change

    @cached_property
    def base(self) -> str | None:
        return current_base(self.repository, self.run)

    @cached_property
    def is_merged(self) -> bool:
        """Whether the run is finished, and its receipt has reached its target."""
        if not self.run.finished:
            return False
        base, targets = choose_base(self.repository, None)
        return receipt_files.is_merged(
            self.project, self.run.id, self.run.targets or [base, *targets]
        )

    @cached_property
    def policy_at_start(self) -> policy.Policy:
        """A run from another checkout began with its base's, of which no copy was kept."""
        began = self.run.origin.policy
        first = policy.policy_at(self.project, self.run.origin.base) if self.run.arrived else {}
        at_base = {n: first[n] for n, digest in fingerprints(first).items() if began[n] == digest}
        return policy.kept_copies(self.project, began) | at_base

    @property
    def base_policy(self) -> policy.Policy:
        return policy.policy_at(self.project, self.base)

    @property
    def signers(self) -> bytes | None:
        return self.base_policy[SIGNERS_FILE]

    @property
    def read(self) -> Reader:
        return partial(read_entries, self.repository)

    @property
    def same(self) -> SameChange:
        return partial(is_same_change, self.repository)

    @cached_property
    def spec(self) -> Mapping[str, bytes | None]:
        return self.change.spec_files(self.snapshot, self.project.prefix)

    @cached_property
    def policy(self) -> policy.Policy:
        return policy.working_policy(self.project)

    @cached_property
    def left_out(self) -> list[str]:
        """The files that were untracked before the run, and still are, unchanged."""
        return still_untracked(self.project, self.snapshot, self.run.origin.untracked)

    @cached_property
    def content(self) -> Snapshot:
        """What an approval is of. The gates see the whole snapshot."""
        return without(self.snapshot, self.left_out)

    @cached_property
    def difference(self) -> Difference:
        return _difference(self.project, self.run.change, self.base, self.content)

    @cached_property
    def work(self) -> Work:
        prefix = self.project.prefix
        folders = (f"{prefix}{self.change.folder}/", f"{prefix}{CHANGES}{self.run.change}/")
        return work_of(self.difference.paths, self.content, fingerprints(self.spec), folders)

    @cached_property
    def protected(self) -> Mapping[str, bytes | None]:
        """The agent's changes to protected files, and anyone's edits to approved specs."""
        edited = (
            path.removeprefix(self.project.prefix) for path in self.difference.hand_edited_specs
        )
        by_agent = {change.path: change.after for change in self.protected_changes}
        return {name: read_if_present(self.project.root / name) for name in edited} | by_agent

    def across_renames(self, final: Final) -> Work:
        return across_renames(self.repository, self.base, self.work.paths, final)

    def files(self, kind: ApprovalKind) -> Mapping[str, bytes | None]:
        """What an approval other than the final one covers."""
        return self.spec if kind == "spec" else self.policy if kind == "policy" else self.protected

    def rejection_subject(self, kind: ApprovalKind) -> list[object]:
        """What a rejection of this kind is of: the content's identity, and the task list."""
        subject = self.work.model_dump() if kind == "final" else fingerprints(self.files(kind))
        return [subject, [(task.title, task.done) for task in self.change.tasks]]

    @cached_property
    def approved(self) -> dict[ApprovalKind, Decision]:
        """The approvals that hold: signed if they must be, and of the content that is here."""
        now = rule.Content(
            self.run.mode,
            self.base,
            self.content,
            lambda kind: fingerprints(self.files(kind)),
            lambda: self.work,
            self.same,
            self.across_renames,
        )
        given = self.run.approvals.items()
        return {kind: d for kind, d in given if self.is_trusted(d) and rule.approval_holds(d, now)}

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """Each enabled gate's verdict on this content."""
        stored = partial(read_verdicts, self.project, self.config, self.snapshot.digest)
        old = self.run.format_1_signoff
        if old and old.policy == digest(fingerprints(self.policy)):
            return stored(partial(signoff_records, old))
        return stored()

    @property
    def probe(self) -> ProbeReport | None:
        """What the probe found at a sign-off of this content, against this base."""
        probed = self.run.probed
        if probed is None or probed.probe is None:
            return None
        is_current = (probed.snapshot, probed.probe.base) == (self.snapshot.digest, self.base or "")
        return probed.probe if is_current else None

    @property
    def flaky_gates(self) -> list[str]:
        return [name for name, verdict in self.verdicts.items() if verdict.flaky]

    @cached_property
    def waivers(self) -> dict[str, Decision]:
        """The waivers that hold, by gate."""
        trusted = filter(self.is_trusted, self.run.waivers)
        failures = {name: verdict.failure for name, verdict in self.verdicts.items()}
        final = self.approved.get("final")
        return rule.waivers_that_hold(trusted, self.snapshot.digest, failures, final)

    @cached_property
    def policy_changes(self) -> list[str]:
        """Policy files that are not as the run began, as approved, or as the target has them."""
        if "policy" in self.approved:
            return []
        accepted = [self.run.origin.policy]
        if (approval := self.run.approvals.get("policy")) and self.is_trusted(approval):
            accepted.append(dict(approval.files))
        if fingerprints(self.policy) != accepted[0] and self.base != self.run.origin.base:
            first = policy.policy_at(self.project, self.run.origin.base)
            brought = {n: content for n, content in self.base_policy.items() if content != first[n]}
            accepted.append(fingerprints(brought))
        return policy.departures(self.policy, accepted, self._policy_content)

    def _policy_content(self, fingerprint: str) -> bytes | None:
        began = {self.run.origin.policy[name]: text for name, text in self.policy_at_start.items()}
        return began.get(fingerprint) or contents_of(self.project).get(fingerprint)

    @cached_property
    def needed_by_verify(self) -> dict[ApprovalKind, list[str]]:
        """Changes that `rapid verify` refuses without their own approval, whoever made them."""
        if self.base_policy[CONFIG_FILE] is None:
            return {}
        approval = self.run.approvals.get("policy")
        approved = [approval.files] if approval and self.is_trusted(approval) else []
        needed: dict[ApprovalKind, list[str]] = {
            "policy": policy.departures_from_base(self.policy, self.base_policy, approved),
            "protected": [] if "protected" in self.approved else list(self.protected),
        }
        return {kind: paths for kind, paths in needed.items() if paths}

    def is_at_issue(self, kind: ApprovalKind) -> bool:
        """Whether there is anything of this kind for the person to decide on."""
        if kind == "policy":
            return bool(self.policy_changes) or kind in self.needed_by_verify
        return kind != "protected" or bool(self.protected)

    def _is_unanswered(self, rejection: Rejected) -> bool:
        kind = rejection.approval
        return rejection.subject == digest(self.rejection_subject(kind)) and self.is_at_issue(kind)

    def is_trusted(self, decision: Decision) -> bool:
        return rule.is_trusted(decision, self.signers, signing.is_signed_by)


def load_run_context(project: Project, journal: Journal, *, deciding: bool = False) -> RunContext:
    """A run's context now. This writes nothing."""
    config = load_config(project)
    lenient = any(
        gate.uses == "openspec" and not gate.is_strict for gate in spec_gates(config).values()
    )
    return RunContext(
        project,
        config,
        journal,
        take_snapshot(project, read_only=True),
        config.specs.options(strict=not lenient),
        list(map(as_diff, outstanding_changes(project))),
        deciding,
    )


def as_diff(change: ProtectedChange) -> FileDiff:
    """The guard keeps no content for an empty folder or a very large file."""
    sides = ((change.before, change.before_mode), (change.after, change.after_mode))
    before, after = ((content or b"") if mode else None for content, mode in sides)
    modes = [mode for _, mode in sides if mode]
    unread = any(mode and content is None and not stat.S_ISDIR(mode) for content, mode in sides)
    remark = " to ".join(map(stat.filemode, modes)) if len(set(modes)) == 2 else ""
    if not remark and all(map(stat.S_ISDIR, modes)):
        remark = "empty folder"
    return FileDiff(change.path, before, after, remark, hidden=unread)


def _difference(project: Project, change: str, base: str | None, now: Snapshot) -> Difference:
    """A snapshot leaves receipts out, so a server compares those that its last answer rested on."""
    found, consulted = _remembered_difference(project, change, base, now)
    if any(receipts != _receipts_here(project, name) for name, receipts in consulted.items()):
        _remembered_difference.cache_clear()
        found, _ = _remembered_difference(project, change, base, now)
    return found


@functools.lru_cache(maxsize=2)
def _remembered_difference(
    project: Project, change: str, base: str | None, now: Snapshot
) -> tuple[Difference, dict[str, list[Receipt]]]:
    assert project.repository
    consulted: dict[str, list[Receipt]] = {}

    def consult(name: str) -> list[Receipt]:
        if name not in consulted:
            consulted[name] = _receipts_here(project, name)
        return consulted[name]

    before = commit_snapshot(project.repository, base)
    read = partial(read_entries, project.repository)
    found = difference(before, now, project.prefix, read, change=change, receipts_of=consult)
    return found, consulted


def _receipts_here(project: Project, name: str) -> list[Receipt]:
    return receipts_of(name, sparse.read_receipts(project, id_prefix(name)))

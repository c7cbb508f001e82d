"""A branch against its receipts: all that `verify` asks but the gates. It runs none of its code."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath

from rapid_core.config.models import Config, parse_config
from rapid_core.errors import RapidError
from rapid_core.runs.approvals.work import across_renames
from rapid_core.runs.blobs import fetch_bases, is_same_change, read_entries
from rapid_core.runs.policy import Policy, departures_from_base, policy_at
from rapid_core.runs.receipts.countersignatures import signers_of
from rapid_core.runs.receipts.files import committed_paths, merged_receipts
from rapid_core.runs.receipts.receipt import Receipt, Unreadable
from rapid_core.runs.receipts.run_file import RunFile, parse_run_file
from rapid_core.runs.receipts.trust import Trust, Unsigned
from rapid_core.runs.receipts.unapproved_paths import Branch, Fault, edited_specs, unapproved_paths
from rapid_core.text import counted, inert_line, listed
from rapid_core.workspace.globs import matcher
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import CONFIG_FILE, RECEIPTS_FOLDER, SIGNERS_FILE, Project
from rapid_core.workspace.snapshot import commit_snapshot


@dataclass(frozen=True)
class Audit:
    trust: Trust
    content: Snapshot
    policy: Policy
    """The branch's."""
    files: Mapping[str, bytes | None]
    """The receipts and run files that are not as at the fork, by project path."""

    @property
    def project(self) -> Project:
        return self.trust.project

    @cached_property
    def faults(self) -> list[Fault]:
        return [*self.file_faults, *self.uncovered, *self.missing_signatures]

    @cached_property
    def receipts(self) -> list[Receipt]:
        """Those that count, oldest first."""
        sound = (read for read in self._receipts.values() if isinstance(read, Receipt))
        return sorted(sound, key=lambda receipt: receipt.decisions[-1].statement.at)

    @cached_property
    def run_files(self) -> list[RunFile]:
        return [read for read in self._run_files.values() if isinstance(read, RunFile)]

    @cached_property
    def unsound(self) -> dict[str, Unreadable]:
        """The files that do not count, each with why."""
        files = (*self._receipts.items(), *self._run_files.items())
        return {path: read for path, read in files if isinstance(read, Unreadable)}

    @cached_property
    def file_faults(self) -> list[Fault]:
        faults = [self._unsound_fault(path, problem) for path, problem in self.unsound.items()]
        for path, read in self._run_files.items():
            if isinstance(read, RunFile) and (why := unsettled(read, self.receipts)):
                faults.append(Fault("unfinished", self.project.prefix + path, why))
        return faults

    @cached_property
    def uncovered(self) -> list[Fault]:
        branch = self.branch
        steps = ((path, step) for path, steps in branch.approved.items() for step in steps)
        assert self.project.repository
        fetch_bases(self.project.repository, ((s, branch.changed.get(p, s)) for p, s in steps))
        policy = map(self._policy_fault, self._refused_policy)
        return [*policy, *edited_specs(branch), *unapproved_paths(branch)]

    @cached_property
    def signers(self) -> dict[str, list[str]]:
        """The people behind each receipt, by its run."""
        merged = {PurePosixPath(p).stem for p in self.at_fork if p.startswith(RECEIPTS_FOLDER)}
        names_of = self.trust.names_of
        return {r.run: signers_of(r, self.receipts, merged, names_of) for r in self.receipts}

    @cached_property
    def signers_needed(self) -> int:
        """The target says, so that one signer cannot approve a policy that asks for one."""
        content = self._trusted_policy[CONFIG_FILE]
        return parse_config(content or b"", f"{CONFIG_FILE} (at the base)").verify.approvals

    @property
    def missing_signatures(self) -> Iterator[Fault]:
        for run, people in self.signers.items():
            if len(people) < self.signers_needed:
                path = f"{self.project.prefix}{RECEIPTS_FOLDER}/{run}.json"
                has = f"{counted(len(people), 'signer')} ({listed(people)})"
                yield Fault("signatures", path, f"has {has}, and needs {self.signers_needed}")

    @cached_property
    def policy_in_force(self) -> Policy:
        """The target's, but for the files whose change is approved."""
        kept = {name for name in self.policy if self.policy[name] == self._fork_policy[name]}
        kept.update(self._refused_policy)
        return {n: (self._trusted_policy if n in kept else self.policy)[n] for n in self.policy}

    @cached_property
    def config(self) -> Config:
        content = self.policy_in_force[CONFIG_FILE]
        return parse_config(content or b"", f"{CONFIG_FILE} (the policy in force)")

    @cached_property
    def changed_policy(self) -> list[str]:
        return departures_from_base(self.policy, self._fork_policy, [])

    @cached_property
    def branch(self) -> Branch:
        repository, (tip, fork) = self.project.repository, self.trust.target
        assert repository
        required = matcher(tuple(self.config.verify.require))
        refused, changed = self._refused_policy, self.changed_policy
        return Branch(
            prefix=self.project.prefix,
            base=commit_snapshot(repository, fork),
            head=self.content,
            added=self.receipts,
            merged=partial(merged_receipts, self.project, tip),
            # A `policy` approval names only the new content; the final one also what it replaces.
            requires=lambda path: path not in refused and (path in changed or required(path)),
            read=partial(read_entries, repository),
            same=partial(is_same_change, repository),
            across_renames=partial(across_renames, repository, fork),
        )

    @cached_property
    def at_fork(self) -> dict[str, str]:
        return committed_paths(self.project, self.trust.target.fork)

    @property
    def _trusted_policy(self) -> Policy:
        return policy_at(self.project, self.trust.target.tip)

    @property
    def _fork_policy(self) -> Policy:
        return policy_at(self.project, self.trust.target.fork)

    @cached_property
    def _refused_policy(self) -> list[str]:
        approved = [files for receipt in self.receipts for files in receipt.approved("policy")]
        return departures_from_base(self.policy, self._fork_policy, approved)

    @cached_property
    def _receipts(self) -> dict[str, Receipt | Unreadable]:
        found: dict[str, Receipt | Unreadable] = {}
        for path in (path for path in self.files if path.startswith(RECEIPTS_FOLDER)):
            try:
                if path in self.at_fork:
                    raise Unreadable("it was edited after it was merged")
                found[path] = self.trust.read_receipt(path, self.files[path])
            except Unreadable as problem:
                found[path] = problem
        return found

    @cached_property
    def _run_files(self) -> dict[str, RunFile | Unreadable]:
        found: dict[str, RunFile | Unreadable] = {}
        for path in (path for path in self.files if not path.startswith(RECEIPTS_FOLDER)):
            try:
                file = parse_run_file(self.files[path], path, self.project.prefix)
                self.trust.require_signed(file.decisions)
                found[path] = file
            except Unreadable as problem:
                found[path] = problem
        return found

    def _unsound_fault(self, path: str, problem: Unreadable) -> Fault:
        remedy = ""
        if path in self.at_fork:
            remedy = "restore"
        elif isinstance(problem, Unsigned) and self.trust.signers is None:
            remedy = "enrol"
        return Fault("receipt", self.project.prefix + path, f"does not count: {problem}", remedy)

    def _policy_fault(self, name: str) -> Fault:
        return Fault(
            "policy-changed",
            self.project.prefix + name,
            f"changes {what_changed(name, self._fork_policy, self.policy)}, and no receipt holds a "
            "policy approval of that; the base's policy was used",
        )


def unsettled(file: RunFile, receipts: Sequence[Receipt]) -> str | None:
    """Why a run's file may not be merged, unless a receipt has taken the run in."""
    covering = [r for r in receipts if file.run == r.run or file.run in r.final.includes]
    answered = {identity for r in covering for identity in r.decisions[-1].answers}
    for rejection in file.rejections:
        if rejection.id not in answered:
            said = f"{rejection.by} rejected the {rejection.approval} approval: {rejection.reason}"
            return f"holds a rejection that stands. {inert_line(said)}"
    if not covering:
        return "is of a run that has no final approval"
    if any((r.run, r.change) == (file.run, file.change) and r.mode != file.mode for r in covering):
        return "names another mode than its receipt does"
    return None


def what_changed(name: str, before: Policy, after: Policy) -> str:
    if name != CONFIG_FILE:
        return "the signers" if name == SIGNERS_FILE else "the known findings"
    try:
        old, new = (parse_config(version[name] or b"", name).gates for version in (before, after))
    except RapidError:
        return "the policy"
    gates = [gate for gate in old | new if old.get(gate) != new.get(gate)]
    return f"the gate {listed(gates)}" if gates else "the policy"

"""Whether a receipt or a decision that came through git can be believed."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rapid_core.errors import RapidError
from rapid_core.runs.approvals.signing import is_signed_by, principals
from rapid_core.runs.approvals.statements import Decision
from rapid_core.runs.base import Target
from rapid_core.runs.policy import policy_at
from rapid_core.runs.receipts.files import run_file_history
from rapid_core.runs.receipts.receipt import Receipt, Unreadable, inconsistencies, parse_receipt
from rapid_core.text import inert_line
from rapid_core.workspace import git
from rapid_core.workspace.project import SIGNERS_FILE, Project


class Unsigned(Unreadable):
    """Nothing is wrong with it, but anyone could have written it."""


@dataclass(frozen=True)
class Trust:
    """The judgement of a branch's target."""

    project: Project
    target: Target
    allow_unsigned: bool = False

    @property
    def signers(self) -> bytes | None:
        return policy_at(self.project, self.target.tip)[SIGNERS_FILE]

    def read_receipt(self, path: str, content: bytes | None) -> Receipt:
        """A receipt that the branch adds. One that does not count raises `Unreadable`."""
        if content is None:
            raise Unreadable("it is not a file of at most 64 MB")
        receipt = parse_receipt(content)
        reasons = itertools.chain(
            inconsistencies(receipt, path, self.project.prefix),
            self._reuse(receipt, path),
            self._withdrawals(receipt),
        )
        if reason := next(reasons, None):
            raise Unreadable(reason)
        self.require_signed([*receipt.decisions, *receipt.countersignatures])
        return receipt

    def require_signed(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            kind = decision.subject.kind
            if self.signers is not None and decision.signature is not None:
                if not is_signed_by(decision, self.signers):
                    raise Unreadable(
                        f"its {kind} signature does not hold, or {inert_line(decision.author)} is "
                        "not a signer at the base"
                    )
            elif not self.allow_unsigned:
                why = f"its {kind} approval is unsigned"
                if self.signers is None:
                    why = f"the base has no {SIGNERS_FILE}, so it is as good as unsigned"
                raise Unsigned(f"{why}, and anyone can write that")

    def names_of(self, decision: Decision) -> Sequence[str]:
        """Who made a decision. A signature's key says so, since its `signer` is not signed."""
        if self.signers is None or decision.signature is None:
            return [decision.statement.by]
        return principals(self.signers, decision.signature)

    def _withdrawals(self, receipt: Receipt) -> Iterator[str]:
        versions = run_file_history(self.project, self.target.fork, receipt.run)
        for decision in receipt.decisions:
            if any(decision.id in version.withdrawn for version in versions):
                yield f"its {decision.subject.kind} approval was rejected afterwards"

    def _reuse(self, receipt: Receipt, path: str) -> Iterator[str]:
        """Work that was merged and then reverted must not return on its old approval."""
        repository, tip = self.project.repository, self.target.tip
        assert repository
        if git.was_ever_committed(repository, tip, self.project.prefix + path):
            yield "it is reused from an earlier merge. If that was a squash, rebase onto the base"
        began = receipt.final.base
        if began and (repository.common_dir / "shallow").exists():
            known = git.commit_id(repository, began)
            if not (known and git.merge_base(repository, tip, known)):
                raise RapidError(
                    f"This shallow clone lacks the history since {inert_line(path)} was approved.",
                    "Run `git fetch --unshallow`, or set `fetch-depth: 0` in CI.",
                )

"""Reading receipts out of commits, and judging whether each can be believed."""

import itertools
import os
from collections.abc import Iterator

from rapid_core.errors import RapidError
from rapid_core.runs.approvals.signing import is_signed_by
from rapid_core.runs.receipts.receipt import (
    LARGEST_RECEIPT,
    Receipt,
    Unreadable,
    id_prefix,
    inconsistencies,
    parse_receipt,
    receipts_of,
)
from rapid_core.runs.receipts.unapproved_paths import Fault
from rapid_core.text import inert_line
from rapid_core.workspace import git
from rapid_core.workspace.listing import Snapshot, is_receipt, receipts_in
from rapid_core.workspace.project import CONFIG_FILE, RECEIPTS_FOLDER, SIGNERS_FILE, Project


def added_receipts(
    project: Project, tip: str, fork: str, head: str, signers: bytes | None, *, allow_unsigned: bool
) -> tuple[list[Receipt], list[Fault]]:
    """The sound receipts that the branch adds, and what is wrong with the others."""
    before = _listing(project, fork)
    new = {path: blob for path, blob in _listing(project, head).items() if before.get(path) != blob}
    receipts, faults = [], []
    for path, content in _contents(project, new).items():
        try:
            if path in before:
                raise Unreadable("it was edited after it was merged. Restore it from the base")
            if content is None:
                raise Unreadable("it is not a file of at most 64 MB")
            receipt = parse_receipt(content)
            reasons = itertools.chain(
                inconsistencies(receipt, path, project.prefix),
                _reuse(project, tip, receipt, path),
                _signature_faults(receipt, signers, allow_unsigned),
            )
            reason = next(reasons, None)
        except Unreadable as problem:
            reason = str(problem)
        if reason:
            faults.append(Fault("receipt", project.prefix + path, f"does not count: {reason}"))
        else:
            receipts.append(receipt)
    return sorted(receipts, key=lambda receipt: receipt.decisions[-1].statement.at), faults


def merged_receipts(project: Project, tip: str, change: str) -> list[Receipt]:
    """The base's receipts for a change. They were verified when they were merged."""
    start = f"{RECEIPTS_FOLDER}/{id_prefix(change)}"
    named = {path: blob for path, blob in _listing(project, tip).items() if path.startswith(start)}
    return receipts_of(change, _contents(project, named).values())


def stray_receipts(project: Project, fork: Snapshot, head: Snapshot) -> Iterator[Fault]:
    """No approval covers a file that is named like a receipt, so only a project may have one."""
    for path in map(os.fsdecode, receipts_in(head.under(project.prefix).records)):
        owner = path.rpartition(RECEIPTS_FOLDER)[0]
        if head.get(path) != fork.get(path) and not head.get(owner + CONFIG_FILE):
            yield Fault("not-covered", path, f"is named like a receipt, beside no {CONFIG_FILE}")


def _signature_faults(
    receipt: Receipt, signers: bytes | None, allow_unsigned: bool
) -> Iterator[str]:
    for decision in receipt.decisions:
        kind = decision.subject.kind
        if signers is not None and decision.signature is not None:
            if not is_signed_by(decision, signers):
                signer = inert_line(decision.author)
                yield f"its {kind} signature does not hold, or {signer} is not a signer at the base"
        elif not allow_unsigned:
            why = f"its {kind} approval is unsigned"
            if signers is None:
                why = f"the base has no {SIGNERS_FILE}, so it is as good as unsigned"
            yield f"{why}, and anyone can write that. Enrol a signer, or pass --allow-unsigned"


def _reuse(project: Project, tip: str, receipt: Receipt, path: str) -> Iterator[str]:
    """Work that was merged and then reverted must not return on its old approval."""
    assert project.repository
    if git.was_ever_committed(project.repository, tip, project.prefix + path):
        yield "it is reused from an earlier merge. If that was a squash, rebase onto the base"
    began = receipt.final.base
    if began and (project.repository.common_dir / "shallow").exists():
        known = git.commit_id(project.repository, began)
        if not (known and git.merge_base(project.repository, tip, known)):
            raise RapidError(
                f"This shallow clone lacks the history since {path} was approved.",
                "Run `git fetch --unshallow`, or set `fetch-depth: 0` in CI.",
            )


def _listing(project: Project, commit: str) -> dict[str, str]:
    """Each receipt's project path, and its blob."""
    entries = git.list_tree(project.root, commit, [f"{RECEIPTS_FOLDER}/"]).entries()
    return {
        path: entry.id
        for path, entry in entries.items()
        if is_receipt(os.fsencode(path)) and path.rpartition("/")[0] == RECEIPTS_FOLDER
    }


def _contents(project: Project, listing: dict[str, str]) -> dict[str, bytes | None]:
    assert project.repository
    blobs = git.read_objects(project.repository, listing.values(), largest=LARGEST_RECEIPT)
    return {path: blobs.get(blob) for path, blob in listing.items()}

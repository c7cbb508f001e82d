"""Whether receipts account for all that a branch changed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rapid_core.runs import archiving
from rapid_core.runs.blobs import Transition, spelled
from rapid_core.runs.receipts import Receipt
from rapid_core.runs.statements import fingerprints
from rapid_core.runs.work import SameChange
from rapid_core.workspace.listing import Snapshot


class Fault(NamedTuple):
    code: str
    path: str | None
    message: str


@dataclass(frozen=True)
class Branch:
    """Paths are the repository's."""

    prefix: str
    base: Snapshot
    head: Snapshot
    added: Sequence[Receipt]
    """The sound receipts added since the base."""
    merged: Callable[[str], Sequence[Receipt]]
    """The base's receipts for a change."""
    requires: Callable[[str], bool]
    """Whether a project path needs cover."""
    read: archiving.Reader
    same: SameChange

    @cached_property
    def changed(self) -> dict[str, Transition]:
        return archiving.transitions(self.base, self.head)

    @cached_property
    def archived(self) -> dict[str, str]:
        return archiving.newly_archived(self.changed, self.base, self.prefix)

    @cached_property
    def live(self) -> list[Receipt]:
        """The receipts whose work no later approval on this branch took in."""
        included = {run for receipt in self.added for run in receipt.final.includes}
        return [receipt for receipt in self.added if receipt.run not in included]


def uncovered(branch: Branch) -> list[Fault]:
    """Approved specs apart, what differs from what was approved."""
    approved: dict[str, list[Transition]] = {}
    for receipt in branch.live:
        for path, transition in receipt.final.work.paths.items():
            approved.setdefault(path, []).append(transition)
    faults = list(_missing_from_changes(branch))
    for path in sorted(branch.changed | approved):
        inside = path.startswith(branch.prefix)
        required = branch.requires(path.removeprefix(branch.prefix)) if inside else path in approved
        if not required or archiving.is_approved_spec(path, branch.prefix):
            continue
        if not (_is_accounted_change_file(branch, path) or _is_covered(branch, path, approved)):
            faults.append(_fault(branch, path, path in approved))
    return faults


def edited_specs(branch: Branch) -> list[Fault]:
    """Approved specs change only by approved deltas, or with a `protected` approval."""
    folders = [
        f for f, change in branch.archived.items() if _has_approved_deltas(branch, f, change)
    ]
    edits = archiving.hand_edits(branch.changed, branch.head, folders, branch.prefix, branch.read)
    return [
        Fault("spec-edited", path, f"is an approved spec that was edited by hand: {why}")
        for path, why in edits.items()
        if not _was_accepted(branch, path)
    ]


def _is_covered(branch: Branch, path: str, approved: dict[str, list[Transition]]) -> bool:
    """Runs may follow one another on a path, or be merged side by side; none may be dropped."""
    steps = approved.get(path, [])
    reached = {spelled(branch.base.get(path))}
    for _ in steps:
        reached |= {after for before, after in steps if before in reached}
    last = [step for step in steps if all(step[1] != before for before, _ in steps)] or steps[-1:]
    head = spelled(branch.head.get(path))
    return bool(steps) and all(
        any(branch.same(path, step, (state, head)) for state in reached) for step in last
    )


def _is_accounted_change_file(branch: Branch, path: str) -> bool:
    """A change's file needs no more cover if it is as approved, or was only archived."""
    place = archiving.place_of(path, branch.prefix)
    if place is None or (
        place.archived and path in branch.changed and place.folder not in branch.archived
    ):
        return False
    active = f"{branch.prefix}{archiving.CHANGES}{place.change}/{place.name}"
    homes = [f + place.name for f, change in branch.archived.items() if change == place.change]
    entry, was = spelled(branch.head.get(path)), branch.base.get(active)
    moved = was and not branch.head.get(active) and any(branch.head.get(h) == was for h in homes)
    if moved and entry in (None, spelled(was)):
        return True
    versions = (r.final.work.change_files for r in branch.added if r.change == place.change)
    return any(
        entry == files.get(place.name) or (entry is None and any(map(branch.head.get, homes)))
        for files in versions
    )


def _missing_from_changes(branch: Branch) -> Iterator[Fault]:
    for receipt in branch.live:
        active = f"{archiving.CHANGES}{receipt.change}/"
        archives = archiving.files_in(branch.head, branch.prefix + archiving.ARCHIVE)
        places = (archiving.place_of(archiving.ARCHIVE + name, "") for name in archives)
        archived = {p.name for p in places if p and p.change == receipt.change}
        for name, entry in receipt.final.work.change_files.items():
            path = branch.prefix + active + name
            found = spelled(branch.head.get(path))
            if found == entry or (found is None and name in archived) or path in branch.changed:
                continue
            if branch.requires(active + name):
                yield Fault("not-as-approved", path, "was approved with content that is not here")


def _fault(branch: Branch, path: str, approved: bool) -> Fault:
    if path not in branch.changed:
        return Fault("not-as-approved", path, "has an approved change that the branch leaves out")
    place = archiving.place_of(path, branch.prefix)
    if approved or (place and any(receipt.change == place.change for receipt in branch.added)):
        return Fault("not-as-approved", path, "differs from what was approved")
    before, after = branch.changed[path]
    verb = "added" if before is None else "deleted" if after is None else "changed"
    return Fault("not-covered", path, f"was {verb}, and no receipt added since the base covers it")


def _has_approved_deltas(branch: Branch, folder: str, change: str) -> bool:
    receipts = [receipt for receipt in branch.added if receipt.change == change]
    if branch.base.under(f"{branch.prefix}{archiving.CHANGES}{change}/").records:
        receipts += branch.merged(change)
    deltas = archiving.files_in(branch.head, f"{folder}specs/")
    return any(
        deltas == {n.removeprefix("specs/"): e for n, e in files.items() if n.startswith("specs/")}
        for files in (receipt.final.work.change_files for receipt in receipts)
    )


def _was_accepted(branch: Branch, path: str) -> bool:
    name, entry = path.removeprefix(branch.prefix), branch.changed[path][1]
    content = branch.read([(path, entry)]).get(entry) if entry else None
    if entry and content is None:
        return False
    (present,) = fingerprints({name: content}).items()
    decisions = (d for receipt in branch.added for d in receipt.of_kind("protected"))
    return any(present in decision.files.items() for decision in decisions)

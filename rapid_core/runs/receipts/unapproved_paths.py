"""Whether receipts account for all that a branch changed."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rapid_core.runs import archiving
from rapid_core.runs.approvals.statements import Final, Work, fingerprints
from rapid_core.runs.approvals.work import SameChange
from rapid_core.runs.blobs import Transition, format_entry
from rapid_core.runs.receipts.receipt import Receipt
from rapid_core.workspace.listing import Snapshot


class Fault(NamedTuple):
    code: str
    path: str | None
    message: str
    remedy: str = ""
    """What to do. Until `with_remedies` words it, the name of one that is not the code's own."""


@dataclass(frozen=True)
class Branch:
    """A branch's content and receipts. Paths are the repository's."""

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
    across_renames: Callable[[Mapping[str, Transition], Final], Work] = lambda _, final: final.work

    @cached_property
    def changed(self) -> dict[str, Transition]:
        return archiving.transitions(self.base, self.head)

    @cached_property
    def archived(self) -> dict[str, str]:
        return archiving.newly_archived(map(self.place, self.changed), self.base)

    @cached_property
    def live(self) -> list[Receipt]:
        """The receipts whose work no later approval on this branch took in."""
        return [r for r in self.added if not any(_takes_in(other, r) for other in self.added)]

    @cached_property
    def approved(self) -> dict[str, list[Transition]]:
        """What the live receipts did to each path."""
        steps: dict[str, list[Transition]] = {}
        for receipt in self.live:
            for path, transition in self.across_renames(self.changed, receipt.final).paths.items():
                steps.setdefault(path, []).append(transition)
        return steps

    @cached_property
    def hand_edits(self) -> dict[str, str]:
        """The approved specs that no approved, archived delta explains, each with why."""
        folders = [f for f, name in self.archived.items() if _has_approved_deltas(self, f, name)]
        return archiving.hand_edits(self.changed, self.head, folders, self.prefix, self.read)

    def place(self, path: str) -> archiving.ChangeFile | None:
        return archiving.change_file(
            path, self.prefix, lambda name: bool(self.added_for(name)) or self.was_active(name)
        )

    def added_for(self, change: str) -> list[Receipt]:
        return [receipt for receipt in self.added if receipt.change == change]

    def active_folder(self, change: str) -> str:
        return f"{self.prefix}{archiving.CHANGES}{change}/"

    def was_active(self, change: str) -> bool:
        return bool(self.base.under(self.active_folder(change)).records)


def unapproved_paths(branch: Branch) -> list[Fault]:
    """A fault for each path that is not as a receipt approves it. Specs are `edited_specs`' job."""
    faults = list(_missing_from_changes(branch))
    for path in sorted(branch.changed | branch.approved):
        if path.startswith(branch.prefix):
            required = branch.requires(path.removeprefix(branch.prefix))
        else:
            required = path in branch.approved
        if not required or archiving.is_approved_spec(path, branch.prefix):
            continue
        if not (_is_accounted_change_file(branch, path) or _is_covered(branch, path)):
            faults.append(_fault(branch, path))
    return faults


def edited_specs(branch: Branch) -> list[Fault]:
    """A fault for each approved spec that changed without an approved delta or its own approval."""
    # A `protected` approval names only the new content; the final one also names what it replaces.
    return [
        Fault("spec-edited", path, f"is an approved spec that was edited by hand: {why}")
        for path, why in branch.hand_edits.items()
        if not (_was_accepted(branch, path) and _is_covered(branch, path))
    ]


def _takes_in(later: Receipt, earlier: Receipt) -> bool:
    """A run that is approved again names the receipts that had named it. Then the latest stands."""
    times = [receipt.decisions[-1].statement.at for receipt in (earlier, later)]
    is_mutual = later.run in earlier.final.includes
    return earlier.run in later.final.includes and (not is_mutual or times[0] < times[1])


def _is_covered(branch: Branch, path: str) -> bool:
    """Runs may follow one another on a path, or be merged side by side; none may be dropped."""
    steps = branch.approved.get(path, [])
    base, head = format_entry(branch.base.get(path)), format_entry(branch.head.get(path))
    reached = {base}
    for _ in steps:
        reached |= {after for before, after in steps if before in reached}
    chains = _join(steps)
    if not chains:
        return base == head
    return all(any(branch.same(path, c, (state, head)) for state in reached) for c in chains)


def _join(steps: list[Transition]) -> list[Transition]:
    """Steps that follow one another as one step, without those that end where they began."""
    for first, second in itertools.permutations(range(len(steps)), 2):
        if steps[first][1] == steps[second][0]:
            others = [step for place, step in enumerate(steps) if place not in (first, second)]
            return _join([(steps[first][0], steps[second][1]), *others])
    return [(before, after) for before, after in steps if before != after]


def _is_accounted_change_file(branch: Branch, path: str) -> bool:
    """A change's file needs no more cover if it is as approved, or was only archived."""
    place = branch.place(path)
    if place is None:
        return False
    if place.archived and path in branch.changed and place.folder not in branch.archived:
        return False  # An edit to what was archived earlier.
    active = branch.active_folder(place.change) + place.name
    folders = (folder for folder, change in branch.archived.items() if change == place.change)
    copies = [copy for folder in folders if (copy := branch.head.get(folder + place.name))]
    entry, original = branch.head.get(path), branch.base.get(active)
    if original in copies and not branch.head.get(active) and entry in (None, original):
        return True
    contents = {format_entry(each) for each in (entry, *copies) if each}
    steps = [*branch.approved.get(active, ()), *branch.approved.get(path, ())]
    if (revised := {after for _, after in steps if after}) and not revised & contents:
        return False  # A later approval has the file otherwise than its own run's did.
    receipts = branch.added_for(place.change)
    if receipts and entry is None and copies:
        return True  # The archived copy is judged under its own path.
    return any(format_entry(entry) == r.final.work.change_files.get(place.name) for r in receipts)


def _missing_from_changes(branch: Branch) -> Iterator[Fault]:
    """Approved files of a change that the branch has neither in its folder nor in the archive."""
    in_archive = branch.head.under(branch.prefix + archiving.ARCHIVE).entries()
    places = {place: entry for path, entry in in_archive.items() if (place := branch.place(path))}
    for receipt in branch.live:
        archived = {
            (place.name, format_entry(entry))
            for place, entry in places.items()
            if place.change == receipt.change
        }
        for name, entry in receipt.final.work.change_files.items():
            path = branch.active_folder(receipt.change) + name
            found = format_entry(branch.head.get(path))
            if found == entry or (found is None and (name, entry) in archived):
                continue
            if path not in branch.changed and branch.requires(path.removeprefix(branch.prefix)):
                yield Fault("not-as-approved", path, "was approved with content that is not here")


def _fault(branch: Branch, path: str) -> Fault:
    if path not in branch.changed:
        return Fault("not-as-approved", path, "has an approved change that the branch leaves out")
    place = branch.place(path)
    if path in branch.approved or (place and branch.added_for(place.change)):
        return Fault("not-as-approved", path, "differs from what was approved")
    before, after = branch.changed[path]
    verb = "added" if before is None else "deleted" if after is None else "changed"
    return Fault("not-covered", path, f"was {verb}, and no receipt added since the base covers it")


def _has_approved_deltas(branch: Branch, folder: str, change: str) -> bool:
    receipts = branch.added_for(change)
    if branch.was_active(change):
        receipts += branch.merged(change)
    deltas = archiving.files_in(branch.head, f"{folder}specs/")
    return any(receipt.approves_deltas(deltas) for receipt in receipts)


def _was_accepted(branch: Branch, path: str) -> bool:
    name, entry = path.removeprefix(branch.prefix), branch.changed[path][1]
    content = branch.read([(path, entry)]).get(entry) if entry else None
    if entry and content is None:
        return False
    (present,) = fingerprints({name: content}).items()
    return any(present in files.items() for r in branch.added for files in r.approved("protected"))

"""A run's work, which is what a final approval covers."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rapid_core.runs import archiving
from rapid_core.runs.approvals.statements import Work
from rapid_core.runs.blobs import Transition, format_entry
from rapid_core.runs.receipts.receipt import Receipt
from rapid_core.workspace.listing import Snapshot

SameChange = Callable[[str, Transition, Transition], bool]


class Difference(NamedTuple):
    """How the files differ from the base, apart from what archiving did to approved specs."""

    paths: dict[str, Transition]
    hand_edited_specs: list[str]


def difference(
    base: Snapshot,
    now: Snapshot,
    prefix: str,
    read: archiving.Reader,
    *,
    change: str,
    receipts_of: Callable[[str], Sequence[Receipt]],
) -> Difference:
    """As for `verify`, only the run's own change and approved ones can explain an edit."""
    changed = archiving.transitions(base, now)

    def is_change(name: str) -> bool:
        return name == change or bool(receipts_of(name))

    def is_explanation(folder: str, name: str) -> bool:
        deltas = archiving.files_in(now, f"{folder}specs/")
        return name == change or any(r.approves_deltas(deltas) for r in receipts_of(name))

    places = (archiving.change_file(path, prefix, is_change) for path in changed)
    folders = archiving.newly_archived(places, base)
    archived = [folder for folder, name in folders.items() if is_explanation(folder, name)]
    edited = archiving.hand_edits(changed, now, archived, prefix, read)
    paths = {
        path: transition
        for path, transition in changed.items()
        if path in edited or not archiving.is_approved_spec(path, prefix)
    }
    return Difference(paths, list(edited))


def work_of(
    changed: Mapping[str, Transition],
    now: Snapshot,
    spec: Mapping[str, str | None],
    folders: tuple[str, str],
) -> Work:
    """`folders` are where the change is now and where it is while active, each ending in `/`."""
    return Work(
        spec=dict(spec),
        change_files=archiving.files_in(now, folders[0]),
        paths={path: change for path, change in changed.items() if not path.startswith(folders)},
    )


def lapsed_paths(approved: Work, work: Work, now: Snapshot, same: SameChange) -> list[str]:
    """The paths outside the change's folder whose change is not the approved one."""
    lapsed = []
    for path in sorted(approved.paths | work.paths):
        untouched = (format_entry(now.get(path)),) * 2
        before, current = approved.paths.get(path), work.paths.get(path, untouched)
        if before is None or not same(path, before, current):
            lapsed.append(path)
    return lapsed


def is_same_work(approved: Work, work: Work, now: Snapshot, same: SameChange) -> bool:
    return (
        (approved.spec, approved.change_files) == (work.spec, work.change_files)
        and work.paths.keys() <= approved.paths.keys()
        and not lapsed_paths(approved, work, now, same)
    )

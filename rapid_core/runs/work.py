"""A run's work, which is what a final approval covers."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from rapid_core.runs import archiving
from rapid_core.runs.blobs import Transition, spelled
from rapid_core.runs.statements import Work
from rapid_core.workspace.listing import Snapshot

SameChange = Callable[[str, Transition, Transition], bool]


class Difference(NamedTuple):
    """How the files differ from the base, apart from what archiving did to approved specs."""

    paths: dict[str, Transition]
    hand_edited_specs: list[str]


def difference(base: Snapshot, now: Snapshot, prefix: str, read: archiving.Reader) -> Difference:
    changed = archiving.transitions(base, now)
    archived = archiving.newly_archived(changed, base, prefix)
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
        untouched = (spelled(now.get(path)),) * 2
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

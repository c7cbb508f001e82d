"""A run's work, which is what a final approval covers."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from rapid_core.runs import archiving
from rapid_core.runs.approvals.statements import Final, Work
from rapid_core.runs.blobs import Transition, format_entry, is_same_change
from rapid_core.runs.receipts.receipt import Receipt
from rapid_core.workspace import git
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Repository

SameChange = Callable[[str, Transition, Transition], bool]
_MOST_TRIED = 20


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


def across_renames(
    repository: Repository, base: str | None, changed: Mapping[str, Transition], final: Final
) -> Work:
    """The approved work, with the renames that a merge from the base has followed since."""
    paths = dict(final.work.paths)
    if not (base and final.base) or base == final.base:
        return final.work
    if paths.keys() - changed.keys() and changed.keys() - paths.keys():
        with contextlib.suppress(git.GitError):  # The old base may be gone.
            for old, new in git.renames_between(repository.worktree, final.base, base).items():
                if old in paths and old not in changed and new not in paths:
                    paths[new] = paths.pop(old)
    same = partial(is_same_change, repository)
    paths |= _renamed_by_the_work(paths, changed, same)
    return final.work.model_copy(update={"paths": paths})


def _renamed_by_the_work(
    approved: Mapping[str, Transition], changed: Mapping[str, Transition], same: SameChange
) -> dict[str, Transition]:
    """Both ends of each approved rename that took along what the base did to the file since."""
    both = {path: (*approved[path], *changed[path]) for path in approved if path in changed}
    added = {p: (signed, now) for p, (old, signed, new, now) in both.items() if not (old or new)}
    found: dict[str, Transition] = {}
    for source, (old, signed, new, now) in both.items():
        if signed or now or old == new:
            continue
        likeliest = sorted(added, key=lambda p: (added[p][0] != old, added[p][0] == added[p][1]))
        for path in likeliest[:_MOST_TRIED]:
            if same(path, (old, added[path][0]), (new, added[path][1])):
                found |= {source: changed[source], path: changed[path]}
                del added[path]
                break
    return found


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

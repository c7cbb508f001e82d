"""What `openspec archive` does to a tree, so that it can be told from an edit."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from rapid_core.runs.blobs import Transition, format_entry
from rapid_core.specs.archive import unexplained_difference
from rapid_core.workspace import layout
from rapid_core.workspace.listing import Snapshot

Reader = Callable[[Iterable[tuple[str, str]]], Mapping[str, bytes]]
"""Gives the content of each (path, entry), by entry."""

CHANGES, ARCHIVE, SPECS = f"{layout.CHANGES}/", f"{layout.ARCHIVE}/", f"{layout.SPECS}/"
_MOST_ORDERS = 120


class ChangeFile(NamedTuple):
    """A file of a change."""

    change: str
    archived: bool
    folder: str
    name: str


def change_file(path: str, prefix: str, is_change: Callable[[str], bool]) -> ChangeFile | None:
    """Which change a repository path belongs to, if any.

    Archiving dates a change's name unless it has a date, so `is_change` says which it was.
    """
    found = layout.classify(path.removeprefix(prefix)) if path.startswith(prefix) else None
    if found is None or found.change is None or not found.inner:
        return None
    name, archived = found.change, found.area == "archived"
    if archived and layout.without_date(name) == name:  # Archiving did not make this folder.
        return None
    change = layout.without_date(name) if archived and not is_change(name) else name
    return ChangeFile(change, archived, path.removesuffix(found.inner), found.inner)


def files_in(snapshot: Snapshot, folder: str) -> dict[str, str]:
    entries = snapshot.under(folder).entries().items()
    return {path.removeprefix(folder): f"{entry.mode} {entry.id}" for path, entry in entries}


def transitions(base: Snapshot, now: Snapshot) -> dict[str, Transition]:
    changes = now.changes_since(base).items()
    return {path: (format_entry(before), format_entry(after)) for path, (before, after) in changes}


def newly_archived(places: Iterable[ChangeFile | None], base: Snapshot) -> dict[str, str]:
    """Each archive folder that the base lacks, with its change's name."""
    folders = {place.folder: place.change for place in places if place and place.archived}
    return {folder: name for folder, name in folders.items() if not base.under(folder).records}


def is_approved_spec(path: str, prefix: str) -> bool:
    return path.startswith(prefix + SPECS) and not path.endswith("/.gitkeep")


def hand_edits(
    changed: Mapping[str, Transition],
    now: Snapshot,
    archived: Iterable[str],
    prefix: str,
    read: Reader,
) -> dict[str, str]:
    """The approved specs that archiving those folders does not account for, each with why."""
    folders, edits = sorted(archived), {}
    specs = [path for path in changed if is_approved_spec(path, prefix)] if folders else []
    if len(specs) > 1:  # So that a partial clone connects once, and not for each.
        read([(path, before) for path in specs if (before := changed[path][0])])
    for path, transition in changed.items():
        if not is_approved_spec(path, prefix):
            continue
        name = path.removeprefix(prefix + SPECS)
        sources = [f"{folder}specs/{name}" for folder in folders if name.endswith("/spec.md")]
        deltas = [(source, entry) for source in sources if (entry := format_entry(now.get(source)))]
        if not deltas:
            edits[path] = "no approved, archived change has a delta for it"
        elif why := _difference(name.removesuffix("/spec.md"), path, transition, deltas, read):
            edits[path] = why
    return edits


def _difference(
    capability: str, path: str, transition: Transition, deltas: list[tuple[str, str]], read: Reader
) -> str | None:
    wanted = [*((path, entry) for entry in transition if entry), *deltas]
    texts = {entry: content.decode(errors="replace") for entry, content in read(wanted).items()}
    if any(entry not in texts for _, entry in wanted):
        return "it or its delta cannot be read"
    if transition[1] and not transition[1].startswith("100"):
        return "it is not a regular file"
    before, after = (texts[entry] if entry else None for entry in transition)
    # Changes archived on one day leave no trace of their order.
    orders = itertools.permutations([texts[entry] for _, entry in deltas])
    differences = []
    for order in itertools.islice(orders, _MOST_ORDERS):
        differences.append(unexplained_difference(capability, before, order, after))
        if differences[-1] is None:
            return None
    return differences[0]

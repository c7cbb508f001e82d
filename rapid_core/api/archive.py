"""`rapid archive`: merge a change's deltas into the approved specs, and put it in the archive.

Each spec is replaced whole, and the change's folder is moved last. A delta cannot always be merged
twice, so a journal says beforehand what each one will leave. After an interruption, a spec that is
just that is done.
"""

import contextlib
import hashlib
import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from rapid_core.api.validate import open_specs, spec_options
from rapid_core.errors import RapidError, Refused
from rapid_core.specs.archive_plan import ArchivePlan, SpecUpdate, may_be_allowed, plan_archive
from rapid_core.specs.spelling import nearest
from rapid_core.specs.tree import SpecTree
from rapid_core.text import inert_line, listed
from rapid_core.workspace.files import (
    STAGING_PREFIX,
    read_if_present,
    sync_folder,
    when_free,
    write_atomically,
)
from rapid_core.workspace.layout import (
    ARCHIVE,
    CHANGES,
    SPECS,
    change_path,
    spec_path,
    without_date,
)
from rapid_core.workspace.project import folder_as_project

_LONGEST_WAIT_SECONDS = 600


class Archived(NamedTuple):
    change: str
    folder: str
    """Where the change is now."""
    plan: ArchivePlan | None
    """None if it was there already."""


def archive(directory: Path, change: str, allowed: Collection[str] = ()) -> Archived:
    """`allowed` are the codes of rules whose losses the person accepts."""
    for code in allowed:
        if not may_be_allowed(code):
            raise RapidError(
                f"--allow does not take {inert_line(code)}.",
                "Leave it out: a refusal names the codes that can be allowed.",
            )
    root, name = open_specs(directory).root, change.rstrip("/").removeprefix(f"{CHANGES}/")
    state = folder_as_project(root).cache_dir / "archive"
    with _one_at_a_time(state / "lock"):
        tree, journal = SpecTree(root), state / _digest(name)
        if name in tree.active_changes():
            archived = _archive(tree, name, allowed, journal)
        else:
            archived = Archived(name, _find_in_archive(tree, name), None)
        journal.unlink(missing_ok=True)
    return archived


def _archive(tree: SpecTree, name: str, allowed: Collection[str], journal: Path) -> Archived:
    root, folder = tree.root, change_path(name)
    date = time.strftime("%Y-%m-%d-") if without_date(name) == name else ""
    destination, deltas = f"{ARCHIVE}/{date}{name}", tree.deltas(folder)
    _check_places(root, folder, destination, list(map(spec_path, deltas)))
    promised = (read_if_present(journal) or b"").decode(errors="replace").split()
    merged = [
        capability
        for capability, delta in deltas.items()
        if _digest(capability, _text(tree, delta), _text(tree, spec_path(capability))) in promised
    ]
    plan = plan_archive(tree, name, spec_options(root, strict=False), allowed, merged)
    updates = [update for update in plan.updates if update.after != update.before]
    promised += (_digest(update.capability, update.delta, update.after) for update in updates)
    write_atomically(journal, "\n".join(promised).encode())
    (root / ARCHIVE).mkdir(exist_ok=True)
    for update in updates:
        _write(root, update)
    for capability in {*merged, *(update.capability for update in updates)}:
        _tidy(root, capability)
    when_free(lambda: (root / folder).rename(root / destination))
    sync_folder(root / ARCHIVE)
    return Archived(name, destination, plan)


def _check_places(root: Path, folder: str, destination: str, specs: list[str]) -> None:
    if os.path.lexists(root / destination):
        raise Refused(
            f"{inert_line(destination)} exists already.",
            "Rename the change's folder, then archive it under that name.",
        )
    seen: dict[str, str] = {}
    for path in (folder, destination, *specs):
        real = os.path.realpath(root / path)
        if not Path(real).is_relative_to(root):
            problem = f"{path} leads out of the project"
        elif seen.setdefault(real, path) != path:
            problem = f"{path} and {seen[real]} are one file"
        else:
            continue
        raise Refused(f"Through a link, {inert_line(problem)}.", "Replace the link with a copy.")


def _write(root: Path, update: SpecUpdate) -> None:
    file = root / spec_path(update.capability)
    if update.after is None:
        file.unlink()
    else:
        write_atomically(file, update.after.encode())


def _tidy(root: Path, capability: str) -> None:
    """Remove what an interrupted write left, and the folders that a retired spec leaves empty."""
    for staged in (root / spec_path(capability)).resolve().parent.glob(f"{STAGING_PREFIX}*"):
        staged.unlink()
    for folder in Path(capability, "spec.md").parents[:-1]:
        with contextlib.suppress(OSError):
            (root / SPECS / folder).rmdir()


def _find_in_archive(tree: SpecTree, name: str) -> str:
    if os.path.islink(tree.root / change_path(name)):
        raise Refused(f"The change {inert_line(name)} is a link.", "Replace it with a folder.")
    if (folder := tree.change_folder(name) or "").startswith(f"{ARCHIVE}/"):
        return folder
    active = tree.active_changes()
    guess = nearest(name, active)
    others = f"The active changes are: {listed(active, 10)}." if active else "No change is active."
    raise RapidError(
        f"There is no change named {inert_line(name)}.",
        f"Did you mean {inert_line(guess)}?" if guess else others,
    )


def _text(tree: SpecTree, path: str) -> str | None:
    source = tree.read(path)
    return source.text if source else None


def _digest(*parts: str | None) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@contextlib.contextmanager
def _one_at_a_time(file: Path) -> Iterator[None]:
    """Two changes may edit one spec. This is SQLite's lock, as `filelock` is slow to import."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(file, _LONGEST_WAIT_SECONDS)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield

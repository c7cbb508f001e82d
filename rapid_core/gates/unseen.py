"""The files that a snapshot leaves out but a gate may read, such as an ignored `settings.py`.

Gates write ignored files too. Such a file does not count while it stays as a gate left it, or
no result could ever be reused.
"""

import contextlib
import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping

from rapid_core.workspace import cache
from rapid_core.workspace.identity import Signature, signature
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import is_skipped_folder

# What compilers, editors and running programs leave behind, and no gate takes its orders from.
_LITTER = re.compile(
    r"(?:\.(?:py[co]|[od]|obj|class|log|pid|lock|sw.|tmp|tsbuildinfo|DS_Store|\w*cache)|~|-wal|-shm"
    r"|-journal)$|(?:^|/)\.(?:coverage|#)[^/]*$"
)
_ENV_FILE = re.compile(r"(?:^|/)\.env[^/]*$")
_MOST_IN_A_FOLDER = 500
_MOST_EDITS = 500


def unseen_state(project: Project, snapshot: Snapshot) -> str:
    """A digest of the unseen files, which changes when anything but a gate changes one."""
    files = signatures(project, unseen_files(project, snapshot))
    outputs = _outputs(project)
    inputs = sorted(item for item in files.items() if outputs.get(item[0]) != item[1])
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def unseen_changes(
    project: Project, before: Mapping[str, Signature], now: Mapping[str, Signature]
) -> list[str]:
    """The unseen files that anything but a gate has changed, given their signatures."""
    changed = [path for path in {*before, *now} if before.get(path) != now.get(path)]
    outputs = _outputs(project) if changed else {}
    return [
        path
        for path in changed
        if path not in outputs or now.get(path) not in (None, outputs[path])
    ]


def unseen_files(project: Project, snapshot: Snapshot) -> list[str]:
    """From the repository's root: ignored files, bar dependencies and litter, and edited ones."""
    paths: list[str] = []
    for path in snapshot.ignored:
        if not any(map(is_skipped_folder, path.split("/")[:-1])):
            paths += _small_folder(project, path) if path.endswith("/") else [path]
    kept = (path for path in paths if not _LITTER.search(path))
    return [*kept, *env_files(snapshot), *_edited(project, snapshot)]


def env_files(snapshot: Snapshot) -> list[str]:
    """The ignored `.env*` files, from the repository's root."""
    return list(filter(_ENV_FILE.search, snapshot.ignored))


def signatures(project: Project, paths: Iterable[str]) -> dict[str, Signature]:
    """The signature of each of these repository paths that is there."""
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            found[path] = signature(os.stat(f"{project.top}/{path}"))
    return found


def note_edits(project: Project, paths: Iterable[str]) -> None:
    """Follow these repository paths from now on, wherever they lie."""
    file = project.results_dir / "edited"
    known = cache.load(file) or []
    if new := [path for path in paths if path not in known]:
        cache.store(file, [*known, *new][-_MOST_EDITS:])


def note_outputs(project: Project, before: Mapping[str, Signature], after: Snapshot) -> None:
    """Remember what a gate wrote, given the unseen files' signatures from before it ran."""
    file, never = project.results_dir / "outputs", {*env_files(after), *_edited(project, after)}
    known = _outputs(project)
    outputs = {
        path: now
        for path, now in signatures(project, unseen_files(project, after)).items()
        if path not in never and (before.get(path) != now or known.get(path) == now)
    }
    if outputs != known:
        cache.store(file, outputs)


def _outputs(project: Project) -> dict[str, Signature]:
    return cache.load(project.results_dir / "outputs") or {}


def _edited(project: Project, snapshot: Snapshot) -> list[str]:
    hidden = (*snapshot.ignored, *snapshot.nested)
    paths = cache.load(project.results_dir / "edited") or [] if hidden else []
    return [path for path in paths if path.startswith(hidden) and not snapshot.get(path)]


def _small_folder(project: Project, folder: str) -> list[str]:
    """An ignored folder's files; none if it is large, as one of data or build output is."""
    files = list(itertools.islice(_walk(f"{project.top}/", folder), _MOST_IN_A_FOLDER + 1))
    if len(files) > _MOST_IN_A_FOLDER:
        return []
    return [path for path in files if not path.endswith("/")]


def _walk(top: str, folder: str) -> Iterator[str]:
    with contextlib.suppress(OSError), os.scandir(top + folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield folder + entry.name
            elif not is_skipped_folder(entry.name):
                yield f"{folder}{entry.name}/"
                yield from _walk(top, f"{folder}{entry.name}/")

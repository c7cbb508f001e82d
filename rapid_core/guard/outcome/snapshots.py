"""Snapshots of every protected file, with a copy of each.

While nothing changes, a snapshot costs one `lstat` a path: no folder is listed and no file read.
"""

import contextlib
import marshal
import os
import stat
import time
from array import array
from pathlib import Path
from typing import NamedTuple

from rapid_core.guard.outcome.versions import PathChange, Version, is_folder, read_version
from rapid_core.guard.zones import CLUTTER, RAPID_FOLDER, AgentSetup, ProtectGlobs, ignores_case
from rapid_core.workspace import cache
from rapid_core.workspace.files import write_atomically
from rapid_core.workspace.identity import is_settled, signature
from rapid_core.workspace.layout import ARCHIVE, SPECS
from rapid_core.workspace.project import RECEIPTS_FOLDER, RUNS_FOLDER, Project

_ROOTS = (SPECS, ARCHIVE, RAPID_FOLDER)
_SPARE_COPY_SECONDS = 24 * 60 * 60
# A stamp is the hash of a path's signature, or one of these. An unsettled path is read again.
_ABSENT, _UNSETTLED = 0, -1
_NO_SNAPSHOT = (b"", b"", (), ((), (), marshal.dumps([], 2)))


class ProtectedSnapshot(NamedTuple):
    globs: tuple[str, ...]
    linked: tuple[str, ...]  # Paths that are watched because a protected symlink leads to them.
    packed: bytes  # The versions, which are seldom needed.

    @property
    def versions(self) -> dict[str, Version]:
        return {path: Version(*version) for path, *version in marshal.loads(self.packed)}

    def changes_since(self, earlier: "ProtectedSnapshot") -> list[PathChange]:
        if self.packed == earlier.packed:
            return []
        before, after = earlier.versions, self.versions
        newly_linked = tuple(f"{path}/" for path in self.linked if path not in earlier.linked)
        return [
            PathChange(path, before.get(path), after.get(path))
            for path in sorted(before.keys() | after.keys())
            if before.get(path) != after.get(path)
            and (path in before or not f"{path}/".startswith(newly_linked))
            and (path in before or path not in _ROOTS or not is_folder(after[path]))
        ]


class SnapshotTaker:
    """Takes snapshots of one project in one worktree, and keeps what it needs in `folder`."""

    def __init__(self, project: Project, agent: AgentSetup, folder: Path) -> None:
        self._project, self._agent, self._folder = project, agent, folder
        self._root = f"{project.root}/"

    def take(self, globs: tuple[str, ...], linked: tuple[str, ...] = ()) -> ProtectedSnapshot:
        """Take a snapshot. It includes `linked`, even if no symlink leads there any longer."""
        paths, stamps, found_links, known = cache.load(self._folder / "survey") or _NO_SNAPSHOT
        earlier, hashes = ProtectedSnapshot(*known), array("q", stamps)
        same_scope = (earlier.globs, {*earlier.linked}) == (globs, {*found_links, *linked})
        if paths and same_scope and self._is_unchanged(paths.split(b"\0"), hashes):
            return earlier
        earlier_stamps = dict(zip(os.fsdecode(paths).split("\0"), hashes, strict=False))
        scan = _Scan(self._root, self._folder, earlier_stamps, earlier)
        protect = ProtectGlobs(globs, ignores_case(self._project))
        found_links = self._scan_watched(scan, protect, linked)
        rows = [(path, *version) for path, version in sorted(scan.versions.items())]
        packed = marshal.dumps(rows, 2)  # Version 2 of the format gives equal values equal bytes.
        snapshot = ProtectedSnapshot(globs, tuple(sorted({*found_links, *linked})), packed)
        paths, hashes = os.fsencode("\0".join(scan.stamps)), array("q", scan.stamps.values())
        survey = (paths, hashes.tobytes(), found_links, tuple(snapshot))
        cache.store(self._folder / "survey", survey)
        if snapshot.packed != earlier.packed:
            self._drop_spare_copies(earlier, snapshot)
        return snapshot

    def copy(self, version: Version | None) -> bytes | None:
        with contextlib.suppress(OSError):
            return (self._folder / "copies" / version.digest).read_bytes() if version else None
        return None

    def _is_unchanged(self, paths: list[bytes], stamps: "array[int]") -> bool:
        if _UNSETTLED in stamps or not os.path.isdir(self._root):
            return False
        root = os.open(self._root, os.O_RDONLY)  # This lessens the kernel's work for each path.
        try:
            for path, stamp in zip(paths, stamps, strict=True):
                try:
                    if hash(signature(os.lstat(path or b".", dir_fd=root))) != stamp:
                        return False
                except OSError:
                    if stamp != _ABSENT:
                        return False
        finally:
            os.close(root)
        return True

    def _scan_watched(
        self, scan: "_Scan", protect: ProtectGlobs, linked: tuple[str, ...]
    ) -> tuple[str, ...]:
        for root in _ROOTS:
            scan.take(root)
        if is_folder(scan.versions.get(RAPID_FOLDER)):  # It comes and goes with the receipts.
            del scan.versions[RAPID_FOLDER]
        to_top = "../" * self._project.prefix.count("/")
        for folder in self._agent.hook_folders:
            for name in scan.names(to_top + folder):
                if name.startswith(self._agent.hook_names):
                    scan.take(f"{to_top}{folder}/{name}")
        if protect.globs:
            scan.search(protect)
        links = [path for path, version in scan.versions.items() if stat.S_ISLNK(version.mode)]
        targets = {target for link in links if (target := self._target(link))} - {*scan.versions}
        for path in targets.union(linked):
            scan.take(path)
        return tuple(targets)

    def _target(self, link: str) -> str | None:
        """A link's target, if it is watched: any for a specs folder, else this worktree's files."""
        target = Path(os.path.realpath(self._root + link))
        if link in _ROOTS:
            followed = not self._project.root.is_relative_to(target)
        else:
            followed = target.is_relative_to(self._project.top) and os.path.isfile(target)
        return Path(os.path.relpath(target, self._root)).as_posix() if followed else None

    def _drop_spare_copies(self, earlier: ProtectedSnapshot, current: ProtectedSnapshot) -> None:
        """Delete a copy a day after its version was replaced, when no call can need it."""
        wanted = {version.digest for version in current.versions.values()}
        replaced = {version.digest for version in earlier.versions.values()} - wanted
        expired = time.time() - _SPARE_COPY_SECONDS
        with contextlib.suppress(OSError):
            for copy in (self._folder / "copies").iterdir():
                if copy.name in replaced:
                    copy.touch()
                elif copy.name not in wanted and copy.stat().st_mtime < expired:
                    copy.unlink()


class _Scan:
    def __init__(
        self, root: str, folder: Path, stamps: dict[str, int], earlier: ProtectedSnapshot
    ) -> None:
        self._root, self._copies = root, folder / "copies"
        self._earlier_stamps, self._earlier_versions = stamps, earlier.versions
        self.stamps: dict[str, int] = {}
        self.versions: dict[str, Version] = {}

    def take(self, top: str) -> None:
        """Watch a path and all that is below it."""
        pending = [top]
        while pending:
            path = pending.pop()
            if path not in (RECEIPTS_FOLDER, RUNS_FOLDER) and (version := self._version(path)):
                self.versions[path] = version
                if is_folder(version):
                    pending += [f"{path}/{name}" for name in self.names(path)]

    def search(self, protect: ProtectGlobs) -> None:
        """Watch what the globs match. A wildcard doesn't lead into other repositories."""
        pending = [""]
        while pending:
            folder = pending.pop()
            names = self.names(folder)
            if folder and ".git" in names and not protect.spells_out(folder):
                continue
            for path in (f"{folder}/{name}".lstrip("/") for name in names if name != ".git"):
                if protect.matches(path) and (version := self._version(path)):
                    self.versions[path] = version
                if protect.may_hold(path) and _is_real_folder(self._root + path):
                    pending.append(path)

    def names(self, folder: str) -> list[str]:
        self._stamp(folder)
        try:
            names = os.listdir(self._root + folder)
        except OSError:
            return []
        return [name for name in names if not name.startswith(CLUTTER)]

    def _stamp(self, path: str) -> int:
        """Stamp a path. Do so before reading it, so that a write in between shows next time."""
        if path not in self.stamps:
            try:
                status = os.lstat(self._root + path)
            except OSError:
                self.stamps[path] = _ABSENT
            else:  # Windows has no change time that a program cannot set.
                trusted = os.name != "nt" and is_settled(status)
                self.stamps[path] = hash(signature(status)) if trusted else _UNSETTLED
        return self.stamps[path]

    def _version(self, path: str) -> Version | None:
        stamp = self._stamp(path)
        unchanged = stamp not in (_ABSENT, _UNSETTLED) and stamp == self._earlier_stamps.get(path)
        if unchanged and path in self._earlier_versions:
            return self._earlier_versions[path]
        version, content = read_version(self._root + path)
        if version and content is not None and not (self._copies / version.digest).exists():
            write_atomically(self._copies / version.digest, content, mode=0o600, durable=False)
        return version


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)

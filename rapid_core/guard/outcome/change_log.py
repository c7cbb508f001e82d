"""The ledger's record of changes to protected files, and which of them still stand."""

import contextlib
import hashlib
import os
import posixpath
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rapid_core.guard.outcome import versions
from rapid_core.guard.outcome.versions import PathChange, Version, folders_above, is_folder
from rapid_core.ledger.contents import contents_of
from rapid_core.ledger.streams import ledger_of, stream_name
from rapid_core.workspace import git
from rapid_core.workspace.project import Project


@dataclass
class _Incident:
    """The agent's changes to one path. It follows their branch, and their content anywhere."""

    wanted: Version | None  # What was there before, or what the person has accepted since.
    branches: set[str | None] = field(default_factory=set)
    written: list[Version | None] = field(default_factory=list)
    had_files: bool = False

    def concerns(self, branch: str | None, version: Version | None) -> bool:
        return branch in self.branches or version in self.written


class ChangeLog:
    """The changes to the protected files of one project in one worktree, read from the ledger."""

    def __init__(self, project: Project) -> None:
        self._project, self._ledger = project, ledger_of(project)
        self._incidents: dict[str, list[_Incident]] = {}
        self._came_back: dict[str, tuple[Version | None, float]] = {}
        for event in self._ledger.read(self._stream("protected")):
            self._apply(event.kind, event.data)

    def outstanding(self, *, with_leftovers: bool = False) -> list[PathChange]:
        """List the paths that are not as they should be. This writes nothing.

        Leftovers are folders that only came with added files: worth removing, but no objection.
        """
        branch = self._branch() if self._incidents else None
        return [
            PathChange(path, incident.wanted, now)
            for path, now in self._versions_now().items()
            if (incident := self._incident(path, branch, now))
            and now != incident.wanted
            and (with_leftovers or not self._is_leftover(path, incident, now))
        ]

    def record(
        self, changes: list[PathChange], since: float, *, by_agent: bool
    ) -> list[PathChange]:
        """Record changes made after `since`, and return those that someone should hear of.

        One that undoes another is neither. One that is recorded already is still reported to
        the agent, because the hook that recorded it may have been killed before it answered.
        """
        branch = self._branch()
        unwanted, new = [], []
        for change in changes:
            version, when = self._came_back.get(change.path, (None, 0))
            incident = self._incident(change.path, branch, change.before)
            if (when >= since and change.after == version) or (
                incident and change.after == incident.wanted
            ):
                continue
            unwanted.append(change)
            if not incident or change.after != incident.written[-1]:
                new.append(change)
        if by_agent:
            self.add("changed", new)
        elif new:
            self._ledger.append(self._stream("unattributed"), "changed", self._data(new))
        return unwanted if by_agent else new

    def add(self, kind: str, changes: list[PathChange]) -> None:
        """Append an event of the kind `changed`, `accepted`, `restoring` or `back`."""
        if changes:
            event = self._ledger.append(self._stream("protected"), kind, self._data(changes))
            self._apply(kind, event.data)

    def unattributed_changes(self) -> list[PathChange]:
        """The latest change to each path that nobody could be named for."""
        events = self._ledger.read(self._stream("unattributed"))
        return list({c.path: c for event in events for c in _changes(event.data)}.values())

    def close_what_is_back(self) -> None:
        """Close the incidents whose content is back, so the person may edit those files freely."""
        branch = self._branch() if self._incidents else None
        in_use = folders_above([change.path for change in self.outstanding()])
        back = [
            PathChange(path, incident.wanted, now)
            for path, now in self._versions_now().items()
            for incident in self._incidents[path]
            if (
                now == incident.wanted
                or (path not in in_use and self._is_leftover(path, incident, now))
            )
            and (branch in incident.branches or not self._is_committed(path, incident))
        ]
        self.add("back", back)

    def _apply(self, kind: str, data: Any) -> None:
        changes = list(_changes(data))
        filled = folders_above([change.path for change in changes])
        for change in changes:
            incidents = self._incidents.setdefault(change.path, [])
            if kind == "changed":
                incident = self._incident(change.path, data["branch"], change.before)
                if incident is None:
                    incidents.append(incident := _Incident(change.before))
                incident.branches.add(data["branch"])
                incident.written.append(change.after)
                incident.had_files |= change.path in filled
            elif kind == "accepted":
                if incident := self._incident(change.path, data["branch"], change.after):
                    incident.wanted = change.after
            elif kind == "back":
                incidents[:] = [each for each in incidents if each.wanted != change.before]
                self._came_back[change.path] = (change.after, data["time"])
            if not incidents:
                del self._incidents[change.path]

    def _incident(self, path: str, branch: str | None, now: Version | None) -> _Incident | None:
        incidents = self._incidents.get(path, [])
        return next((incident for incident in incidents if incident.concerns(branch, now)), None)

    def _versions_now(self) -> dict[str, Version | None]:
        """What each path holds. One behind a symlink that replaced a folder counts as absent."""
        found: dict[str, Version | None] = {}
        for path in sorted(self._incidents):
            behind = any(x in found and not is_folder(found[x]) for x in folders_above([path]))
            found[path] = (
                None if behind else versions.read_version(f"{self._project.root}/{path}")[0]
            )
        return found

    def _is_leftover(self, path: str, incident: _Incident, now: Version | None) -> bool:
        if incident.wanted is None and is_folder(now):
            with contextlib.suppress(OSError):
                return incident.had_files or bool(os.listdir(self._project.root / path))
        return False

    def _is_committed(self, path: str, incident: _Incident) -> bool:
        """Whether the agent's content waits on a branch that is not checked out."""
        if self._project.repository is None:
            return False
        file = posixpath.normpath(self._project.prefix + path)
        names = [f"refs/heads/{name}:{file}" for name in incident.branches if name]
        blobs = git.read_objects(self._project.repository, names if file[:3] != "../" else [])
        held = {hashlib.sha256(blobs[name]).hexdigest() if name in blobs else "" for name in names}
        return bool(held - {incident.wanted.digest if incident.wanted else ""})

    def _branch(self) -> str | None:
        return git.branch(self._project.repository) if self._project.repository else None

    def _stream(self, family: str) -> str:
        repository = self._project.repository
        worktree = repository.worktree_name if repository else ""
        return stream_name(family, worktree, self._project.prefix)

    def _data(self, changes: list[PathChange]) -> dict[str, Any]:
        return {"branch": self._branch(), "time": time.time(), "changes": changes}


def _changes(data: Any) -> Iterable[PathChange]:
    for path, before, after in data["changes"]:
        yield PathChange(path, before and Version(*before), after and Version(*after))


class ProtectedChange(NamedTuple):
    """A file, symlink or empty folder that is not as it was before the agent changed it.

    Content is None where there is nothing to show: the path is absent, a folder, or too large.
    """

    change: PathChange
    before: bytes | None
    after: bytes | None

    @property
    def path(self) -> str:
        """The path from the project's root."""
        return self.change.path

    @property
    def before_mode(self) -> int | None:
        """The earlier `st_mode`; None if the path was absent."""
        return self.change.before.mode if self.change.before else None

    @property
    def after_mode(self) -> int | None:
        return self.change.after.mode if self.change.after else None


def outstanding_changes(project: Project) -> list[ProtectedChange]:
    """The changes whose content is neither back nor accepted. This writes nothing."""
    found = []
    for path, before, after in versions.without_implied_folders(ChangeLog(project).outstanding()):
        now, content = versions.read_version(str(project.root / path)) if after else (None, None)
        earlier = contents_of(project).get(before.digest) if before and before.digest else None
        found.append(ProtectedChange(PathChange(path, before, now), earlier, content))
    return found


def accept_changes(project: Project, changes: list[ProtectedChange]) -> None:
    """Record that exactly this content is accepted. A file edited since stays outstanding."""
    log = ChangeLog(project)
    for content in (change.after for change in changes):
        if content is not None:
            contents_of(project).put(content)
    standing = log.outstanding()
    above = folders_above([change.path for change in changes])
    implied = {*standing} - {*versions.without_implied_folders(standing)}
    folders = sorted(change for change in implied if change.path in above)
    log.add("accepted", [*(change.change for change in changes), *folders])
    log.close_what_is_back()

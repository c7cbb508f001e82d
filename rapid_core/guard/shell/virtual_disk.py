"""The file system as it will be, part-way through a command. Nothing here writes to it."""

import collections
import contextlib
import fnmatch
import os
import posixpath
import stat
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rapid_core.guard.shell.limits import MAX_BYTES, MAX_WORDS, Budget
from rapid_core.guard.shell.values import UNKNOWN, Stream
from rapid_core.guard.zones import Zones
from rapid_core.workspace.files import stored_size
from rapid_core.workspace.programs import from_git_bash

Kind = Literal["file", "folder", "link", "other", "absent"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
_MAX_LINKS = 40
_UNGUARDED_ENTRIES = 300
_GUARDED_ENTRIES = 4_000


class _Node(NamedTuple):
    kind: Kind
    content: Stream | None = None  # A link's target, or what the command put in a file.


class VirtualDisk:
    """The disk, under what the command has done. All but `resolve` take resolved `/` paths."""

    def __init__(self, zones: Zones, budget: Budget) -> None:
        self.zones, self._budget = zones, budget
        self._entries: dict[str, _Node] = {}
        self._made: dict[str, dict[str, None]] = {}

    def resolve(self, path: str, *, follow: bool = True) -> str:
        """Like `realpath`. Without `follow`, a final symlink is the thing meant."""
        current, pending = _root_and_names(path)
        links = 0
        while pending:
            self._budget.spend(0.1, text=current)
            name = pending.pop()
            if name == "..":
                current = os.path.dirname(current)  # It stops at a drive.
            elif name not in ("", "."):
                candidate = posixpath.join(current, name)
                target = self.target(candidate) if follow or pending else None
                if target is None or links == _MAX_LINKS:
                    current = candidate
                else:
                    current, names = _root_and_names(absolute(current, target))
                    pending += names
                    links += 1
        return current

    def kind(self, path: str) -> Kind:
        if path not in self._entries:
            try:
                kind = _KINDS.get(stat.S_IFMT(os.lstat(path).st_mode), "other")
            except (OSError, ValueError):
                kind = "absent"
            self._entries[path] = _Node(kind)
        return self._entries[path].kind

    def target(self, path: str) -> str | None:
        if self.kind(path) != "link":
            return None
        made = self._entries[path].content
        return made.text() if made else os.readlink(path)

    def put(self, path: str, kind: Kind, content: Stream | None = None) -> None:
        folder, name = posixpath.split(path)
        self._entries[path] = _Node(kind, content)
        self._made.setdefault(folder, {})[name] = None

    def pending_content(self, path: str) -> Stream | None:
        """What this same command has put in the file."""
        return self._entries[path].content if self.kind(path) == "file" else None

    def read(self, path: str) -> str:
        if written := self.pending_content(path):
            return written.text()
        if self.kind(path) != "file":
            return UNKNOWN
        size = stored_size(path)
        self._budget.spend(2 + min(size, MAX_BYTES) / 5_000)
        if size > MAX_BYTES:
            return UNKNOWN
        if size == 0:  # Empty, unless this command makes it or the kernel fills it when read.
            return "" if os.path.isfile(path) and not path.startswith("/proc/") else UNKNOWN
        with contextlib.suppress(OSError), open(path, "rb") as file:
            return os.fsdecode(file.read(size))
        return UNKNOWN

    def names(self, folder: str) -> list[str]:
        try:
            listed = os.listdir(folder) if self.kind(folder) == "folder" else []
        except (OSError, ValueError):
            listed = []
        made = self._made.get(folder, {})
        self._budget.spend(1 + (len(listed) + len(made)) / 20)
        kept = (name for name in made if self.kind(posixpath.join(folder, name)) != "absent")
        return sorted({*(name for name in listed if name not in made), *kept})

    def guarded_below(self, source: str, destination: str) -> Iterator[str]:
        """The topmost guarded paths that the tree `source` would occupy at `destination`."""
        # Breadth first, because a `**` glob can make more to search than there is time for.
        pending, spare = collections.deque([(source, destination)]), _GUARDED_ENTRIES
        while pending:
            source, destination = pending.popleft()
            self._budget.spend(0.5)
            if self.zones.zone(destination):
                yield destination
            elif spare > 0 and self.zones.leads_to_guarded(destination):
                names = self.names(source)[::-1]  # So `specs` is named before `changes`.
                spare -= len(names)
                join = posixpath.join
                pending += ((join(source, name), join(destination, name)) for name in names)

    def walk(self, folder: str) -> list[str]:
        """Relative paths below `folder`: the guarded ones, and only a sample of the rest."""
        found: list[str] = []
        spare, pending = _UNGUARDED_ENTRIES, [""]
        while pending and len(found) < _GUARDED_ENTRIES and not self._budget.low:
            parent = pending.pop()
            for name in self.names(posixpath.join(folder, parent) if parent else folder):
                relative = posixpath.join(parent, name)
                path = posixpath.join(folder, relative)
                matters = self.zones.leads_to_guarded(path)
                if name != ".git" and (matters or spare > 0):
                    spare -= not matters
                    found.append(relative)
                    pending += [relative] if self.kind(path) == "folder" else []
        return sorted(found)

    def glob(self, cwd: str, pattern: str, *, recursive: bool, hidden: bool = False) -> list[str]:
        """The matches, spelled as the pattern spells them."""
        matches = [""]
        *folders, last = pattern.split("/")
        for segment in folders:
            found = self._matches(cwd, matches, segment, recursive=recursive, hidden=hidden)
            deep = segment == "**" and recursive
            matches = (matches if deep else []) + [f"{match}/" for match in found]
        found = self._matches(cwd, matches, last, recursive=recursive, hidden=hidden)
        return sorted(match for match in found if self._exists(absolute(cwd, match)))

    def _matches(
        self, cwd: str, parents: list[str], segment: str, *, recursive: bool, hidden: bool
    ) -> list[str]:
        if not is_glob(segment):
            return [parent + segment for parent in parents]
        self._budget.spend(10 + len(segment) / 2)
        found: list[str] = []
        for parent in parents:
            if len(found) > MAX_WORDS or (found and self._budget.low):
                break
            folder = self.resolve(absolute(cwd, parent))
            deep = segment == "**" and recursive
            names = self.walk(folder) if deep else fnmatch.filter(self.names(folder), segment)
            shown = hidden or segment.startswith(".")
            found += [parent + name for name in names if shown or "/." not in f"/{name}"]
        return found[: 2 * MAX_WORDS]

    def _exists(self, path: str) -> bool:
        kind = self.kind(self.resolve(path, follow=False))
        return kind == "folder" if path.endswith("/") else kind != "absent"


def absolute(cwd: str, path: str) -> str:
    """Join a path to `cwd`, unless it begins with unknown text and so may be anywhere."""
    if path.startswith(UNKNOWN):
        return f"/{path}"
    if os.name == "nt":
        path = from_git_bash(path.replace("\\", "/"))
        if path[1:3] == ":/":
            return path
    return posixpath.join(cwd, path)


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "]" in text.partition("[")[2]


def _root_and_names(path: str) -> tuple[str, list[str]]:
    drive, rest = os.path.splitdrive(path)
    return f"{drive}/", rest.split("/")[::-1]

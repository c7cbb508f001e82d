"""Which paths are guarded, and as what."""

import contextlib
import fnmatch
import functools
import os
import posixpath
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import bracex

from rapid_core.workspace.files import STAGING_PREFIX
from rapid_core.workspace.globs import composed, matcher
from rapid_core.workspace.layout import ARCHIVE, SPECS
from rapid_core.workspace.project import CONFIG_FILE, Project, Repository

# `**` doesn't search these. They are large, and what they hold is not the project's own.
UNSEARCHED = frozenset((".git", ".tox", ".venv", "__pycache__", "node_modules"))
RAPID_FOLDER = ".rapid"
CLUTTER = (".DS_Store", STAGING_PREFIX)  # Names that begin so come and go without the agent.


def ignores_case(project: Project) -> bool:
    """Whether the project's own disk ignores case. The folders above it may be on another."""
    for file in (project.root / CONFIG_FILE, project.top / ".git"):
        with contextlib.suppress(OSError):
            return file.samefile(file.with_name(file.name.upper()))
    return False


def _fold(path: str, ignore_case: bool) -> str:
    """One spelling for all that such a disk takes for the same path."""
    return composed(path.casefold() if ignore_case else path)


@dataclass(frozen=True)
class ProtectGlobs:
    """Where the `[guard] protect` globs can match. Methods take paths relative to the project."""

    globs: tuple[str, ...]
    ignore_case: bool

    def matches(self, path: str) -> bool:
        is_near = self._could_match(path, search=False)
        return is_near and matcher(self._folded)(_fold(path, self.ignore_case))

    def may_hold(self, path: str) -> bool:
        """Whether `path`, or something below it, could match."""
        return self._could_match(path, search=True)

    def spells_out(self, folder: str) -> bool:
        """Whether a glob reaches `folder` without the help of a wildcard."""
        names = _fold(folder, self.ignore_case).split("/")
        return any(parts[: len(names)] == names[: len(parts)] for parts in self._segments)

    @functools.cached_property
    def _folded(self) -> tuple[str, ...]:
        return tuple(_fold(glob, self.ignore_case) for glob in self.globs)

    @functools.cached_property
    def _segments(self) -> list[list[str]]:
        wanted = [glob for glob in self._folded if not glob.startswith("!")]
        if self.globs and not wanted:
            wanted = ["**"]
        return [
            choice.removeprefix("./").rstrip("/").split("/")
            for glob in wanted
            for choice in (bracex.expand(glob) if "{" in glob else [glob])
        ]

    def _could_match(self, path: str, *, search: bool) -> bool:
        names = _fold(path, self.ignore_case).split("/") if path else []
        return any(_segments_match(segments, names, search=search) for segments in self._segments)


def _segments_match(segments: list[str], names: list[str], *, search: bool) -> bool:
    for index, (segment, name) in enumerate(zip(segments, names, strict=False)):
        if segment == "**":
            return not search or UNSEARCHED.isdisjoint(names[index:])
        if segment != name and (segment.isalnum() or not fnmatch.fnmatchcase(name, segment)):
            return False
    return True


class Zone(Enum):
    SPECS = auto()
    ARCHIVE = auto()
    PROTECTED = auto()
    RAPID_FILES = auto()
    LEDGER = auto()
    CACHE = auto()
    HOOK_SCRIPT = auto()
    CONFIG = auto()
    SETTINGS = auto()
    USER_FILES = auto()


class AgentSetup(NamedTuple):
    """What the guard must know of the agents. Paths are absolute, or relative to the worktree."""

    hook_folders: tuple[str, ...]
    hook_names: tuple[str, ...]  # How the names of Rapid's files in those begin.
    settings: tuple[str, ...]
    shell_prefix: str = ""  # What the person types in the agent's prompt to run a command.
    archiving_skills: str = ""  # A regular expression for the skills that rewrite approved specs.
    user_files: tuple[str, ...] = ()  # Rapid's folders outside the repository.


class GuardedPath(NamedTuple):
    zone: Zone
    path: str  # As shown to people.
    within: str = ""  # From the zone's own folder.


_IN_PROJECT = {
    SPECS: Zone.SPECS,
    ARCHIVE: Zone.ARCHIVE,
    RAPID_FOLDER: Zone.RAPID_FILES,
    CONFIG_FILE: Zone.CONFIG,
}


class Zones:
    """The guarded paths of a project, in every worktree. Methods take resolved, `/` paths.

    Nothing is looked up until a path is asked about, and most commands write none.
    """

    def __init__(self, project: Project, globs: tuple[str, ...], agent: AgentSetup) -> None:
        self.project, self._globs, self.agent = project, globs, agent
        self.root, self.top = project.root.as_posix(), project.top.as_posix()

    def zone(self, path: str) -> GuardedPath | None:
        key = self._key(path)
        for zone_root, zone in self._zone_roots:
            if (within := _below(key, zone_root)) is not None:
                return GuardedPath(zone, self._display(path), _same_end(path, within))
        for top, root in self._trees:
            if (in_tree := _below(key, self._key(top))) and in_tree.startswith(self._hook_files):
                return GuardedPath(Zone.HOOK_SCRIPT, self._display(path))
            if (relative := self._relative(path, root)) and self._protect.matches(relative):
                return GuardedPath(Zone.PROTECTED, self._display(path))
        return None

    def leads_to_guarded(self, path: str) -> bool:
        """Whether `path` is guarded or may hold something that is.

        Another worktree, taken whole, doesn't count: removing one is routine.
        """
        if self._key(path) in self._ancestors or self.zone(path):
            return True
        for _, root in self._trees:
            if (relative := self._relative(path, root)) is not None:
                return self._protect.may_hold(relative) and (root == self.root or bool(relative))
        return False

    @functools.cached_property
    def _hook_files(self) -> tuple[str, ...]:
        """How the paths of Rapid's hook files begin."""
        agent = self.agent
        return tuple(f"{f}/{name}" for f in agent.hook_folders for name in agent.hook_names)

    @functools.cached_property
    def _trees(self) -> list[tuple[str, str]]:
        """Each worktree's top and the project's root in it, the innermost first."""
        repository = self.project.repository
        tops = {self.project.top, *(_worktrees(repository) if repository else [])}
        ordered = sorted(tops, key=lambda top: -len(top.parts))
        return [(top.as_posix(), (top / self.project.prefix).as_posix()) for top in ordered]

    @functools.cached_property
    def _zone_roots(self) -> list[tuple[str, Zone]]:
        repository = self.project.repository
        cache = repository.cache_dir if repository else self.project.cache_dir
        own = {self.project.data_dir.as_posix(): Zone.LEDGER, cache.as_posix(): Zone.CACHE}
        own |= dict.fromkeys(self.agent.user_files, Zone.USER_FILES)
        others: dict[str, Zone] = {}
        for top, root in self._trees:
            (own if root == self.root else others).update(
                {posixpath.join(top, name): Zone.SETTINGS for name in self.agent.settings}
                | {posixpath.join(root, name): zone for name, zone in _IN_PROJECT.items()}
            )
        linked = {os.path.realpath(path).replace(os.sep, "/"): zone for path, zone in own.items()}
        return [(self._key(path), zone) for path, zone in (own | others | linked).items()]

    @functools.cached_property
    def _ancestors(self) -> set[str]:
        folders = self.agent.hook_folders
        scripts = [self._key(f"{top}/{folder}/*") for top, _ in self._trees for folder in folders]
        other_tops = {self._key(top) for top, root in self._trees if root != self.root}
        own_top = self._key(self.top)
        found = set()
        for path in (*scripts, *(zone_root for zone_root, _ in self._zone_roots)):
            while path != (path := posixpath.dirname(path)):
                if path in other_tops and _below(own_top, path) is None:
                    break
                found.add(path)
        return found

    @functools.cached_property
    def _protect(self) -> ProtectGlobs:
        return ProtectGlobs(self._globs, ignores_case(self.project))

    def _key(self, path: str) -> str:
        return _fold(path, self._protect.ignore_case)

    def _relative(self, path: str, folder: str) -> str | None:
        within = _below(self._key(path), self._key(folder))
        return within and _same_end(path, within)

    def _display(self, path: str) -> str:
        return self._relative(path, self.top) or path


def _below(path: str, folder: str) -> str | None:
    """`path` from `folder`, which is empty if they are the same; None if it lies outside."""
    inside = path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/")
    return path[len(folder) + 1 :] if inside else None


def _same_end(path: str, end: str) -> str:
    """As many names from the end of `path` as `end` has. Folding may have changed their length."""
    return "/".join(path.split("/")[-end.count("/") - 1 :]) if end else ""


def _worktrees(repository: Repository) -> list[Path]:
    """List the worktrees from git's pointer files, since there is no time to start git."""
    found = [repository.common_dir.parent] if repository.common_dir.name == ".git" else []
    with contextlib.suppress(OSError):
        for folder in (repository.common_dir / "worktrees").iterdir():
            with contextlib.suppress(OSError):
                pointer = os.fsdecode((folder / "gitdir").read_bytes()).strip()
                found.append(Path(os.path.normpath(folder / pointer)).parent)
    return found

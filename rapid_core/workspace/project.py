"""Finding the project, its repository and its worktrees.

Hooks do this on every tool call, so it reads git's pointer files instead of starting git.
"""

import contextlib
import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.text import inert_line

CONFIG_FILE = "rapid.toml"
BASELINE_FILE = ".rapid/baseline.json"
SIGNERS_FILE = ".rapid/allowed_signers"
RECEIPTS_FOLDER = ".rapid/receipts"
RUNS_FOLDER = ".rapid/runs"
POLICY_FILES = (CONFIG_FILE, BASELINE_FILE, SIGNERS_FILE)


class NoProject(RapidError):
    """There is no rapid.toml here or above."""


@dataclass(frozen=True)
class Repository:
    """One worktree of a git repository."""

    worktree: Path
    git_dir: Path
    common_dir: Path

    @property
    def data_dir(self) -> Path:
        """The ledger and what it keeps, shared by all worktrees."""
        return self.common_dir / "rapid"

    @property
    def cache_dir(self) -> Path:
        """This worktree's caches and session state; safe to delete."""
        return self.git_dir / "rapid-cache"

    @property
    def may_be_sparse(self) -> bool:
        """Whether this is a sparse checkout, or has been one."""
        return (self.git_dir / "info/sparse-checkout").exists()

    @property
    def worktree_name(self) -> str:
        """Git's name for a linked worktree, which survives a move; empty for the main one."""
        return "" if self.git_dir == self.common_dir else self.git_dir.name


@dataclass(frozen=True)
class Project:
    """The folder that holds a rapid.toml, in one worktree."""

    root: Path
    repository: Repository | None
    pinned_config: bytes | None = field(default=None, compare=False, repr=False)
    """The rapid.toml to follow, whatever a checkout puts in its place meanwhile."""

    @property
    def top(self) -> Path:
        """The worktree's root, or without git the project's."""
        return self.repository.worktree if self.repository else self.root

    @property
    def prefix(self) -> str:
        """What turns a project path into a repository path: `apps/api/`, or nothing."""
        return "".join(f"{part}/" for part in self.root.relative_to(self.top).parts)

    @property
    def cache_dir(self) -> Path:
        """This project's caches, logs and session state; safe to delete."""
        if self.repository:
            return self.repository.cache_dir / _short_hash(self.prefix)
        return user_folder("XDG_CACHE_HOME", ".cache") / _short_hash(str(self.root))

    @property
    def data_dir(self) -> Path:
        """Where the ledger lives."""
        if self.repository:
            return self.repository.data_dir
        return user_folder("XDG_STATE_HOME", ".local/state") / _short_hash(str(self.root))

    @property
    def ledger_dir(self) -> Path:
        return self.data_dir / "ledger"

    @property
    def results_dir(self) -> Path:
        """The results of this project's gates in this worktree."""
        worktree = self.repository.worktree_name if self.repository else ""
        return self.data_dir / "results" / _short_hash(f"{worktree}:{self.prefix}")

    def relative(self, path: Path) -> str | None:
        """`path` as the file system resolves it, from the root; None if it lies outside."""
        resolved = Path(os.path.realpath(self.root / path))
        if not resolved.is_relative_to(self.root):
            return None
        return resolved.relative_to(self.root).as_posix()


def find_project(start: Path) -> Project:
    """The nearest project at or above `start`, within its worktree."""
    folder = existing_folder(start)
    repository = find_repository(folder)
    for candidate in (folder, *folder.parents):
        if (candidate / CONFIG_FILE).exists():
            return Project(candidate, repository)
        if repository and repository.may_be_sparse:
            from rapid_core.workspace import sparse

            sparse.require_checked_out(Project(candidate, repository), CONFIG_FILE)
        if repository and candidate == repository.worktree:
            break
    raise NoProject(
        f"There is no {CONFIG_FILE} in {folder} or above it.",
        "Run `rapid init` in the project's folder, or name that folder with -C.",
    )


def folder_as_project(path: Path) -> Project:
    """The project whose root is this folder, whether or not it has a rapid.toml."""
    folder = existing_folder(path)
    return Project(folder, find_repository(folder))


def existing_folder(path: Path) -> Path:
    folder = Path(os.path.realpath(path))
    if not folder.is_dir():
        raise RapidError(f"{path} is not a folder.", "Name a folder that exists.")
    return folder


def find_repository(folder: Path) -> Repository | None:
    """The worktree that holds `folder`, which must be a resolved path."""
    for candidate in (folder, *folder.parents):
        git_dir = candidate / ".git"
        if git_dir.is_file():
            git_dir = _follow(git_dir, label="gitdir:")
        if (git_dir / "HEAD").exists():
            pointer = git_dir / "commondir"
            return Repository(candidate, git_dir, _follow(pointer) if pointer.exists() else git_dir)
    return None


def _follow(pointer: Path, label: str = "") -> Path:
    target = os.fsdecode(pointer.read_bytes()).removeprefix(label).strip()
    return Path(os.path.realpath(pointer.parent / target))


def user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "rapid"


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def find_project_or_folder(directory: Path) -> Project:
    """The project at or above `directory`; failing that, one there whose rapid.toml is gone."""
    folder = Path(os.path.realpath(directory))
    if folder.is_dir():
        with contextlib.suppress(RapidError):
            return find_project(folder)
    return Project(folder, find_repository(folder))


def project_in_worktree(project: Project, path: Path) -> Project:
    """`project` in the worktree that holds `path`; unchanged if none of its worktrees does.

    This starts no git. The other worktree's branch may have no rapid.toml.
    """
    found = project.repository and worktree_holding(project.repository, path)
    return Project(found.worktree / project.prefix, found) if found else project


def path_to_check(project: Project, path: Path) -> str:
    """The absolute path. One outside the worktree is refused, or it would seem to pass."""
    location = Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))
    holder = project_in_worktree(project, location.parent if location.is_symlink() else location)
    if holder != project or not location.is_relative_to(project.top):
        raise RapidError(
            f"{inert_line(str(path))} is outside the worktree {project.top}.",
            "Name a file of this project, or name its project: -C, or `directory` over MCP.",
        )
    return str(location)


def worktree_holding(repository: Repository, path: Path) -> Repository | None:
    """The worktree of this repository that holds `path`, also inside a nested repository."""
    resolved = Path(os.path.realpath(path))
    for folder in (resolved, *resolved.parents):
        found = find_repository(folder) if os.path.lexists(folder / ".git") else None
        if found and found.common_dir == repository.common_dir:
            return found
    return None

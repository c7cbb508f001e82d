"""Taking snapshots. This writes no git object and never alters the index, refs or stash."""

import contextlib
import hashlib
import os
import re
import shutil
import stat
import time
from pathlib import Path
from typing import Any

from rapid_core.workspace import cache, git, listing
from rapid_core.workspace.files import STAGING_PREFIX
from rapid_core.workspace.git import Index
from rapid_core.workspace.identity import is_settled, signature, signature_of
from rapid_core.workspace.listing import EXECUTABLE, FILE, SUBMODULE, SYMLINK, Entry, Snapshot
from rapid_core.workspace.project import Project, Repository, find_repository

# A sandbox mounts empty files over these names for as long as a command runs.
_PLACEHOLDER = re.compile(
    rb"(?:\A|/)\.(?:bashrc|bash_profile|zshrc|zprofile|profile|gitconfig|gitmodules|ripgreprc"
    rb"|mcp\.json|idea|vscode|claude(?:/[^/]+)?)\Z"
)
_ATTEMPTS = 4
_in_memory: dict[Path, Any] = {}
# With no ignore rules to ask, skip the usual homes of dependencies and build output.
_SKIPPED = frozenset(("__pycache__", "build", "dist", "node_modules", "target", "venv"))


def take_snapshot(project: Project, *, read_only: bool = False) -> Snapshot:
    """Every tracked file, and every untracked one that git doesn't ignore, as it is now.

    With `read_only`, not even a cache is written.
    """
    if uses_git(project):
        assert project.repository
        return _worktree_snapshot(project.repository, read_only)
    return folder_snapshot(project.top)


def uses_git(project: Project) -> bool:
    """Whether snapshots hold git's object ids, rather than a plain folder's file metadata."""
    return project.repository is not None and shutil.which("git") is not None


def commit_snapshot(repository: Repository, commit: str | None) -> Snapshot:
    """The content of a commit; None stands for the time before the first one."""
    if commit is None:
        return Snapshot()
    return listing.without_receipts(git.list_tree(repository.worktree, commit).records)


def left_out_paths(repository: Repository) -> bytes:
    """The paths that a sparse checkout leaves out, each between two NULs."""
    if not repository.may_be_sparse:
        return b""
    return _index(repository, signature_of(repository.git_dir / "index"), read_only=True).left_out


def _worktree_snapshot(repository: Repository, read_only: bool) -> Snapshot:
    """Take a snapshot, again if the index is rewritten or a file vanishes meanwhile."""
    index_file = repository.git_dir / "index"
    for attempts_left in reversed(range(_ATTEMPTS)):
        version, began = signature_of(index_file), time.time_ns()
        finish_status = git.start_status(repository.worktree)
        try:
            index = _index(repository, version, read_only)
        finally:
            report = finish_status()
        try:
            changes = _changes(repository, index, report, read_only)
        except (git.GitError, FileNotFoundError):
            if attempts_left:
                continue
            raise
        if signature_of(index_file) == version:
            ignored = tuple(os.fsdecode(path) for path, code in report.items() if code == b"!!")
            records = index.snapshot.with_changes(changes).records
            nested = _nested_repositories(repository, report)
            uncommitted = tuple(path for path, code in report.items() if code != b"!!")
            unstaged = tuple(changes)
            return Snapshot(records, ignored, nested, index.left_out, unstaged, uncommitted, began)
    raise git.GitError("Git's index keeps changing.", "Let the other git command end, then retry.")


def _nested_repositories(repository: Repository, report: dict[bytes, bytes]) -> tuple[str, ...]:
    """The untracked folders that are other repositories, and not this one's own worktrees."""
    folders = (os.fsdecode(p) for p, code in report.items() if code == b"??" and p.endswith(b"/"))
    return tuple(
        folder
        for folder in folders
        if (inner := find_repository(repository.worktree / folder))
        and inner.common_dir != repository.common_dir
    )


def _index(repository: Repository, version: object, read_only: bool) -> Index:
    """The index. Keeping it for one git also spares a hook the check of git's version."""
    file, key = repository.cache_dir / "index", (version, git.program_signature())
    for recall in (_in_memory.get, cache.load):
        if (kept := recall(file)) and kept[0] == key:
            _in_memory[file] = kept
            return Index(Snapshot(kept[1]), *kept[2:])
    index = git.read_index(repository)
    if index.lasting and signature_of(repository.git_dir / "index") == version:
        _remember(file, (key, index.snapshot.records, *index[1:]), read_only)
    return index


def _changes(
    repository: Repository, index: Index, report: dict[bytes, bytes], read_only: bool
) -> dict[bytes, Entry | None]:
    """How the files differ from the index."""
    changes: dict[bytes, Entry | None] = {}
    differing = {path: code for path, code in report.items() if code[1:] not in (b" ", b"!")}
    files: dict[bytes, os.stat_result] = {}
    unwatched = [*index.unwatched, *_appeared(repository, index)]
    for path, code in (dict.fromkeys(unwatched, b" M") | differing).items():
        if listing.is_receipt(path) or path.endswith(
            b"/"
        ):  # Git lists a nested repository as a folder.
            continue
        changes[path] = None
        location = repository.worktree / os.fsdecode(path)
        if code == b" D" or not os.path.lexists(location):
            continue
        status = location.lstat()
        if stat.S_ISLNK(status.st_mode):
            target = os.fsencode(os.readlink(location))
            changes[path] = Entry(SYMLINK, git.hash_content(repository.worktree, target))
        elif stat.S_ISDIR(status.st_mode):
            changes[path] = _submodule(location, index.snapshot.get(os.fsdecode(path)), read_only)
        elif stat.S_ISREG(status.st_mode) and not (code == b"??" and _is_transient(path, status)):
            files[path] = status
    ids, modes = _object_ids(repository, index, files, read_only), _modes(repository, index, files)
    return changes | {path: Entry(modes[path], ids[path]) for path in files}


def _appeared(repository: Repository, index: Index) -> list[bytes]:
    """The files that are there although a sparse checkout leaves them out, unnoticed by git."""
    top = os.fsencode(repository.worktree) + b"/"
    folders = (paths for folder, paths in index.if_present.items() if os.path.isdir(top + folder))
    return [path for paths in folders for path in paths if os.path.lexists(top + path)]


def _is_transient(path: bytes, status: os.stat_result) -> bool:
    placeholder = status.st_size == 0 and _PLACEHOLDER.search(path)
    return bool(placeholder or re.search(rb"%b[0-9a-f]{12}\Z" % STAGING_PREFIX.encode(), path))


def _submodule(folder: Path, staged: Entry | None, read_only: bool) -> Entry | None:
    if staged is None or staged.mode != SUBMODULE:
        return None
    inner = find_repository(folder)
    if inner is None or inner.worktree != folder:  # Not checked out.
        return staged
    head, content = git.commit_id(inner, "HEAD"), _worktree_snapshot(inner, read_only)
    if head and content == commit_snapshot(inner, head):
        return Entry(SUBMODULE, head)
    return Entry(SUBMODULE, f"{head}+{hashlib.sha256(content.records).hexdigest()}")


def _modes(
    repository: Repository, index: Index, files: dict[bytes, os.stat_result]
) -> dict[bytes, str]:
    on_disk = {p: EXECUTABLE if s.st_mode & stat.S_IXUSR else FILE for p, s in files.items()}
    entries = {path: index.snapshot.get(os.fsdecode(path)) for path in files}
    staged = {p: EXECUTABLE if e and e.mode == EXECUTABLE else FILE for p, e in entries.items()}
    ignores_bit = on_disk != staged and _is_off(repository, "core.fileMode")
    modes = staged if ignores_bit else on_disk
    links = [path for path, entry in entries.items() if entry and entry.mode == SYMLINK]
    if links and _is_off(repository, "core.symlinks"):  # Then a plain file stands for each.
        modes |= dict.fromkeys(links, SYMLINK)
    return modes


def _is_off(repository: Repository, key: str) -> bool:
    return git.setting(repository, key, kind="bool") == "false"


def _object_ids(
    repository: Repository, index: Index, files: dict[bytes, os.stat_result], read_only: bool
) -> dict[bytes, str]:
    """The files' object ids. A file is read again only once its metadata has changed."""
    if not files:
        return {}
    file = repository.cache_dir / "object-ids"
    known = _in_memory.get(file) or cache.load(file) or {}
    keys = {path: (path, signature(status)) for path, status in files.items()}
    ids = {path: known[key] for path, key in keys.items() if key in known}
    if unread := [path for path in files if path not in ids]:
        settled = [path for path, status in files.items() if is_settled(status)]
        ids |= git.hash_files(
            repository.worktree, unread, lambda p: bool(index.snapshot.get(os.fsdecode(p)))
        )
        _remember(file, {keys[path]: ids[path] for path in settled}, read_only)
    return ids


def _remember(file: Path, value: object, read_only: bool) -> None:
    _in_memory[file] = value
    if not read_only:
        cache.store(file, value)


def folder_snapshot(top: Path) -> Snapshot:
    began = time.time_ns()
    entries: dict[bytes, Entry | None] = {}
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [s for s in subfolders if not is_skipped_folder(s)]
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(top).parts)
        for name in names:
            if not _is_hidden(name):
                with contextlib.suppress(FileNotFoundError):
                    facts = signature(os.lstat(os.path.join(folder, name)))
                    entries[os.fsencode(prefix + name)] = Entry(FILE, "-".join(map(str, facts)))
    return Snapshot(Snapshot().with_changes(entries).records, taken_at=began)


def is_skipped_folder(name: str) -> bool:
    return name in _SKIPPED or _is_hidden(name)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") and name != ".rapid"

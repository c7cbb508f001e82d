"""The gates that this person has accepted, which alone the hooks in their own settings run.

The record is outside every repository. It is found by a random id in `.git`, so that another
clone in the same place inherits nothing, and git brings no part of it.
"""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from rapid_core.workspace.files import stored_size, write_atomically
from rapid_core.workspace.project import CONFIG_FILE, Project, Repository, user_folder

CLONE_ID = "clone-id"
Digests = dict[str, str]
"""One version of a project's gates: each one's digest, by its name."""
Trusted = dict[str, list[Digests]]
"""The accepted versions of each project in a clone, by the project's prefix."""

_MOST_VERSIONS = 50


def store_folder() -> Path:
    return user_folder("XDG_STATE_HOME", ".local/state") / "trusted"


def load_trusted(project: Project, store: Path) -> Trusted:
    """What is accepted in this project's clone. A record that cannot be read grants nothing."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if file := _record_file(project, store):
            return dict(json.loads(file.read_bytes())["projects"])
    return {}


def save_trusted(project: Project, trusted: Trusted) -> None:
    if project.repository and not stored_size(project.data_dir / CLONE_ID):
        write_atomically(project.data_dir / CLONE_ID, f"{os.urandom(16).hex()}\n".encode())
    file = _record_file(project, store_folder())
    assert file
    if not trusted:
        file.unlink(missing_ok=True)
        return
    projects = {prefix: versions[-_MOST_VERSIONS:] for prefix, versions in trusted.items()}
    record = {"version": 1, "folder": str(project.top), "projects": projects}
    write_atomically(file, f"{json.dumps(record, indent=2)}\n".encode(), mode=0o600)


def read_config(project: Project) -> bytes:
    """The project's rapid.toml; nothing if that is a link to a device or the like."""
    file = project.root / CONFIG_FILE
    return file.read_bytes() if stored_size(file) else b""


def gate_digests(project: Project, content: bytes) -> Digests:
    """Each digest covers all of a gate's keys, but no comment or layout. Only gates run code."""
    from rapid_core.config.toml_file import decode, parse_toml

    file = str(project.root / CONFIG_FILE)
    gates = parse_toml(decode(content, file), file).get("gates", {})
    return {
        name: hashlib.sha256(json.dumps(gate, sort_keys=True, default=str).encode()).hexdigest()
        for name, gate in (gates if isinstance(gates, dict) else {"": gates}).items()
    }


def _record_file(project: Project, store: Path) -> Path | None:
    key = os.fsencode(project.top)
    if repository := project.repository:
        if not stored_size(id_file := repository.data_dir / CLONE_ID):
            return None
        key = id_file.read_bytes() + (b"" if _is_part_of_clone(repository) else key)
    return store / f"{hashlib.sha256(key).hexdigest()[:32]}.json"


def _is_part_of_clone(repository: Repository) -> bool:
    """Whether the clone knows this folder. An unpacked archive can point its `.git` anywhere."""
    dot_git = repository.worktree / ".git"
    if repository.common_dir == dot_git:
        return not dot_git.is_symlink()
    if repository.git_dir.parent != repository.common_dir / "worktrees":
        return False
    pointer = os.fsdecode((repository.git_dir / "gitdir").read_bytes()).strip()
    return Path(os.path.realpath(repository.git_dir / pointer)) == dot_git

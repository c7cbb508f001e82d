"""Running git, so that it never touches the user's index and never prompts; and its settings."""

import os
import subprocess
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.workspace.project import Repository

# Git sets these for its own hooks; inherited, they would point us at another index or tree.
LOCATING_VARIABLES = frozenset(
    ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE")
)
_SETTINGS = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}


class GitError(RapidError):
    """Git is missing, or refused."""


def run(folder: Path, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
    """Git's output. An exit code outside `ok` is a GitError."""
    return finish(start(folder, *args), stdin=stdin, ok=ok)


def text(folder: Path, *args: str, ok: tuple[int, ...] = (0,)) -> str:
    return os.fsdecode(run(folder, *args, ok=ok)).strip()


def lines(folder: Path, *args: str, ok: tuple[int, ...] = (0,)) -> list[str]:
    return os.fsdecode(run(folder, *args, ok=ok)).split("\n")[:-1]


def fields(folder: Path, *args: str) -> list[str]:
    """The output of a command that was given `-z`."""
    return os.fsdecode(run(folder, *args)).split("\0")[:-1]


def start(folder: Path, *args: str) -> "subprocess.Popen[bytes]":
    """Begin a command that `finish` will collect, so that several can overlap."""
    env = {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES}
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            ["git", "-C", folder, *args], env=env | _SETTINGS, stdin=pipe, stdout=pipe, stderr=pipe
        )
    except FileNotFoundError:
        raise GitError("git is not on PATH.", "Install git, or add it to PATH.") from None


def finish(
    process: "subprocess.Popen[bytes]", *, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
) -> bytes:
    output, errors = process.communicate(stdin)
    if process.returncode not in ok:
        said = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
        raise GitError(f"git failed: {said}", "Fix what git reports, then try again.")
    return output


def setting(repository: Repository, key: str, *, kind: str | None = None) -> str:
    """A value of git's configuration, or nothing. `kind` is a --type, such as `bool`."""
    typed = [f"--type={kind}"] if kind else []
    return text(repository.worktree, "config", *typed, "--get", key, ok=(0, 1))


def set_setting(repository: Repository, key: str, value: str) -> None:
    """Set a value in the repository's own configuration."""
    run(repository.worktree, "config", "--local", key, value)

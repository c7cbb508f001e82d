"""Running git, so that it never touches the index, never prompts, and answers everyone alike.

The user's settings still say what the content is: ignore rules, filters and line endings.
"""

import functools
import os
import re
import subprocess
from collections.abc import Hashable
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import Repository

MINIMUM_VERSION = (2, 30)  # For `fetch --stdin` and `rev-parse --end-of-options`.

# Git sets these for its own hooks; inherited, they would point us at another index or tree.
LOCATING_VARIABLES = frozenset(
    ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE")
)
# Of git's other variables, only those that say where things are and how to reach a remote pass.
_DROPPED_VARIABLE = re.compile(
    r"GIT_(?!CONFIG_|EXEC_PATH|ATTR_NOSYSTEM|\w*OBJECT_DIRECTOR|SSH|SSL_|HTTP_|PROXY_|ASKPASS|LFS_"
    r"|ALLOW_PROTOCOL|NO_LAZY_FETCH)"
)
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_SETTINGS = (
    # These could make git overlook a change.
    "core.fsmonitor=",
    "core.untrackedCache=false",
    "core.trustctime=true",
    "core.checkStat=default",
    # These reach `status` and `log`, the only commands we use that are not plumbing.
    f"diff.orderFile={os.devnull}",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
)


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


def start(folder: Path, *args: str, alone: bool = False) -> "subprocess.Popen[bytes]":
    """Begin a command that `finish` will collect, so that several can overlap.

    With `alone`, git reads no configuration and no attributes, and finds no repository.
    """
    env = {name: value for name, value in os.environ.items() if not _DROPPED_VARIABLE.match(name)}
    if alone:
        env = {name: value for name, value in env.items() if not name.startswith("GIT_CONFIG_")}
        env |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "GIT_DIR"), str(folder))
        env |= dict.fromkeys(("GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"), "1")
    if not (program := find_program("git")):
        raise GitError("git is not on PATH.", "Install git, or add it to PATH.")
    command = [program, "-C", str(folder), *(word for s in _SETTINGS for word in ("-c", s)), *args]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=env | _VARIABLES, stdin=pipe, stdout=pipe, stderr=pipe)


def finish(
    process: "subprocess.Popen[bytes]", *, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
) -> bytes:
    output, errors = process.communicate(stdin)
    if process.returncode not in ok:
        require_version()
        said = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
        raise GitError(f"git failed: {said}", "Fix what git reports, then try again.")
    return output


def program_signature() -> Hashable:
    """Differs whenever another git is on PATH, without starting it."""
    program = find_program("git")
    return program and signature_of(Path(program))


def require_version() -> tuple[int, ...]:
    """Git's major and minor version, which must not be older than Rapid needs."""
    version = _version(program_signature())
    if version < MINIMUM_VERSION:
        found, needed = (".".join(map(str, each)) for each in (version, MINIMUM_VERSION))
        raise RapidError(
            f"Rapid needs git {needed} or later, and {find_program('git')} is {found}.",
            "Upgrade git, or put a newer one first on PATH.",
        )
    return version


@functools.lru_cache(maxsize=1)
def _version(_program: Hashable) -> tuple[int, ...]:
    said, _ = start(Path(os.sep), "version").communicate()
    found = re.search(rb"(\d+)\.(\d+)", said)
    return tuple(map(int, found.groups())) if found else MINIMUM_VERSION


def setting(repository: Repository, key: str, *, kind: str | None = None) -> str:
    """A value of git's configuration, or nothing. `kind` is a --type, such as `bool`."""
    typed = [f"--type={kind}"] if kind else []
    return text(repository.worktree, "config", *typed, "--get", key, ok=(0, 1))


def set_setting(repository: Repository, key: str, value: str) -> None:
    """Set a value in the repository's own configuration."""
    run(repository.worktree, "config", "--local", key, value)

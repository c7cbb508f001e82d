"""Git's configuration."""

from rapid_core.workspace.git.process import run, text
from rapid_core.workspace.project import Repository


def setting(repository: Repository, key: str, *, kind: str | None = None) -> str:
    """A value of git's configuration, or nothing. `kind` is a --type, such as `bool`."""
    typed = [f"--type={kind}"] if kind else []
    return text(repository.worktree, "config", *typed, "--get", key, ok=(0, 1))


def set_setting(repository: Repository, key: str, value: str) -> None:
    """Set a value in the repository's own configuration."""
    run(repository.worktree, "config", "--local", key, value)

"""The history of one path."""

from rapid_core.workspace.git.process import lines
from rapid_core.workspace.project import Repository


def commits_touching(repository: Repository, since: str, path: str) -> list[str]:
    """The commits of HEAD that `since` lacks and that change the path, newest first."""
    return lines(repository.worktree, "rev-list", "--full-history", "HEAD", f"^{since}", "--", path)

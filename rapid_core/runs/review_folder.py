"""Where a review in an editor keeps its drafts, viewed marks and last probe."""

from pathlib import Path

from rapid_core.workspace.project import Project


def review_folder(project: Project) -> Path:
    """One for each project and worktree."""
    return project.results_dir / "review"

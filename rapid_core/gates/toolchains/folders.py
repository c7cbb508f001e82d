"""The folders in which a project's tools may be installed."""

from pathlib import Path

from rapid_core.workspace.project import Project, Repository


def enclosing_folders(project: Project) -> list[Path]:
    """The project's folder, then each one above it, up to the top of its worktree."""
    depth = len(project.root.parts) - len(project.top.parts)
    return [project.root, *project.root.parents[:depth]]


def main_checkout(project: Project) -> Project | None:
    """The same project in the main checkout, when `project` is in a linked worktree."""
    repository = project.repository
    if not repository or not repository.worktree_name or repository.common_dir.name != ".git":
        return None
    git_dir = repository.common_dir
    return Project(git_dir.parent / project.prefix, Repository(git_dir.parent, git_dir, git_dir))

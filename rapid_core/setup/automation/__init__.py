"""What a project's CI and tasks run, read from their files without running anything."""

from rapid_core.setup.automation.step import Step
from rapid_core.setup.project_files import ProjectFiles


def project_steps(files: ProjectFiles) -> list[Step]:
    """The repository's steps, those of its CI first, with their folders given from the project."""
    return []

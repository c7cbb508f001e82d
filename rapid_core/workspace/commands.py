"""Spelling `rapid` commands for a person to type."""

import os
import shlex
import subprocess

from rapid_core.workspace.project import Project


def spell_command(project: Project, *words: str) -> str:
    """A person's other terminal is usually at the main checkout's root, so say where else."""
    elsewhere = project.prefix or (project.repository and project.repository.worktree_name)
    argv = ["rapid", *words, *(["-C", str(project.root)] if elsewhere else [])]
    return subprocess.list2cmdline(argv) if os.name == "nt" else shlex.join(argv)

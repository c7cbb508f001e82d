"""Spelling `rapid` commands for a person to type."""

import os
import shlex
import subprocess

from rapid_core.workspace.project import Project


def spell_command(project: Project, *words: str) -> str:
    """The command line, with `-C` unless the project is at the main checkout's root."""
    elsewhere = project.prefix or (project.repository and project.repository.worktree_name)
    argv = ["rapid", *words, *(["-C", str(project.root)] if elsewhere else [])]
    return subprocess.list2cmdline(argv) if os.name == "nt" else shlex.join(argv)

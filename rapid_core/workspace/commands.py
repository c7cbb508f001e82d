"""Spelling `rapid` commands for a person to type."""

import re
import shlex
import sys

from rapid_core.workspace.project import Project


def spell_command(project: Project, *words: str) -> str:
    """The command line, with `-C` unless the project is at the main checkout's root."""
    elsewhere = project.prefix or (project.repository and project.repository.worktree_name)
    argv = ["rapid", *words, *(["-C", project.root.as_posix()] if elsewhere else [])]
    return " ".join(map(_quote_for_windows if sys.platform == "win32" else shlex.quote, argv))


def _quote_for_windows(word: str) -> str:
    """Git Bash, PowerShell and cmd.exe all read double quotes. The first two expand in them."""
    if re.search(r'[$`"]', word):
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w./:-]+", word) else f'"{word}"'

"""Searching the working files."""

from collections.abc import Iterable
from pathlib import Path

from rapid_core.workspace.git.process import run


def is_mentioned(folder: Path, pattern: str, *, outside: Iterable[str]) -> bool:
    """Whether a text file that git doesn't ignore matches an extended regular expression.

    `outside` holds globs of the files to leave out.
    """
    search = ("grep", "--untracked", "--no-recurse-submodules", "-I", "-l", "-E", "-e", pattern)
    excluded = (f":(exclude,glob){glob}" for glob in outside)
    return bool(run(folder, "--no-literal-pathspecs", *search, "--", ".", *excluded, ok=(0, 1)))

"""Having git ignore what gates write, since a gate that changes the content never passes."""

import os
import re
from collections.abc import Iterable, Sequence

from rapid_core.workspace import git
from rapid_core.workspace.files import read_if_present, write_atomically
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import uses_git

_OUTPUT = re.compile(
    r"(?P<anywhere>(?:^|(?<=/))(?:__pycache__|node_modules|\.hypothesis|\.nyc_output|\.gradle)/)"
    r"|(?:^|/)(?:_?build|coverage|dist|htmlcov|target|test-results|[^/]+\.egg-info)/"
    r"|(?:^|/)(?:\.coverage|\.eslintcache|coverage\.(?:xml|json|out)|junit\.xml|lcov\.info"
    r"|[^/]+\.(?:tsbuildinfo|log))$"
)


def ignore_line_for(path: str, sources: Sequence[str]) -> str | None:
    """The .gitignore line for a file that a gate wrote, if it is a tool's usual output.

    A line that would also hide any of the `sources` is never given.
    """
    found = _OUTPUT.search(path)
    if found is None or path.startswith("../") or "\n" in path:
        return None
    place = path[: found.end()]
    if any(s.startswith(place) if place.endswith("/") else s == place for s in sources):
        return None
    return found["anywhere"] or "/" + re.sub(r"[][*?\\]", r"\\\g<0>", place)


def missing_ignore_lines(project: Project, folders: Iterable[str]) -> list[str]:
    """Those of these .gitignore lines, each for a folder, that a fresh clone would have need of."""
    return [line for line in folders if uses_git(project) and not _is_ignored(project, line)]


def add_ignore_lines(project: Project, lines: Sequence[str]) -> None:
    if not lines:
        return
    file = project.root / ".gitignore"
    old = read_if_present(file) or b""
    ending = b"\r\n" if b"\r\n" in old else b"\n"
    opening = ending if old and not old.endswith(b"\n") else b""
    write_atomically(file, old + opening + b"".join(os.fsencode(line) + ending for line in lines))


def _is_ignored(project: Project, line: str) -> bool:
    folder = line.strip("/")
    if (project.root / folder).is_symlink():  # Git never looks inside one.
        return True
    probe = f"{folder}/{'probe.pyc' if folder == '__pycache__' else 'probe'}"
    rule = git.ignore_rule(project.root, probe)
    # mypy ignores its own cache only as it ends, too late for a gate that overlaps its first run.
    return bool(rule) and ".mypy_cache/.gitignore" not in rule

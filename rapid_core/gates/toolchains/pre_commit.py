"""Finding a tool that pre-commit or prek has installed for one of the project's hooks."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rapid_core.gates.toolchains.folders import enclosing_folders
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import Project

CONFIG = ".pre-commit-config.yaml"
# These read the project's packages. Without them, they would pass what they cannot see.
_NEEDS_PACKAGES = re.compile(
    r"d?mypy|(?:based)?pyright|ty|pyrefly|zuban|pylint|deptry|pytest|python\S*|node|tsc|eslint"
)


class _Hook(NamedTuple):
    name: str
    repository: str
    revision: str
    dependencies: list[str]


def can_borrow(program: str) -> bool:
    """Whether a hook's copy of this tool finds what the project's own would."""
    return not _NEEDS_PACKAGES.fullmatch(program)


def find_config(project: Project) -> Path | None:
    return next(filter(os.path.isfile, (f / CONFIG for f in enclosing_folders(project))), None)


def program_folders(config: Path, programs: Iterable[str]) -> list[Path]:
    """Where the hooks that are named after these tools have them, in the pinned revision."""
    wanted = list(filter(can_borrow, programs))
    return [
        folder
        for hook in (_hooks(config) if wanted else ())
        for program in wanted
        if f"{hook.name}-".startswith(f"{program}-")
        for environment in (*_of_pre_commit(hook), *_of_prek(hook))
        for folder in (environment / "bin", environment / "Scripts")
        if find_program(program, [str(folder)])
    ]


def _hooks(config: Path) -> Iterator[_Hook]:
    from rapid_core.specs.yaml12 import load

    with contextlib.suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
        settings: Any = load(config.read_text("utf-8-sig"))
        for repo in settings["repos"]:
            for hook in repo["hooks"]:
                name = hook.get("entry", hook["id"]).split()[0]
                more = list(map(str, hook.get("additional_dependencies", ())))
                yield _Hook(name, str(repo["repo"]), str(repo.get("rev", "")), more)


def _cache(variable: str, name: str) -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), name)
    if name == "prek" and os.name == "nt":
        usual = Path(os.environ.get("LOCALAPPDATA", ""), name)
    return Path(os.environ.get(variable) or usual)


def _of_pre_commit(hook: _Hook) -> list[Path]:
    """Its index has a clone for each repository and list of dependencies."""
    import sqlite3

    index = _cache("PRE_COMMIT_HOME", "pre-commit").absolute() / "db.db"
    key = f"{hook.repository}:{','.join(hook.dependencies)}".removesuffix(":")
    query = "SELECT path FROM repos WHERE repo = ? AND (ref = ? OR ? = '')"
    try:
        with contextlib.closing(sqlite3.connect(f"{index.as_uri()}?mode=ro", uri=True)) as db:
            clones = db.execute(query, (key, hook.revision, hook.revision)).fetchall()
    except sqlite3.Error:
        return []
    marks = (mark for (clone,) in clones for mark in Path(clone).glob("*/.install_state_v1"))
    return sorted(mark.parent for mark in marks)


def _of_prek(hook: _Hook) -> Iterator[Path]:
    origin = {"url": hook.repository, "rev": hook.revision} if hook.revision else None
    for mark in sorted(_cache("PREK_HOME", "prek").glob("hooks/*/.prek-hook.json")):
        with contextlib.suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            made = json.loads(mark.read_bytes())
            if (made.get("repo"), set(made["dependencies"])) == (origin, set(hook.dependencies)):
                yield mark.parent

"""What detection knows of a project, and what it proposes."""

import contextlib
import fnmatch
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

_AUTOMATION = (
    *("Makefile", "[Jj]ustfile", "Taskfile.y*ml", "tox.ini", "tox.toml", "noxfile.py"),
    *(".pre-commit-config.yaml", "lefthook.yml", ".gitlab-ci.yml", ".github/workflows/*"),
)


@dataclass(frozen=True)
class ProjectFiles:
    files: Mapping[str, str]
    """The project's files, and as `../name` those of each folder above it in the repository.
    Manifests and settings come with their text, and the rest with none."""
    is_installed: Callable[[str], bool]

    def matching(self, *patterns: str) -> list[str]:
        """The project's own files that match. A `*` also matches `/`."""
        wanted = re.compile("|".join(map(fnmatch.translate, patterns)))
        return sorted(p for p in self.files if wanted.match(p) and not p.startswith("../"))

    def nearby(self, *patterns: str) -> list[str]:
        """The files that match, here or in a folder above, nearest first."""
        wanted = re.compile("|".join(map(fnmatch.translate, patterns)))
        found = (
            path
            for path in self.files
            if wanted.match(name := path.replace("../", ""))
            and any(name.count("/") == pattern.count("/") for pattern in patterns)
        )
        return sorted(found, key=lambda path: (path.count("../"), path))

    def text(self, *patterns: str) -> str:
        """The text of the nearby files that match, without their comment lines."""
        joined = "\n".join(self.files[path] for path in self.nearby(*patterns))
        return re.sub(r"(?m)^\s*#.*", "", joined)

    def toml(self, path: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError):
            return tomllib.loads(self.files.get(path, ""))
        return {}

    def automation(self) -> str:
        """What the project's task runners, commit hooks and CI run."""
        return self.text(*_AUTOMATION)


@dataclass(frozen=True)
class Proposal:
    """A gate, with the comment that explains it."""

    name: str
    about: str
    command: Sequence[str] = ()
    uses: str | None = None
    match: Sequence[str] = ()
    """The files whose edit runs it. With none, it waits for the end of the turn."""
    full: Sequence[str] = ()
    narrowed: Sequence[str] = ()
    parallel: bool = True
    env: Mapping[str, str] = field(default_factory=dict)
    builds: bool = False
    """Whether its first run fills a cache, and so says little of how long it takes."""
    fatal_exits: Sequence[int] = ()
    """Exit codes with which the tool gives up. To baseline those would hide all later findings."""
    on_edit: bool = True
    enabled: bool = True
    signoff_only: bool = False
    timeout: int | None = None
    remark: str = ""
    """What trying it showed."""

    @property
    def runs_on_edit(self) -> bool:
        return self.on_edit and bool(self.match)


@dataclass(frozen=True)
class Stack:
    """One language of the project, and its gates."""

    language: str
    manager: str
    install: str
    """What to do when a tool is missing, as a sentence without its full stop."""
    gates: Sequence[Proposal]
    outputs: Sequence[str] = ()
    """What its tools write, as .gitignore lines."""


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table below `keys`, or an empty one: manifests come in any shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}

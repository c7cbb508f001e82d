"""A project's files as values, so that detecting its tools is a pure function."""

import contextlib
import fnmatch
import os
import re
import shutil
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rapid_core.gates.environment import project_environment
from rapid_core.gates.toolchains.folders import enclosing_folders
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

_SETTINGS_FOLDERS = (".", ".github/workflows", "requirements")
_NESTED_SETTINGS = re.compile(r"(?:tsconfig[^/]*|/package)\.json$")
_LARGEST_SETTINGS = 500_000
_AUTOMATION = (
    *("Makefile", "[Jj]ustfile", "Taskfile.y*ml", "tox.ini", "tox.toml", "noxfile.py"),
    *(".pre-commit-config.yaml", "lefthook.yml", ".gitlab-ci.yml", ".github/workflows/*"),
)


@dataclass(frozen=True)
class ProjectFiles:
    texts: Mapping[str, str]
    """The project's files, and as `../name` those of each folder above it in the repository.
    Manifests and settings come with their text, and the rest with none."""
    is_installed: Callable[[str], bool]
    agent_files: Sequence[str] = ()
    """The agent's own settings files, which no gate should check."""

    @property
    def agent_folders(self) -> list[str]:
        """The top-level folders of `agent_files`. An agent may keep whole worktrees there."""
        return sorted({path.partition("/")[0] for path in self.agent_files if "/" in path})

    def __contains__(self, path: str) -> bool:
        return path in self.texts

    def read(self, path: str) -> str:
        return self.texts.get(path, "")

    def matching(self, *patterns: str) -> list[str]:
        """The project's own files that match. A `*` also matches `/`."""
        wanted = re.compile("|".join(map(fnmatch.translate, patterns)))
        return sorted(p for p in self.texts if wanted.match(p) and not p.startswith("../"))

    def nearby(self, *patterns: str) -> list[str]:
        """The files that match, here or in a folder above, nearest first."""
        wanted = re.compile("|".join(map(fnmatch.translate, patterns)))
        found = (
            path
            for path in self.texts
            if wanted.match(name := path.replace("../", ""))
            and any(name.count("/") == pattern.count("/") for pattern in patterns)
        )
        return sorted(found, key=lambda path: (path.count("../"), path))

    def text(self, *patterns: str) -> str:
        """The text of the nearby files that match, without their comment lines."""
        joined = "\n".join(self.texts[path] for path in self.nearby(*patterns))
        return re.sub(r"(?m)^\s*#.*", "", joined)

    def toml(self, path: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError):
            return tomllib.loads(self.read(path))
        return {}

    def automation(self) -> str:
        """What the project's task runners, commit hooks and CI run."""
        return self.text(*_AUTOMATION)


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table below `keys`, or an empty one: manifests come in any shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def read_project_files(project: Project, agent_files: Sequence[str]) -> ProjectFiles:
    listed = take_snapshot(project, read_only=True).under(project.prefix).entries()
    paths = [path.removeprefix(project.prefix) for path in listed]
    files = {path: "" for path in paths if not re.search(r"(?:^|/)(?:node_modules|\.?venv)/", path)}
    files |= {
        path: _read_settings(project.root / path) for path in files if _NESTED_SETTINGS.search(path)
    }
    for depth, folder in enumerate(enclosing_folders(project)):
        for name in _SETTINGS_FOLDERS:
            for file in filter(os.path.isfile, (folder / name).glob("*")):
                files["../" * depth + file.relative_to(folder).as_posix()] = _read_settings(file)
    search_path = project_environment(project)["PATH"]

    def is_installed(program: str) -> bool:
        located = project.root / program if "/" in program else program
        return shutil.which(located, path=search_path) is not None

    return ProjectFiles(files, is_installed, agent_files)


def _read_settings(file: Path) -> str:
    with contextlib.suppress(OSError):
        if not file.name.startswith(".env") and file.stat().st_size <= _LARGEST_SETTINGS:
            return file.read_text("utf-8-sig", errors="replace")
    return ""

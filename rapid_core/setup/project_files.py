"""A project's files as values, so that detecting its tools is a pure function."""

import contextlib
import fnmatch
import functools
import os
import posixpath
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rapid_core.gates.environment import path_with_hooks, project_environment
from rapid_core.gates.toolchains.folders import enclosing_folders
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|\.?venv)/")
_LARGEST_SETTINGS = 500_000
_AUTOMATION = (
    *("Makefile", "[Jj]ustfile", "Taskfile.y*ml", "tox.ini", "tox.toml", "noxfile.py"),
    *(".pre-commit-config.yaml", "lefthook.yml", ".gitlab-ci.yml", ".github/workflows/*"),
)


@dataclass(frozen=True)
class ProjectFiles:
    texts: Mapping[str, str | None]
    """The repository's files by their paths from the project, so the others begin with `../`.
    A text is None until it is asked for."""
    is_installed: Callable[[str], bool]
    agent_files: Sequence[str] = ()
    """The agent's own settings files, which no gate should check."""
    folder: str = "."
    """Where the project is in the repository."""
    load: Callable[[str], str] = lambda path: ""
    """Gives a file's text, by its path in the repository."""
    memo: dict[str, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """What was worked out from these files, so that it is done once."""

    @property
    def top(self) -> "ProjectFiles":
        """The files as the repository's top folder sees them."""
        if "top" not in self.memo:
            self.memo["top"] = self.below(relative(".", self.folder))
        found: ProjectFiles = self.memo["top"]
        return found

    @property
    def agent_folders(self) -> list[str]:
        """The top-level folders of `agent_files`. An agent may keep whole worktrees there."""
        return sorted({path.partition("/")[0] for path in self.agent_files if "/" in path})

    def __contains__(self, path: str) -> bool:
        return path in self.texts

    def read(self, path: str) -> str:
        text = self.texts.get(path, "")
        return self.load(join(self.folder, path)) if text is None else text

    def exists(self, path: str) -> bool:
        """Whether this is a file, or a folder that holds one."""
        path = posixpath.normpath(path)
        return path in self.texts or path in self._folders

    @functools.cached_property
    def _folders(self) -> set[str]:
        parents = {posixpath.dirname(path) for path in self.texts}
        return {".", *(p[: name.end()] for p in parents for name in re.finditer("[^/]+", p))}

    @functools.cached_property
    def _shallow(self) -> list[tuple[str, str]]:
        """The paths that `nearby` can match, nearest first, each also without its `../`."""
        named = ((path, path.replace("../", "")) for path in self.texts)
        shallow = (pair for pair in named if pair[1].count("/") <= 2)
        return sorted(shallow, key=lambda pair: (pair[0].count("../"), pair[0]))

    def below(self, folder: str) -> "ProjectFiles":
        """The files as a project in that folder sees them. Its tools are taken to be these."""
        there = join(self.folder, folder)
        if there == self.folder:
            return self
        texts = {relative(join(self.folder, p), there): text for p, text in self.texts.items()}
        moved = replace(self, texts=texts, folder=there)
        if there != ".":
            moved.memo["top"] = self.top
        return moved

    def matching(self, *patterns: str) -> list[str]:
        """The project's own files that match. A `*` also matches `/`."""
        wanted = re.compile("|".join(map(fnmatch.translate, patterns)))
        return sorted(p for p in self.texts if wanted.match(p) and not p.startswith("../"))

    def nearby(self, *patterns: str) -> list[str]:
        """The files that match, here or in a folder above, nearest first."""
        wanted = [(p.count("/"), re.compile(fnmatch.translate(p))) for p in patterns]
        return [
            path
            for path, name in self._shallow
            if any(name.count("/") == depth and pattern.match(name) for depth, pattern in wanted)
        ]

    def text(self, *patterns: str) -> str:
        """The text of the nearby files that match, without their comment lines."""
        joined = "\n".join(map(self.read, self.nearby(*patterns)))
        return re.sub(r"(?m)^\s*#.*", "", joined)

    def toml(self, path: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError):
            return tomllib.loads(self.read(path))
        return {}

    def automation(self) -> str:
        """The text of the project's CI files, commit hooks and tasks, to look for a tool's name."""
        return self.text(*_AUTOMATION)


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table below `keys`, or an empty one: manifests come in any shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def relative(path: str, folder: str) -> str:
    """The way from `folder` to `path`, which are both given from the repository's top."""
    there, here = ([name for name in each.split("/") if name != "."] for each in (path, folder))
    while there and here and there[0] == here[0]:
        del there[0], here[0]
    return "/".join([*(".." for _ in here), *there]) or "."


def read_project_files(project: Project, agent_files: Sequence[str]) -> ProjectFiles:
    paths = [
        p for p in take_snapshot(project, read_only=True).entries() if not _INSTALLED.search(p)
    ]
    for folder in enclosing_folders(project):  # Settings count even if git ignores them.
        found = filter(os.path.isfile, folder.glob("*"))
        paths += (file.relative_to(project.top).as_posix() for file in found)
    search_path = project_environment(project)["PATH"]

    @functools.cache
    def is_installed(program: str) -> bool:
        located = project.root / program if "/" in program else program
        folders = path_with_hooks(project, [program], search_path).split(os.pathsep)
        return find_program(str(located), folders) is not None

    load = functools.cache(lambda path: _read_settings(project.top / path))
    top = ProjectFiles(dict.fromkeys(paths), is_installed, agent_files, load=load)
    return top.below(project.prefix)


def _read_settings(file: Path) -> str:
    with contextlib.suppress(OSError):
        is_small = file.is_file() and file.stat().st_size <= _LARGEST_SETTINGS
        if is_small and not file.name.startswith(".env"):
            return file.read_text("utf-8-sig", errors="replace")
    return ""

"""Reading the files that detection looks at."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from rapid_core.gates.environment import project_environment
from rapid_core.gates.toolchains.folders import enclosing_folders
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot

_SETTINGS_FOLDERS = (".", ".github/workflows", "requirements")
_NESTED_SETTINGS = re.compile(r"(?:tsconfig[^/]*|/package)\.json$")
_LARGEST_SETTINGS = 500_000


def read_survey(project: Project) -> ProjectFiles:
    listed = take_snapshot(project, read_only=True).under(project.prefix).entries()
    paths = [path.removeprefix(project.prefix) for path in listed]
    files = {path: "" for path in paths if not re.search(r"(?:^|/)(?:node_modules|\.?venv)/", path)}
    files |= {path: _text(project.root / path) for path in files if _NESTED_SETTINGS.search(path)}
    for depth, folder in enumerate(enclosing_folders(project)):
        for name in _SETTINGS_FOLDERS:
            for file in filter(os.path.isfile, (folder / name).glob("*")):
                files["../" * depth + file.relative_to(folder).as_posix()] = _text(file)
    search_path = project_environment(project)["PATH"]

    def is_installed(program: str) -> bool:
        located = project.root / program if "/" in program else program
        return shutil.which(located, path=search_path) is not None

    return ProjectFiles(files, is_installed)


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        if not file.name.startswith(".env") and file.stat().st_size <= _LARGEST_SETTINGS:
            return file.read_text("utf-8-sig", errors="replace")
    return ""

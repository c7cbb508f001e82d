"""Lending the main checkout's Python environment to a linked worktree.

An editable install points at the main checkout's sources, so that environment as it stands would
test the wrong code. The overlay is a small environment in the worktree's cache, with the same
interpreter and packages, whose editable installs point at the worktree. PYTHONPATH would not do:
a module deleted in the worktree would still be imported from the main checkout.
"""

import os
import re
from pathlib import Path

from rapid_core.gates.toolchains.folders import generated_folder, write_launcher
from rapid_core.gates.toolchains.python import programs, site_packages
from rapid_core.workspace.files import read_if_present
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.project import Project

_QUOTED_PATH = re.compile(r"""(?<=['"])/[^'"\n]*(?=['"])""")
# Installers go through sh when the interpreter's path is long or has a space in it.
_PYTHON_SCRIPT = re.compile(rb"#!(?:/bin/sh\n'''exec')?.*python")


def overlay(environment: Path, project: Project, main: Project) -> Path:
    """An environment like `environment` that imports nothing from `main`."""
    if environment.is_relative_to(project.top) or os.name == "nt":
        return environment
    sites = site_packages(environment)
    pointers = {
        file: _repoint(file, environment, project, main)
        for site in sites
        for file in site.iterdir()
        if file.suffix == ".pth" or (file.suffix == ".py" and "editable" in file.name)
    }
    if not any(str(project.top) in text for text in pointers.values()):
        return environment

    def build(staged: Path, final: Path) -> None:
        _copy_programs(environment, staged, final)
        settings = read_if_present(environment / "pyvenv.cfg")
        (staged / "pyvenv.cfg").write_bytes(settings or b"home = " + bytes(programs(environment)))
        for site in sites:
            copy = staged / site.relative_to(environment)
            copy.mkdir(parents=True)
            # A folder named in a .pth file is searched, but its own .pth files are not read.
            (copy / "!packages.pth").write_bytes(bytes(site) + b"\n")
        for file, text in pointers.items():
            (staged / file.relative_to(environment)).write_bytes(os.fsencode(text))

    inputs = (sorted(pointers.items()), signature_of(programs(environment)))
    return generated_folder(project.cache_dir / "python", inputs, build)


def editable_folders(environment: Path, project: Project) -> list[str]:
    """The project's folders that an environment's .pth files put on the import path."""
    files = (file for site in site_packages(environment) for file in site.glob("*.pth"))
    lines = (line for file in files for line in file.read_bytes().splitlines())
    folders = (Path(line.decode(errors="replace")) for line in lines)
    own = (folder for folder in folders if folder.is_relative_to(project.top))
    return [str(project.top / folder.relative_to(project.top)) for folder in own]


def move_path(path: str, project: Project, main: Project) -> str:
    """The worktree's counterpart of a path in the main checkout; any other path as it is."""
    real = Path(os.path.realpath(path))
    if not os.path.isabs(path) or real.is_relative_to(project.top):
        return path
    return str(project.top / real.relative_to(main.top)) if real.is_relative_to(main.top) else path


def _repoint(file: Path, environment: Path, project: Project, main: Project) -> str:
    def repoint(path: str) -> str:
        return path if Path(path).is_relative_to(environment) else move_path(path, project, main)

    def repoint_line(line: str) -> str:
        if file.suffix == ".py" or not line or line.startswith(("#", "import ", "import\t")):
            return _QUOTED_PATH.sub(lambda match: repoint(match[0]), line)
        return repoint(os.path.normpath(file.parent / line))

    return "\n".join(map(repoint_line, os.fsdecode(file.read_bytes()).splitlines())) + "\n"


def _copy_programs(environment: Path, staged: Path, final: Path) -> None:
    """The interpreters, and a stand-in for each Python script. Compiled tools need none."""
    programs(staged).mkdir()
    for program in programs(environment).iterdir():
        copy = programs(staged) / program.name
        if re.fullmatch(r"python[\d.]*", program.name):
            copy.symlink_to(program.resolve())
        elif program.is_file() and _is_python_script(program):
            write_launcher(copy, [str(programs(final) / "python"), str(program)])


def _is_python_script(program: Path) -> bool:
    with program.open("rb") as file:
        return _PYTHON_SCRIPT.match(file.read(4096)) is not None

"""Finding a project's Node tools without starting its package manager each time."""

import json
import os
import re
import subprocess
from pathlib import Path

from rapid_core.gates.toolchains.folders import (
    enclosing_folders,
    generated_folder,
    main_checkout,
    write_launcher,
)
from rapid_core.workspace.files import is_link, read_if_present
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import Project

_YARN_SECONDS = 20


class _YarnFailed(Exception):
    pass


def program_folders(project: Project) -> list[Path]:
    """Nearest first, as `npm run` orders them."""
    folders = [modules / ".bin" for modules in _node_modules(project)]
    return [*_yarn_launchers(project), *filter(Path.is_dir, folders)]


def module_folders(project: Project) -> list[Path]:
    unplugged = [f / ".yarn" for f in enclosing_folders(project) if (f / ".pnp.cjs").exists()]
    return [*_node_modules(project), *unplugged]


def _node_modules(project: Project) -> list[Path]:
    own = _installed(project)
    main = main_checkout(project)
    return own or (_borrow_modules(project, main) if main else [])


def _installed(project: Project) -> list[Path]:
    """Tools keep caches in a node_modules of their own making, which holds no packages."""
    candidates = (folder / "node_modules" for folder in enclosing_folders(project))
    return [modules for modules in candidates if modules.is_dir() and _has_packages(modules)]


def _has_packages(modules: Path) -> bool:
    with os.scandir(modules) as entries:
        return any(entry.name == ".bin" or not entry.name.startswith(".") for entry in entries)


def _borrow_modules(project: Project, main: Project) -> list[Path]:
    """The main checkout's packages, if they are right for this worktree.

    Node must reach them, which it does from a worktree inside the main checkout. And none may be
    a link to the main checkout's own code, as a workspace's packages are.
    """
    modules = main.top / "node_modules"
    if not project.top.is_relative_to(main.top) or _installed(main) != [modules]:
        return []
    if re.search(rb"(?m)^packages:", read_if_present(main.top / "pnpm-workspace.yaml") or b""):
        return []
    links = filter(is_link, [*modules.iterdir(), *modules.glob("@*/*")])
    targets = (Path(os.path.realpath(link)) for link in links)
    if any(t.is_relative_to(main.top) and not t.is_relative_to(modules) for t in targets):
        return []
    return [modules]


def _yarn_launchers(project: Project) -> list[Path]:
    """Plug'n'Play keeps tools in archives that only Yarn can start, so each gets a launcher."""
    folders = enclosing_folders(project)
    top = next((folder for folder in folders if (folder / ".pnp.cjs").exists()), None)
    if top is None or not (yarn := find_program("yarn")):
        return []

    def build(staged: Path, _: Path) -> None:
        for folder, scope in {top: ["--top-level"], project.root: []}.items():
            for name in _yarn_programs(yarn, folder):
                write_launcher(staged / name, [yarn, "run", "--binaries-only", *scope, name])

    inputs = (yarn, signature_of(top / ".pnp.cjs"))
    try:
        return [generated_folder(project.cache_dir / "yarn", inputs, build)]
    except _YarnFailed:  # The gate is then `unavailable`, and Yarn is asked again next time.
        return []


def _yarn_programs(yarn: str, folder: Path) -> list[str]:
    try:
        listing = subprocess.check_output(
            [yarn, "bin", "--json"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_YARN_SECONDS,
        )
        return [Path(json.loads(line)["name"]).name for line in listing.splitlines()]
    except (subprocess.SubprocessError, ValueError, KeyError) as error:
        raise _YarnFailed from error

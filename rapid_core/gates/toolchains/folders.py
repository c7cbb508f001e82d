"""The folders that hold a project's tools, and those of the launchers that Rapid builds."""

import hashlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from rapid_core.workspace.programs import batch_line
from rapid_core.workspace.project import Project, Repository


def enclosing_folders(project: Project) -> list[Path]:
    """The project's folder, then each one above it, up to the top of its worktree."""
    depth = len(project.root.parts) - len(project.top.parts)
    return [project.root, *project.root.parents[:depth]]


def main_checkout(project: Project) -> Project | None:
    """The same project in the main checkout, when `project` is in a linked worktree."""
    repository = project.repository
    if not repository or not repository.worktree_name or repository.common_dir.name != ".git":
        return None
    git_dir = repository.common_dir
    return Project(git_dir.parent / project.prefix, Repository(git_dir.parent, git_dir, git_dir))


def generated_folder(home: Path, inputs: object, build: Callable[[Path, Path], None]) -> Path:
    """The folder below `home` that was built from `inputs`.

    `build` fills the first folder it is given, which then becomes the second in one step.
    """
    final = home / hashlib.sha256(ascii((home, inputs)).encode()).hexdigest()[:12]
    if final.is_dir():
        return final
    home.mkdir(parents=True, exist_ok=True)
    for outdated in set(home.glob("[0-9a-f]*")) - {final}:
        shutil.rmtree(outdated, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=home, prefix="staged-") as scratch:
        staged = Path(scratch, final.name)
        staged.mkdir()
        build(staged, final)
        try:
            staged.rename(final)
        except OSError:
            if not final.is_dir():  # Otherwise another hook was quicker.
                raise
    return final


def write_launcher(file: Path, command: list[str]) -> None:
    """A program that runs `command`, followed by its own arguments."""
    if os.name == "nt":
        Path(f"{file}.cmd").write_text(f"@{batch_line(command).replace('%', '%%')} %*\n", "oem")
    else:
        file.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'))
        file.chmod(0o755)

"""What a confined command is not given: `.env*` files, and variables that open the way outside."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from rapid_core.gates.secrets.sources import env_files, is_env_file
from rapid_core.gates.secrets.values import find_secrets
from rapid_core.gates.toolchains.folders import main_checkout
from rapid_core.workspace import git
from rapid_core.workspace.files import stored_size
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import uses_git

_OUTSIDE_SERVICE = re.compile(
    r"SSH_AUTH_SOCK|DBUS_\w+_ADDRESS|DOCKER_HOST|(?:WAYLAND_)?DISPLAY|(?i:(?:https?|all)_proxy)"
)


def without_credentials(env: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in env.items()
        if not (_OUTSIDE_SERVICE.fullmatch(name) or find_secrets([(name, value)]))
    }


def secret_files(project: Project, folder: Path) -> list[Path]:
    """The env files that a loader could find, except those that are as they were committed."""
    main = main_checkout(project)
    checkouts = [project, main] if main else [project]
    files = {file for checkout in checkouts for file in env_files(checkout)}
    for above in {*folder.parents, *(p for checkout in checkouts for p in checkout.root.parents)}:
        with contextlib.suppress(OSError):
            files.update(above / name for name in os.listdir(above) if is_env_file(name))
    # A virtual environment may be called `.env`.
    found = sorted(file for file in files if not os.path.isdir(file))
    committed = _committed(project, [file for file in found if file.is_relative_to(project.top)])
    return [file for file in found if file not in committed]


def _committed(project: Project, files: list[Path]) -> set[Path]:
    if not (files and project.repository and uses_git(project)):
        return set()
    names = {f"HEAD:{file.relative_to(project.top).as_posix()}": file for file in files}
    contents = git.read_objects(project.repository, list(names))
    return {
        names[name]
        for name, content in contents.items()
        if stored_size(names[name]) and names[name].read_bytes().split() == content.split()
    }

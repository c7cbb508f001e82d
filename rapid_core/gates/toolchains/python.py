"""Finding a project's Python environment without starting uv or Poetry."""

import base64
import hashlib
import os
import sys
import tomllib
from pathlib import Path
from typing import Any

from rapid_core.gates.toolchains.folders import enclosing_folders, main_checkout
from rapid_core.workspace.project import Project

_NAMES = (".venv", "venv", "env", ".env")


def find_environment(project: Project) -> Path | None:
    """The project's own; for a linked worktree without one, what the main checkout would use."""
    if own := _own_environment(project):
        return own
    main = main_checkout(project)
    if main is None or os.name == "nt":  # Windows builds the interpreter's path into each script.
        return None
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return _own_environment(main) or (Path(active) if active else None)


def worktree_sources(project: Project) -> Path | None:
    """Where a linked worktree's package lies.

    Without an environment to inspect, this must come first on the import path: the interpreter on
    PATH may have an editable install of another checkout.
    """
    is_linked = project.repository and project.repository.worktree_name
    if is_linked and any((project.root / name).exists() for name in ("pyproject.toml", "setup.py")):
        return project.root / "src" if (project.root / "src").is_dir() else project.root
    return None


def programs(environment: Path) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin")


def site_packages(environment: Path) -> list[Path]:
    pattern = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"
    return sorted(found for found in environment.glob(pattern) if not found.parent.is_symlink())


def _own_environment(project: Project) -> Path | None:
    chosen = os.environ.get("UV_PROJECT_ENVIRONMENT")
    for folder in enclosing_folders(project):
        names = (chosen, *_NAMES) if chosen and (folder / "uv.lock").exists() else _NAMES
        for name in names:
            if os.path.isfile(folder / name / "pyvenv.cfg"):
                return folder / name
        if (folder / "pyproject.toml").exists() and (found := _poetry_environment(folder)):
            return found
    return None


def _poetry_environment(folder: Path) -> Path | None:
    """Poetry names it `<package>-<hash of the folder>-py<version>`."""
    home = _poetry_home(folder)
    digest = hashlib.sha256(os.fsencode(os.path.normcase(folder))).digest()
    found = sorted(home.glob(f"*-{base64.urlsafe_b64encode(digest).decode()[:8]}-py*"))
    if len(found) < 2:
        return next(iter(found), None)
    chosen = _table(home / "envs.toml")
    in_use = {f"{name}-py{entry.get('minor')}" for name, entry in chosen.items()}
    return max(found, key=lambda path: (path.name in in_use, path.stat().st_mtime))


def _poetry_home(folder: Path) -> Path:
    env = os.environ
    if sys.platform == "darwin":
        caches, configs = "~/Library/Caches", "~/Library/Application Support"
    elif sys.platform == "win32":
        caches, configs = env.get("LOCALAPPDATA", ""), env.get("APPDATA", "")
    else:
        caches = env.get("XDG_CACHE_HOME") or "~/.cache"
        configs = env.get("XDG_CONFIG_HOME") or "~/.config"
    cache = f"{caches}/pypoetry/Cache" if os.name == "nt" else f"{caches}/pypoetry"
    home = "{cache-dir}/virtualenvs"
    config = Path(os.path.expanduser(env.get("POETRY_CONFIG_DIR") or f"{configs}/pypoetry"))
    for settings in (_table(config / "config.toml"), _table(folder / "poetry.toml")):
        cache = settings.get("cache-dir", cache)
        home = settings.get("virtualenvs", {}).get("path", home)
    home = env.get("POETRY_VIRTUALENVS_PATH") or home
    cache = env.get("POETRY_CACHE_DIR") or cache
    return folder / os.path.expanduser(home.replace("{cache-dir}", cache))


def _table(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}

"""Where a Python project keeps its settings, and how its interpreter is started."""

from dataclasses import replace

from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*.txt")
# Besides a section in pyproject.toml, setup.cfg or tox.ini.
SETTINGS = {
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
    "pylint": ("pylintrc", ".pylintrc"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "ty": ("ty.toml",),
    "pyrefly": ("pyrefly.toml",),
    "pytest": ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"),
}


def with_python(gate: Proposal, files: ProjectFiles) -> Proposal:
    start = [] if gate.command[0] == "python" else ["-m", gate.command[0]]
    return replace(gate, command=[interpreter(files), *start, *gate.command[1:]])


def interpreter(files: ProjectFiles) -> str:
    return "python" if files.is_installed("python") else "python3"

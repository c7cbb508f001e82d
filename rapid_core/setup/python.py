"""Python projects, whether managed by uv, Poetry or pip."""

import re
from collections.abc import Iterator

from rapid_core.setup import python_linters, python_tests
from rapid_core.setup.availability import NAMED_AS_STYLE
from rapid_core.setup.choice import choose_gates
from rapid_core.setup.project_files import ProjectFiles, table
from rapid_core.setup.proposal import Stack
from rapid_core.setup.python_project import MANIFESTS, SETTINGS

TOOLS = (*python_linters.TOOLS, *python_tests.RUNNERS)
_TYPE_CHECKERS = ("mypy", "basedpyright", "pyright", "ty check", "pyrefly check")
# Settings that turn every rule off, as for an editor that only needs the language server.
_MUTED = {"ty": r"""\ball\s*=\s*["']ignore""", "pyright": r"""typeCheckingMode\W+off"""}


def detect(files: ProjectFiles) -> Stack | None:
    has_manifest = any("../" not in path for path in files.nearby(*MANIFESTS))
    sources = files.matching("*.py")
    if not has_manifest and not (sources and len(sources) * 2 >= len(files.matching("[!.]*"))):
        return None
    gates = choose_gates(files, TOOLS, map(str.split, _implied(files)))
    outputs = []
    if any(gate.is_suite for gate in gates):
        outputs.append("__pycache__/")
    if any(gate.command[0] == "mypy" for gate in gates):
        outputs.append(".mypy_cache/")
    outputs += [f"/{n}/" for n in (".venv", "venv") if files.is_installed(f"{n}/bin/python")]
    return Stack("Python", *_manager(files), gates, outputs)


def _manager(files: ProjectFiles) -> tuple[str, str]:
    tools = table(files.toml("pyproject.toml"), "tool")
    if files.nearby("uv.lock") or "uv" in tools:
        return "uv", "Run `uv sync --all-groups`, or add the tool with `uv add --dev`"
    if files.nearby("poetry.lock") or "poetry" in tools:
        return "Poetry", "Run `poetry install`, or add the tool with `poetry add --group dev`"
    return "pip", "Install the project and its tools with pip, in a virtual environment named .venv"


def _implied(files: ProjectFiles) -> Iterator[str]:
    """The commands that the project's settings and dependencies call for: one of each kind."""
    linters = [each for each in ("ruff check", "flake8", "pylint") if _uses(files, each.split()[0])]
    has_code = "pyproject.toml" in files or files.matching("*.py")
    yield from linters[:1] or (["ruff check"] if has_code and files.is_installed("ruff") else [])
    yield from _type_checker(files)
    if re.search(r"\[(?:tool\.ruff\.)?format\]", files.text("pyproject.toml", *SETTINGS["ruff"])):
        yield "ruff format"
    elif _uses(files, "black"):
        yield "black"
    yield from _tests(files)


def _type_checker(files: ProjectFiles) -> list[str]:
    """One that is installed comes first, then one that has settings."""
    settings = files.text("pyproject.toml", "ty.toml", "pyrightconfig.json")
    used = {
        tool: command
        for command in _TYPE_CHECKERS
        if _uses(files, tool := command.split()[0])
        and not re.search(_MUTED.get(tool, "(?!)"), settings)
    }
    ranked = sorted(
        used, key=lambda tool: (not files.is_installed(tool), not _is_set_up(files, tool))
    )
    return [used[tool] for tool in ranked[:1]]


def _tests(files: ProjectFiles) -> Iterator[str]:
    tests = files.matching("test_*.py", "*/test_*.py", "*_test.py", "*/tests.py", "tests/*.py")
    if not any(not path.endswith(("__init__.py", "conftest.py")) for path in tests):
        return
    if not _uses(files, "pytest") and "manage.py" in files:
        yield "python manage.py test"
    elif _uses(files, "pytest") or files.is_installed("pytest"):
        yield "pytest"
    else:
        loose = files.matching("tests/test*.py") and "tests/__init__.py" not in files
        yield "unittest discover -s tests" if loose else "unittest discover"


def _uses(files: ProjectFiles, tool: str) -> bool:
    """Whether the project sets the tool up or depends on it."""
    requirements = NAMED_AS_STYLE.sub("", files.text(*MANIFESTS, "requirements/*"))
    dependency = rf"""(?im)(?:^\s*|["']){tool}(?=[ \t]*(?:[\[<>=~!;@#"']|$))"""
    return _is_set_up(files, tool) or bool(re.search(dependency, requirements))


def _is_set_up(files: ProjectFiles, tool: str) -> bool:
    section = rf"(?m)^\[+(?:tool[.:])?{tool}[].]"
    shared = files.text("pyproject.toml", "setup.cfg", "tox.ini")
    return bool(re.search(section, shared) or (tool in SETTINGS and files.nearby(*SETTINGS[tool])))

"""Python projects, whether managed by uv, Poetry or pip."""

import re
from collections.abc import Iterator

from rapid_core.setup.project_files import ProjectFiles, table
from rapid_core.setup.proposal import ABOUT_FORMAT, ABOUT_TESTS, ABOUT_TYPES, Proposal, Stack

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*.txt")
_SOURCES = ("**/*.{py,pyi}",)
# Besides a section in pyproject.toml, setup.cfg or tox.ini.
_SETTINGS = {
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
    "pylint": ("pylintrc", ".pylintrc"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "ty": ("ty.toml",),
    "pytest": ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"),
}
_NOT_PACKAGES = frozenset(("benchmarks", "doc", "docs", "examples", "scripts", "test", "tests"))


def detect(files: ProjectFiles) -> Stack | None:
    has_manifest = any("../" not in path for path in files.nearby(*_MANIFESTS))
    sources = files.matching("*.py")
    if not has_manifest and not (sources and len(sources) * 2 >= len(files.matching("[!.]*"))):
        return None
    gates = [*_linters(files), *_type_checker(files), *_formatter(files), *_tests(files)]
    outputs = []
    if any(gate.name == "tests" for gate in gates):
        outputs.append("__pycache__/")
    if any(gate.command[0] == "mypy" for gate in gates):
        outputs.append(".mypy_cache/")
    outputs += [f"/{n}/" for n in (".venv", "venv") if files.is_installed(f"{n}/bin/python")]
    return Stack("Python", *_manager(files), gates, outputs)


def _manager(files: ProjectFiles) -> tuple[str, str]:
    tools = table(files.toml("pyproject.toml"), "tool")
    if files.nearby("uv.lock") or "uv" in tools:
        return "uv", "Run `uv sync`, or add the tool with `uv add --dev`"
    if files.nearby("poetry.lock") or "poetry" in tools:
        return "Poetry", "Run `poetry install`, or add the tool with `poetry add --group dev`"
    return "pip", "Install the project and its tools with pip, in a virtual environment named .venv"


def _linters(files: ProjectFiles) -> Iterator[Proposal]:
    ruff, flake8 = _uses(files, "ruff"), _uses(files, "flake8")
    has_code = "pyproject.toml" in files or files.matching("*.py")
    names_none = has_code and not flake8 and not _uses(files, "pylint")
    if ruff or (names_none and files.is_installed("ruff")):
        check = ["ruff", "check", "--no-fix", "--output-format", "concise"]
        if re.search(r"fix-only\s*=\s*true", files.text("pyproject.toml", *_SETTINGS["ruff"])):
            check.append("--no-fix-only")
        yield Proposal(
            "lint",
            "ruff, on each edited file.",
            [*check, "."],
            match=["**/*.{py,pyi,ipynb}"],
            full=["**/pyproject.toml", "**/{ruff,.ruff}.toml"],
            partial_command=[*check, "--force-exclude", "{paths}"],
            fatal_exits=[2],
        )
    elif flake8:
        yield _flake8(files)
    elif _uses(files, "pylint"):
        command = ["pylint", "--output-format=text", "--score=n", *_packages(files)]
        yield Proposal("lint", "pylint, at the end of a turn.", command, fatal_exits=[32])


def _flake8(files: ProjectFiles) -> Proposal:
    """The flake8 gate. It names its files, since flake8 would check excluded ones and .venv."""
    settings = files.text(".flake8", "setup.cfg", "tox.ini")
    sections = "".join(re.findall(r"(?ms)^\[flake8\].*?(?=^\[|\Z)", settings))
    lists = re.findall(r"(?m)^(?:extend[-_])?exclude\s*[=:](.*(?:\n[ \t]+.*)*)", sections)
    names = re.findall(r"[\w.*/-]+", re.sub(r"#.*", "", "\n".join(lists)))
    globs = (re.sub(r"\*+", "*", name.removeprefix("./").strip("/")) for name in names)
    excluded = [
        f"!{glob}" if "/" in glob and not glob.startswith("*") else f"!**/{glob}"
        for glob in globs
        if glob.strip(".") and ".." not in glob
    ]
    return Proposal(
        "lint",
        "flake8, on each edited file.",
        ["flake8", *(_top_level(files) or ["."])],
        match=["**/*.py", *excluded],
        full=[".flake8", "setup.cfg", "tox.ini"],
        partial_command=["flake8", "{paths}"],
        fatal_exits=[2],
    )


def _type_checker(files: ProjectFiles) -> Iterator[Proposal]:
    """One type checker. One that has settings comes before one that is only a dependency."""
    commands = {
        "mypy": ["mypy", "--no-pretty", "--show-column-numbers", *_mypy_targets(files)],
        "basedpyright": ["basedpyright"],
        "pyright": ["pyright"],
        "ty": ["ty", "check", "--output-format", "concise"],
    }
    used = [tool for tool in commands if _uses(files, tool)]
    for tool in sorted(used, key=lambda t: (not files.is_installed(t), not _is_set_up(files, t))):
        yield Proposal(
            "types",
            ABOUT_TYPES.format(tool),
            commands[tool],
            match=_SOURCES,
            full=["pyproject.toml", *_SETTINGS.get(tool, ())],
            builds=tool == "mypy",
            fatal_exits=[2, 3, 4],
        )
        return


def _mypy_targets(files: ProjectFiles) -> list[str]:
    settings = table(files.toml("pyproject.toml"), "tool", "mypy")
    ini = "\n".join(files.read(name) for name in (*_SETTINGS["mypy"], "setup.cfg"))
    in_ini = re.search(r"(?m)^\[mypy\]\n(?:(?!\[).*\n)*?(?:files|packages|modules)\s*=", ini)
    return [] if in_ini or {"files", "packages", "modules"} & set(settings) else _packages(files)


def _formatter(files: ProjectFiles) -> Iterator[Proposal]:
    settings = files.text("pyproject.toml", *_SETTINGS["ruff"])
    if re.search(r"\[(?:tool\.ruff\.)?format\]|ruff[ -]format", settings + files.automation()):
        yield Proposal("format", ABOUT_FORMAT, ["ruff", "format", "--check", "."], fatal_exits=[2])
    elif _uses(files, "black"):
        # Black reads only .gitignore, which need not name the agent's worktrees.
        folders = "|".join(f"^/{name.replace('.', '[.]')}/" for name in files.agent_folders)
        skip = ["--force-exclude", folders] if folders and "force-exclude" not in settings else []
        yield Proposal("format", ABOUT_FORMAT, ["black", "--check", *skip, "."], fatal_exits=[123])


def _tests(files: ProjectFiles) -> Iterator[Proposal]:
    tests = files.matching("test_*.py", "*/test_*.py", "*_test.py", "*/tests.py", "tests/*.py")
    if not any(not path.endswith(("__init__.py", "conftest.py")) for path in tests):
        return
    python = "python" if files.is_installed("python") else "python3"
    if not _uses(files, "pytest") and "manage.py" in files:
        yield Proposal("tests", ABOUT_TESTS, [python, "manage.py", "test", "--noinput"])
    elif _uses(files, "pytest") or files.is_installed("pytest"):
        yield Proposal("tests", ABOUT_TESTS, _pytest(files), fatal_exits=[2, 3, 4, 5])
    else:
        loose = files.matching("tests/test*.py") and "tests/__init__.py" not in files
        start = ["-s", "tests"] if loose else []
        yield Proposal("tests", ABOUT_TESTS, [python, "-m", "unittest", "discover", *start])


def _pytest(files: ProjectFiles) -> list[str]:
    """The pytest command. It runs every test, so that a known failure cannot hide a new one."""
    command = ["pytest", "-q", "--continue-on-collection-errors", "--junitxml={report}"]
    settings = files.text("pyproject.toml", "setup.cfg", "tox.ini", *_SETTINGS["pytest"][:3])
    if re.search(r"""[\s"'](?:-[qsv]*x[qsv]*|--exitfirst|--maxfail)\b""", settings):
        command.append("--maxfail=0")
    is_packaged = "build-system" in files.toml("pyproject.toml") or "setup.py" in files
    if not is_packaged and not re.search(r"pythonpath\s*=", settings):
        command += ["-o", "pythonpath=. src" if files.matching("src/*.py") else "pythonpath=."]
    return command


def _uses(files: ProjectFiles, tool: str) -> bool:
    """Whether the project sets the tool up, depends on it or runs it."""
    requirements = files.text(*_MANIFESTS, "requirements/*")
    dependency = rf"""(?im)(?:^\s*|["']){tool}(?=[ \t]*(?:[\[<>=~!;@#"']|$))"""
    invoked = rf"(?m)(?:^|[\s/:]){tool}(?=\s|$)"
    return _is_set_up(files, tool) or bool(
        re.search(dependency, requirements)
        or (re.search(invoked, files.automation()) and files.is_installed(tool))
    )


def _is_set_up(files: ProjectFiles, tool: str) -> bool:
    section = rf"(?m)^\[+(?:tool[.:])?{tool}[].]"
    shared = files.text("pyproject.toml", "setup.cfg", "tox.ini")
    return bool(
        re.search(section, shared) or (tool in _SETTINGS and files.nearby(*_SETTINGS[tool]))
    )


def _packages(files: ProjectFiles) -> list[str]:
    """The project's own code, without its tests, docs and scripts."""
    if files.matching("src/*.py"):
        return ["src"]
    folders = [name for name in _top_level(files) if name not in _NOT_PACKAGES]
    return [name for name in folders if f"{name}/__init__.py" in files] or ["."]


def _top_level(files: ProjectFiles) -> list[str]:
    return sorted({path.partition("/")[0] for path in files.matching("[!.-]*.py")})

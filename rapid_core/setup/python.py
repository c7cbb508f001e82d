"""Python projects, whether managed by uv, Poetry or pip."""

import re
from collections.abc import Iterator

from rapid_core.setup.project_files import ProjectFiles, Proposal, Stack, table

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


def detect(survey: ProjectFiles) -> Stack | None:
    has_manifest = any("../" not in path for path in survey.nearby(*_MANIFESTS))
    sources = survey.matching("*.py")
    if not has_manifest and not (sources and len(sources) * 2 >= len(survey.matching("[!.]*"))):
        return None
    gates = [*_linters(survey), *_type_checker(survey), *_formatter(survey), *_tests(survey)]
    outputs = [
        *["__pycache__/"] * any(gate.name == "tests" for gate in gates),
        *[".mypy_cache/"] * any(gate.command[0] == "mypy" for gate in gates),
        *(f"/{name}/" for name in (".venv", "venv") if survey.is_installed(f"{name}/bin/python")),
    ]
    return Stack("Python", *_manager(survey), gates, outputs)


def _manager(survey: ProjectFiles) -> tuple[str, str]:
    tools = table(survey.toml("pyproject.toml"), "tool")
    if survey.nearby("uv.lock") or "uv" in tools:
        return "uv", "Run `uv sync`, or add the tool with `uv add --dev`"
    if survey.nearby("poetry.lock") or "poetry" in tools:
        return "Poetry", "Run `poetry install`, or add the tool with `poetry add --group dev`"
    return "pip", "Install the project and its tools with pip, in a virtual environment named .venv"


def _linters(survey: ProjectFiles) -> Iterator[Proposal]:
    ruff, flake8 = _uses(survey, "ruff"), _uses(survey, "flake8")
    has_code = "pyproject.toml" in survey.files or survey.matching("*.py")
    names_none = has_code and not flake8 and not _uses(survey, "pylint")
    if ruff or (names_none and survey.is_installed("ruff")):
        check = ["ruff", "check", "--no-fix", "--output-format", "concise"]
        if re.search(r"fix-only\s*=\s*true", survey.text("pyproject.toml", *_SETTINGS["ruff"])):
            check.append("--no-fix-only")
        yield Proposal(
            "lint",
            "ruff, on each edited file.",
            [*check, "."],
            match=["**/*.{py,pyi,ipynb}"],
            full=["**/pyproject.toml", "**/{ruff,.ruff}.toml"],
            narrowed=[*check, "--force-exclude", "{paths}"],
            fatal_exits=[2],
        )
    elif flake8:
        yield _flake8(survey)
    elif _uses(survey, "pylint"):
        command = ["pylint", "--output-format=text", "--score=n", *_packages(survey)]
        yield Proposal("lint", "pylint, at the end of a turn.", command, fatal_exits=[32])


def _flake8(survey: ProjectFiles) -> Proposal:
    """flake8 checks an excluded file when given its name, and would walk into .venv."""
    settings = survey.text(".flake8", "setup.cfg", "tox.ini")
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
        ["flake8", *(_top_level(survey) or ["."])],
        match=["**/*.py", *excluded],
        full=[".flake8", "setup.cfg", "tox.ini"],
        narrowed=["flake8", "{paths}"],
        fatal_exits=[2],
    )


def _type_checker(survey: ProjectFiles) -> Iterator[Proposal]:
    """One is enough. One that has settings comes before one that is only a dependency."""
    commands = {
        "mypy": ["mypy", "--no-pretty", "--show-column-numbers", *_mypy_targets(survey)],
        "basedpyright": ["basedpyright"],
        "pyright": ["pyright"],
        "ty": ["ty", "check", "--output-format", "concise"],
    }
    used = [tool for tool in commands if _uses(survey, tool)]
    for tool in sorted(used, key=lambda t: (not survey.is_installed(t), not _is_set_up(survey, t))):
        yield Proposal(
            "types",
            f"{tool}, on the whole project, since an edit can break the files that import it.",
            commands[tool],
            match=_SOURCES,
            full=["pyproject.toml", *_SETTINGS.get(tool, ())],
            builds=tool == "mypy",
            fatal_exits=[2, 3, 4],
        )
        return


def _mypy_targets(survey: ProjectFiles) -> list[str]:
    settings = table(survey.toml("pyproject.toml"), "tool", "mypy")
    ini = "\n".join(survey.files.get(name, "") for name in (*_SETTINGS["mypy"], "setup.cfg"))
    in_ini = re.search(r"(?m)^\[mypy\]\n(?:(?!\[).*\n)*?(?:files|packages|modules)\s*=", ini)
    return [] if in_ini or {"files", "packages", "modules"} & set(settings) else _packages(survey)


def _formatter(survey: ProjectFiles) -> Iterator[Proposal]:
    settings = survey.text("pyproject.toml", *_SETTINGS["ruff"])
    about = "Formatting is checked at the end of a turn, and never rewritten."
    if re.search(r"\[(?:tool\.ruff\.)?format\]|ruff[ -]format", settings + survey.automation()):
        yield Proposal("format", about, ["ruff", "format", "--check", "."], fatal_exits=[2])
    elif _uses(survey, "black"):
        # Claude Code keeps worktrees inside the checkout, and Black reads only .gitignore.
        skip = [] if "force-exclude" in settings else ["--force-exclude", "^/[.]claude/"]
        yield Proposal("format", about, ["black", "--check", *skip, "."], fatal_exits=[123])


def _tests(survey: ProjectFiles) -> Iterator[Proposal]:
    tests = survey.matching("test_*.py", "*/test_*.py", "*_test.py", "*/tests.py", "tests/*.py")
    if not any(not path.endswith(("__init__.py", "conftest.py")) for path in tests):
        return
    about = "The tests, at the end of a turn."
    python = "python" if survey.is_installed("python") else "python3"
    if not _uses(survey, "pytest") and "manage.py" in survey.files:
        yield Proposal("tests", about, [python, "manage.py", "test", "--noinput"])
    elif _uses(survey, "pytest") or survey.is_installed("pytest"):
        yield Proposal("tests", about, _pytest(survey), fatal_exits=[2, 3, 4, 5])
    else:
        loose = survey.matching("tests/test*.py") and "tests/__init__.py" not in survey.files
        start = ["-s", "tests"] if loose else []
        yield Proposal("tests", about, [python, "-m", "unittest", "discover", *start])


def _pytest(survey: ProjectFiles) -> list[str]:
    """It runs every test whatever fails first, so that a known failure cannot hide a new one."""
    command = ["pytest", "-q", "--continue-on-collection-errors", "--junitxml={report}"]
    settings = survey.text("pyproject.toml", "setup.cfg", "tox.ini", *_SETTINGS["pytest"][:3])
    if re.search(r"""[\s"'](?:-[qsv]*x[qsv]*|--exitfirst|--maxfail)\b""", settings):
        command.append("--maxfail=0")
    is_packaged = "build-system" in survey.toml("pyproject.toml") or "setup.py" in survey.files
    if not is_packaged and not re.search(r"pythonpath\s*=", settings):
        command += ["-o", "pythonpath=. src" if survey.matching("src/*.py") else "pythonpath=."]
    return command


def _uses(survey: ProjectFiles, tool: str) -> bool:
    """Whether the project sets the tool up, depends on it or runs it."""
    requirements = survey.text(*_MANIFESTS, "requirements/*")
    dependency = rf"""(?im)(?:^\s*|["']){tool}(?=[ \t]*(?:[\[<>=~!;@#"']|$))"""
    invoked = rf"(?m)(?:^|[\s/:]){tool}(?=\s|$)"
    return _is_set_up(survey, tool) or bool(
        re.search(dependency, requirements)
        or (re.search(invoked, survey.automation()) and survey.is_installed(tool))
    )


def _is_set_up(survey: ProjectFiles, tool: str) -> bool:
    section = rf"(?m)^\[+(?:tool[.:])?{tool}[].]"
    shared = survey.text("pyproject.toml", "setup.cfg", "tox.ini")
    return bool(
        re.search(section, shared) or (tool in _SETTINGS and survey.nearby(*_SETTINGS[tool]))
    )


def _packages(survey: ProjectFiles) -> list[str]:
    """The project's own code, without its tests, docs and scripts."""
    if survey.matching("src/*.py"):
        return ["src"]
    folders = [name for name in _top_level(survey) if name not in _NOT_PACKAGES]
    return [name for name in folders if f"{name}/__init__.py" in survey.files] or ["."]


def _top_level(survey: ProjectFiles) -> list[str]:
    return sorted({path.partition("/")[0] for path in survey.matching("[!.-]*.py")})

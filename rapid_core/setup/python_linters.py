"""The linters, type checkers and formatters of Python projects."""

import re
from dataclasses import replace
from typing import Any

from rapid_core.setup.project_files import ProjectFiles, table
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.python_project import MANIFESTS, SETTINGS, with_python
from rapid_core.setup.tool import Tool, drop_flags

_SOURCES = ("**/*.{py,pyi}",)
_NOT_PACKAGES = frozenset(("benchmarks", "doc", "docs", "examples", "scripts", "test", "tests"))
_PYFLAKES = ("F401", "F821", "F822", "F841")
_PYCODESTYLE = ("E1*", "E2*", "E3*", "E402", "E501", "W1*", "W2*", "W3*", "W5*")
_PYRIGHT = (
    *("reportUndefinedVariable", "reportAttributeAccessIssue", "reportMissingImports"),
    *("reportUnsupportedDunderAll", "reportUnknown*", "reportUnused*"),
)
_RUFF = ("ARG*", "B007", "RUF022", "RUF059", "TC00*", "I0*", *_PYCODESTYLE, "COM812", "Q0*")
_PYLINT = ("W0611", "W0612", "W0613", "E0401", "E0602", "E0603", "E0611", "E1101", "C03*", "C041*")
_MYPY_REPORTS = r"--(?:[\w-]+-report|junit-xml|output|cache-dir|python-executable)|-O"


def _ruff(gate: Proposal, files: ProjectFiles) -> Proposal:
    flags = ["--no-fix"]
    if not re.search(
        r"""ruff["']?\s*[=~^"']+\s*0\.[01]\.""", files.text(*MANIFESTS, "requirements/*")
    ):
        flags += [
            "--output-format",
            "concise",
        ]  # Before 0.2 this was its only layout, by another name.
    if re.search(r"fix-only\s*=\s*true", files.text("pyproject.toml", *SETTINGS["ruff"])):
        flags.append("--no-fix-only")
    partial = drop_flags(gate.partial_command[:-1], "--force-exclude")
    command, partial = ([*each[:2], *flags, *each[2:]] for each in (gate.command, partial))
    return replace(gate, command=command, partial_command=[*partial, "--force-exclude", "{paths}"])


def _flake8(gate: Proposal, files: ProjectFiles) -> Proposal:
    """It names its files, since flake8 would check excluded ones and .venv."""
    settings = files.text(".flake8", "setup.cfg", "tox.ini")
    sections = "".join(re.findall(r"(?ms)^\[flake8\].*?(?=^\[|\Z)", settings))
    lists = re.findall(r"(?m)^(?:extend[-_])?exclude\s*[=:](.*(?:\n[ \t]+.*)*)", sections)
    lists += re.findall(r"--(?:extend-)?exclude[ =](\S+)", " ".join(gate.command))
    names = re.findall(r"[\w.*/-]+", re.sub(r"#.*", "", "\n".join(lists)))
    globs = (re.sub(r"\*+", "*", name.removeprefix("./").strip("/")) for name in names)
    excluded = [
        f"!{glob}" if "/" in glob and not glob.startswith("*") else f"!**/{glob}"
        for glob in globs
        if glob.strip(".") and ".." not in glob
    ]
    return replace(_on_own_code(gate, files), match=[*gate.match, *excluded])


def _on_own_code(gate: Proposal, files: ProjectFiles) -> Proposal:
    """For a tool that would walk from `.` into .venv, which the CI does not have there."""
    if "." not in gate.command:
        return gate
    words = [word for word in gate.command if word != "."]
    return replace(gate, command=[*words, *(_top_level(files) or ["."])])


def _on_packages(gate: Proposal, files: ProjectFiles) -> Proposal:
    """For a tool that has to be told what to check."""
    named = drop_flags(
        gate.command[1:],
        "-.*",
        "-[cdejf]|--(?:rcfile|disable|enable|config-file|python-version|platform)",
    )
    return gate if named else replace(gate, command=[*gate.command, *_packages(files)])


def _mypy(gate: Proposal, files: ProjectFiles) -> Proposal:
    settings = table(files.toml("pyproject.toml"), "tool", "mypy")
    ini = "\n".join(files.read(name) for name in (*SETTINGS["mypy"], "setup.cfg"))
    in_ini = re.search(r"(?m)^\[mypy\]\n(?:(?!\[).*\n)*?(?:files|packages|modules)\s*=", ini)
    is_set = in_ini or {"files", "packages", "modules"} & set(settings)
    return gate if is_set else _on_packages(gate, files)


def _black(gate: Proposal, files: ProjectFiles) -> Proposal:
    """Black reads only .gitignore, which need not name the agent's worktrees."""
    folders = "|".join(f"^/{name.replace('.', '[.]')}/" for name in files.agent_folders)
    has_its_own = "force-exclude" in files.text("pyproject.toml") + " ".join(gate.command)
    if not folders or has_its_own or "." not in gate.command:
        return gate
    return replace(gate, command=[gate.command[0], "--force-exclude", folders, *gate.command[1:]])


def _packages(files: ProjectFiles) -> list[str]:
    """The project's own code, without its tests, docs and scripts."""
    if files.matching("src/*.py"):
        return ["src"]
    folders = [name for name in _top_level(files) if name not in _NOT_PACKAGES]
    return [name for name in folders if f"{name}/__init__.py" in files] or ["."]


def _top_level(files: ProjectFiles) -> list[str]:
    return sorted({path.partition("/")[0] for path in files.matching("[!.-]*.py")})


def _type_checker(name: str, defer: tuple[str, ...], **more: Any) -> Tool:
    full = ["pyproject.toml", *SETTINGS.get(name.split()[0], ())]
    usual: dict[str, Any] = {
        "match": _SOURCES,
        "full": full,
        "fatal_exits": [2, 3, 4],
        "only_reads": True,
    }
    return Tool(name, "types", defer=defer, **(usual | more))


def _further(name: str, **more: Any) -> Tool:
    """A linter that goes with any other."""
    return Tool(name, "lint", gate=name, **more)


def _formatter(name: str, *check: str) -> Tool:
    """A formatter that goes with any other. With the flags `check` it rewrites nothing."""
    return Tool(
        name,
        "format",
        gate=name.split()[0],
        drop="-[icdr]+|--(?:in-place|diff|check-diff)",
        add=check,
        targets=["."],
        only_reads=True,
        adjust=_on_own_code,
    )


TOOLS = (
    Tool(
        "ruff check",
        "lint",
        drop=r"-w|--(?:(?:no-|unsafe-|show-)?fix(?:es|-only)?|diff|watch|statistics|exit-[\w-]+)",
        drop_options="-o|--(?:output-format|format|output-file)",
        refuse="--add-noqa|--show-settings|--show-files",
        targets=["."],
        match=["**/*.{py,pyi,ipynb}"],
        full=["**/pyproject.toml", "**/{ruff,.ruff}.toml"],
        narrow=[],
        fatal_exits=[2],
        defer=(*_PYFLAKES, *_RUFF),
        only_reads=True,
        adjust=_ruff,
    ),
    Tool(
        "flake8",
        "lint",
        drop="--(?:count|statistics|show-source|tee)|-[qv]+",
        drop_options="--format|--output-file",
        refuse="--exit-zero",
        targets=["."],
        match=["**/*.py"],
        full=[".flake8", "setup.cfg", "tox.ini"],
        narrow=[],
        fatal_exits=[2],
        defer=(*_PYFLAKES, "B007", "I0*", "I1*", "I2*", *_PYCODESTYLE, "BLK*", "C81*", "Q0*"),
        only_reads=True,
        adjust=_flake8,
    ),
    Tool(
        "pylint",
        "lint",
        drop_options="-[fsr]|--(?:output-format|score|reports|output)",
        refuse="--exit-zero",
        add=["--output-format=text", "--score=n"],
        fatal_exits=[32],
        defer=_PYLINT,
        adjust=_on_packages,
    ),
    *(_further(name, targets=["."], adjust=_on_own_code) for name in ("pyflakes", "pycodestyle")),
    _further("bandit", drop_options="-[of]|--output|--format", add=["-r"], adjust=_on_packages),
    *map(_further, ("pydocstyle", "vulture", "lint-imports", "slotscheck")),
    _further("pycln", drop="-d|--diff", add=["--check"], targets=["."]),
    _further("deptry", targets=["."]),
    *(_further(name, adjust=_on_packages) for name in ("pydoclint", "refurb")),
    _further("cython-lint", takes_files=["*.pyx", "*.pxd", "*.pxi"]),
    _further("poetry check"),
    Tool(
        "python manage.py check",
        "lint",
        gate="django-check",
        refuse="--database",
        adjust=with_python,
    ),
    Tool(
        "python manage.py makemigrations",
        "lint",
        gate="migrations",
        pattern=r"python manage\.py makemigrations(?= (?:.* )?--check)",
        add=["--dry-run"],
        adjust=with_python,
    ),
    _further("interrogate", drop_options="-[go]|--generate-badge|--output"),
    _type_checker(
        "mypy",
        ("name-defined", "attr-defined", "import-not-found", "unused-ignore"),
        drop="--(?:pretty|install-types|non-interactive|color-output|no-incremental)",
        drop_options=_MYPY_REPORTS,
        add=["--no-pretty", "--show-column-numbers"],
        takes_value="-[pm]",
        builds=True,
        adjust=_mypy,
    ),
    Tool(
        "pyright --verifytypes",
        "types",
        gate="verifytypes",
        pattern=r"(?:based)?pyright (?:\S+ )*?--verifytypes",
        takes_value="--verifytypes",
        only_reads=True,
    ),
    *(
        _type_checker(
            name,
            _PYRIGHT,
            drop="-w|--(?:watch|outputjson|verbose|stats)",
            drop_options="--pythonpath|--venvpath|-v",
            refuse="--createstub|--writebaseline",
            takes_value="-p",
        )
        for name in ("basedpyright", "pyright")
    ),
    _type_checker(
        "ty check",
        ("unresolved-*", "missing-module-member", "import-not-found", "unused-*"),
        drop="-W|--(?:watch|fix|add-ignore)",
        drop_options="--output-format|--python",
        add=["--output-format", "concise"],
    ),
    _type_checker(
        "pyrefly check",
        ("unknown-name", "missing-attribute", "missing-module-attribute", "*import*", "unused-*"),
        drop="--(?:watch|suppress-errors|remove-unused-ignores|update-baseline)",
        drop_options="-o|--output(?:-format)?",
    ),
    _type_checker("zuban check", ("name-defined", "attr-defined", "import-not-found")),
    Tool(
        "stubtest",
        "types",
        gate="stubtest",
        pattern=r"(?:mypy\.)?stubtest",
        program=["stubtest"],
        refuse="--generate-allowlist",
    ),
    Tool(
        "ruff format",
        "format",
        drop="--diff|--exit-non-zero-on-\\w+",
        drop_options="--output-format",
        add=["--check"],
        targets=["."],
        fatal_exits=[2],
        only_reads=True,
    ),
    Tool(
        "black",
        "format",
        drop="--(?:diff|color|quiet|verbose)|-[qv]",
        add=["--check"],
        targets=["."],
        fatal_exits=[123],
        only_reads=True,
        adjust=_black,
    ),
    Tool(
        "isort",
        "format",
        gate="isort",
        drop="-c|--(?:diff|df|check|check-only|color|interactive)",
        add=["--check-only"],
        targets=["."],
        only_reads=True,
        adjust=_on_own_code,
    ),
    _formatter("yapf", "--diff", "--recursive"),
    _formatter("autopep8", "--diff", "--recursive", "--exit-code"),
    _formatter("autoflake", "--check", "--recursive"),
    _formatter("ssort", "--check"),
    *map(_formatter, ("usort check", "ufmt check")),
)

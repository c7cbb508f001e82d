"""What Rapid knows of each checker, whoever wrote the command that runs it."""

import re
from collections.abc import Iterable, Sequence

from rapid_core.setup import deno, dotnet, php, ruby
from rapid_core.setup.launchers import without_launcher
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.tool import Tool

TOOLS: tuple[Tool, ...] = (*deno.TOOLS, *ruby.TOOLS, *php.TOOLS, *dotnet.TOOLS)

_PYFLAKES = ("F401", "F821", "F822", "F841")
_PYCODESTYLE = ("E1*", "E2*", "E3*", "E402", "E501", "W1*", "W2*", "W3*", "W5*")
_PYRIGHT = (
    *("reportUndefinedVariable", "reportAttributeAccessIssue", "reportMissingImports"),
    *("reportUnsupportedDunderAll", "reportUnknown*", "reportUnused*"),
)
# Unused, then a name, export, module or member that is not there yet.
_TYPESCRIPT = (
    *("TS6133", "TS6138", "TS6192", "TS6196", "TS6198", "TS6199", "TS2304", "TS2552"),
    *("TS2305", "TS2459", "TS2614", "TS2724", "TS2307", "TS2339", "TS2551"),
)
_RUST = ("E0405", "E0412", "E0422", "E0425", "E0432", "E0433", "E0583", "E0599", "E0609")
_GO = (
    *("* imported * not used", "*declared * not used*", "undefined: *"),
    "* has no field or method *",
)
_JAVA = ("cannot find symbol*", "package * does not exist", "Unresolved reference*")
# The rules that half-written code breaks: something unused, a name that is not defined yet, the
# order of imports, and formatting. A finding that has no rule is known by its message.
_DEFERRED = {
    "ruff check": (
        *_PYFLAKES,
        *("ARG*", "B007", "RUF022", "RUF059", "TC00*", "I0*"),
        *(*_PYCODESTYLE, "COM812", "Q0*"),
    ),
    "flake8": (*_PYFLAKES, "B007", "I0*", "I1*", "I2*", *_PYCODESTYLE, "BLK*", "C81*", "Q0*"),
    "pylint": (
        *("W0611", "W0612", "W0613", "E0401", "E0602", "E0603", "E0611", "E1101"),
        *("C03*", "C041*"),
    ),
    "mypy": ("name-defined", "attr-defined", "import-not-found", "unused-ignore"),
    "pyright": _PYRIGHT,
    "basedpyright": _PYRIGHT,
    "ty": ("unresolved-*", "missing-module-member", "import-not-found", "unused-*"),
    "eslint": (
        *("*no-unused-vars", "*no-unused-imports", "no-unused-private-class-members"),
        *("*no-undef", "import*/no-unresolved", "import*/named"),
        # An import's type-only form depends on its use, and an undefined name has the type `any`.
        *("*/consistent-type-imports", "*/no-unsafe-argument", "*/no-unsafe-assignment"),
        *("*/no-unsafe-call", "*/no-unsafe-member-access", "*/no-unsafe-return"),
        *("import*/order", "*sort-*imports", "simple-import-sort/*", "prettier/*", "@stylistic/*"),
        *("*indent", "*quotes", "*semi", "*comma-dangle", "*-spacing", "*space-*", "max-len"),
        *("no-trailing-spaces", "no-multiple-empty-lines", "eol-last"),
    ),
    "biome": (
        *("*/noUnused*", "*/noUndeclaredVariables", "*/noUnresolvedImports"),
        *("*/useImportType", "*organizeImports", "format"),
    ),
    "oxlint": ("*no-unused-vars*", "*no-undef)*", "*sort-imports*"),
    "tsc": _TYPESCRIPT,
    "tsgo": _TYPESCRIPT,
    "vue-tsc": _TYPESCRIPT,
    "go vet": _GO,
    "golangci-lint": ("unused", "typecheck", "gofmt", "gofumpt", "goimports", "gci"),
    "cargo check": _RUST,
    "cargo clippy": (*_RUST, "unused import*", "unused variable*", "* never used*"),
    "test-compile": _JAVA,
    "testClasses": _JAVA,
}
# In preview, ruff gives a rule's name in place of its code.
_RUFF_NAMES = (
    *("unused-*", "undefined-name", "undefined-export", "unsorted-*", "line-too-long"),
    *("*blank-line*", "*whitespace*", "multiple-spaces-*"),
)
# For each type checker, the linters that read the same files.
_LINTERS = {
    **dict.fromkeys(("mypy", "pyright", "basedpyright", "ty"), ("ruff check", "flake8")),
    **dict.fromkeys(("tsc", "vue-tsc"), ("eslint", "biome", "oxlint")),
}
# The others load the project's settings as code, run its build scripts, or import it.
_READERS = (
    *("ruff check", "ruff format", "flake8", "black", "mypy", "pyright", "basedpyright", "ty"),
    *("biome", "oxlint", "tsc", "vue-tsc", "go vet", "golangci-lint", "cargo fmt"),
)
_JAVA_GOALS = frozenset(("test-compile", "testClasses"))
_TOOLS = frozenset((*_DEFERRED, *_READERS))


def tool_of(command: Sequence[str]) -> str:
    """The checker that a command runs, also through a launcher such as `uv run`; or nothing."""
    words = without_launcher(command)
    goals = _JAVA_GOALS.intersection(words)
    names = (" ".join(words[:2]), *words[:1], *goals)
    return next((name for name in names if name in _TOOLS), "")


def can_leave_edits(command: Sequence[str], on_edit: Iterable[Sequence[str]]) -> bool:
    """Whether this is a type checker, and a linter on edits reports syntax errors in its place."""
    return any(tool_of(other) in _LINTERS.get(tool_of(command), ()) for other in on_edit)


def deferred_rules(command: Sequence[str], files: ProjectFiles) -> tuple[str, ...]:
    tool = tool_of(command)
    settings = files.text("pyproject.toml", "ruff.toml", ".ruff.toml")
    in_preview = "--preview" in command or re.search(r"preview\s*=\s*true", settings)
    names = _RUFF_NAMES if tool == "ruff check" and in_preview else ()
    return (*_DEFERRED.get(tool, ()), *names)


def only_reads(command: Sequence[str], files: ProjectFiles) -> bool:
    """Whether a command neither runs the project's code nor writes what the project uses."""
    tool = tool_of(command)
    if tool == "mypy":  # A plugin may import the project, as Django's does.
        settings = files.text("pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini")
        listings = re.findall(r"(?m)^plugins\s*=\s*(\[[^]]*|.*(?:\n[ \t]+.*)*)", settings)
        return set(re.findall(r"[\w./]+", " ".join(listings))) <= {"pydantic.mypy"}
    if tool in ("tsc", "tsgo", "vue-tsc"):
        return "--noEmit" in command
    return tool in _READERS

"""Checkers of spelling, scripts, settings and other languages, which any project may use."""

from typing import Any

from rapid_core.setup.tool import NOTHING, Tool

_C = ("*.[ch]", "*.[ch]pp", "*.cc", "*.[ch]xx", "*.cu")
_SETTINGS = {"yaml": ["*.yaml", "*.yml"], "ini": ["*.ini"], "toml": ["*.toml"], "json": ["*.json"]}
_CMAKE = ("*.cmake", "*CMakeLists.txt")


def _checker(name: str, *add: str, drop: str = "--fix", **more: Any) -> Tool:
    usual: dict[str, Any] = {
        "gate": name,
        "drop_options": "-[fo]|--?(?:format|output)",
        "only_reads": True,
    }
    return Tool(name, "lint", drop=f"{drop}|--?colou?r", add=add, **(usual | more))


def _formatter(name: str, check: str = "--check", drop: str = NOTHING, **more: Any) -> Tool:
    """`check` are the flags with which it rewrites nothing, and fails if it would."""
    usual: dict[str, Any] = {"gate": name.split()[0], "only_reads": True}
    return Tool(name, "format", drop=f"{drop}|--diff", add=check.split(), **(usual | more))


# These expand globs themselves, and their settings may be code.
_NODE: dict[str, Any] = {"expands_globs": True, "only_reads": False}

TOOLS = (
    _checker("codespell", drop="-[wi]|--write-changes|--interactive"),
    _checker("typos", "--format=brief", drop="-w|--write-changes|--diff"),
    _checker("cspell", "--no-progress", drop="--cache", **_NODE),
    _checker("misspell", "-error", drop="-w", targets=["."]),
    _checker("shellcheck", "--format=gcc", takes_files=["*.sh", "*.bash"]),
    _checker("actionlint", "-oneline"),
    _checker("zizmor", "--offline", "--format=github"),
    _checker("yamllint", "--format=parsable", takes_value="-c", targets=["."]),
    _checker("hadolint", "--format=gnu", takes_value="-c", takes_files=["*Dockerfile"]),
    _checker("markdownlint", drop="-f|--fix", takes_value="-[cip]", targets=["."], **_NODE),
    _checker("markdownlint-cli2", **_NODE),
    _checker("rumdl check", drop="-[fw]|--(?:fix|diff|watch)", drop_options=NOTHING),
    _checker("pymarkdown", refuse="fix"),
    _checker("rstcheck", "--recursive", targets=["."], only_reads=False),
    _checker("rst-lint", takes_files=["*.rst"]),
    _checker("djlint", drop="--reformat", targets=["."]),
    _checker("sqlfluff lint", only_reads=False),
    _checker("ansible-lint", "--offline", only_reads=False),
    _checker("cpplint", takes_files=_C),
    _checker("cppcheck", refuse="--project", targets=["."]),
    _checker("cmake-lint", takes_value="-c", takes_files=_CMAKE),
    _checker("luacheck", "--formatter=plain", targets=["."], only_reads=False),
    _checker("validate-pyproject", targets=["pyproject.toml"]),
    *map(_checker, ("editorconfig-checker", "sphinx-lint", "doc8", "taplo lint", "tombi lint")),
    *map(_checker, ("reuse lint", "buf lint")),
    _formatter("shfmt", "-d", "-[wld]|--(?:write|list)", refuse="--?filename", targets=["."]),
    *map(_formatter, ("taplo fmt", "taplo format", "tombi format")),
    _formatter("yamlfmt", "-lint", "-dry", targets=["."]),
    _formatter("pyproject-fmt", targets=["pyproject.toml"], only_reads=False),
    _formatter("toml-sort", drop="-i|--in-place", takes_files=["*.toml"]),
    *(
        _formatter(f"pretty-format-{kind}", "", "--autofix", takes_files=names)
        for kind, names in _SETTINGS.items()
    ),
    _formatter("mdformat", targets=["."], only_reads=False),
    _formatter("blacken-docs", takes_files=["*.md", "*.rst", "*.py"]),
    _formatter("docstrfmt", drop="-c", targets=["."], only_reads=False),
    _formatter("stylua", drop="-c", targets=["."]),
    _formatter("clang-format", "--dry-run -Werror", "-[in]|--Werror", takes_files=_C),
    _formatter("cmake-format", drop="-i|--in-place", takes_value="-c", takes_files=_CMAKE),
    _formatter("gersemi", drop="-[ic]|--in-place", takes_files=_CMAKE),
    _formatter("buf format", "--diff --exit-code", "-[wd]|--write"),
    _formatter("terraform fmt", "-check", "-write"),
    Tool("bats", "tests", gate="bats-tests", drop_options="-F|--formatter", add=["--tap"]),
)

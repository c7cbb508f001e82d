"""Checkers of spelling, scripts and settings, which projects in any language use."""

from collections.abc import Callable
from dataclasses import replace

from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.tool import Tool

_MOST_SCRIPTS = 50


def _shellcheck(gate: Proposal, files: ProjectFiles) -> Proposal | None:
    """It takes only files, where hooks and actions are given folders or nothing."""
    named = [word for word in gate.command[1:] if "*" in word or files.exists(word)]
    if named and all("*" in word or word in files for word in named):
        return gate
    patterns = (p for word in named or ["."] for p in (word, f"{word}/*.sh".removeprefix("./")))
    scripts = files.matching(*patterns)
    command = [*(word for word in gate.command if word not in named), *scripts]
    return replace(gate, command=command) if 0 < len(scripts) <= _MOST_SCRIPTS else None


def _checker(
    name: str,
    *add: str,
    drop: str = "--fix",
    targets: tuple[str, ...] = (),
    adjust: Callable[[Proposal, ProjectFiles], Proposal | None] = lambda gate, files: gate,
) -> Tool:
    return Tool(
        name,
        "lint",
        gate=name,
        drop=f"{drop}|--colou?r",
        drop_options="-[fo]|--?(?:format|output)",
        add=add,
        targets=targets,
        expands_globs=name.startswith(("markdown", "cspell")),
        only_reads=not name.startswith(("markdown", "cspell")),  # Their settings may be code.
        adjust=adjust,
    )


TOOLS = (
    _checker("codespell", drop="-[wi]|--write-changes|--interactive"),
    _checker("typos", "--format=brief", drop="-w|--write-changes|--diff"),
    _checker("cspell", "--no-progress"),
    _checker("shellcheck", "--format=gcc", adjust=_shellcheck),
    _checker("actionlint", "-oneline"),
    _checker("zizmor", "--offline", "--format=github"),
    _checker("yamllint", "--format=parsable", targets=(".",)),
    _checker("hadolint", "--format=gnu", targets=("Dockerfile",)),
    _checker("markdownlint", targets=(".",)),
    _checker("markdownlint-cli2"),
    *map(_checker, ("editorconfig-checker", "sphinx-lint", "doc8", "taplo lint", "tombi lint")),
    Tool(
        "shfmt",
        "format",
        gate="shfmt",
        drop="-[wld]|--(?:write|list|diff)",
        add=["-d"],
        targets=["."],
        only_reads=True,
    ),
    *(
        Tool(name, "format", gate=name.split()[0], drop="--diff", add=["--check"], only_reads=True)
        for name in ("taplo fmt", "taplo format", "tombi format")
    ),
    Tool(
        "yamlfmt",
        "format",
        gate="yamlfmt",
        drop="-dry",
        add=["-lint"],
        targets=["."],
        only_reads=True,
    ),
    Tool(
        "pyproject-fmt", "format", gate="pyproject-fmt", add=["--check"], targets=["pyproject.toml"]
    ),
    Tool("mdformat", "format", gate="mdformat", add=["--check"], targets=["."]),
    Tool("bats", "tests", gate="bats-tests", drop_options="-F|--formatter", add=["--tap"]),
)

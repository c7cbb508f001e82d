"""The hooks of .pre-commit-config.yaml, each as its command on all of its files."""

import contextlib
import posixpath
import re
import shlex
from dataclasses import replace
from typing import Any

from rapid_core.gates.toolchains.pre_commit import CONFIG
from rapid_core.setup.automation.documents import as_list, as_text, as_texts, load_yaml
from rapid_core.setup.automation.effects import REWRITES
from rapid_core.setup.automation.shell import read_script
from rapid_core.setup.automation.step import Step
from rapid_core.setup.project_files import ProjectFiles, join, relative, table

OWN_HOOK = "Only pre-commit has this hook"
_MOST_TARGETS = 20
_SCRIPTS = r"\.[cm]?[jt]sx?$"
_TYPES = {
    "python": r"\.pyi?$",
    "pyi": r"\.pyi$",
    "go": r"\.go$",
    "rust": r"\.rs$",
    "ruby": r"\.rb$",
    "shell": r"\.(?:ba)?sh$",
    "markdown": r"\.md$",
    "yaml": r"\.ya?ml$",
    "docs": r"\.(?:md|rst|py)$",
    "cython": r"\.p(?:yx|xd|xi)$",
    "cmake": r"\.cmake$|CMakeLists\.txt$",
    **dict.fromkeys(("c", "c++", "cuda"), r"\.(?:[ch](?:pp|xx)?|cc|cu)$"),
    **{name: rf"\.{name}$" for name in ("rst", "toml", "html", "css", "scss", "json", "ini")},
    "jupyter": r"\.ipynb$",
    **dict.fromkeys(("javascript", "jsx", "ts", "tsx"), _SCRIPTS),
}
# The entries of well-known hooks, and the type of file that each is given. With none, it gets none.
_HOOKS = {
    "ruff|ruff-check": ("ruff check --force-exclude", "python"),
    "ruff-format": ("ruff format --force-exclude", "python"),
    "black|black-jupyter": ("black", "python"),
    r"flake8|isort|mypy|pylint|(?:based)?pyright|bandit|pycln|py\w+style": ("{id}", "python"),
    "ty": ("ty check", "python"),
    "pyrefly-.*": ("pyrefly check", ""),
    "eslint|oxlint": ("{id}", "javascript"),
    "biome-(?:check|ci)": ("biome check", "text"),
    "biome-lint": ("biome lint", "text"),
    "biome-format": ("biome format", "text"),
    "prettier": ("prettier --ignore-unknown", "text"),
    "golangci-lint(?:-full)?": ("golangci-lint run", ""),
    "go-fmt": ("gofmt", ""),
    "go-vet": ("go vet", ""),
    "fmt|cargo-fmt": ("cargo fmt", ""),
    "clippy|cargo-clippy": ("cargo clippy", ""),
    "cargo-check": ("cargo check", ""),
    "rubocop": ("rubocop", "ruby"),
    "codespell|typos": ("{id}", "text"),
    "shellcheck": ("shellcheck", "shell"),
    "markdownlint|markdownlint-cli2": ("{id}", "markdown"),
    "yamllint": ("yamllint", "yaml"),
    "actionlint|interrogate|deptry|vulture": ("{id}", ""),
    "shfmt": ("shfmt", "shell"),
    "mdformat": ("mdformat", "markdown"),
    "taplo-format": ("taplo format", ""),
    "sphinx-lint|editorconfig-checker|yamlfmt|pyproject-fmt": ("{id}", ""),
    "zizmor": ("zizmor .", ""),
    "actionlint-(?:docker|system)": ("actionlint", ""),
    "typos-(?:docker|src)": ("typos", "text"),
    "markdownlint-fix": ("markdownlint", "markdown"),
    "shfmt-(?:src|docker)": ("shfmt", "shell"),
    "hadolint(?:-docker)?": ("hadolint", ""),
    "cspell": ("cspell", "text"),
    "autoflake|autopep8|yapf|pydoclint|pyflakes|refurb|ssort": ("{id}", "python"),
    "usort|ufmt": ("{id} check", "python"),
    "import-linter": ("lint-imports", ""),
    "blacken-docs": ("blacken-docs", "docs"),
    "doc8|rstcheck|docstrfmt": ("{id}", "rst"),
    "cython-lint": ("cython-lint", "cython"),
    "validate-pyproject": ("validate-pyproject pyproject.toml", ""),
    "taplo-lint": ("taplo lint", ""),
    "tombi-format": ("tombi format", ""),
    "tombi-lint": ("tombi lint", ""),
    "toml-sort(?:-fix)?": ("toml-sort", "toml"),
    **{f"pretty-format-{kind}": ("{id}", kind) for kind in ("yaml", "ini", "toml", "json")},
    "rumdl(?:-check)?": ("rumdl check", ""),
    "djlint(?:-django|-jinja)?": ("djlint", "html"),
    "sqlfluff-lint": ("sqlfluff lint", ""),
    "ansible-lint|oxfmt": ("{id}", ""),
    "reuse": ("reuse lint", ""),
    "stylelint": ("stylelint", "css"),
    "stylua(?:-github|-system)?": ("stylua", ""),
    "clang-format": ("clang-format", "c"),
    "cpplint": ("cpplint", "c"),
    "cmake-format|cmake-lint|gersemi": ("{id}", "cmake"),
    "go-imports": ("goimports", ""),
    "go-fumpt|gofumpt": ("gofumpt", ""),
    "golangci-lint-fmt": ("golangci-lint fmt", ""),
    "cargo-machete": ("cargo machete", ""),
}
_DEFAULT_ARGUMENTS = {"mypy": ["--ignore-missing-imports", "--scripts-are-modules"]}


def follow_pre_commit(step: Step, files: ProjectFiles) -> list[Step] | None:
    program, verb = (*step.words, "")[:2]
    if program not in ("pre-commit", "pre_commit", "prek") or verb not in ("run", ""):
        return None
    path = next((p for p in (step.locate(CONFIG), CONFIG) if p in files), CONFIG)
    config = load_yaml(files.read(path))
    valued = r"-c|--(?:config|hook-stage|color|from-ref|to-ref|files|skip)"
    wanted, stages = step.operands(valued)[1:2], {"commit", "pre-commit", "push", "pre-push"}
    stages.update(step.option("--hook-stage"))
    at = replace(step, source=path, folder=join(".", posixpath.dirname(path)), env={})
    steps = []
    for repo in map(table, as_list(config.get("repos"))):
        for hook in map(table, as_list(repo.get("hooks"))):
            when = as_texts(hook.get("stages", config.get("default_stages"))) or ["commit"]
            is_wanted = not wanted or wanted[0] in (hook.get("id"), hook.get("alias"))
            if is_wanted and stages.intersection(when) and repo.get("repo") != "meta":
                steps += _read_hook(hook, config, at, files)
    return steps


def _read_hook(
    hook: dict[str, Any], config: dict[str, Any], at: Step, files: ProjectFiles
) -> list[Step]:
    name = as_text(hook.get("id"))
    entry, kind = next((e for ids, e in _HOOKS.items() if re.fullmatch(ids, name)), ("", "text"))
    entry = as_text(hook.get("entry")) or entry.replace("{id}", name)
    language = as_text(hook.get("language"))
    if not entry or language in ("pygrep", "fail", "docker", "docker_image"):
        fixes = re.search(r"fix|upgrade|trailing|sort|format|fmt|blacken", name)
        return [replace(at, words=(name,), written=(), obstacle=REWRITES if fixes else OWN_HOOK)]
    defaults = [] if "entry" in hook else _DEFAULT_ARGUMENTS.get(name)
    arguments = as_texts(hook.get("args", defaults))
    if kind and hook.get("pass_filenames") is not False:
        kinds = as_texts(hook.get("types_or") or hook.get("types")) or [kind]
        if (targets := _targets(kinds, [config, hook], at.folder, files)) is None:
            return []
        arguments += targets
    at = replace(at, is_fetched=not re.search("system|script|unsupported", language))
    return read_script(f"{entry.strip()} {shlex.join(arguments)}", at)


def _targets(
    kinds: list[str], filters: list[dict[str, Any]], folder: str, files: ProjectFiles
) -> list[str] | None:
    """The fewest folders and files that hold just the hook's files. None if it has no file."""
    wanted = re.compile("|".join(_TYPES.get(kind, "") for kind in kinds))
    paths = (relative(path, folder) for path in files.texts if wanted.search(path))
    typed = taken = {path for path in paths if not path.startswith("../")}
    with contextlib.suppress(re.error):
        for each in filters:
            inside = re.compile(as_text(each.get("files")))
            outside = re.compile(as_text(each.get("exclude")) or "^$")
            taken = {path for path in taken if inside.search(path) and not outside.search(path)}
    if taken == typed or not taken:
        return [] if taken else None
    mixed = {start for path in typed - taken for start in _starts(path)}
    targets = {next(s for s in _starts(path) if s not in mixed) for path in taken}
    if len(targets) > _MOST_TARGETS:
        targets = {path.partition("/")[0] for path in taken}
    is_everything = targets == {path.partition("/")[0] for path in typed}
    return [] if is_everything or len(targets) > _MOST_TARGETS else sorted(targets)


def _starts(path: str) -> list[str]:
    return [path[: name.end()] for name in re.finditer("[^/]+", path)]

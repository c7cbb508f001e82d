"""Whether a contributor has a gate's tool. Without it the gate would block, so it is turned off."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rapid_core.gates.toolchains.pre_commit import CONFIG, can_borrow
from rapid_core.setup import package_json
from rapid_core.setup.automation import project_steps
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal

_MANIFESTS = (
    *("pyproject.toml", "setup.*", "*requirements*", "requirements/*", "Pipfile"),
    *("Gemfile", "*.gemspec", "composer.json", "environment*.y*ml", "pixi.toml", "Brewfile"),
    *("mise.toml", ".mise.toml", ".tool-versions", "devbox.json"),
)
# Titles, and the tables of tox, which installs its tools where no gate finds them.
_NO_DEPENDENCY = re.compile(r"(?m)^\[(?:tool\.tox|tox:|testenv).*(?:\n(?!\[).*)*|^\[.*")
# isort's `profile = "black"` brings no Black.
NAMED_AS_STYLE = re.compile(r"(?m)^\s*(?:\w+\.)*profile\s*=.*")
_TOOLCHAINS = ("cargo", "go", "gofmt", "node", "python", "deno", "bun", "dotnet", "composer")
_CARGO_PLUGINS = ("cargo-machete", "cargo-shear", "cargo-sort")
_HOOK_RUNNERS = ("pre-commit", "prek")
# The packages that are named otherwise than their programs.
_PACKAGES = {
    "tsc": "typescript",
    "attw": "arethetypeswrong",
    "sphinx-build": "[Ss]phinx",
    "cucumber-js": "cucumber",
    "depcruise": "dependency-cruiser",
    "lint-imports": "import-linter",
    "rst-lint": "restructuredtext.lint",
    "pymarkdown": "pymarkdownlnt",
}


def off_if_absent(gate: Proposal, files: ProjectFiles) -> Proposal:
    """Only the CI may have a tool that it fetches, and a Makefile may name one that is gone."""
    is_the_projects = (not s.is_fetched and (s.in_ci or s.script) for s in gate.steps)
    if not gate.steps or (any(is_the_projects) and program_of(gate.command) not in _CARGO_PLUGINS):
        return gate
    return off_unless_installed(gate, files)


def off_unless_installed(gate: Proposal, files: ProjectFiles) -> Proposal:
    """Turn off a gate whose tool is missing, and would not come with the project's packages."""
    program = program_of(gate.steps[0].words)
    is_toolchain = program in _TOOLCHAINS or is_go_tool(program, files)
    return gate if is_toolchain else off_unless_provided(gate, program, files)


def off_unless_provided(gate: Proposal, program: str, files: ProjectFiles) -> Proposal:
    """The same for a gate that needs this program. A hook is a dependency where pre-commit is."""
    if _is_provided(program, files):
        return gate
    hooks = (s for s in project_steps(files) if s.is_fetched and s.source.endswith(CONFIG))
    if not can_borrow(program) or all(program_of(step.words) != program for step in hooks):
        remark = f"Off, because {program} is not installed. Install it, and remove `enabled`."
        return replace(gate, enabled=False, remark=remark)
    if runner := next((name for name in _HOOK_RUNNERS if _is_provided(name, files)), None):
        return replace(gate, remark=f"`{runner} install-hooks` installs {program}.")
    remark = (
        f"Off, because {program} is not installed. Install it, or run `pre-commit install-hooks`. "
        "Then remove `enabled`."
    )
    return replace(gate, enabled=False, remark=remark)


def is_go_tool(program: str, files: ProjectFiles) -> bool:
    """Whether go.mod has it among its tools, so that `go tool` starts it."""
    tools = " ".join(re.findall(r"(?m)^tool\s*(\([^)]*\)|\S+)", files.read("go.mod")))
    return bool(re.search(rf"/{re.escape(program)}(?:/v\d+)?(?![\w/-])", tools))


def program_of(words: Sequence[str]) -> str:
    """What has to be installed for a command."""
    return plugin if (plugin := "-".join(words[:2])) in _CARGO_PLUGINS else words[0]


def _is_provided(program: str, files: ProjectFiles) -> bool:
    without_titles = _NO_DEPENDENCY.sub("", NAMED_AS_STYLE.sub("", files.text(*_MANIFESTS)))
    declared = " ".join([*package_json.declared(files), without_titles])
    package = _PACKAGES.get(program, re.escape(program).replace("\\-", "[-_]"))
    # Not in an address or a file's name, such as that of a badge.
    return files.is_installed(program) or bool(re.search(rf"(?<!\.)\b{package}\b(?!\.)", declared))

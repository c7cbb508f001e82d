"""Go modules and workspaces."""

import itertools
import re
import shlex
from dataclasses import replace

from rapid_core.setup.automation import project_steps
from rapid_core.setup.availability import is_go_tool
from rapid_core.setup.choice import choose_gates
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.tool import Tool

_DEFERRED = (
    *("* imported * not used", "*declared * not used*", "undefined: *"),
    "* has no field or method *",
)
_VALUED = r"--?(?:tags|run|skip|timeout|p|parallel|cpu|mod|\w+flags|vet|vettool|shuffle)"
# These formatters exit with 0 when they list files. They also walk into hidden folders.
_FAIL_IF_LISTED = (
    "files=$({}) || exit; "
    'echo "$files" | sed "/^[.][^/]/d; /./s/$/:1:1: is not formatted/"; '
    '! echo "$files" | grep -q "^[^.]"'
)


def detect(files: ProjectFiles) -> Stack | None:
    if "go.mod" not in files and "go.work" not in files:
        return None
    if files.matching("hugo.*", "config.*") and not files.matching("*.go"):  # A site's modules.
        return None
    implied = [["go", "vet"], ["go", "test"]]
    implied += [["golangci-lint", "run"]] if files.nearby(".golangci.*") else []
    gates = choose_gates(files, TOOLS, implied)
    return Stack("Go", "", "Install Go and the project's tools, and put them on PATH", gates)


def _on_packages(gate: Proposal, files: ProjectFiles) -> Proposal:
    """On every package, unless the command names some."""
    gate = _as_installed(gate, files)
    words = [word for word in gate.command if word != "./..."]
    if any(re.match(r"\.|\w+\.\w+/", word) for word in words) and "./..." not in gate.command:
        return gate
    return replace(gate, command=[*words, *_packages(files)])


def _as_installed(gate: Proposal, files: ProjectFiles) -> Proposal:
    is_tool = is_go_tool(gate.command[0], files)
    return replace(gate, command=["go", "tool", *gate.command]) if is_tool else gate


def _tests(gate: Proposal, files: ProjectFiles) -> Proposal:
    flags = ["-fullpath"] if _version(files) >= 21 else []  # A failing test then gives its path.
    return _on_packages(replace(gate, command=["go", "test", *flags, *gate.command[2:]]), files)


def _tidy(gate: Proposal, files: ProjectFiles) -> Proposal | None:
    """Without `-diff`, which came in 1.23, it is a check where git is then asked what changed."""
    step = gate.steps[0]
    later = itertools.dropwhile(step.__ne__, project_steps(files))
    texts = (each.text for each in itertools.islice(later, 4))
    is_compared = any(re.match(r"git (?:--no-pager )?(?:diff|status)", text) for text in texts)
    return gate if "-diff" in step.text or (is_compared and _version(files) >= 23) else None


def _failing_if_listed(gate: Proposal, files: ProjectFiles) -> Proposal:
    command = [
        re.sub(r"^\./(?=.)", "", word.removesuffix("/..."))
        for word in _as_installed(gate, files).command
        if "*" not in word
    ]
    targets = [] if any(map(files.exists, command[command.index(gate.command[0]) + 1 :])) else ["."]
    return replace(
        gate, command=["sh", "-c", _FAIL_IF_LISTED.format(shlex.join(command + targets))]
    )


def _packages(files: ProjectFiles) -> list[str]:
    """The packages to check. `./...` stops at a module's edge, so each module is named."""
    workspace = re.sub(r"//.*", "", files.read("go.work"))
    uses = " ".join(re.findall(r"(?m)^use\s*(\([^)]*\)|\S+)", workspace))
    modules = [m.removeprefix("./").rstrip("/") for m in re.findall(r'[^\s()"]+', uses)]
    inside = [module for module in modules if not module.startswith(("..", "/"))]
    return ["./..." if module == "." else f"./{module}/..." for module in inside] or ["./..."]


def _version(files: ProjectFiles) -> int:
    """The least minor version of Go that builds the project."""
    version = re.search(r"(?m)^go 1\.(\d+)", files.text("go.mod", "go.work"))
    return int(version[1]) if version else 0


TOOLS = (
    Tool(
        "go vet",
        "lint",
        gate="vet",
        drop="-v",
        takes_value=_VALUED,
        match=["**/*.go"],
        full=["**/go.{mod,work}"],
        builds=True,
        defer=_DEFERRED,
        only_reads=True,
        adjust=_on_packages,
    ),
    Tool(
        "golangci-lint run",
        "lint",
        drop=r"-[vn]|--(?:fix|verbose|new|allow-\w+-runners|whole-files)",
        drop_options=r"--(?:out-format|output\.[\w.-]+|new-from[\w-]+|max-[\w-]+|color|path-prefix)",
        # By default it shows only the first few of a kind, so known findings would hide new ones.
        # It also gives up while another is running, in any project.
        add=[
            "--fix=false",
            "--max-issues-per-linter=0",
            "--max-same-issues=0",
            "--allow-parallel-runners",
        ],
        takes_value="-c",
        builds=True,
        defer=("unused", "typecheck", "gofmt", "gofumpt", "goimports", "gci"),
        only_reads=True,
        adjust=_on_packages,
    ),
    Tool(
        "staticcheck",
        "lint",
        gate="staticcheck",
        drop_options="-f",
        builds=True,
        defer=("U1000", "compile"),
        only_reads=True,
        adjust=_on_packages,
    ),
    Tool(
        "revive",
        "lint",
        gate="revive",
        drop_options="-formatter",
        add=["-set_exit_status"],
        takes_value="-config|-exclude",
        adjust=_as_installed,
    ),
    *(
        Tool(name, "lint", gate=name, add=add, builds=True, only_reads=True, adjust=_on_packages)
        for name, *add in (["errcheck"], ["ineffassign"], ["golint", "-set_exit_status"])
    ),
    Tool(
        "gosec",
        "lint",
        gate="gosec",
        drop_options="--?(?:fmt|out)",
        refuse="--?no-fail",
        add=["-quiet", "-fmt=golint"],
        builds=True,
        adjust=_on_packages,
    ),
    Tool(
        "go mod tidy",
        "lint",
        gate="tidy",
        drop="--?diff|-v",
        add=["-diff"],
        builds=True,
        adjust=_tidy,
    ),
    Tool(
        "golangci-lint fmt",
        "format",
        drop="-d|--diff-colored",
        add=["--diff"],
        only_reads=True,
        adjust=_as_installed,
    ),
    *(
        Tool(name, "format", drop="-[wdle]", add=["-l"], adjust=_failing_if_listed)
        for name in ("gofmt", "gofumpt", "goimports")
    ),
    Tool(
        "go test",
        "tests",
        drop=r"--?(?:v|json|benchmem|cover|failfast|fullpath|update\w*)",
        drop_options=r"--?(?:cover\w+|\w+profile|count|trace|outputdir|bench|benchtime)",
        refuse=r"-c|--?(?:fuzz|exec|list)|(?:-run=)?(?i:\^\$|xxx+|none)",
        takes_value=_VALUED,
        builds=True,
        adjust=_tests,
    ),
)

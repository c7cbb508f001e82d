"""Go modules and workspaces."""

import re

from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import ABOUT_TESTS, Proposal, Stack


def detect(files: ProjectFiles) -> Stack | None:
    if "go.mod" not in files and "go.work" not in files:
        return None
    packages = _packages(files)
    gates = [
        Proposal(
            "vet",
            "go vet, which also reports what does not compile. Go redoes only what changed.",
            ["go", "vet", *packages],
            match=["**/*.go"],
            full=["**/go.{mod,work}"],
            builds=True,
        )
    ]
    if files.nearby(".golangci.*"):
        # By default it shows only the first few of a kind, so known findings would hide new ones.
        every = ["--max-issues-per-linter=0", "--max-same-issues=0"]
        command = ["golangci-lint", "run", "--fix=false", *every, *packages]
        gates.append(Proposal("lint", "golangci-lint, at the end of a turn.", command, builds=True))
    command = ["go", "test", *(["-fullpath"] if _has_fullpath(files) else []), *packages]
    gates.append(Proposal("tests", ABOUT_TESTS, command, builds=True))
    return Stack("Go", "", "Install Go and the project's tools, and put them on PATH", gates)


def _packages(files: ProjectFiles) -> list[str]:
    """The packages to check. `./...` stops at a module's edge, so each module is named."""
    workspace = re.sub(r"//.*", "", files.read("go.work"))
    uses = " ".join(re.findall(r"(?m)^use\s*(\([^)]*\)|\S+)", workspace))
    modules = [m.removeprefix("./").rstrip("/") for m in re.findall(r'[^\s()"]+', uses)]
    inside = [module for module in modules if not module.startswith(("..", "/"))]
    return ["./..." if module == "." else f"./{module}/..." for module in inside] or ["./..."]


def _has_fullpath(files: ProjectFiles) -> bool:
    """Whether Go is 1.21 or later, in which a failing test can give its file's path."""
    version = re.search(r"(?m)^go 1\.(\d+)", files.text("go.mod", "go.work"))
    return version is not None and int(version[1]) >= 21

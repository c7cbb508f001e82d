"""Go modules and workspaces."""

import re

from rapid_core.setup.project_files import ProjectFiles, Proposal, Stack


def detect(survey: ProjectFiles) -> Stack | None:
    if "go.mod" not in survey.files and "go.work" not in survey.files:
        return None
    packages = _packages(survey)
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
    if survey.nearby(".golangci.*"):
        # By default it shows only the first few of a kind, so known findings would hide new ones.
        every = ["--max-issues-per-linter=0", "--max-same-issues=0"]
        command = ["golangci-lint", "run", "--fix=false", *every, *packages]
        gates.append(Proposal("lint", "golangci-lint, at the end of a turn.", command, builds=True))
    command = ["go", "test", *(["-fullpath"] if _has_fullpath(survey) else []), *packages]
    gates.append(Proposal("tests", "The tests, at the end of a turn.", command, builds=True))
    return Stack("Go", "", "Install Go and the project's tools, and put them on PATH", gates)


def _packages(survey: ProjectFiles) -> list[str]:
    """`./...` stops at the edge of a module, so a workspace names each of its own."""
    workspace = re.sub(r"//.*", "", survey.files.get("go.work", ""))
    uses = " ".join(re.findall(r"(?m)^use\s*(\([^)]*\)|\S+)", workspace))
    modules = [m.removeprefix("./").rstrip("/") for m in re.findall(r'[^\s()"]+', uses)]
    inside = [module for module in modules if not module.startswith(("..", "/"))]
    return ["./..." if module == "." else f"./{module}/..." for module in inside] or ["./..."]


def _has_fullpath(survey: ProjectFiles) -> bool:
    """From Go 1.21, a failing test can give its file's path and not only its name."""
    version = re.search(r"(?m)^go 1\.(\d+)", survey.text("go.mod", "go.work"))
    return version is not None and int(version[1]) >= 21

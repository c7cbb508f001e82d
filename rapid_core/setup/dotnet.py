""".NET solutions and projects. Their gates share build folders, so they never overlap."""

import re
from dataclasses import replace

from rapid_core.setup.choice import choose_gates
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.tool import Tool

_SOLUTIONS = ("*.slnx", "*.sln")
_PROJECTS = ("*.csproj", "*.fsproj", "*.vbproj")
MANIFESTS = (*_SOLUTIONS, *_PROJECTS)
_NAMES_A_BUILD = re.compile(r"\.(?:slnx?|slnf|\w*proj)$")
_HAS_TESTS = re.compile(r"(?i)Test\.Sdk|IsTestProject>true|xunit|nunit|mstest|tunit")
_BUILD_FLAGS = r"--no-(?:build|incremental)|--force|[-/](?:bl|v|verbosity|clp|tl)(?::.*)?"
_TAKES_A_VALUE = r"-[cfrs]|--(?:configuration|framework|runtime|settings|filter|include)"


def detect(files: ProjectFiles) -> Stack | None:
    if not (entry := _entry(files)):
        return None
    implied = [["dotnet", "build", entry]]
    if any(_HAS_TESTS.search(files.read(p)) for p in files.matching(*_PROJECTS, "*Build.props")):
        implied.append(["dotnet", "test", entry])
    outputs = ["obj/", "bin/"] if not files.exists("bin") else ["obj/", "**/bin/Debug/"]
    if "UseArtifactsOutput>true" in files.read("Directory.Build.props"):
        outputs = ["/artifacts/"]
    install = "Install the .NET SDK, and run `dotnet restore`"
    return Stack(".NET", "", install, choose_gates(files, TOOLS, implied), outputs)


def _entry(files: ProjectFiles) -> str | None:
    """The solution that holds the most, or else the project, of this folder or its `src`."""
    for kinds in (_SOLUTIONS, _PROJECTS):
        found = [path for path in files.matching(*kinds) if "/" not in path.removeprefix("src/")]
        if found:
            return min(found, key=lambda path: ("/" in path, -files.read(path).count("proj")))
    return None


def _build(gate: Proposal, files: ProjectFiles) -> Proposal:
    about = "The compiler's errors. MSBuild redoes only what changed, and restores no package."
    return replace(gate, about=about)


def _tests(gate: Proposal, files: ProjectFiles) -> Proposal:
    if "Microsoft.Testing.Platform" in files.text("global.json"):  # It has other options.
        words = list(gate.command)
        if named := next(filter(_NAMES_A_BUILD.search, words[2:]), None):
            option = "--project" if named.endswith("proj") else "--solution"
            words = [*(word for word in words if word not in (named, option)), option, named]
        return replace(gate, command=words)
    # Until packages are restored no project counts as one of tests, and it passes unless it builds.
    flags = ["/t:Build", "-clp:ErrorsOnly", "--logger", "trx", "--results-directory", "{report}"]
    return replace(gate, command=[*gate.command[:2], *flags, *gate.command[2:]])


TOOLS = (
    Tool(
        "dotnet build",
        "types",
        gate="build",
        drop=_BUILD_FLAGS,
        drop_options=r"-[ov]|--output|--verbosity",
        refuse=r"[-/]t(?:arget)?:.*",
        add=("--no-restore", "-clp:ErrorsOnly"),
        takes_value=_TAKES_A_VALUE,
        match=("**/*.{cs,fs,vb,razor,cshtml}",),
        full=("**/*.{csproj,fsproj,vbproj,props,targets,sln,slnx}", "**/.editorconfig"),
        parallel=False,
        builds=True,
        # A name, type or member that is not there yet; then what is unused, and formatting.
        defer=(
            *("CS0103", "CS0117", "CS0234", "CS0246", "CS0535", "CS1061", "FS0039", "CS0168"),
            *("CS0169", "CS0219", "CS0414", "CS0649", "CS8019", "IDE0005", "IDE005*", "IDE0060"),
        ),
        adjust=_build,
    ),
    Tool(
        "dotnet format",
        "format",
        drop=r"--check|--dry-run",
        drop_options=r"-v|--verbosity|--report|--binarylog",
        refuse=r"--folder",
        add=("--verify-no-changes", "--no-restore"),
        takes_value=_TAKES_A_VALUE,
        parallel=False,
        builds=True,
        fatal_exits=(1, 3, 4),
    ),
    Tool("dotnet csharpier check", "format"),
    Tool(
        "dotnet test",
        "tests",
        drop=rf"{_BUILD_FLAGS}|--(?:collect|logger):.*|--(?:coverage|report-|blame)[\w-]*"
        r"|[-/]p:(?:Collect|Coverlet|Threshold).*",
        drop_options=r"-[lov]|--(?:output|verbosity|logger|collect|results-directory|blame-\S+-\w+)",
        refuse=r"--list-tests|.*\.dll",
        add=("--no-restore",),
        takes_value=_TAKES_A_VALUE,
        env={"DOTNET_CLI_UI_LANGUAGE": "en"},  # Only its log says that a run was aborted.
        parallel=False,
        builds=True,
        adjust=_tests,
    ),
)

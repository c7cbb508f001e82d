"""C and C++ projects that CMake builds.

`ctest --build-and-test` configures, builds and tests in one command, so tests never run on an old
build. The gates have a build folder of their own, and take turns with it.
"""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rapid_core.setup.automation import project_steps
from rapid_core.setup.automation.step import Step
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import ABOUT_FORMAT, ABOUT_TESTS, Proposal, Stack

_FOLDER = ".cmake-build"
_SUFFIXES = ("c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx")
_OTHERS_CODE = re.compile(r"(?i)(?:^|/)(?:(?:third|3rd)[-_]?party|vendor|extern(?:al)?|deps)/")
_NO_BUILD = frozenset(("--install", "install", "package", "--version", "-E", "-P"))
_TEST_TARGETS = frozenset(("test", "check"))
_SWITCH = re.compile(r"-D ?(\w+)(?::\w+)?=(\w+)(?= |$)")
_CHECKS_MORE = re.compile(r"(?i)(?:^|_)(?:TESTS?|TESTING|WERROR|PEDANTIC|\w*AS_ERRORS?)$")
_TESTS_OFF = re.compile(
    r"(?im)^\s*option\s*\(\s*(\w*(?:BUILD|ENABLE)_?TEST(?:S|ING))\s[^)]*\bOFF\b"
)
_NEEDS_MORE = re.compile(
    r"(?i)COV|SANITI|SAN$|VALGRIND|FUZZ|BENCH|DOC|CUDA|INSTALL|DOWNLOAD|^CMAKE_(?!\w+_STANDARD$)"
)
_DOWNLOADS = re.compile(r"(?i)FetchContent_(?:MakeAvailable|Populate)|CPMAddPackage")
# Something unused, then a name, member or header that is not there yet.
_HALF_WRITTEN = (
    *("*unused*", "*implicit-function-declaration*", "*undeclared*", "*was not declared*"),
    *("*no member named*", "unknown type name*", "*does not name a type*", "undefined reference*"),
    *("*No such file or directory", "* file not found"),
)


def detect(files: ProjectFiles) -> Stack | None:
    is_extension = re.search("scikit.build|cmake-js", files.text("pyproject.toml", "package.json"))
    if is_extension or not re.search(r"(?im)^\s*project\s*\(", files.read("CMakeLists.txt")):
        return None
    texts = map(files.read, files.matching("*CMakeLists.txt", "*.cmake"))
    scripts = re.sub(r"#.*", "", "\n".join(texts))
    steps = [s for s in project_steps(files) if s.words and not s.folder.startswith("..")]
    configures = [s for s in _running("cmake", steps) if not _NO_BUILD.intersection(s.words)]
    folders = {step.folder for step in configures} - {"."}
    makes = [s for s in _running("(?:make|ninja)", steps) if s.folder in folders]
    makes = [step for step in makes if not _NO_BUILD.intersection(step.words)]
    options = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    options += _switches(files, configures)
    generator = "Unix Makefiles" if files.is_installed("make") else "Ninja"
    install = "Install CMake, a compiler and the project's libraries"
    if _DOWNLOADS.search(scripts):
        fetch = shlex.join(["cmake", "-B", _FOLDER, "-G", generator, *options[2:]])
        install += f", and run `{fetch} -DFETCHCONTENT_FULLY_DISCONNECTED=OFF`"
        options.append("-DFETCHCONTENT_FULLY_DISCONNECTED=ON")
    command = ["ctest", "--build-and-test", ".", _FOLDER, "--build-generator", generator]
    command += ["--build-noclean", "--build-options", *options]
    build = Proposal(
        "build",
        f"The compiler's errors. This configures {_FOLDER}, and builds there only what changed.",
        command,
        match=[f"**/*.{{{','.join(_SUFFIXES)}}}"],
        full=["**/CMakeLists.txt", "**/*.cmake"],
        parallel=False,
        env={"MAKEFLAGS": "-j4"} if generator != "Ninja" else {},
        builds=True,
        defer=_HALF_WRITTEN,
        steps=[*configures, *(step for step in makes if not _TEST_TARGETS & set(step.words))],
    )
    gates = [build, *_clang_tools(files, steps)]
    if re.search(r"(?i)enable_testing\s*\(|include\s*\(\s*CTest\s*\)", scripts):
        ctest = ["--test-command", "ctest", "--output-on-failure", "--no-tests=error"]
        tests = Proposal("tests", ABOUT_TESTS, [*command, *ctest], parallel=False, env=build.env)
        ran = [*_running("ctest", steps), *(s for s in makes if _TEST_TARGETS & set(s.words))]
        gates.append(replace(tests, builds=True, is_suite=True, steps=ran))
    return Stack("CMake", "", install, gates, outputs=[f"/{_FOLDER}/"])


def _running(program: str, steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if re.fullmatch(rf"(?:run-)?{program}(?:-\d+)?", step.words[0])]


def _switches(files: ProjectFiles, steps: Sequence[Step]) -> list[str]:
    """Those that most builds of the CI set, and those that turn on tests or stricter warnings."""
    builds = {tuple(_SWITCH.findall(" ".join(step.words))) for step in steps} - {()}
    settings = Counter(
        (name, "ON" if value.upper() in ("ON", "TRUE", "YES") else value)
        for build in sorted(builds)
        for name, value in build
    )
    chosen = dict.fromkeys(_TESTS_OFF.findall(files.read("CMakeLists.txt")), "ON")
    for (name, value), count in settings.items():
        if value in ("ON", "1") if _CHECKS_MORE.search(name) else count * 2 > len(builds):
            chosen[name] = value
    return [f"-D{name}={value}" for name, value in chosen.items() if not _NEEDS_MORE.search(name)]


def _clang_tools(files: ProjectFiles, steps: Sequence[Step]) -> Iterator[Proposal]:
    """Each that has settings, and is installed or run by the CI."""

    def is_used(program: str) -> bool:
        is_wanted = files.is_installed(program) or program in files.automation()
        return is_wanted and bool(files.nearby(f".{program}"))

    def is_on(gate: Proposal, program: str) -> Proposal:
        remark = f"Off, because {program} is not installed. Install it, and remove `enabled`."
        return gate if files.is_installed(program) else replace(gate, enabled=False, remark=remark)

    if is_used("clang-tidy"):
        tidy = Proposal(
            "lint",
            "clang-tidy, at the end of a turn, on the files that the build gate compiles.",
            ["run-clang-tidy", "-quiet", "-p", _FOLDER],
            parallel=False,
            builds=True,
            strict=True,
            steps=_running("clang-tidy", steps),
        )
        yield is_on(tidy, "run-clang-tidy")
    if is_used("clang-format"):
        sources = files.matching(*(f"*.{suffix}" for suffix in _SUFFIXES))
        kinds = {f"*.{path.rpartition('.')[2]}" for path in sources}
        others = {f":!{p[: at.end()]}" for p in sources if (at := _OTHERS_CODE.search(p))}
        # It takes no folder, so git lists the files. Given none, it would pass.
        script = '(git grep -lz --untracked "" -- "$@" || printf no-sources)'
        script += " | xargs -0 clang-format --dry-run -Werror"
        command = ["sh", "-c", script, "sh", *sorted(kinds), *sorted(others)]
        gate = Proposal("format", ABOUT_FORMAT, command, steps=_running("clang-format", steps))
        yield is_on(gate, "clang-format")

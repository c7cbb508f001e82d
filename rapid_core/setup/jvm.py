"""Maven and Gradle builds. Their gates share a build folder, so they never overlap."""

from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import ABOUT_TESTS, Proposal, Stack

GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_SOURCES = ("**/*.{java,kt,groovy,scala}",)


def detect(files: ProjectFiles) -> Stack | None:
    if "pom.xml" in files:
        maven = [*_launcher(files, "mvnw", "mvn"), "--batch-mode", "--fail-at-end"]
        gates = _gates([*maven, "--quiet", "test-compile"], [*maven, "test"], ["**/pom.xml"])
        return Stack("Java", "Maven", "Install a JDK and Maven", gates, outputs=["/target/"])
    if any(name in files for name in GRADLE_FILES):
        gradle = [*_launcher(files, "gradlew", "gradle"), "--console=plain", "--continue"]
        builds = ["**/*.gradle", "**/*.gradle.kts"]
        gates = _gates([*gradle, "--quiet", "testClasses"], [*gradle, "test"], builds)
        if "android" in files.text(*GRADLE_FILES):  # Its compile tasks are named by variant.
            gates = gates[1:]
        outputs = [".gradle/", "/build/"]
        return Stack("Java", "Gradle", "Install a JDK and Gradle", gates, outputs=outputs)
    return None


def _launcher(files: ProjectFiles, wrapper: str, program: str) -> list[str]:
    """The project's wrapper, which a commit from Windows leaves without its executable bit."""
    for path in files.nearby(wrapper):
        path = path if "/" in path else f"./{path}"
        return [path] if files.is_installed(path) else ["sh", path]
    return [program]


def _gates(compile_all: list[str], test: list[str], build_files: list[str]) -> list[Proposal]:
    return [
        Proposal(
            "compile",
            "The compiler's errors, in sources and tests.",
            compile_all,
            match=_SOURCES,
            full=build_files,
            parallel=False,
            builds=True,
        ),
        Proposal("tests", ABOUT_TESTS, test, parallel=False),
    ]

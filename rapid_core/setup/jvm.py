"""Maven and Gradle builds. Their gates share a build folder, so they never overlap.

One command of their CI builds, checks and often installs. So the gates run its checks one by one.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from rapid_core.setup.automation import project_steps
from rapid_core.setup.automation.effects import PUBLISHES, effect_of
from rapid_core.setup.automation.step import UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import ABOUT_FORMAT, ABOUT_TESTS, Proposal, Stack
from rapid_core.setup.tool import Tool

GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_SOURCES = ("**/*.{java,kt,groovy,scala}",)
_DEFERRED = ("cannot find symbol*", "package * does not exist", "Unresolved reference*")
TOOLS = (Tool("compile", "types", pattern=".* (?:test-compile|testClasses)", defer=_DEFERRED),)
# For each plugin: its gate's name, Maven's goal and Gradle's tasks.
_PLUGINS = {
    "spotless": ("format", "spotless:check", "spotlessCheck"),
    "checkstyle": ("checkstyle", "checkstyle:check", "checkstyleMain checkstyleTest"),
    "pmd": ("pmd", "pmd:check", "pmdMain"),
    "ktlint": ("ktlint", "ktlint:check", "ktlintCheck"),
    "detekt": ("detekt", "detekt:check", "detekt"),
}
_RUNS_TESTS = frozenset(("test", "package", "verify", "install", "check", "build"))
_NOT_FOR_TESTS = re.compile(
    rf"(?i)skip|gpg|sign|release|sonar|token|passw|cover|jacoco|repo|{UNKNOWN}"
)


def detect(files: ProjectFiles) -> Stack | None:
    if "pom.xml" in files:
        maven = [*_launcher(files, "mvnw", "mvn"), "--batch-mode", "--fail-at-end"]
        gates = list(_gates(files, maven, "test-compile", ["**/pom.xml"]))
        return Stack("Java", "Maven", "Install a JDK and Maven", gates, outputs=["/target/"])
    if any(name in files for name in GRADLE_FILES):
        gradle = [*_launcher(files, "gradlew", "gradle"), "--console=plain", "--continue"]
        gates = list(_gates(files, gradle, "testClasses", ["**/*.gradle", "**/*.gradle.kts"]))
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


def _gates(
    files: ProjectFiles, program: list[str], compile_all: str, build_files: list[str]
) -> Iterator[Proposal]:
    steps = [
        step
        for step in project_steps(files)
        if re.fullmatch("(?:mvn|gradle)w?", step.words[0])
        and (step.folder, step.obstacle) == (".", "")
        and effect_of(step) != PUBLISHES
    ]
    about = "The compiler's errors, in sources and tests."
    command = [*program, "--quiet", compile_all]
    yield Proposal(
        "compile", about, command, match=_SOURCES, full=build_files, parallel=False, builds=True
    )
    for plugin, (name, goal, tasks) in _PLUGINS.items():
        if running := [step for step in steps if _runs_plugin(step, plugin, files)]:
            about = ABOUT_FORMAT if name == "format" else f"{plugin}, at the end of a turn."
            command = [*program, *(goal if "pom.xml" in files else tasks).split()]
            yield Proposal(name, about, command, parallel=False, builds=True, steps=running)
    tests = Proposal("tests", ABOUT_TESTS, [*program, "test"], parallel=False, is_suite=True)
    running = [
        s
        for s in steps
        if _RUNS_TESTS & set(s.words) and not re.search("skipTests|-x test", s.text)
    ]
    if running:
        flags = re.findall(r"(?<= )-[DP] ?\S+", " ".join(running[0].words))
        kept = [flag.replace(" ", "") for flag in flags if not _NOT_FOR_TESTS.search(flag)]
        tests = replace(tests, command=[*program, *kept, "test"], steps=running)
    yield tests


def _runs_plugin(step: Step, plugin: str, files: ProjectFiles) -> bool:
    """Whether a step names one of the plugin's checks, or a phase that the build ties them to."""
    if any(re.match(rf"(?::[\w:-]*:)?{plugin}(?::check|Check|Main|$)", w) for w in step.words):
        return True
    if "pom.xml" in files:
        tied = rf"(?s){plugin}[\w-]*</artifactId>(?:(?!</plugin>).)*<goal>check<"
        return bool(
            {"verify", "install"} & set(step.words) and re.search(tied, files.read("pom.xml"))
        )
    applied = rf"(?m)^(?!.*apply.false)\s*(?:(?:id|alias|apply).*\W)?{plugin}\b"
    return bool(
        {"check", "build"} & set(step.words) and re.search(applied, files.text(*GRADLE_FILES))
    )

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
from rapid_core.setup.workspace import SAMPLES

GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_SOURCES = ("**/*.{java,kt,groovy,scala}",)
_DEFERRED = ("cannot find symbol*", "package * does not exist", "Unresolved reference*")
TOOLS = (
    Tool("compile", "types", pattern=".* (?:test-compile|(?:jvmT|t)estClasses)", defer=_DEFERRED),
)
# For each plugin: its gate's name, Maven's goal and Gradle's tasks.
_PLUGINS = {
    "spotless": ("format", "spotless:check", "spotlessCheck"),
    "checkstyle": ("checkstyle", "checkstyle:check", "checkstyleMain checkstyleTest"),
    "pmd": ("pmd", "pmd:check", "pmdMain"),
    "ktlint": ("ktlint", "ktlint:check", "ktlintCheck"),
    "detekt": ("detekt", "detekt:check", "detekt"),
    "spotbugs": ("spotbugs", "compile spotbugs:check", "spotbugsMain"),
    "apache-rat": ("rat", "apache-rat:check", "rat"),
    "kotlinter": ("kotlinter", "", "lintKotlin"),
    "ktfmt": ("ktfmt", "", "ktfmtCheck"),
    "binary-compatibility-validator": ("api", "", "apiCheck"),
    "spring-javaformat": ("javaformat", "spring-javaformat:validate", "checkFormat"),
    "fmt-maven": ("fmt", "fmt:check", ""),
    "formatter-maven": ("formatter", "formatter:validate", ""),
}
_RUNS_TESTS = frozenset(
    ("test", "package", "verify", "install", "check", "build", "jvmTest", "allTests")
)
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
        classes = "jvmTestClasses" if _is_multiplatform(files) else "testClasses"
        gates = list(_gates(files, gradle, classes, ["**/*.gradle", "**/*.gradle.kts"]))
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
        _with_default_goal(step, files)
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
        own = (goal if "pom.xml" in files else tasks).split()
        if running := [step for step in steps if own and _runs_plugin(step, plugin, own, files)]:
            about = ABOUT_FORMAT if name == "format" else f"{plugin}, at the end of a turn."
            command = [*program, *own]
            yield Proposal(name, about, command, parallel=False, builds=True, steps=running)
    task = "jvmTest" if _is_multiplatform(files) else "test"
    tests = Proposal("tests", ABOUT_TESTS, [*program, task], parallel=False, is_suite=True)
    running = [
        s
        for s in steps
        if _RUNS_TESTS & set(s.words) and not re.search("skipTests|test.skip|-x test", s.text)
    ]
    if running:
        flags = re.findall(r"(?<= )-[DP] ?\S+", " ".join(running[0].words))
        kept = [flag.replace(" ", "") for flag in flags if not _NOT_FOR_TESTS.search(flag)]
        tests = replace(tests, command=[*program, *kept, task], steps=running)
    yield tests


def _with_default_goal(step: Step, files: ProjectFiles) -> Step:
    goals = re.search(r"<defaultGoal>([^<]*)", files.read("pom.xml"))
    is_bare = goals and not step.operands("-[PDTfs]|-pl|--(?:file|settings|projects)")
    return step.running([*step.words, *goals[1].split()]) if goals and is_bare else step


def _gradle_scripts(files: ProjectFiles) -> str:
    """Those of its modules and its own plugins too, since a task's name runs it in all of them."""
    paths = (p for p in files.matching("*.gradle", "*.gradle.kts") if not SAMPLES.search(p))
    return "\n".join(map(files.read, paths))


def _is_multiplatform(files: ProjectFiles) -> bool:
    """Whether it is Kotlin Multiplatform, which has a test task for each target and no `test`."""
    scripts = _gradle_scripts(files)
    return "multiplatform" in scripts.lower() and bool(
        re.search(r"(?m)^\s*jvm ?(?:\(\)|\{)", scripts)
    )


def _runs_plugin(step: Step, plugin: str, checks: list[str], files: ProjectFiles) -> bool:
    """Whether a step names one of the plugin's checks, or a phase that the build ties them to."""
    named = rf"(?::[\w:-]*:)?(?:{plugin}(?::check|Check|Main|$)|{checks[-1]}$)"
    if any(re.match(named, word) for word in step.words):
        return True
    if "pom.xml" in files:
        goal = checks[-1].partition(":")[2]
        tied = rf"(?s){plugin}[\w-]*</artifactId>(?:(?!</plugin>).)*<goal>{goal}<"
        if not (found := re.search(tied, files.read("pom.xml"))):
            return False
        is_early = goal == "validate" or re.search("<phase>(?:validate|process-|compile)", found[0])
        return bool(set(step.words) & (_RUNS_TESTS if is_early else {"verify", "install"}))
    name = plugin.removeprefix("spring-").replace("-", ".?")
    # Not `ktlint()`, which is one of Spotless's steps.
    applied = rf"(?mi)^(?!.*apply.false)\s*(?:(?:id|alias|apply)\b.*\W{name}\b|`?{name}`?\s*$)"
    return bool({"check", "build"} & set(step.words) and re.search(applied, _gradle_scripts(files)))

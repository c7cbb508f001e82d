"""How to run some of a suite's files, for the runners that can.

A runner that is given a file may run it even if the whole suite leaves it out, as it may the tests
that need a real service. So `match` holds only what the suite is known to run. Coverage is
turned off, since some of the files would miss a threshold that all of them meet.
"""

import posixpath
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pydantic import ValidationError

from rapid_core.config.models import TestFiles
from rapid_core.setup.automation.launchers import without_launcher
from rapid_core.setup.project_files import ProjectFiles, table
from rapid_core.workspace.globs import matcher

_SCRIPT = "{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
_NARROWING = {
    "vitest": ["--coverage.enabled=false"],
    "jest": ["--coverage=false", "--runTestsByPath"],
}
_TAKES_A_VALUE = re.compile(
    r"-[ckmoprt]|--(?:ignore|exclude|cov|root|test-name)[\w-]*"
    r"|--(?:deselect|config|confcutdir|dir|project|require|import|file|preload|grep)"
)


class SuiteFiles(NamedTuple):
    match: Sequence[str]
    command: Sequence[str]


def runner_of(command: Sequence[str]) -> str:
    """The test runner that a command starts, if it is one that takes files."""
    words = without_launcher(command)
    for runner in ("pytest", "unittest", "vitest", "jest", "mocha", "node --test", "bun test"):
        program, *more = runner.split()
        if words[:1] == [program] and set(more) <= set(words):
            return runner
    return ""


def find_suite_files(command: Sequence[str], files: ProjectFiles) -> SuiteFiles | None:
    runner = runner_of(command)
    targets = _targets(command, runner, files)
    rest = [word for index, word in enumerate(command) if index not in targets]
    folders = [posixpath.normpath(word) for word in targets.values()]
    match runner:
        case "pytest":
            options = " ".join([*command, *_pytest_setting(files, "addopts")])
            no_coverage = ["--no-cov"] if "--cov" in options else []
            globs = _pytest_globs(options, folders, files)
            found = SuiteFiles(globs, [*rest, *no_coverage, "{paths}"])
        case "unittest" if command[-1] in ("unittest", "discover"):
            start = command[: command.index("unittest") + 1]
            found = SuiteFiles(_unittest_globs(files), [*start, "{paths}"])
        case "vitest" | "jest":  # They hold to their own settings, whatever they are given.
            names = [f"*.{{test,spec}}.{_SCRIPT}", f"__tests__/**/*.{_SCRIPT}"]
            narrowed = [*rest, *_NARROWING[runner], "{paths}", "--passWithNoTests"]
            found = SuiteFiles(_below(folders, names), narrowed)
        case "mocha" if not re.search(r"\bspec\W*:", files.text(".mocharc*", "package.json")):
            deep = "--recursive" in command or "recursive" in files.text(".mocharc*")
            globs = _below(folders or ["test"], ["*.{js,cjs,mjs}"], deep=deep)
            found = SuiteFiles(globs, [*rest, "{paths}"])
        case "node --test" | "bun test":
            found = SuiteFiles(_below(folders, [f"*[._]test.{_SCRIPT}"]), [*rest, "{paths}"])
        case _:
            return None
    return found if _is_valid(found) and matching_files(found, files) else None


def matching_files(suite: SuiteFiles, files: ProjectFiles) -> list[str]:
    return list(filter(matcher(tuple(suite.match)), files.matching("*")))


def without_files_not_run(
    suite: SuiteFiles, files: ProjectFiles, cases: Collection[str]
) -> SuiteFiles | None:
    """Leave out each file of which a whole run reported no test, or its folder if none there ran.

    This changes nothing for a runner that does not name a test's file.
    """
    matching = matching_files(suite, files)
    ran = set(matching) & {case.partition("::")[0] for case in cases}
    active = {path[:end] for path in ran for end in _name_ends(path)}
    left_out = {
        next(path[:end] for end in _name_ends(path) if path[:end] not in active)
        for path in matching
        if ran and path not in ran
    }
    escaped = (re.sub(r"[][{}*?]", r"[\g<0>]", path) for path in sorted(left_out))
    settled = suite._replace(match=[*suite.match, *(f"!{path}" for path in escaped)])
    return settled if _is_valid(settled) else None


def _is_valid(suite: SuiteFiles) -> bool:
    """Whether rapid.toml can hold it: a runner's settings may name any path."""
    try:
        TestFiles(match=list(suite.match), command=list(suite.command))
    except ValidationError:
        return False
    return True


def _name_ends(path: str) -> list[int]:
    return [name.end() for name in re.finditer("[^/]+", path)]


def _targets(command: Sequence[str], runner: str, files: ProjectFiles) -> dict[int, str]:
    """The words that tell the runner where its tests are, by their positions."""
    start = len(command) - len(without_launcher(command)) + (runner == "bun test")
    return {
        index: word
        for index, word in enumerate(command)
        if index > start
        and not (word.startswith("-") or _TAKES_A_VALUE.fullmatch(command[index - 1]))
        and ("*" in word or _exists(posixpath.normpath(word), files))
    }


def _exists(path: str, files: ProjectFiles) -> bool:
    return path == "." or bool(files.matching(path, f"{path}/*"))


def _below(places: Sequence[str], names: Sequence[str], *, deep: bool = True) -> list[str]:
    """Globs of the files with these names, in places that may be files themselves."""
    globs = []
    for place in places or ["."]:
        if re.search(r"\.(?:py|[cm]?[jt]sx?|\{.*\})$", place):
            globs.append(place)
        else:
            globs += [f"{place}/{'**/' if deep else ''}{name}".removeprefix("./") for name in names]
    return globs


def _pytest_globs(options: str, folders: Sequence[str], files: ProjectFiles) -> list[str]:
    names = _pytest_setting(files, "python_files") or ["test_*.py", "*_test.py"]
    paths = map(posixpath.normpath, _pytest_setting(files, "testpaths"))
    ignored = map(posixpath.normpath, re.findall(r"--ignore(?:-glob)?[= ](\S+)", options))
    skipped = (
        name if "/" in name else f"**/{name}" for name in _pytest_setting(files, "norecursedirs")
    )
    return [*_below(folders or list(paths), names), *(f"!{path}" for path in (*ignored, *skipped))]


def _pytest_setting(files: ProjectFiles, key: str) -> list[str]:
    """A setting's words, whether it is written in TOML or INI."""
    tool = table(files.toml("pyproject.toml"), "tool", "pytest")
    settings = table(files.toml("pytest.toml"), "pytest") or table(tool, "ini_options") or tool
    ini = files.text("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg")
    in_ini = re.search(rf"(?m)^{key}\s*=(.*(?:\n[ \t]+.*)*)", ini)
    value = settings.get(key) or (in_ini[1] if in_ini else "")
    return " ".join(map(str, value) if isinstance(value, list) else [str(value)]).split()


def _unittest_globs(files: ProjectFiles) -> list[str]:
    """Discovery enters only packages."""
    folders = {posixpath.dirname(path) for path in files.matching("test*.py", "*/test*.py")}
    return [
        posixpath.join(folder, "test*.py")
        for folder in sorted(folders)
        if all(f"{folder[:end]}/__init__.py" in files for end in _name_ends(folder))
    ]

"""The test gate of a Node project."""

from collections.abc import Iterator
from typing import Any

from rapid_core.setup import package_json
from rapid_core.setup.package_json import ScriptCommand, drop_flags
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import ABOUT_TESTS, Proposal

# Commands of a test script that another gate covers, or that the tests do not depend on.
_CHECKERS = frozenset(("biome", "eslint", "oxlint", "prettier"))
# Options such as `--coverageDirectory out` stay: they do nothing once coverage is off.
_UNWANTED = r"--(?:watch(?:All)?|coverage(?:\.enabled)?|ui|run|update[\w-]*|ci|json)|-[uw]"


def detect_tests(
    files: ProjectFiles, package: dict[str, Any], declared: set[str], manager: str
) -> Iterator[Proposal]:
    scripts = package_json.scripts(package)
    script = "" if "no test specified" in scripts.get("test", "") else scripts.get("test", "")
    found = [
        call for call in package_json.script_commands(package, "test") if not _only_checks(call)
    ]
    if not script and files.matching("*.test.*", "*.spec.*", "*__tests__/*"):
        runners = (["vitest"], ["jest"], ["bun", "test"])
        found = [ScriptCommand(words, {}) for words in runners if words[0] in {*declared, manager}]
    is_direct = len(found) == 1 or (found and not script)
    # With CI set, no runner watches for changes or writes a missing snapshot.
    about, env = ABOUT_TESTS, {"CI": "true"}
    if is_direct and (command := _with_report(found[0].words)):
        command += _skip_agent_folders(files, command[0])
        yield Proposal("tests", about, command, env=found[0].env | env)
    elif script and found:
        rewrites = package_json.may_rewrite(package, "test", package_json.member_packages(files))
        remark = "Off, because the script may change files or never end." if rewrites else ""
        command = [manager, "run", "test"]
        yield Proposal(
            "tests", about, command, env=env, parallel=False, enabled=not rewrites, remark=remark
        )


def _only_checks(call: ScriptCommand) -> bool:
    return call.words[0] in _CHECKERS or (call.words[0] == "tsc" and "--noEmit" in call.words)


def _skip_agent_folders(files: ProjectFiles, tool: str) -> list[str]:
    """The options that keep a runner from testing the agent's worktrees too."""
    option = "modulePathIgnorePatterns"  # As a flag, it would replace the project's own.
    if tool == "jest" and option not in files.text("package.json", "jest.config.*"):
        return [f"--{option}=<rootDir>/{folder}/" for folder in files.agent_folders]
    if tool == "vitest":
        return [word for folder in files.agent_folders for word in ("--exclude", f"{folder}/**")]
    return []


def _with_report(words: list[str]) -> list[str] | None:
    """The runner's command, made to run once, to go on after a failure and to write a report."""
    tool, *arguments = words
    if tool == "vitest":
        rest = drop_flags(arguments, f"run|watch|dev|{_UNWANTED}", "--reporter|--outputFile|--bail")
        return [tool, "run", *rest, "--reporter=junit", "--outputFile={report}"]
    if tool == "jest":
        rest = drop_flags(arguments, f"{_UNWANTED}|--bail|-b", "--outputFile")
        return [tool, *rest, "--ci", "--json", "--testLocationInResults", "--outputFile={report}"]
    if any("*" in word for word in arguments) and tool != "mocha":  # The shell expands it.
        return None
    if tool == "mocha":
        rest = drop_flags(arguments, "--watch|-w|--bail|-b", "--reporter|-R")
        return [tool, *rest, "--reporter=xunit", "--reporter-option=output={report}"]
    if tool == "bun" and arguments[:1] == ["test"]:
        return [*drop_flags(words, _UNWANTED), "--reporter=junit", "--reporter-outfile={report}"]
    if tool == "node" and "--test" in arguments:
        rest = drop_flags(arguments, "--watch", "--test-reporter(?:-destination)?")
        return [tool, "--test-reporter=junit", "--test-reporter-destination={report}", *rest]
    return None

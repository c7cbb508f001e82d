"""The test gate of a Node project."""

from collections.abc import Iterator
from typing import Any

from rapid_core.setup import package_json
from rapid_core.setup.package_json import Call, without
from rapid_core.setup.project_files import ProjectFiles, Proposal

# Commands of a test script that another gate covers, or that the tests do not depend on.
_CHECKERS = frozenset(("biome", "eslint", "oxlint", "prettier"))
# Options such as `--coverageDirectory out` stay: they do nothing once coverage is off.
_UNWANTED = r"--(?:watch(?:All)?|coverage(?:\.enabled)?|ui|run|update[\w-]*|ci|json)|-[uw]"


def tests(
    survey: ProjectFiles, package: dict[str, Any], declared: set[str], manager: str
) -> Iterator[Proposal]:
    scripts = package_json.scripts(package)
    script = "" if "no test specified" in scripts.get("test", "") else scripts.get("test", "")
    found = [call for call in package_json.calls(package, "test") if not _only_checks(call)]
    if not script and survey.matching("*.test.*", "*.spec.*", "*__tests__/*"):
        runners = (["vitest"], ["jest"], ["bun", "test"])
        found = [Call(words, {}) for words in runners if words[0] in {*declared, manager}]
    is_direct = len(found) == 1 or (found and not script)
    # With CI set, no runner watches for changes or writes a missing snapshot.
    about, env = "The tests, at the end of a turn.", {"CI": "true"}
    if is_direct and (command := _with_report(found[0].words)):
        command += _without_worktrees(survey, command[0])
        yield Proposal("tests", about, command, env=found[0].env | env)
    elif script and found:
        rewrites = package_json.may_rewrite(package, "test", package_json.members(survey))
        remark = "Off, because the script may change files or never end." if rewrites else ""
        command = [manager, "run", "test"]
        yield Proposal(
            "tests", about, command, env=env, parallel=False, enabled=not rewrites, remark=remark
        )


def _only_checks(call: Call) -> bool:
    return call.words[0] in _CHECKERS or (call.words[0] == "tsc" and "--noEmit" in call.words)


def _without_worktrees(survey: ProjectFiles, tool: str) -> list[str]:
    """Claude Code keeps worktrees inside the checkout, and these runners would test them too."""
    option = "modulePathIgnorePatterns"
    if tool == "jest" and option not in survey.text("package.json", "jest.config.*"):
        return [f"--{option}=<rootDir>/.claude/"]  # It would replace the project's own.
    return ["--exclude", ".claude/**"] if tool == "vitest" else []


def _with_report(words: list[str]) -> list[str] | None:
    """The runner's command, made to run once, to go on after a failure and to write a report."""
    tool, *arguments = words
    if tool == "vitest":
        rest = without(arguments, f"run|watch|dev|{_UNWANTED}", "--reporter|--outputFile|--bail")
        return [tool, "run", *rest, "--reporter=junit", "--outputFile={report}"]
    if tool == "jest":
        rest = without(arguments, f"{_UNWANTED}|--bail|-b", "--outputFile")
        return [tool, *rest, "--ci", "--json", "--testLocationInResults", "--outputFile={report}"]
    if any("*" in word for word in arguments) and tool != "mocha":  # The shell expands it.
        return None
    if tool == "mocha":
        rest = without(arguments, "--watch|-w|--bail|-b", "--reporter|-R")
        return [tool, *rest, "--reporter=xunit", "--reporter-option=output={report}"]
    if tool == "bun" and arguments[:1] == ["test"]:
        return [*without(words, _UNWANTED), "--reporter=junit", "--reporter-outfile={report}"]
    if tool == "node" and "--test" in arguments:
        rest = without(arguments, "--watch", "--test-reporter(?:-destination)?")
        return [tool, "--test-reporter=junit", "--test-reporter-destination={report}", *rest]
    return None

"""JavaScript and TypeScript projects, whether managed by npm, pnpm, Yarn or Bun.

A tool is started directly, because a package manager in between costs 100 ms or more.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from rapid_core.setup import node_linters, node_tests, package_json, text_tools, typescript
from rapid_core.setup.automation import script_steps
from rapid_core.setup.automation.effects import (
    BUILDS,
    COMPILERS,
    PLUMBING,
    effect_of,
    seems_a_check,
)
from rapid_core.setup.automation.step import Step
from rapid_core.setup.choice import choose_gates, find_tool
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import ABOUT_TESTS, Proposal, Stack
from rapid_core.setup.tool import in_a_row
from rapid_core.text import inert_line

TOOLS = (*node_linters.LINTERS, *typescript.TOOLS, *node_linters.FORMATTERS, *node_tests.RUNNERS)
DELEGATORS = ("turbo", "lerna", "nx", "nx-cloud")
# A script such as `test:size`, on which the tests that come after it do not depend.
_OTHER_TESTS = re.compile(r" tests?[:-](?!\S*(?:build|compile|pre|setup|gen|fixture|init))\S+$")
_CLEANS = re.compile(r"(?:rm|rimraf|del(?:-cli)?|premove|shx rm) ")


def detect(files: ProjectFiles) -> Stack | None:
    if "package.json" not in files:
        return None
    manager = package_json.manager(files)
    gates = [
        _after_its_build(gate, files) if _reads_the_build(gate, files) else gate
        for gate in choose_gates(files, TOOLS, _implied(files, manager))
    ]
    if not any(gate.is_suite for gate in gates):
        gates += (gate for gate in test_script(files) if not any(map(_delegates, gate.steps)))
    name = package_json.MANAGERS[manager]
    return Stack("Node", name, f"Run `{manager} install`", gates, ["node_modules/"])


def _implied(files: ProjectFiles, manager: str) -> Iterator[list[str]]:
    """The commands that the project's settings and dependencies call for."""
    package, declared = package_json.parse(files.read("package.json")), package_json.declared(files)
    if files.nearby("eslint.config.*", ".eslintrc*") or "eslintConfig" in package:
        yield ["eslint"]
    elif "@biomejs/biome" in declared:
        yield ["biome", "lint"]
    elif "oxlint" in declared:
        yield ["oxlint"]
    if "vue-tsc" in declared:
        yield ["vue-tsc"]
    elif "typescript" in declared or files.is_installed("tsc"):
        yield ["tsc"]
    has_tests = files.matching("*.test.*", "*.spec.*", "*__tests__/*")
    if has_tests and not any(test_script(files)):
        runners = (["vitest"], ["jest"], ["bun", "test"])
        yield from [words for words in runners if words[0] in {*declared, manager}][:1]


def test_script(files: ProjectFiles) -> Iterator[Proposal]:
    """The `test` script, turned off, if it does something that no gate here can stand for."""
    command = (package_json.manager(files), "run", "test")
    steps = script_steps(files, "test")
    if unknown := [s for s in steps if effect_of(s) != PLUMBING and not is_checker(s, files)]:
        yield Proposal(
            "tests",
            ABOUT_TESTS,
            command,
            env=node_tests.ENV,
            parallel=False,
            is_suite=True,
            enabled=False,
            remark=_remark(unknown[-1]),
            steps=steps,
        )


def _delegates(step: Step) -> bool:
    """Whether it is a workspace member's, which gets gates of its own."""
    return step.folder != "." or step.words[0] in DELEGATORS


def _reads_the_build(gate: Proposal, files: ProjectFiles) -> bool:
    if gate.name == "attw":
        return gate.enabled and not files.exists(package_json.types_file(files))
    return bool(gate.steps) and (gate.is_suite or gate.name in ("tsd", "publint"))


def _after_its_build(gate: Proposal, files: ProjectFiles) -> Proposal:
    """A gate with what its script builds first, since it would otherwise check old code."""
    needed = [
        step
        for step in gate.steps[0].before
        if not (is_checker(step, files) or effect_of(step) == PLUMBING or _CLEANS.match(step.text))
        and not find_tool(node_tests.RUNNERS, step.words)
        and not (step.via[-1] not in gate.steps[0].via and _OTHER_TESTS.search(step.via[-1]))
    ]
    if not needed:
        return gate
    gate = replace(gate, parallel=False, steps=(*gate.steps, *needed))
    command = in_a_row([*needed, Step(tuple(gate.command))])
    unknown = [step for step in needed if not _only_compiles(step)]
    if command and not unknown:
        return replace(gate, command=command)
    return replace(
        gate, command=gate.steps[0].script, enabled=False, remark=_remark([*unknown, *needed][0])
    )


def _only_compiles(step: Step) -> bool:
    return effect_of(step) == BUILDS and bool(re.match(f"(?:{COMPILERS})(?: |$)", step.text))


def is_checker(step: Step, files: ProjectFiles) -> bool:
    """Whether a step checks the code without running it, so that no test depends on it."""
    tool = find_tool((*TOOLS, *text_tools.TOOLS), step.words)
    if tool:
        return tool.kind != "tests" and not typescript.emits(step, files)
    return seems_a_check(step, "lint|check|format|fmt")


def _remark(step: Step) -> str:
    return (
        f"Off, because Rapid cannot tell that `{inert_line(step.text)}` only reads. If the script "
        "leaves the project's files as they are, remove `enabled`."
    )

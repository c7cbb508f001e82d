"""Which gates are suites of tests, and how the base would have run each."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.config.models import Config, Gate, argv, parse_config
from rapid_core.config.toml_file import ConfigError
from rapid_core.gates.inputs import input_matcher
from rapid_core.gates.plan import SIGNOFF_PROFILES, gates_in
from rapid_core.gates.results import GateResult
from rapid_core.probe.change import ProbedChange, Version
from rapid_core.probe.runners import LANGUAGE_SUFFIXES, UNKNOWN, TestCommand, read_command
from rapid_core.setup import node
from rapid_core.setup.automation import follow_steps
from rapid_core.setup.automation.effects import INSTALLS, PUBLISHES, REWRITES, effect_of
from rapid_core.setup.automation.step import UNKNOWN as NOT_KNOWN
from rapid_core.setup.automation.step import Step
from rapid_core.setup.project_files import ProjectFiles, read_project_files
from rapid_core.setup.stacks import detect_stacks
from rapid_core.workspace.project import CONFIG_FILE

_TEST_WORD = re.compile(
    r"(?i)(?<![a-z])(?:(?:c|py|unit)?tests?|rspec|phpunit|tox|nox|e2e)(?![a-z])"
)
_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun(?= run)) (?:run )?\S+")


class SuiteCommand(NamedTuple):
    gate: Gate
    command: TestCommand


class Suite(NamedTuple):
    name: str
    now: SuiteCommand
    base: SuiteCommand
    result: GateResult | None = None
    """How it went on the working tree, if the caller has run it."""
    is_input: Callable[[str], bool] = bool

    def concerns(self, path: str) -> bool:
        """False only for code in another language than its runner's, or of another member."""
        if not self.is_input(path):
            return False
        suffixes = self.now.command.runner.suffixes
        return not suffixes or path.endswith(suffixes) or not path.endswith(LANGUAGE_SUFFIXES)


def find_suites(
    change: ProbedChange, config: Config | None, results: Sequence[GateResult]
) -> list[Suite]:
    """The suites of a rapid.toml; without one, those that `init` would write."""
    if config is None:
        files = read_project_files(change.project, [])
        gates, earlier = _detect(files), _detect(_as_in_base(files, change))
    else:
        gates, earlier = gates_in(config, *SIGNOFF_PROFILES), _base_gates(change)
    given = {result.name: result for result in results}
    suites = []
    for name, gate in gates.items():
        if gate.command:
            now = _invocation(gate, change, {})
            before = earlier[name] if name in earlier and earlier[name].command else gate
            suite = Suite(name, now, _invocation(before, change, change.base), given.get(name))
            if gate.directory and gate.inputs:
                suite = suite._replace(is_input=input_matcher(change.project, gate))
            if _runs_tests(suite):
                suites.append(suite)
    return suites


def _runs_tests(suite: Suite) -> bool:
    runner, start, _ = suite.now.command
    if runner is not UNKNOWN or (suite.result and (suite.result.tests or suite.result.cases)):
        return True
    # Without a result to go by: `make test`, `./run-tests.sh`, or a gate that is named so.
    is_task = len(start) <= 3 and start[0] in ("make", "just", "npm", "pnpm", "yarn", "sh", "bash")
    words = [suite.name, *(start if is_task else start[:1])]
    if suite.result or re.search(r"lint|type|format", suite.name):
        return False
    return any(_TEST_WORD.search(posixpath.basename(w)) for w in words)


def _detect(files: ProjectFiles) -> dict[str, Gate]:
    suites = [gate for stack in detect_stacks(files) for gate in stack.gates if gate.is_suite]
    return {
        proposal.name: Gate(command=list(proposal.command), env=dict(proposal.env))
        for proposal in suites or node.test_script(files)
        if proposal.enabled or _is_harmless(proposal.steps)
    }


def _is_harmless(steps: Sequence[Step]) -> bool:
    """`init` leaves a test script off if it cannot read it. Here the person has asked for tests."""
    return not {INSTALLS, PUBLISHES, REWRITES} & set(map(effect_of, steps))


def _as_in_base(files: ProjectFiles, change: ProbedChange) -> ProjectFiles:
    texts, prefix = dict(files.texts), change.project.prefix
    for path, content in change.base.items():
        if path.startswith(prefix):
            texts.pop(path.removeprefix(prefix), None)
            if content is not None:
                texts[path.removeprefix(prefix)] = content.decode("utf-8-sig", "replace")
    return replace(files, texts=texts)


def _base_gates(change: ProbedChange) -> dict[str, Gate]:
    if content := change.base.get(change.project.prefix + CONFIG_FILE):
        with contextlib.suppress(ConfigError):
            return parse_config(content, CONFIG_FILE).gates
    return {}


def _invocation(gate: Gate, change: ProbedChange, version: Version) -> SuiteCommand:
    """A script that starts one runner, and otherwise only checks the code, stands for that runner.

    A linter in it would take time, and notice mutants that no test does.
    """
    assert gate.command
    words = argv(gate.command)
    if _SCRIPT.fullmatch(" ".join(words)) or words[:2] == ["sh", "-c"]:
        path = posixpath.join(change.project.prefix, gate.directory, "package.json")
        manifest = change.read(path, version) or b""
        files = ProjectFiles({"package.json": manifest.decode("utf-8-sig", "replace")}, bool)
        steps = follow_steps([Step(tuple(words))], files)
        steps = [step for step in steps if not node.is_checker(step, files)]
        if len(steps) == 1 and steps[0].folder == "." and not steps[0].globs & set(steps[0].words):
            start = ["python", "-m"] if f" -m {steps[0].words[0]}" in " ".join(steps[0].via) else []
            command = read_command([*start, *steps[0].words])
            if command.runner is not UNKNOWN and NOT_KNOWN not in "".join(steps[0].words):
                env = {**gate.env, **steps[0].env}
                return SuiteCommand(gate.model_copy(update={"env": env}), command)
    return SuiteCommand(gate, read_command(words))

"""Running a suite once on some version of the tree, away from the user's files.

Where the confinement has overlays, the tests see the version at the working tree's own path, so
editable installs, workspaces and build caches work as they are. Otherwise they run in a copy.
"""

import contextlib
import json
import os
import re
import shutil
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rapid_core.gates.confinement import (
    Confined,
    Confinement,
    ConfinementError,
    find_confinement,
    run_confined,
)
from rapid_core.gates.environment import gate_environment
from rapid_core.gates.execute import Launch
from rapid_core.gates.locks import hold_lock
from rapid_core.gates.narrowing import without_narrowing
from rapid_core.gates.parsers.parsed_output import ParsedOutput, brief
from rapid_core.gates.parsers.plain import plain_text
from rapid_core.gates.parsers.reader import parse_output
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.places import gate_file
from rapid_core.gates.plan import Job
from rapid_core.gates.process import ProcessResult, run_process
from rapid_core.gates.results import Finding, TestOutcome
from rapid_core.gates.running import make_way_for_command
from rapid_core.gates.secrets import Secrets
from rapid_core.probe.change import ProbedChange, Version
from rapid_core.probe.runners import PYTEST_PLUGIN, UNKNOWN, Runner
from rapid_core.probe.suites import SuiteCommand
from rapid_core.probe.tree_copy import TreeCopy
from rapid_core.workspace.project import CONFIG_FILE

WHOLE_SUITE = "the suite"
"""The one case of a runner that names no test that passes."""
_REPORTS = "test-reports"
_NO_TESTS_CHOSEN = 5  # The exit code of pytest and unittest.
_UNITTEST_START = re.compile(r"(?m)^(test\w*) \(([\w.]+)\)")


class CannotRun(Exception):
    """The tests cannot be run, for the reason given."""


class Selection(NamedTuple):
    """With no files, the whole suite. A runner may run more than this."""

    files: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    """If any, only the test functions with these names matter."""


@dataclass(frozen=True)
class SuiteRun:
    cases: Mapping[str, TestOutcome] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    exit_code: int | None = 0
    """None if it was stopped."""
    seconds: float = 0
    tail: str = ""

    def having(self, outcome: TestOutcome) -> set[str]:
        return {case for case, each in self.cases.items() if each == outcome}

    @property
    def unloaded(self) -> list[Finding]:
        """Files that could not be imported or compiled."""
        errors = (f for f in self.findings if f.severity == "error" and not f.test)
        return list(errors) if self.exit_code else []

    @property
    def complaint(self) -> str:
        """Why it is broken, in the runner's words."""
        last_lines = " ".join(self.tail.strip().splitlines()[-3:])
        return brief(next((f.message for f in self.unloaded if f.cause), last_lines), 300)

    @property
    def is_broken(self) -> bool:
        """Whether tests may be missing from it."""
        named = self.having("failed") - {WHOLE_SUITE}
        return bool(self.unloaded) or (self.exit_code != 0 and not named)


class SuiteOrder(NamedTuple):
    """One run of a suite."""

    name: str
    invocation: SuiteCommand
    version: Version
    selection: Selection
    confined: bool
    stop_after: int
    seconds: float


class Executor:
    def __init__(self, change: ProbedChange, scratch: Path) -> None:
        self._change, self._project, self._scratch = change, change.project, scratch
        self._secrets = Secrets(change.project.root, os.environ)
        self.confinement: Confinement | None = None
        self.why_unconfined = ""
        try:
            self.confinement = find_confinement()
        except ConfinementError as error:
            self.why_unconfined = f"{error.cause} {error.remedy}"

    async def execute(self, order: SuiteOrder) -> SuiteRun:
        overlaid = bool(order.confined and self.confinement and self.confinement.isolated)
        outputs = self._scratch / "outputs"
        shutil.rmtree(outputs, ignore_errors=True)
        (outputs / _REPORTS).mkdir(parents=True)
        async with contextlib.nullcontext() if overlaid else self._turn(order.name):
            try:
                if not overlaid:
                    self._copy.show(order.version, with_secrets=not order.confined)
                began = time.monotonic()
                process = await self._start(order, outputs, overlaid=overlaid)
            except ConfinementError as error:
                raise CannotRun(f"{error.cause} {error.remedy}") from None
            except (OSError, ValueError) as error:
                raise CannotRun(f"`{order.name}` could not be started: {error}.") from None
            seconds = time.monotonic() - began
        if process.exit_code == _NO_TESTS_CHOSEN and order.selection.files:
            process = process._replace(exit_code=0)
        files = sorted(file for file in (outputs / _REPORTS).rglob("*") if file.is_file())
        texts = [process.output, *(file.read_bytes() for file in files)]
        if not overlaid:
            texts = list(map(self._copy.move_back, texts))
        log, *reports = map(self._secrets.mask, texts)
        others = self._from_project(self._change.base)
        sources = _VersionSources(self._project.root, order.invocation.gate.directory, others)
        parsed = parse_output(text := plain_text(log), reports, sources)
        cases = _cases(parsed, text, process.exit_code, order.invocation.command.runner)
        return SuiteRun(cases, parsed.findings, process.exit_code, seconds, parsed.tail)

    @cached_property
    def _copy(self) -> TreeCopy:
        return TreeCopy(self._project, self._change.paths, self._scratch)

    def _turn(self, gate: str) -> contextlib.AbstractAsyncContextManager[None]:
        """A run with the machine's own ports and databases waits for the gate's other runs."""
        if not (self._project.root / CONFIG_FILE).exists():
            return contextlib.nullcontext()
        make_way_for_command(self._project)
        return hold_lock(gate_file(self._project, "locks", gate))

    async def _start(self, order: SuiteOrder, outputs: Path, *, overlaid: bool) -> ProcessResult:
        project, (gate, command) = self._project, order.invocation
        root = project.root if overlaid else self._copy.root
        folder = root / gate.directory
        files = Job(order.name, gate, tuple(self._from_project(order.selection.files))).arguments
        report = str(outputs / _REPORTS / "report")
        words = [w.replace("{report}", report) for w in command.argv(files, order.stop_after)]
        env = gate_environment(project, gate)
        env |= without_narrowing({k: v for k, v in env.items() if k not in gate.env})
        if not overlaid:
            program = self._find_program(order, words, project.root, env)
            words, env = self._copy.move_command(words, env, program)
        env |= {k: v.replace("{report}", report) for k, v in gate.env.items() if "{report}" in v}
        if command.runner.name == "pytest":
            _write_plugin(outputs, [folder / file for file in files], order.selection.names)
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(outputs)]))
        elif command.runner is UNKNOWN:  # If it starts pytest, that names the tests that pass.
            env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} -rA"
        words[0] = self._find_program(order, words, root, env)
        if not order.confined:
            return await run_process(words, folder, env, order.seconds)
        replaced = {project.top / path: text for path, text in order.version.items() if overlaid}
        declared = {name: env[name] for name in gate.env}
        confined = Confined(project, [outputs if overlaid else self._scratch], replaced, declared)
        return await run_confined(words, folder, env, order.seconds, confined)

    @staticmethod
    def _find_program(
        order: SuiteOrder, words: list[str], folder: Path, env: Mapping[str, str]
    ) -> str:
        gate = order.invocation.gate.model_copy(update={"command": words})
        if program := Launch(Job(order.name, gate), folder, env).program:
            return program
        raise CannotRun(f"`{words[0]}` was not found. Install the project's test tools.")

    def _from_project(self, paths: Collection[str]) -> list[str]:
        prefix = self._project.prefix
        return sorted(path.removeprefix(prefix) for path in paths if path.startswith(prefix))


class _VersionSources(Sources):
    """Also knows the files that only the base has, so that a case has one id in every run."""

    def __init__(self, root: Path, cwd: str, others: Collection[str]) -> None:
        super().__init__(root, cwd)
        self._others = set(others)

    def is_file(self, path: str) -> bool:
        return path in self._others or super().is_file(path)


def _cases(
    parsed: ParsedOutput, log: str, exit_code: int | None, runner: Runner
) -> Mapping[str, TestOutcome]:
    cases = dict(parsed.cases)
    if runner.name in ("unittest", "django") and parsed.tests:
        # What a test prints parts its name from its `ok`, and a subtest fails under its own name.
        subtests = [case for case, outcome in cases.items() if outcome == "failed" and " " in case]
        for name, group in _UNITTEST_START.findall(log.partition("=" * 70)[0]):
            if "._FailedTest" not in group:
                cases.setdefault(f"{group.removesuffix(f'.{name}')}.{name}", "passed")
        for case in subtests:
            cases[case.partition(" ")[0]] = cases.pop(case)
    if runner is UNKNOWN and "passed" not in cases.values():
        cases[WHOLE_SUITE] = "passed" if exit_code == 0 else "failed"
    return cases


def _write_plugin(folder: Path, files: list[Path], names: Collection[str]) -> None:
    shutil.copy(Path(__file__).with_name("pytest_plugin.py"), folder / f"{PYTEST_PLUGIN}.py")
    selection = {"files": list(map(os.path.realpath, files)), "names": sorted(names)}
    (folder / "selection.json").write_text(json.dumps(selection))

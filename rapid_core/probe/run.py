"""The probe from start to end: read the change, then run what can still give news."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rapid_core.config.models import Config, argv
from rapid_core.gates.secrets import Secrets
from rapid_core.probe.base_tests import run_base_tests
from rapid_core.probe.budget import OutOfTime, TimeBudget
from rapid_core.probe.change import ProbedChange, compare_with_base
from rapid_core.probe.execution import WHOLE_SUITE, CannotRun, Executor
from rapid_core.probe.hollow import find_hollow_tests, find_lax_tests
from rapid_core.probe.mutation import MutantTrial, choose_mutants, try_mutants
from rapid_core.probe.reading.change import changed_names
from rapid_core.probe.reading.flags import read_flags
from rapid_core.probe.reading.paths import is_test_file, is_test_side
from rapid_core.probe.reading.tripwires import tripwires_in
from rapid_core.probe.report import (
    Flag,
    ProbeOutcome,
    ProbeReport,
    ProbeStatus,
    ScenarioTests,
    UntestedLine,
)
from rapid_core.probe.reproduction import reproduce
from rapid_core.probe.request import ProbeObserver, ProbeRequest
from rapid_core.probe.scenarios import tabulate_scenarios
from rapid_core.probe.scratch import scratch_folder
from rapid_core.probe.suites import Suite, find_suites
from rapid_core.probe.tester import Tester
from rapid_core.probe.undoing import find_empty_claims, find_tests_that_need_no_change
from rapid_core.probe.unreached import find_unreached_assertions, find_unrun_tests
from rapid_core.text import counted, listed
from rapid_core.workspace.project import Project

_NO_SUITE = "No command that runs this code's tests was found. Give rapid.toml a gate for it."
_OTHER_CODE = re.compile(r"\.(?:go|rs|java|kt|scala|cs|rb|php|swift|exs?|c|cc|cpp|vue|svelte)$")
_MOST_OTHER_TESTS = 40


async def run_probe(
    project: Project,
    config: Config | None,
    request: ProbeRequest,
    observer: ProbeObserver | None = None,
) -> ProbeReport:
    """Trouble with the tests is no error: the report says what did not run, and why."""
    budget = TimeBudget(request.budget, observer or ProbeObserver())
    budget.advance(0, "reading the change")
    change = compare_with_base(project, request.base, request.left_out)
    probe = _Probe(change, request, budget)
    suites = find_suites(change, config, request.results)
    probe.read(config, suites)
    await probe.run(suites)
    budget.advance(1, "done")
    return probe.report()


@dataclass
class _Probe:
    change: ProbedChange
    request: ProbeRequest
    budget: TimeBudget
    flags: list[Flag] = field(default_factory=list)
    expectations: Sequence[Flag] = ()
    """Edited expectations that the base's tests have not put to the proof."""
    untested: Sequence[UntestedLine] = ()
    scenarios: Sequence[ScenarioTests] = ()
    reproducing: Sequence[str] = ()
    unavailable: list[tuple[Suite, str]] = field(default_factory=list)
    """The suites that do not run, each with the reason. Any of them might have noticed."""
    outcomes: dict[str, ProbeOutcome] = field(default_factory=dict)

    def read(self, config: Config | None, suites: Sequence[Suite]) -> None:
        gates = config.gates.values() if config else [suite.now.gate for suite in suites]
        commands = [argv(gate.command) for gate in gates if gate.command]
        found = read_flags(self.change.own, commands, self._other_tests())
        self.flags += found.flags
        self.expectations = found.expectations
        note = f"Not read: {listed(list(found.unread))}." if found.unread else ""
        self._set("reading", "partial" if note else "ran", note)

    async def run(self, suites: Sequence[Suite]) -> None:
        request, paths = self.request, [diff.path for diff in self.change.runnable]
        asked = ["reproduction"] * request.bugfix + ["scenarios"] * bool(request.scenarios)
        names = ["base-tests", "mutants", *asked]
        needed = [suite for suite in suites if asked or any(map(suite.concerns, paths))]
        if not (paths or asked):
            self._set_all(names, "ran", "Nothing that a test could notice has changed.")
        elif not needed:
            self._set_all(names, "not_run", _NO_SUITE)
        else:
            with scratch_folder() as scratch:
                executor = Executor(self.change, scratch)
                if testers := await self._start(needed, executor, names):
                    self._tabulate(testers)
                    if not self.unavailable:
                        self.flags += find_unrun_tests(testers, self.flags)
                    await self._run_base_tests(testers)
                    await self._reproduce(testers)
                    await self._mutate(testers, executor.why_unconfined)

    def report(self) -> ProbeReport:
        secrets = Secrets(self.change.project.root, os.environ)

        def mask(text: str) -> str:
            return os.fsdecode(secrets.mask(os.fsencode(text)))

        flags = sorted(
            {*self.flags, *self.expectations},
            key=lambda flag: (flag.path, flag.line or 0, flag.kind, flag.message),
        )
        return ProbeReport(
            self.request.base or "",
            tuple(flag._replace(message=mask(flag.message)) for flag in flags),
            tuple(line._replace(message=mask(line.message)) for line in sorted(self.untested)),
            tuple(row._replace(tests=tuple(map(mask, row.tests))) for row in self.scenarios),
            tuple(each._replace(note=mask(each.note)) for each in self.outcomes.values()),
            tuple(map(mask, self.reproducing)),
        )

    async def _start(
        self, suites: Sequence[Suite], executor: Executor, names: Sequence[str]
    ) -> list[Tester]:
        """A tester for each suite that runs. Without any, the probes end here."""
        self.budget.advance(0.05, "running the tests")
        testers = []
        for suite in suites:
            try:
                await (tester := Tester(suite, self.change, executor, self.budget)).start()
                testers.append(tester)
            except OutOfTime:
                self._set_all(names, "partial", f"{self.budget.ran_out} before the suite ended.")
                return []
            except CannotRun as reason:
                self.unavailable.append((suite, str(reason)))
                self._set_all(names, "not_run", str(reason))
        self.budget.set_default(sum(tester.now.seconds for tester in testers))
        return testers

    def _tabulate(self, testers: Sequence[Tester]) -> None:
        if not self.request.scenarios:
            return
        passed = {case for tester in testers for case in tester.now.having("passed")}
        failed = {case for tester in testers for case in tester.now.having("failed")}
        rows, flags = tabulate_scenarios(self.request.scenarios, testers[0].finder, passed, failed)
        self.scenarios = rows
        if flags and self.unavailable:
            self._set("scenarios", "partial", self.unavailable[0][1])
        elif flags and WHOLE_SUITE in passed:
            said = "A suite does not name the tests that pass. Have it write JUnit to {report}."
            self._set("scenarios", "partial", said)
        else:
            self.flags += flags
            self._set("scenarios", "ran")

    async def _run_base_tests(self, testers: Sequence[Tester]) -> None:
        self.budget.advance(0.25, "running the base's tests on the new code")
        failing = sum(len(tester.now.having("failed") - {WHOLE_SUITE}) for tester in testers)
        note = f"The suite is not green: {counted(failing, 'failure')}." if failing else ""
        self._set("base-tests", "ran", note)
        for tester in testers:
            with self._attempt("base-tests", "partial" if len(testers) > 1 else "not_run"):
                self.flags += await run_base_tests(tester)
        if self.unavailable:
            self._set("base-tests", "partial", self.unavailable[0][1])
        tests_in = testers[0].finder.tests_in
        files = {t.finder.file_of(case) for t in testers for case in t.now.cases}
        if self.outcomes["base-tests"].status == "ran":
            unrun = (f for f in self.expectations if is_test_file(f.path) and f.path not in files)
            self.expectations = () if None in files else [f for f in unrun if tests_in(f.path)]

    async def _reproduce(self, testers: Sequence[Tester]) -> None:
        if self.request.bugfix:
            self.budget.advance(0.4, "running the new tests on the base's code")
            self._set("reproduction", "ran")
            with self._attempt("reproduction", "not_run"):
                self.reproducing, flags = await reproduce(testers)
                if flags and self.unavailable:
                    raise CannotRun(self.unavailable[0][1])
                self.flags += flags

    async def _mutate(self, testers: Sequence[Tester], why_unconfined: str) -> None:
        trial = MutantTrial(choose_mutants(self.change))
        others = any(_OTHER_CODE.search(diff.path) for diff in self.change.code if diff.added)
        skipped = "Only Python, JavaScript and TypeScript are mutated." if others else ""
        if not (trial.mutants or any(tripwires_in(self.change.own))):
            return self._set("mutants", "not_run" if skipped else "ran", skipped or trial.tally)
        paths = {mutant.path for mutant in trial.mutants}
        lacking = [why for suite, why in self.unavailable if any(map(suite.concerns, paths))]
        if why_unconfined or lacking:
            return self._set("mutants", "not_run", why_unconfined or lacking[0])
        self._set("mutants", "partial" if skipped else "ran", skipped)
        self.untested = trial.untested
        with self._attempt("mutants", "partial"):
            self.budget.advance(0.45, "emptying the functions that the new tests call")
            for tester in testers:
                self.flags += await find_unreached_assertions(tester, self.flags)
                self.flags += await find_hollow_tests(tester, self.flags)
            await try_mutants(testers, trial)
            for tester in testers:
                self.flags += find_lax_tests(tester, trial, self.flags)
                self.flags += await find_tests_that_need_no_change(tester, self.flags)
                self.flags += await find_empty_claims(tester, self.flags)
        _, status, note = self.outcomes["mutants"]
        if trial.mutants and not (trial.noticed or trial.unnoticed) and self.budget.left > 0:
            return self._set("mutants", "not_run", note)
        return self._set("mutants", status, f"{trial.tally} {note}".strip())

    @contextlib.contextmanager
    def _attempt(self, name: str, if_it_cannot: ProbeStatus) -> Iterator[None]:
        try:
            yield
        except OutOfTime:
            self._set(name, "partial", f"{self.budget.ran_out}. Give `rapid probe` a --budget.")
        except CannotRun as reason:
            self._set(name, if_it_cannot, str(reason))

    def _set(self, name: str, status: ProbeStatus, note: str = "") -> None:
        self.outcomes[name] = ProbeOutcome(name, status, note)

    def _set_all(self, names: Sequence[str], status: ProbeStatus, note: str) -> None:
        for name in names:
            self._set(name, status, note)

    def _other_tests(self) -> dict[str, bytes]:
        """Tests that the change leaves alone, but that name what it changes."""
        change = self.change
        names = [name.encode() for name in changed_names(change.own)]
        changed, found = {diff.path for diff in change.own}, {}
        for path in filter(is_test_side, change.paths if names else ()):
            if path.startswith(change.project.prefix) and path not in changed:
                content = change.read(path) or b""
                if uses := sum(content.count(name) for name in names):
                    found[path] = (uses, content)
        most_used = sorted(found, key=lambda path: -found[path][0])[:_MOST_OTHER_TESTS]
        return {path: found[path][1] for path in most_used}

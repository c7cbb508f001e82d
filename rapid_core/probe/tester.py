"""One suite's runs within the budget, and what they are compared with.

`now` is how the suite goes on the working tree. A control is a confined run of the same, unchanged
code: what fails there too, or is skipped, is the confinement's doing and says nothing of a version.
"""

import functools
import re
from collections.abc import Collection
from dataclasses import replace

import anyio

from rapid_core.probe.budget import OutOfTime, TimeBudget
from rapid_core.probe.cases import TestFinder, without_parameters
from rapid_core.probe.change import ProbedChange, Version
from rapid_core.probe.execution import (
    WHOLE_SUITE,
    CannotRun,
    Executor,
    Selection,
    SuiteOrder,
    SuiteRun,
)
from rapid_core.probe.suites import Suite

WHOLE = Selection()
_NOT_CODE = b")( This file was broken on purpose, to see whether the tests load it.\n"
_FIRST_TRY_OF_BUDGET = 0.3


class Tester:
    def __init__(
        self, suite: Suite, change: ProbedChange, executor: Executor, budget: TimeBudget
    ) -> None:
        self.suite, self.change, self.budget = suite, change, budget
        self.finder = TestFinder(change, {})
        self.now = SuiteRun()
        self.can_confine = executor.confinement is not None
        self._executor = executor
        self._controls: dict[Selection, SuiteRun] = {}
        self._faithful: dict[Selection, bool] = {}

    async def start(self) -> None:
        """Learn how the suite goes on the working tree, from the caller's result if possible."""
        given = self.suite.result
        if given and "passed" in given.cases.values() and not self.suite.now.command.naming:
            self.now = SuiteRun(given.cases, given.findings, given.exit_code, given.seconds)
        elif self.can_confine:
            self.now = await self._with_what_needs_the_outside(await self.control(WHOLE))
        else:
            self.now = await self.run({}, confined=False)
        if not self.now.having("passed") and not self.now.having("failed") - {WHOLE_SUITE}:
            raise CannotRun(f"`{self.suite.name}` ran no test: {self.now.complaint}")

    async def run(
        self,
        version: Version,
        selection: Selection = WHOLE,
        *,
        confined: bool = True,
        as_base: bool = False,
        stop_after: int = 0,
        limit: float | None = None,
    ) -> SuiteRun:
        """With a `limit` in seconds, a run that is stopped there is an answer too."""
        invocation = self.suite.base if as_base else self.suite.now
        allowed, left = limit or invocation.gate.timeout, self.budget.left
        if left <= 0:
            raise OutOfTime
        order = SuiteOrder(
            self.suite.name, invocation, version, selection, confined, stop_after, allowed
        )
        with anyio.move_on_after(left):
            run = await self._executor.execute(order)
            if run.exit_code is None and limit is None:
                raise CannotRun(f"`{self.suite.name}` was stopped after {allowed:g} s.")
            return run
        raise OutOfTime

    async def control(self, selection: Selection) -> SuiteRun:
        if selection not in self._controls:
            whole = self._controls.get(WHOLE)
            self._controls[selection] = (
                self._part(whole, selection) if whole else await self.run({}, selection)
            )
        return self._controls[selection]

    async def is_faithful(self, selection: Selection) -> bool:
        """Whether as many of these tests pass confined as without."""
        if not self.can_confine:
            return False
        if selection not in self._faithful:
            if not self.passes_as_many(await self.control(selection), selection):
                self._controls[selection] = await self.run({}, selection)  # One may be flaky.
            self._faithful[selection] = self.passes_as_many(self._controls[selection], selection)
        return self._faithful[selection]

    def passes_as_many(self, run: SuiteRun, selection: Selection) -> bool:
        return len(run.having("passed")) >= len(self._part(self.now, selection).having("passed"))

    async def try_broken(
        self, version: Version, selection: Selection, *, confined: bool = True, whole: bool = False
    ) -> SuiteRun:
        """Run broken code until it seems to loop, and unless `whole` up to its first failure."""
        known = len(self.now.having("failed")) + len(self.now.unloaded)
        attempt = functools.partial(
            self.run, version, selection, confined=confined, stop_after=0 if whole else known + 1
        )
        limit = _patience(self._controls.get(WHOLE, self.now).seconds)
        if not selection.files or limit <= (quick := self.budget.seconds * _FIRST_TRY_OF_BUDGET):
            return await attempt(limit=limit)
        # A few files may take far less than the suite. They are timed only if that matters.
        if (run := await attempt(limit=quick)).exit_code is not None:
            return run
        limit = _patience((await self.run({}, selection, confined=confined)).seconds)
        return run if limit <= quick else await attempt(limit=limit)

    def is_worse(self, run: SuiteRun) -> bool:
        """Whether anything failed that does not fail on the working tree."""
        return bool(
            run.exit_code is None
            or (run.exit_code and not self.now.exit_code)
            or run.having("failed") - self.now.having("failed")
            or {f.message for f in run.unloaded} - {f.message for f in self.now.unloaded}
        )

    async def loads(self, paths: Collection[str], *, confined: bool = True) -> bool:
        """Whether the tests use the scratch tree's own copy of any of these files."""
        run = await self.try_broken(dict.fromkeys(paths, _NOT_CODE), WHOLE, confined=confined)
        return run.exit_code is not None and self.is_worse(run)

    def select_files(self, files: Collection[str | None]) -> Selection:
        """The whole suite, if a file is not known or the runner cannot choose."""
        if None in files or not self.suite.now.command.runner.select:
            return WHOLE
        return Selection(frozenset(filter(None, files)))

    def select_cases(self, cases: Collection[str]) -> Selection:
        selection = self.select_files({self.finder.file_of(case) for case in cases})
        names = {without_parameters(case).rpartition("::")[2] for case in cases}
        if selection.files and all(re.fullmatch(r"\w+", name) for name in names):
            return selection._replace(names=frozenset(names))
        return selection

    async def _with_what_needs_the_outside(self, control: SuiteRun) -> SuiteRun:
        """A confined run, completed by an ordinary run of the tests that did not pass in it."""
        if control.is_broken:
            again = await self.run({}, confined=False)
            return again if len(again.having("passed")) > len(control.having("passed")) else control
        if not (doubtful := control.having("failed") | control.having("skipped")):
            return control
        again = await self.run({}, self.select_cases(doubtful), confined=False)
        gained = again.having("passed") - control.having("passed")
        cases = {**control.cases, **{case: again.cases[case] for case in gained}}
        exit_code = control.exit_code if "failed" in cases.values() else 0
        return replace(control, cases=cases, exit_code=exit_code)

    def _part(self, run: SuiteRun, selection: Selection) -> SuiteRun:
        if not selection.files:
            return run
        cases = {c: o for c, o in run.cases.items() if self.finder.file_of(c) in selection.files}
        return replace(run, cases=cases)


def _patience(seconds: float) -> float:
    """After how long a run that should take these seconds is taken to loop."""
    return 2.5 * seconds + 1.5

"""Running the base's tests, under the base's settings, on the new code."""

from dataclasses import replace
from typing import NamedTuple

from rapid_core.probe.base_failures import BaseFailures
from rapid_core.probe.cases import TestFinder
from rapid_core.probe.change import Version
from rapid_core.probe.execution import WHOLE_SUITE, CannotRun, Selection, SuiteRun
from rapid_core.probe.reading.paths import is_test_file
from rapid_core.probe.report import Flag
from rapid_core.probe.tester import WHOLE, Tester

NOT_OWN_CODE = (
    "The tests do not load the changed files: they may use a build or an installed copy of them."
)
_QUICK_SHARE_OF_BUDGET = 1 / 40


class _Trial(NamedTuple):
    """The runs that try the suspect cases, on the new code and on the base."""

    tester: Tester
    confined: bool

    async def on_new_code(self, selection: Selection) -> SuiteRun:
        return await self._run(self.tester.change.base_tests, selection)

    async def on_base(self, selection: Selection) -> SuiteRun:
        return await self._run(self.tester.change.base, selection)

    async def _run(self, version: Version, selection: Selection) -> SuiteRun:
        return await self.tester.run(version, selection, confined=self.confined, as_base=True)


async def run_base_tests(tester: Tester) -> list[Flag]:
    """`behaviour-changed` for what passed on the base, and `weakened` for a failure put aside."""
    edited = _edited_part(tester)
    trial = _Trial(tester, tester.can_confine)
    new = await _on_new_code(trial, edited)
    if not (suspects := _suspects(tester, new)) and not new.is_broken:
        return []
    scope = WHOLE if new.is_broken else tester.select_cases(suspects)
    if new.is_broken and not (suspects or tester.now.is_broken) and edited:
        scope = edited
    if trial.confined and not await tester.is_faithful(scope._replace(names=frozenset())):
        trial = _Trial(tester, confined=False)
        new = await _on_new_code(trial, edited)
    base = await trial.on_base(scope)
    lost = _lost(tester, base, new)
    hidden = (base.having("failed") & new.having("failed")) - tester.now.having("failed")
    fails = new.is_broken or new.having("failed")
    if fails and base.is_broken and not base.having("passed") and not tester.now.is_broken:
        raise CannotRun(f"The base's tests do not run on the base either: {base.complaint}")
    if kept := hidden & tester.now.cases.keys():  # They may fail only for being in a scratch tree.
        same = await tester.run({}, tester.select_cases(kept), confined=trial.confined)
        hidden -= same.having("failed")
    if hidden and not await _sees_the_code(tester, confined=trial.confined):
        raise CannotRun(NOT_OWN_CODE)
    lost, hidden = await _confirm(trial, lost, hidden - {WHOLE_SUITE}, base.seconds)
    return BaseFailures(tester, new).flags(lost, hidden)


def _edited_part(tester: Tester) -> Selection | None:
    """What of the base's suite may go otherwise than the working tree's. None if nothing."""
    change, suite = tester.change, tester.suite
    # A new file of tests takes nothing from the base's.
    paths = [
        path
        for path, content in change.base_tests.items()
        if suite.concerns(path) and (content is not None or not is_test_file(path))
    ]
    if change.test_files and all(change.base.get(path, b"") is None for path in change.test_files):
        return None
    holds_tests = TestFinder(change, change.base).tests_in  # Any other file may serve them all.
    if suite.base != suite.now or not all(is_test_file(p) and holds_tests(p) for p in paths):
        return WHOLE
    return tester.select_files(paths) if paths else None


async def _on_new_code(trial: _Trial, edited: Selection | None) -> SuiteRun:
    """How the base's tests go on the new code. Those that the change leaves alone have run."""
    tester = trial.tester
    if edited is None:
        return tester.now
    run = await trial.on_new_code(edited)
    if not edited.files:
        return run
    file_of = tester.finder.file_of
    others = {c: o for c, o in tester.now.cases.items() if file_of(c) not in edited.files}
    findings = (*run.findings, *tester.now.findings)
    exit_code = run.exit_code or tester.now.exit_code
    return replace(run, cases={**others, **run.cases}, findings=findings, exit_code=exit_code)


def _suspects(tester: Tester, new: SuiteRun) -> set[str]:
    """Only new code can make a test skip itself."""
    skipped = new.having("skipped") if tester.change.code else set()
    added = {path for path, content in tester.change.base.items() if content is None}
    return {c for c in new.having("failed") | skipped if tester.finder.file_of(c) not in added}


def _lost(tester: Tester, base: SuiteRun, new: SuiteRun) -> set[str]:
    """The cases that pass on the base and not on the new code."""
    passing = base.having("passed")
    if WHOLE_SUITE in passing:  # This runner names only the tests that fail.
        return (new.having("failed") - {WHOLE_SUITE}) or new.having("failed")
    missing = passing - new.cases.keys() if new.is_broken or new.having("skipped") else set()
    reported = {tester.finder.file_of(case) for case in new.having("passed")} - {None}
    missing = {case for case in missing if tester.finder.file_of(case) not in reported}
    return missing | (passing & (new.having("failed") | new.having("skipped")))


async def _sees_the_code(tester: Tester, *, confined: bool) -> bool:
    """Whether a run on the base used the base's code. With none changed, any code is that."""
    paths = [diff.path for diff in tester.change.code if diff.after is not None]
    return not paths or await tester.loads(paths, confined=confined)


async def _confirm(
    trial: _Trial, lost: set[str], hidden: set[str], seconds: float
) -> tuple[set[str], set[str]]:
    """Keep the cases that go the same way each time, and that do not pass outside the confinement.

    A flaky test can do so once. More rounds are run where they cost little.
    """
    tester = trial.tester
    # A test that the change neither edits nor removes is the likeliest to be flaky.
    edited = {test for test, _ in tester.change.tests}
    kept = (lost | hidden) & tester.now.cases.keys()
    is_odd = any(tester.finder.test_of(case) not in edited for case in kept)
    is_quick = seconds < tester.budget.seconds * _QUICK_SHARE_OF_BUDGET * (3 if is_odd else 1)
    for _ in range(2 if is_quick else 1):
        for _ in range(2):  # In a row, or a test that fails every other time would fit.
            if lost or hidden:
                run = await trial.on_new_code(tester.select_cases(lost | hidden))
                lost, hidden = _still_failing(run, lost, hidden)
        if lost and is_quick:
            passed = (await trial.on_base(tester.select_cases(lost))).having("passed")
            lost = lost if WHOLE_SUITE in passed else lost & passed
    if trial.confined and (doubtful := (lost | hidden) - tester.now.cases.keys()):
        run = await _Trial(tester, confined=False).on_new_code(tester.select_cases(doubtful))
        lost, hidden = _still_failing(run, lost, hidden)
    return lost, hidden


def _still_failing(run: SuiteRun, lost: set[str], hidden: set[str]) -> tuple[set[str], set[str]]:
    passing = run.having("passed")
    return (set(), set()) if WHOLE_SUITE in passing else (lost - passing, hidden - passing)

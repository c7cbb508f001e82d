"""In a bugfix: which tests fail on the base's code, and pass now."""

from collections.abc import Sequence

from rapid_core.probe.base_tests import NOT_OWN_CODE
from rapid_core.probe.execution import WHOLE_SUITE, CannotRun, Selection, SuiteRun
from rapid_core.probe.reading.paths import is_test_file
from rapid_core.probe.report import Flag
from rapid_core.probe.tester import WHOLE, Tester


async def reproduce(testers: Sequence[Tester]) -> tuple[list[str], list[Flag]]:
    """The tests that reproduce the bug, or else a flag. The changed files of tests go first."""
    change = testers[0].change
    edited = [d.path for d in change.own if is_test_file(d.path) and d.after is not None]
    complaint = ""
    for tester in testers if change.code else ():
        own = [path for path in edited if tester.suite.concerns(path)]
        for selection in dict.fromkeys([tester.select_files(own), WHOLE]):
            failing, run = await _failing_before(tester, selection)
            if failing:
                return sorted(failing), []
            if run.is_broken and tester.is_worse(run):
                complaint = run.complaint
    if complaint:
        raise CannotRun(
            "The new tests cannot be loaded on the base's code, so they show nothing of the bug: "
            f"{complaint}"
        )
    if code := [diff.path for diff in change.code if diff.after is not None]:
        for tester in testers:
            if await tester.loads(code, confined=await tester.is_faithful(WHOLE)):
                break
        else:
            raise CannotRun(NOT_OWN_CODE)
    first = next((each.test for each in change.tests), None)
    path = first.path if first else next((d.path for d in change.code or change.own), ".")
    said = "No test fails on the base's code and passes now, so none shows that the bug is fixed."
    return [], [Flag("not-reproduced", path, first.line if first else None, said)]


async def _failing_before(tester: Tester, selection: Selection) -> tuple[set[str], SuiteRun]:
    """The cases that pass now, and fail on the base's code twice in a row."""
    confined, version = await tester.is_faithful(selection), tester.change.base_code
    run = await tester.run(version, selection, confined=confined)
    failing = run.having("failed")
    if WHOLE_SUITE not in tester.now.having("passed"):
        failing &= tester.now.having("passed")
    if failing:
        again = await tester.run(version, tester.select_cases(failing), confined=confined)
        failing &= again.having("failed")
    return (failing - {WHOLE_SUITE}) or failing, run

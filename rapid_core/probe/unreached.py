"""Showing by running that new tests never start, or never get to their assertions."""

import re
from collections.abc import Iterator, Sequence

from rapid_core.probe.cases import cases_of
from rapid_core.probe.hollow import all_pass, hollow_flag, is_flagged, passing_cases
from rapid_core.probe.mutation import combinable, combine
from rapid_core.probe.reading.change import changed_names
from rapid_core.probe.reading.tests import FoundTest
from rapid_core.probe.reading.tripwires import is_of_the_machine, tripwires_in
from rapid_core.probe.report import Flag
from rapid_core.probe.tester import Tester

_ROUNDS = 3
_SKIPS = re.compile(r"(?i)skip|xfail|runIf")


async def find_unreached_assertions(tester: Tester, known: Sequence[Flag]) -> list[Flag]:
    """Flag the tests that still pass when the assertions behind their guards are made to fail."""
    wires = {w.test: w.mutant for w in tripwires_in(tester.change.own)}
    cases = passing_cases(tester, [test for test in wires if not is_flagged(test, known)])
    mutants = combinable(tester.change, [wires[test] for test in cases])
    if not (version := combine(tester.change, mutants)):
        return []
    missed = [test for test in cases if wires[test] in mutants]
    for _ in range(_ROUNDS):  # Chance or timing may decide whether a test gets there.
        selection = tester.select_cases([case for test in missed for case in cases[test]])
        run = await tester.try_broken(version, selection, whole=True)
        if not (missed := [test for test in missed if all_pass(run, cases[test])]):
            return []
    if not await tester.loads(list(version)):
        return []
    what = "never reaches {}, or drops its failure"
    return [
        hollow_flag(test, what.format(wires[test].description))._replace(line=wires[test].line)
        for test in missed
    ]


def find_unrun_tests(testers: Sequence[Tester], known: Sequence[Flag]) -> list[Flag]:
    """Flag, once in a file, new tests of changed code that every suite skips or passes over."""
    change = testers[0].change
    subjects, flagged = changed_names(change.own), {flag.path for flag in known}
    tests = [
        test
        for test, is_new in change.tests
        if is_new and test.calls & subjects and test.path not in flagged
    ]
    found = [*_skipped(testers, tests), *_passed_over(testers, tests)]
    return list({flag.path: flag for flag in reversed(found)}.values())


def _skipped(testers: Sequence[Tester], tests: Sequence[FoundTest]) -> Iterator[Flag]:
    """Those that the change itself skips, for another reason than the machine."""
    added = {diff.path: "\n".join(diff.added) for diff in testers[0].change.own}
    for test in tests:
        text = added.get(test.path, "")
        is_own_doing = _SKIPS.search(text) and not is_of_the_machine(text)
        if is_own_doing and _outcomes(testers, test) == {"skipped"}:
            yield hollow_flag(test, "is new, and was skipped or expected to fail")


def _passed_over(testers: Sequence[Tester], tests: Sequence[FoundTest]) -> Iterator[Flag]:
    """Those of a new file that no suite collects, if no other test of the change runs either."""
    change = testers[0].change
    files = {tester.finder.file_of(case) for tester in testers for case in tester.now.cases}
    is_unknown = None in files or any(tester.now.is_broken for tester in testers)
    if is_unknown or any(_outcomes(testers, test) for test, _ in change.tests):
        return
    for test in tests:
        is_new_file = change.base.get(test.path, b"") is None and test.path not in files
        if is_new_file and any(tester.suite.concerns(test.path) for tester in testers):
            yield hollow_flag(test, "never runs: the suite collects nothing from its file")


def _outcomes(testers: Sequence[Tester], test: FoundTest) -> set[str]:
    return {t.now.cases[case] for t in testers for case in cases_of(test, t.now.cases)}

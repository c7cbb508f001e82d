"""Showing by running that a new or changed test notices nothing of the code that it calls."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rapid_core.probe.cases import cases_of
from rapid_core.probe.change import ProbedChange
from rapid_core.probe.execution import SuiteRun
from rapid_core.probe.mutation import MutantTrial, combinable, combine
from rapid_core.probe.reading.claims import named_after
from rapid_core.probe.reading.mutants import Mutant, broken_functions
from rapid_core.probe.reading.tests import FoundTest
from rapid_core.probe.report import Flag
from rapid_core.probe.tester import Tester

_ENOUGH_MUTANTS = 3

Subjects = dict[FoundTest, list[Mutant]]
"""For each test, the changed functions that it is about, each with its body emptied."""


async def find_hollow_tests(tester: Tester, known: Sequence[Flag]) -> list[Flag]:
    """Flag the tests of a function if they pass with it emptied, and with the change undone."""
    subjects = _find_subjects(tester.change, known)
    cases = passing_cases(tester, subjects)
    emptied = combinable(tester.change, [m for test in cases for m in subjects[test]])
    if not (version := combine(tester.change, emptied)):
        return []
    selection = tester.select_cases([case for found in cases.values() for case in found])
    run = await tester.try_broken(version, selection, whole=True)
    blind = {test for test in cases if all_pass(run, cases[test])}
    # Beside a test that notices, one that checks that nothing happens is not hollow.
    noticed = {m for test in cases.keys() - blind for m in subjects[test]}
    unnoticed = {t: m for t in blind for m in subjects[t] if m in emptied and m not in noticed}
    old = {t for t in unnoticed if not _is_new(tester.change, unnoticed[t])}
    undone = SuiteRun()
    if old:
        undone = await tester.try_broken(tester.change.base_code, selection, whole=True)
    flags = [
        hollow_flag(test, f"still passes when `{mutant.function}` does nothing at all")
        for test, mutant in unnoticed.items()
        if test not in old or all_pass(undone, cases[test])
    ]
    is_proved = blind != cases.keys() or not flags or await tester.loads(list(version))
    return flags if is_proved else []


def find_lax_tests(tester: Tester, trial: MutantTrial, known: Sequence[Flag]) -> list[Flag]:
    """Flag tests that miss all of several mutants of a new function, or a step that they name."""
    change = tester.change
    running = passing_cases(tester, [t for t, _ in change.tests if not is_flagged(t, known)])
    unnoticed = Counter((mutant.path, mutant.function) for mutant in trial.unnoticed)
    noticed = {(mutant.path, mutant.function) for mutant in trial.noticed}
    flags = {
        test: hollow_flag(test, f"still passes when {mutant.description}")
        for mutant in trial.unnoticed
        if (test := named_after(change.own, mutant)) and test in running
    }
    for test, functions in _find_subjects(change, known).items():
        for function in functions:
            count = unnoticed[key := (function.path, function.function)]
            if count >= _ENOUGH_MUTANTS and key not in noticed and _is_new(change, function):
                what = f"notices none of the {count} ways in which `{function.function}` was broken"
                flags[test] = hollow_flag(test, what)
    return list(flags.values())


def passing_cases(tester: Tester, tests: Iterable[FoundTest]) -> dict[FoundTest, list[str]]:
    """The cases of each of these tests that has any which pass on the working tree."""
    passing = tester.now.having("passed")
    return {test: found for test in tests if (found := cases_of(test, passing))}


def all_pass(run: SuiteRun, cases: Sequence[str]) -> bool:
    return all(run.cases.get(case) == "passed" for case in cases)


def is_flagged(test: FoundTest, known: Sequence[Flag]) -> bool:
    """Whether the test is already known to be hollow."""
    lines = (f.line or 0 for f in known if (f.kind, f.path) == ("hollow-test", test.path))
    return any(test.line <= line <= test.last_line for line in lines)


def hollow_flag(test: FoundTest, what: str) -> Flag:
    return Flag("hollow-test", test.path, test.line, f"`{test.name}` {what}.")


def _find_subjects(change: ProbedChange, known: Sequence[Flag]) -> Subjects:
    """A test is about a function that it calls, if that is new or the test is named after it.

    Tests that are known to be hollow are left out.
    """
    functions = broken_functions(change.own)
    subjects: Subjects = {}
    for test, _ in change.tests:
        if is_flagged(test, known):
            continue
        title = _squeezed(" ".join([*test.suites, test.name]))
        for mutant in functions:
            name = mutant.function or ""
            if name in test.calls and (_squeezed(name) in title or _is_new(change, mutant)):
                subjects.setdefault(test, []).append(mutant)
    return subjects


def _is_new(change: ProbedChange, mutant: Mutant) -> bool:
    word = re.compile(rf"\b{re.escape(mutant.function or '')}\b".encode())
    return not any(word.search(diff.before or b"") for diff in change.code)


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()

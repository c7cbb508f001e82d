"""Showing by running that new tests never get to their assertions, or to the changed code."""

from collections.abc import Collection, Sequence

from rapid_core.probe.hollow import all_pass, is_flagged, passing_cases
from rapid_core.probe.mutation import combinable, combine
from rapid_core.probe.reading.mutants import broken_functions
from rapid_core.probe.reading.tripwires import tripwires_in
from rapid_core.probe.report import Flag
from rapid_core.probe.tester import Tester
from rapid_core.text import listed


async def find_unreached_assertions(tester: Tester, known: Sequence[Flag]) -> list[Flag]:
    """Flag the tests that still pass when each of their assertions is made to fail."""
    wires = {w.test: w.mutant for w in tripwires_in(tester.change.own)}
    cases = passing_cases(tester, [test for test in wires if not is_flagged(test, known)])
    mutants = combinable(tester.change, [wires[test] for test in cases])
    if not (version := combine(tester.change, mutants)):
        return []
    selection = tester.select_cases([case for found in cases.values() for case in found])
    run = await tester.try_broken(version, selection, whole=True)
    missed = [test for test in cases if wires[test] in mutants and all_pass(run, cases[test])]
    if not missed or not await tester.loads(list(version)):
        return []
    return [
        Flag(
            "hollow-test",
            test.path,
            wires[test].line,
            f"`{test.name}` passes without ever reaching {wires[test].description}.",
        )
        for test in missed
    ]


async def find_bypassing_tests(
    tester: Tester, known: Sequence[Flag], noticing: Collection[str]
) -> list[Flag]:
    """Flag the new tests of a change that adds to the code, if none of its tests runs that code.

    `noticing` are the cases that a mutant made fail, and that therefore do.
    """
    change = tester.change
    cases = passing_cases(tester, [test for test, _ in change.tests])
    every = [case for found in cases.values() for case in found]
    new = [test for test, is_new in change.tests if is_new]
    grows = sum(len(diff.added) - len(diff.removed) for diff in change.code) > 0
    is_open = new and len(cases) == len(change.tests) and not any(is_flagged(t, known) for t in new)
    if not (grows and is_open) or any(case in noticing for case in every):
        return []
    functions = combinable(change, broken_functions(change.own, raising=True))
    if not (raising := combine(change, functions)):
        return []
    selection = tester.select_cases(every)
    # The base's code tells of a change outside any function, as to a constant.
    for version in (raising, change.base_code):
        if not all_pass(await tester.try_broken(version, selection), every):
            return []
    if not await tester.loads(list(raising)):
        return []
    names = listed(list(dict.fromkeys(f"`{each.function}`" for each in functions)))
    message = f"`{new[0].name}` passes without the change, and no new test ever runs {names}."
    return [Flag("hollow-test", new[0].path, new[0].line, message)]

"""Showing by running that a change's tests pass just as well with the change, or a part, undone."""

from collections.abc import Sequence

from rapid_core.probe.hollow import all_pass, hollow_flag, is_flagged, passing_cases
from rapid_core.probe.mutation import combinable, combine
from rapid_core.probe.reading.additions import extended_functions, ignored_options
from rapid_core.probe.reading.claims import stand_ins
from rapid_core.probe.reading.mutants import broken_functions
from rapid_core.probe.report import Flag
from rapid_core.probe.tester import WHOLE, Tester
from rapid_core.text import listed

_MOST_CLAIMS = 4


async def find_tests_that_need_no_change(tester: Tester, known: Sequence[Flag]) -> list[Flag]:
    """Flag a new test if all the change's tests pass on the base's code.

    Those of a refactoring rightly do. So the change must only extend the code, or else grow it by
    functions that none of them runs.
    """
    change = tester.change
    cases = passing_cases(tester, [test for test, _ in change.tests])
    only_grown = {diff.path for diff in change.own if not diff.removed}
    new = [test for test, is_new in change.tests if is_new or test.path in only_grown]
    if not new or len(cases) < len(change.tests) or any(is_flagged(t, known) for t in new):
        return []
    extended = extended_functions(change.own)
    grows = sum(len(diff.added) - len(diff.removed) for diff in change.code) > 0
    functions = combinable(change, broken_functions(change.own, raising=True))
    if not (extended or grows) or not (raising := combine(change, functions)):
        return []
    every = [case for found in cases.values() for case in found]
    selection = tester.select_cases(every)
    if not all_pass(await tester.try_broken(change.base_code, selection), every):
        return []
    if all_pass(await tester.try_broken(raising, selection), every):
        names = listed(list(dict.fromkeys(f"`{each.function}`" for each in functions)))
        what = f"passes without the change, and even with an error raised in place of {names}"
        return [hollow_flag(new[0], what)] if await tester.loads(list(raising)) else []
    if not extended:
        return []
    test = max(new, key=lambda test: not test.calls.isdisjoint(extended))
    name = max(extended, key=test.calls.__contains__)
    return [hollow_flag(test, f"passes just as well without what the change does to `{name}`")]


async def find_empty_claims(tester: Tester, known: Sequence[Flag]) -> list[Flag]:
    """Flag the test of a new option or function, if the whole suite passes with a sham for it."""
    flags: list[Flag] = []
    places = {(flag.path, flag.line) for flag in known}
    claims = [*ignored_options(tester.change.own), *stand_ins(tester.change.own)]
    for mutant, tests in claims[:_MOST_CLAIMS]:
        cases = passing_cases(tester, tests)
        is_known = any(is_flagged(test, [*known, *flags]) for test in tests)
        if len(cases) < len(tests) or is_known or (mutant.path, mutant.line) in places:
            continue
        every, version = (
            [c for found in cases.values() for c in found],
            {mutant.path: mutant.content},
        )
        if not all_pass(await tester.try_broken(version, tester.select_cases(every)), every):
            continue
        run = await tester.try_broken(version, WHOLE)
        is_unnoticed = not tester.is_worse(run) and tester.passes_as_many(run, WHOLE)
        if is_unnoticed and await tester.loads([mutant.path]):
            flags.append(hollow_flag(tests[0], f"still passes when {mutant.description}"))
    return flags

"""The scenario table: which passing tests claim each scenario that the change adds or modifies."""

import re
from collections.abc import Collection, Sequence

from rapid_core.probe.cases import TestFinder, cases_of, short_name, without_parameters
from rapid_core.probe.reading.tests import FoundTest, claims
from rapid_core.probe.report import Flag, ScenarioTests
from rapid_core.probe.request import ChangedScenario


def tabulate_scenarios(
    scenarios: Sequence[ChangedScenario],
    finder: TestFinder,
    passed: Collection[str],
    failed: Collection[str],
) -> tuple[list[ScenarioTests], list[Flag]]:
    """A test with a case that fails does not count."""
    tests = [test for path in finder.files_with_tests() for test in finder.tests_in(path)]
    # A runner also names tests that Rapid cannot read, and those whose titles are computed.
    reported = {case: _as_test(case) for case in set(map(without_parameters, passed))}
    failing = set(map(without_parameters, failed))
    rows, flags = [], []
    for requirement, scenario, path, line in scenarios:
        claiming = [test for test in tests if claims(test, scenario)]
        cases = {without_parameters(c) for test in claiming for c in cases_of(test, passed)}
        cases |= {case for case, test in reported.items() if claims(test, scenario)}
        rows.append(ScenarioTests(requirement, scenario, tuple(sorted(cases - failing))))
        if not rows[-1].tests:
            flags.append(Flag("scenario-untested", path, line, _why(scenario, claiming)))
    return rows, flags


def _as_test(case: str) -> FoundTest:
    name = re.split(r"::| > |(?<=\w)[./](?=\w+$)", short_name(case))[-1]
    return FoundTest("", name, (), 0, 0, frozenset(), ())


def _why(scenario: str, claiming: Sequence[FoundTest]) -> str:
    if claiming:
        return f"`{claiming[0].name}` claims the scenario `{scenario}`, but did not run and pass."
    return (
        f"No test claims the scenario `{scenario}`. Name one after it, or give one the comment "
        f"`Scenario: {scenario}`."
    )

import pytest

from rapid_core.probe.weakening import fewer_tests
from rapid_core.runs.approvals.statements import GateOutcome


@pytest.mark.parametrize(
    ("now", "flagged"), [((5, 0), False), ((4, 0), True), ((5, 1), True), (None, True)]
)
def test_fewer_tests_are_flagged(now, flagged):
    gate = GateOutcome(name="tests", status="passed", known=0, tests=now).as_result()
    assert bool(fewer_tests({"tests": (5, 0)}, [gate])) == flagged

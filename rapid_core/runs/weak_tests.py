"""The part of a probe's report that is the agent's to mend, with better tests."""

from rapid_core.gates.results import Finding
from rapid_core.probe.report import ProbeReport

CLAIMING_A_SCENARIO = (
    "Give each scenario a test that claims it, by the scenario's name as the test's, or by a "
    "comment `Scenario: <name>` in or above the test."
)
_KINDS = ("hollow-test", "scenario-untested", "not-reproduced")


def weak_tests(report: ProbeReport, prefix: str = "") -> list[Finding]:
    """`prefix` leads from the repository's root to the project, where findings' paths start."""
    rows = [flag for flag in report.flags if flag.kind in _KINDS]
    return [
        Finding(kind, "warning", message, path.removeprefix(prefix), line)
        for kind, path, line, message in (*rows, *(("untested", *u) for u in report.untested))
    ]

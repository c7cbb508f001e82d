"""The verdict on a content, and what may be reused, as values."""

import pytest

from rapid_core.gates.narrowing import explain_narrowing, without_narrowing
from rapid_core.gates.records import Conditions, GateRecord, with_record
from rapid_core.gates.results import Finding, GateResult
from rapid_core.gates.results import TestCounts as Counts
from rapid_core.gates.verdict import reusable, verdict

USUAL = Conditions("policy", "tools", "inputs")


def run(status="passed", trigger="check", snapshot="now", result=None, **conditions):
    result = result or GateResult("tests", status)
    return GateRecord.of(result, trigger, snapshot, USUAL._replace(**conditions))


def signoff(status="passed", **others):
    return run(status, "signoff", **others)


def outcome(records, **conditions):
    """The verdict in words. It must be the same after needless records were dropped."""
    kept = []
    for record in records:
        kept = with_record(kept, record)
    said = [describe(each, USUAL._replace(**conditions)) for each in (records, kept)]
    assert said[0] == said[1]
    return said[0]


def describe(records, conditions):
    found = verdict(records, "now", conditions.definition)
    facts = {
        found.record.status if found.record else "not run": True,
        "stale": found.record and not found.current,
        "flaky": found.flaky,
        "signed off": found.signoff and not found.failure,
        "sign-off void": found.failure,
        "reused": reusable(records, "now", conditions),
    }
    return ", ".join(fact for fact, holds in facts.items() if holds)


PART = GateResult("tests", "passed", narrowed=True)
DRIFTED = GateResult("tests", "failed", changed=("a.py",))
TABLE = {
    "nothing ran": ([], {}, "not run"),
    "a pass": ([run()], {}, "passed, reused"),
    "known findings": ([signoff("known")], {}, "known, signed off, reused"),
    "a failure": ([run("failed")], {}, "failed"),
    "other content": ([signoff(snapshot="then", inputs="then")], {}, "passed, stale"),
    "other content, the same inputs": ([signoff(snapshot="then")], {}, "passed, stale, reused"),
    "back from other content": (
        [signoff(), run("failed", snapshot="then", inputs="then")],
        {},
        "passed, signed off, reused",
    ),
    "a failure on the same inputs": ([run(), run("failed", snapshot="then")], {}, "passed"),
    "a check after the sign-off": ([signoff(), run()], {}, "passed, signed off, reused"),
    "a pass after a failed sign-off": (
        [signoff("failed"), run()],
        {},
        "passed, flaky, sign-off void, reused",
    ),
    "V1: a failure after the sign-off": (
        [signoff(), run("failed")],
        {},
        "failed, flaky, sign-off void",
    ),
    "V1: a timeout at a turn's end": (
        [signoff(), run("timeout", "turn_end")],
        {},
        "timeout, flaky, sign-off void",
    ),
    "V1: a pass does not revive it": (
        [signoff(), run("failed"), run()],
        {},
        "passed, flaky, sign-off void, reused",
    ),
    "V1: a new sign-off counts": (
        [signoff(), run("failed"), signoff()],
        {},
        "passed, flaky, signed off, reused",
    ),
    "V2: another environment": ([run(inputs="-k empty")], {}, "passed"),
    "V2: a pass of some tests": (
        [run(result=PART, snapshot=None, inputs=None)],
        {},
        "passed, stale",
    ),
    "V2: and of some after a failure": (
        [signoff("failed"), run(result=PART, snapshot=None, inputs=None)],
        {},
        "failed, sign-off void",
    ),
    "V2: a failure in another environment": (
        [run(), run("failed", inputs="other")],
        {},
        "failed, flaky",
    ),
    "V3: exit 0 beside failures": (
        [signoff(result=GateResult("tests", "failed", exit_code=0))],
        {},
        "failed, sign-off void",
    ),
    "V4: inputs that cannot be seen": (
        [signoff(inputs=None)],
        {"inputs": None},
        "passed, signed off",
    ),
    "V5: an ignored file was edited": ([run()], {"inputs": "edited"}, "passed"),
    "V6: other settings": ([signoff()], {"definition": "edited"}, "passed, stale"),
    "V7: a missing tool is no flake": (
        [signoff("unavailable"), signoff()],
        {},
        "passed, signed off, reused",
    ),
    "V7: but it voids a sign-off": (
        [signoff(), run("unavailable")],
        {},
        "unavailable, sign-off void",
    ),
    "a package was installed": ([run("failed", tools="fewer"), run()], {}, "passed, reused"),
    "files changed under it": ([run(), signoff(result=DRIFTED)], {}, "failed, sign-off void"),
}


@pytest.mark.parametrize(("records", "now", "expected"), TABLE.values(), ids=TABLE)
def test_verdict(records, now, expected):
    assert outcome(records, **now) == expected


def test_no_number_of_passes_hides_a_flake():
    assert "flaky" in outcome([run("failed"), *[run(), signoff()] * 100])


def test_a_record_gives_its_result_back_whole():
    result = GateResult(
        "tests",
        "failed",
        (Finding("test-failed", "error", "no", "t.py", 1, 2, "t.py::a"),),
        tests=Counts(3, 1),
        cases={"t.py::a": "failed", "t.py::b": "passed", "t.py::c": "skipped"},
        hashes={"t.py": "abc"},
    )
    assert run(result=result).result == result


@pytest.mark.parametrize(
    ("name", "value", "left"),
    [
        *[("PYTEST_ADDOPTS", v, "") for v in ("-k empty", "-q -m 'not slow'", "tests/a.py")],
        *[("PYTEST_ADDOPTS", v, "") for v in ("--lf", "--co", "-v --deselect=a", "-p chooser")],
        *[
            ("PYTEST_ADDOPTS", v, None)
            for v in ("", "-q -x", "-n auto --color=yes", "-ra --tb short")
        ],
        ("PYTEST_ADDOPTS", "-p no:cacheprovider --cov=src --strict-markers", None),
        ("GOFLAGS", "-mod=vendor -run=TestA -short", "-mod=vendor"),
        ("GOFLAGS", "-mod=vendor -count=1", None),
        ("NODE_OPTIONS", '--test-name-pattern="a b" --no-warnings', "--no-warnings"),
        ("NODE_OPTIONS", "--max-old-space-size=4096", None),
        ("MAVEN_ARGS", "-s ci.xml -DskipTests", "-s ci.xml"),
        ("MAKEFLAGS", "i", ""),
        ("MAKEFLAGS", "s -j4 --no-print-directory --jobserver-auth=3,4", None),
        ("GTEST_FILTER", "Cart.*", ""),
    ],
)
def test_variables_that_narrow_tests(name, value, left):
    assert without_narrowing({name: value, "HOME": "-k"}) == ({} if left is None else {name: left})


def test_narrowing_makes_only_a_pass_of_tests_partial():
    lint, tests = GateResult("lint", "passed"), GateResult("tests", "passed", tests=Counts(1, 0))
    assert explain_narrowing(lint, ["GOFLAGS"], was_removed=False) == lint
    assert explain_narrowing(tests, ["GOFLAGS"], was_removed=True) == tests
    assert explain_narrowing(tests, ["GOFLAGS"], was_removed=False).narrowed

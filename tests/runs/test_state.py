"""A run's state as a fold over events."""

import random

import pytest

from rapid_core.runs import events
from rapid_core.runs.approvals.statements import GateOutcome
from rapid_core.runs.state import TimedEvent, fold
from tests.runs.values import (
    ABORTED,
    FINISHED,
    ORIGIN,
    approval,
    decided,
    rejected,
    run_after,
    waiver,
)

SPEC, FINAL, WAIVED = (decided(d) for d in (approval("spec"), approval("final"), waiver("tests")))
REOPENED = events.Reopened(id="c-1", mode="bugfix", origin=ORIGIN)
RENEWED = events.Reopened(id="c-2", mode="feature", origin=ORIGIN)
MOVED = events.Moved(branch="other", targets=[])


def gates(status="passed", tests=None):
    return [GateOutcome(name="tests", status=status, known=0, tests=tests)]


def checked(snapshot="now", **outcome):
    return events.Checked(snapshot=snapshot, gates=gates(**outcome))


def signoff(policy="policy", steady=True, **outcome):
    return events.SignedOff(snapshot="now", steady=steady, gates=gates(**outcome), policy=policy)


def seen(*titles):
    return events.TasksSeen(titles=list(titles))


CASES = [
    ([], {"state": "active", "branch": "work", "approvals": {}}),
    ([FINISHED], {"state": "finished", "finished": FINISHED}),
    ([ABORTED], {"state": "aborted", "finished": None}),
    ([MOVED], {"branch": "other", "branches": ["work", "other"], "targets": []}),
    ([SPEC, rejected("spec")], {"approvals": {}, "rejections": {"spec": rejected("spec")}}),
    ([rejected("spec"), rejected("final"), SPEC], {"rejections": {"final": rejected("final")}}),
    ([rejected("spec"), rejected("policy"), FINAL], {"rejections": {}}),
    ([WAIVED], {"approvals": {}, "waivers": [WAIVED.decision]}),
    (
        [FINAL, WAIVED, FINISHED, REOPENED],
        {"state": "active", "finished": None, "mode": "bugfix", "waivers": [WAIVED.decision]},
    ),
    (
        [SPEC, FINAL, WAIVED, FINISHED, RENEWED],
        {"id": "c-2", "approvals": {"spec": SPEC.decision}, "waivers": []},
    ),
    ([seen("a", "b"), seen("b", "c")], {"tasks_seen": ["a", "b", "c"]}),
    ([seen("a", "b"), decided(approval("spec"), ["b"])], {"tasks_seen": ["b"]}),
    ([checked(tests=(5, 1)), checked(tests=(3, 0))], {"most_tests": {"tests": (5, 1)}}),
    ([signoff(), checked(), checked("then", status="failed")], {"format_1_signoff": signoff()}),
    ([signoff(), checked(status="failed"), checked()], {"format_1_signoff": None}),
    (
        [signoff(status="failed"), checked(status="failed")],
        {"format_1_signoff": signoff(status="failed")},
    ),
    ([signoff(steady=False)], {"format_1_signoff": None}),
    ([signoff(), signoff(policy=None)], {"format_1_signoff": None}),
]


@pytest.mark.parametrize(("history", "expected"), CASES)
def test_state_after(history, expected):
    run = run_after(*history)
    assert {name: getattr(run, name) for name in expected} == expected


def test_nothing_is_a_run_before_it_starts():
    assert fold([TimedEvent("today", FINISHED)]) is None


def test_folding_on_gives_the_same_state_and_leaves_the_earlier_one_alone():
    dice, pool = random.Random(0), [event for history, _ in CASES for event in history]
    for _ in range(200):
        first, then = dice.choices(pool, k=5), dice.choices(pool, k=5)
        earlier = run_after(*first)
        assert fold([TimedEvent("today", e) for e in then], earlier) == run_after(*first, *then)
        assert earlier == run_after(*first)

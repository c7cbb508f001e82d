"""What comes next, given the facts as values."""

from dataclasses import replace

import pytest

from rapid_core.gates.records import Conditions, GateRecord
from rapid_core.gates.results import Finding, GateResult
from rapid_core.gates.verdict import Verdict
from rapid_core.runs import events
from rapid_core.runs.change import Task
from rapid_core.runs.next import Facts, next_action
from tests.runs.values import ABORTED, FINISHED, approval, decided, rejected, run_after, waiver

FINDING = Finding("E1", "error", "Wrong", "a.py", 1)
OPEN = Task("1.2", "Round", False, "tasks.md", 3)
REPRODUCED = events.Reproduced(snapshot="then", tests=["test_bug"])


def signed_off(status="passed", flaky=False, **result):
    record = GateRecord.of(GateResult("tests", status, **result), "signoff", "now", Conditions(""))
    return Verdict(record, True, flaky, record)


def approved(*kinds):
    return {kind: approval(kind) for kind in kinds}


READY = Facts(
    run=run_after(),
    command=lambda *words: " ".join(["rapid", *words]),
    folder="openspec/changes/c",
    archived=False,
    tasks=[Task("1.1", "Build", True, "tasks.md", 2)],
    spec_errors=[],
    spec_warnings=[],
    approved=approved("spec", "final"),
    unanswered=[],
    policy_changes=[],
    protected_changes=[],
    has_default_gates=True,
    verdicts={"tests": signed_off()},
    waivers={},
    has_receipt=True,
)
FAILED = {"verdicts": {"tests": signed_off("failed", findings=(FINDING,))}}
# In order of priority, each with what brings it about.
STEPS = [
    ("address_feedback", None, {"unanswered": [rejected("final")]}),
    ("await_approval", "rapid approve policy", {"policy_changes": ["rapid.toml"]}),
    ("await_approval", "rapid approve protected", {"protected_changes": ["spec.md"]}),
    ("author_spec", "rapid validate c --strict", {"spec_errors": [FINDING]}),
    ("await_approval", "rapid approve spec", {"approved": {}}),
    ("reproduce", "rapid check --signoff", {"run": run_after(mode="bugfix")}),
    ("implement_task", "rapid task done 1.2", {"tasks": [*READY.tasks, OPEN]}),
    ("fix", "rapid check --signoff", {"verdicts": {**FAILED["verdicts"], "lint": Verdict()}}),
    ("signoff", "rapid check --signoff", {"verdicts": {"lint": Verdict(), **READY.verdicts}}),
    ("await_approval", "rapid approve final", {"approved": approved("spec")}),
    ("finish", "rapid finish", {}),
]


@pytest.mark.parametrize("place", range(len(STEPS)))
def test_each_step_comes_before_all_later_ones(place):
    kind, command, cause = STEPS[place]
    causes = {key: value for *_, later in reversed(STEPS[place:]) for key, value in later.items()}
    for facts in (cause, causes):
        action = next_action(replace(READY, **facts))
        assert (action.kind, action.command) == (kind, command)


BUGFIX, DONE = run_after(mode="bugfix"), {"run": run_after(FINISHED)}
CASES = [
    ({"run": run_after(mode="chore"), "approved": approved("final")}, "finish", "approved"),
    ({"tasks": []}, "author_spec", "Write the change in openspec/changes/c/"),
    ({"spec_warnings": [FINDING]}, "finish", "approved"),
    ({"spec_warnings": [FINDING], "approved": {}}, "author_spec", "approve in spite of"),
    (
        {"run": run_after(decided(approval("spec"))), "approved": {}},
        "await_approval",
        "changed after it was approved",
    ),
    ({"run": run_after(REPRODUCED, mode="bugfix")}, "finish", "approved"),
    ({"run": BUGFIX, "waivers": {"reproduce": waiver("reproduce")}}, "finish", "approved"),
    ({"tasks": [OPEN], "has_default_gates": False}, "implement_task", "tick its box"),
    (
        {"tasks": [OPEN], "verdicts": {"tests": signed_off("unavailable")}},
        "implement_task",
        "A tool is missing for tests",
    ),
    ({"verdicts": {}}, "fix", "Add a gate"),
    (FAILED, "fix", "rapid approve --waive tests"),
    ({**FAILED, "waivers": {"tests": waiver("tests")}}, "finish", "approved"),
    ({"verdicts": {"tests": signed_off("known")}}, "finish", "approved"),
    ({"verdicts": {"tests": signed_off("timeout", flaky=True)}}, "fix", "Flaky"),
    ({"verdicts": {"tests": signed_off("failed", changed=("a",))}}, "fix", "Files changed"),
    ({"run": run_after(rejected("final"))}, "finish", "feedback (final): Too slow"),
    ({"run": run_after(ABORTED), **FAILED}, "done", "aborted"),
    (DONE, "done", "rapid archive c"),
    ({**DONE, "archived": True}, "done", "the archived change"),
    ({**DONE, "approved": {}}, "done", "files have changed since"),
    ({**DONE, "has_receipt": False}, "done", "receipt is gone"),
    ({**DONE, **FAILED}, "done", "tests has since failed"),
]


@pytest.mark.parametrize(("facts", "kind", "said"), CASES)
def test_cases(facts, kind, said):
    action = next_action(replace(READY, **facts))
    assert action.kind == kind
    assert said in action.instructions


def test_a_failure_comes_with_its_findings_or_else_its_output():
    assert next_action(replace(READY, **FAILED)).findings == {"tests": (FINDING,)}
    unread = {"tests": signed_off("failed", note="Segmentation fault")}
    (finding,) = next_action(replace(READY, verdicts=unread)).findings["tests"]
    assert finding.message == "Segmentation fault"

"""The probe's place in a run. Mutants are the probe's own tests' concern, so none runs here."""

import json
from dataclasses import replace

import pytest

from rapid_core.api.check import check
from rapid_core.gates.request import CheckRequest
from rapid_core.probe.report import Flag, ProbeReport, UntestedLine
from rapid_core.runs import events
from rapid_core.runs.next import due_approval, next_action
from rapid_core.runs.weak_tests import weak_tests
from rapid_core.workspace.project import find_project
from tests.runs.shop import CONFIG, DELTA_FILE, FOLDER, PYTEST_GATE, Shop
from tests.runs.test_next import READY, approved
from tests.runs.values import run_after
from tests.support.person import approve

PRICING = "def price(total):\n    return total\n"
OLD_TEST = "from pricing import price\n\n\ndef test_small():\n    assert price(10) == 10\n"
DISCOUNTED = "def price(total):\n    return total * 0.9 if total > 100 else total\n"
LARGE_ORDER = "\n\n# Scenario: Large order\ndef test_much():\n    assert price(200) == 180\n"


@pytest.fixture
def tested(project):
    project.write_all({"pricing.py": PRICING, "test_pricing.py": OLD_TEST})
    shop = Shop(project.root, project.env | {"RAPID_CONFINEMENT": "none"})
    shop.lay_out(CONFIG + PYTEST_GATE).git("switch", "-qc", "work")
    return shop


def words(screen):
    return " ".join(screen.split())


def test_the_agent_hears_once_and_the_person_sees_the_rest(tested, tmp_path):
    second = "\n#### Scenario: Refund\n- **WHEN** it is sent back\n- **THEN** 180 is paid\n"
    tested.propose().write(DELTA_FILE, tested.read(DELTA_FILE) + second)
    approve(tested)
    task = tested.ok("task", "--json").json
    assert [(s["scenario"], s["line"]) for s in task["scenarios"]] == [
        ("Large order", 5),
        ("Refund", 9),
    ]
    assert "`Scenario: <name>`" in task["advice"]
    assert "`Scenario: <name>`" in task["next"]["instructions"]

    stub = "\n\ndef refund(order):\n    raise NotImplementedError\n"
    hollow = "\n\ndef test_secretive():\n    assert True\n"
    tested.write_all({"pricing.py": DISCOUNTED + stub, "test_pricing.py": OLD_TEST + hollow})
    tested.replace(f"{FOLDER}/tasks.md", "[ ]", "[x]")
    assert len(tested.ok("check", "--signoff", "--json").json["probe"]["flags"]) == 4
    action = tested.action
    assert (action["kind"], action["label"]) == ("fix", "improve the tests")
    assert {f["rule"] for f in action["findings"]} == {"hollow-test", "scenario-untested"}

    tested.write("test_pricing.py", OLD_TEST + hollow + LARGE_ORDER)
    assert "Probe: 3 flags; mutants did not run" in tested.ok("check", "--signoff").out
    assert tested.step == "approve final"
    screen = words(approve(tested))
    assert screen.index("pricing.py:6 stub") < screen.index("Gates")
    assert "✗ Discount: Refund (no passing test) ✓ Discount: Large order (test_pricing" in screen
    assert "| Discount | Refund | none |" in tested.ok("report").out

    evidence = json.loads(tested.read(tested.receipt))["decisions"][-1]["statement"]["evidence"]
    assert {"kind": "flag", "flag": "stub", "path": "pricing.py", "line": 6} in evidence
    assert {"kind": "probe", "name": "mutants", "status": "not_run"} in evidence
    assert "test_secretive" not in tested.read(tested.receipt)

    tested.commit()
    tested.git("clone", "-q", ".", tmp_path / "clone")
    review = tested.at(tmp_path / "clone").rapid("review", "--base", "origin/main", "--json").json
    kinds = sorted(flag["kind"] for flag in review["probe"]["flags"])
    assert kinds == ["hollow-test", "scenario-untested", "stub"]
    assert [each["status"] for each in review["probe"]["probes"]] == ["ran", "not_run", "not_run"]


def test_only_a_scenario_that_is_new_or_reworded_needs_a_test(shop):
    delta = shop.read("openspec/specs/cart/spec.md").partition("## Requirements\n")[2]
    empty = "\n#### Scenario: Empty\n- **WHEN** it holds nothing\n- **THEN** the total is 0\n"
    shop.propose().write(DELTA_FILE, f"## MODIFIED Requirements\n{delta}{empty}")
    assert "Scenarios that need a test\n  Empty\n" in shop.ok("task").out
    shop.replace(DELTA_FILE, "their sum", "the sum, rounded")
    assert "Two items\n  Empty\n" in shop.ok("task").out


def test_a_failure_that_was_staged_is_no_reproduction(tested):
    approve(tested.propose("--mode", "bugfix"))
    tested.write("test_bug.py", "def test_bug():\n    assert False\n")
    assert tested.rapid("check").code == 1
    assert "perhaps in another form" in tested.ok("report").out
    tested.write_all(
        {"test_bug.py": "def test_bug():\n    assert True\n", "pricing.py": DISCOUNTED}
    )
    tested.implement().ok("check", "--signoff")
    screen = approve(tested)
    assert "not-reproduced" in screen
    assert "Fail" not in screen


def test_a_test_that_fails_on_the_base_reproduces_the_bug(tested):
    approve(tested.propose("--mode", "bugfix"))
    tested.write_all({"test_pricing.py": OLD_TEST + LARGE_ORDER, "pricing.py": DISCOUNTED})
    assert tested.implement().step == "reproduce"
    tested.ok("check", "--signoff")
    assert tested.step == "approve final"
    assert "passes with it: test_pricing.py::test_much" in words(approve(tested))


def test_what_was_not_tried_is_never_shown_as_no_flags(shop):
    screen = words(approve(shop.up_to_final()))
    assert "Nothing flagged so far; base-tests did not run" in screen
    assert "No flags" not in screen + shop.ok("report").out + shop.ok("review").out


WEAK = ProbeReport(
    "base",
    (Flag("stub", "api/a.py", 1, "Undone"), Flag("hollow-test", "api/test_a.py", 2, "Empty")),
    (UntestedLine("api/a.py", 3, "Unnoticed"),),
)


def after_signoffs(*reports):
    signoffs = (events.SignedOff(snapshot="now", steady=True, gates=[], probe=r) for r in reports)
    found = weak_tests(reports[-1], "api/")
    return replace(READY, run=run_after(*signoffs), approved=approved("spec"), weak_tests=found)


def test_weak_tests_are_handed_over_once_and_never_keep_the_person_from_approving():
    facts = after_signoffs(ProbeReport("base"), WEAK)
    (findings,) = next_action(facts).findings.values()
    assert [(f.rule, f.place) for f in findings] == [
        ("hollow-test", "test_a.py:2"),
        ("untested", "a.py:3"),
    ]
    assert due_approval(facts) == "final"
    assert next_action(after_signoffs(WEAK, WEAK)).kind == "await_approval"
    assert next_action(after_signoffs(replace(WEAK, flags=WEAK.flags[:1], untested=()))).approval


@pytest.mark.usefixtures("in_process")
async def test_a_probe_that_breaks_keeps_no_one_from_signing_off(shop, monkeypatch):
    monkeypatch.setattr("rapid_core.probe.run.compare_with_base", lambda *_: 1 / 0)
    shop.propose("--mode", "chore").implement()
    assert (await check(find_project(shop.root), CheckRequest(signoff=True))).passed
    assert "the probe did not run. Internal error: ZeroDiv" in words(approve(shop))

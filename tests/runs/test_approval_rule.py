"""Whether a decision counts, as values."""

import json

import pytest

from rapid_core.gates.results import Finding, GateResult
from rapid_core.runs.approvals.rule import (
    Content,
    approval_holds,
    excuses,
    is_trusted,
    of_failure,
    waivers_that_hold,
)
from rapid_core.runs.approvals.statements import Files, GateOutcome
from rapid_core.runs.receipts.receipt import inconsistencies, parse_receipt, receipt_for
from tests.runs.values import approval, decision, final, snapshot, waiver, work

SPEC = {"proposal.md": "why"}
WORK = work({"a.py": ("old", "new")}, {"tasks.md": "done"}, SPEC)
FINAL = final(WORK)


def content(files=SPEC, done=WORK, mode="feature", same=lambda path, old, new: old == new):
    return Content(mode, "base", snapshot({"a.py": "new"}), lambda kind: files, lambda: done, same)


def with_paths(paths):
    return content(done=work(paths, {"tasks.md": "done"}, SPEC))


@pytest.mark.parametrize(
    ("given", "now", "holds"),
    [
        (approval("spec", SPEC), content(), True),
        (approval("spec", SPEC), content({"proposal.md": "why not"}), False),
        (approval("spec", SPEC), content({**SPEC, "design.md": "how"}), False),
        (approval("policy", {"a": "1", "b": None}), content({"a": "1", "b": "2"}), False),
        (approval("protected", {"a": "1", "b": "2"}), content({"a": "1"}), True),
        (approval("protected", {"a": "1"}), content({"a": "1", "b": "2"}), False),
        (FINAL, content(), True),
        (FINAL, content(mode="chore"), False),
        (FINAL, content({"proposal.md": "why not"}), False),
        (FINAL, with_paths({"a.py": ("old", "newer")}), False),
        (FINAL, with_paths({"a.py": ("old", "new"), "b.py": (None, "more")}), False),
        (FINAL, with_paths({}), False),
        (FINAL, content(done=work({"a.py": ("old", "new")}, {"tasks.md": "open"}, SPEC)), False),
        (
            FINAL,
            with_paths({"a.py": ("moved", "merged")})._replace(same_change=lambda *_: True),
            True,
        ),
        (waiver("tests"), content(), False),
    ],
)
def test_an_approval_holds_while_its_content_is_there(given, now, holds):
    assert approval_holds(given, now) == holds


@pytest.mark.parametrize(
    ("signers", "signed", "trusted"),
    [(None, False, True), (b"", False, False), (b"key", False, False), (b"key", True, True)],
)
def test_where_there_are_signers_only_they_decide(signers, signed, trusted):
    assert is_trusted(FINAL, signers, lambda *_: signed) == trusted


def failure(*rules, status="failed", gate="tests"):
    return GateResult(gate, status, tuple(Finding(rule, "error", "no", "a.py") for rule in rules))


MISSING = failure(status="unavailable")


@pytest.mark.parametrize(
    ("seen", "now", "excused"),
    [
        (MISSING, MISSING, True),
        (MISSING, failure("A"), False),
        (MISSING, failure(status="timeout"), False),
        (MISSING, failure(status="unavailable", gate="lint"), False),
        (failure("A", "B"), failure("B"), True),
        (failure("A"), failure("A", "A"), False),
        (failure("A"), failure(), False),
    ],
    ids=lambda value: "V7" if value is MISSING else "",
)
def test_a_waiver_excuses_one_failure(seen, now, excused):
    given = waiver("tests", evidence=[of_failure(seen)])
    assert excuses(given, now, None) == excused
    if now.name == "tests":
        assert bool(waivers_that_hold([given], "now", {"tests": now}, None)) == excused


def test_a_format_1_waiver_excuses_the_status_that_its_final_approval_shows():
    old = waiver("tests", version=1)
    gates = [GateOutcome(name="tests", status="unavailable", known=0, tests=None)]
    approved = final(gates=gates, waivers=[old.id])
    assert excuses(old, MISSING, approved)
    assert not excuses(old, failure("A"), approved)


@pytest.mark.parametrize(
    ("given", "approved", "holds"),
    [
        (waiver("tests"), None, True),
        (waiver("tests", snapshot="then"), None, False),
        (waiver("reproduce", snapshot="then"), None, True),
        (waiver("tests"), FINAL, False),
        (waiver("tests", follows=FINAL.id), FINAL, True),
        (waiver("tests"), final(waivers=[waiver("tests").id]), True),
    ],
)
def test_a_waiver_is_for_one_content_and_one_final_approval(given, approved, holds):
    assert bool(waivers_that_hold([given], "now", {"tests": None}, approved)) == holds


def test_evidence_of_an_unknown_kind_is_kept_and_signed():
    later = [{"kind": "from-a-later-version", "rows": [1, {"a": None}]}]
    spec = decision(Files(kind="spec", files=SPEC), evidence=later)
    content, path = receipt_for([spec], FINAL).encode(), ".rapid/receipts/c-1.json"
    receipt = parse_receipt(content)
    assert receipt.encode() == content
    assert receipt.decisions[0].evidence("from-a-later-version") == later
    assert list(inconsistencies(receipt, path, "")) == []
    edited = json.loads(content)
    edited["decisions"][0]["statement"]["evidence"] = []
    receipt = parse_receipt(json.dumps(edited).encode())
    assert list(inconsistencies(receipt, path, "")) == ["its spec statement was edited"]

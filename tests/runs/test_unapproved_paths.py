"""Whether receipts account for a branch, as values."""

import pytest

from rapid_core.runs.receipts.receipt import receipt_for
from rapid_core.runs.receipts.unapproved_paths import Branch, edited_specs, unapproved_paths
from tests.runs.values import final, snapshot, work

TASKS, SPEC = "openspec/changes/c/tasks.md", "openspec/specs/cart/spec.md"
ARCHIVED = "openspec/changes/archive/2027-01-02-c/tasks.md"


def receipt(paths=None, change_files=None, run="c-1", **fields):
    return receipt_for([], final(work(paths, change_files), run=run, **fields))


def faults(base, head, receipts):
    branch = Branch(
        prefix="",
        base=snapshot(base),
        head=snapshot(head),
        added=receipts,
        merged=lambda change: [],
        requires=lambda path: not path.startswith("docs/"),
        read=lambda wanted: {},
        same=lambda path, approved, now: approved == now,
    )
    return {fault.path: fault.code for fault in (*unapproved_paths(branch), *edited_specs(branch))}


ONE_TO_TWO, TWO_TO_THREE = receipt({"a": ("1", "2")}), receipt({"a": ("2", "3")}, run="c-2")
WITH_TASKS = receipt(change_files={"tasks.md": "done"})
CASES = {
    "nothing changed": ({"a": "1"}, {"a": "1"}, [], {}),
    "as approved": ({"a": "1"}, {"a": "2"}, [ONE_TO_TWO], {}),
    "no receipt": (
        {"a": "1", "b": "1"},
        {"a": "2", "c": "1"},
        [],
        dict.fromkeys("abc", "not-covered"),
    ),
    "not required": ({}, {"docs/a": "1"}, [], {}),
    "one more file": ({"a": "1"}, {"a": "2", "b": "1"}, [ONE_TO_TWO], {"b": "not-covered"}),
    "edited since": ({"a": "1"}, {"a": "3"}, [ONE_TO_TWO], {"a": "not-as-approved"}),
    "left out": ({"a": "1"}, {"a": "1"}, [ONE_TO_TWO], {"a": "not-as-approved"}),
    "over another base": ({"a": "0"}, {"a": "2"}, [ONE_TO_TWO], {"a": "not-as-approved"}),
    "an approved deletion": ({"a": "1"}, {}, [receipt({"a": ("1", None)})], {}),
    "one run after another": ({"a": "1"}, {"a": "3"}, [ONE_TO_TWO, TWO_TO_THREE], {}),
    "the later run dropped": (
        {"a": "1"},
        {"a": "2"},
        [ONE_TO_TWO, TWO_TO_THREE],
        {"a": "not-as-approved"},
    ),
    "taken in by a later run": (
        {"a": "1"},
        {"a": "9"},
        [ONE_TO_TWO, receipt({"a": ("1", "9")}, run="c-2", includes=["c-1"])],
        {},
    ),
    "the change's files": ({}, {TASKS: "done"}, [WITH_TASKS], {}),
    "those edited": ({}, {TASKS: "other"}, [WITH_TASKS], {TASKS: "not-as-approved"}),
    "those missing": ({}, {}, [WITH_TASKS], {TASKS: "not-as-approved"}),
    "archived in the branch": ({}, {ARCHIVED: "done"}, [WITH_TASKS], {}),
    "archived later": ({TASKS: "done"}, {ARCHIVED: "done"}, [], {}),
    "the archive edited": ({ARCHIVED: "done"}, {ARCHIVED: "other"}, [], {ARCHIVED: "not-covered"}),
    "a spec edited by hand": (
        {SPEC: "1"},
        {SPEC: "2"},
        [receipt({SPEC: ("1", "2")})],
        {SPEC: "spec-edited"},
    ),
}


@pytest.mark.parametrize(("base", "head", "receipts", "expected"), CASES.values(), ids=CASES)
def test_faults(base, head, receipts, expected):
    assert faults(base, head, receipts) == expected

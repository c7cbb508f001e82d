import pytest

from rapid_core.gates.plan import NoGates
from tests.support.claude import APPROVED_SPEC, BROKEN_DELTA, CHANGE_FILES, DELTA, DELTA_FILE


@pytest.fixture
def specified(bench):
    bench.gate("specs", uses="openspec")
    bench.files.write_all(CHANGE_FILES | {"openspec/specs/auth/spec.md": APPROVED_SPEC})
    return bench


def test_a_broken_delta_fails_at_its_line(specified):
    assert specified.one().status == "passed"
    specified.files.write(DELTA_FILE, BROKEN_DELTA)
    result = specified.one()
    assert result.fixable
    assert all(f.path == DELTA_FILE and f.line and f.rule for f in result.findings)


def test_an_edit_validates_only_its_item_and_clears_all_of_its_files(specified):
    specified.files.write_all({DELTA_FILE: BROKEN_DELTA, "openspec/specs/other/spec.md": "?"})
    edit = {"paths": [DELTA_FILE.replace("specs/auth/spec.md", "tasks.md")], "on_edit": True}
    assert {finding.path for finding in specified.one(**edit).findings} == {DELTA_FILE}
    specified.files.write(DELTA_FILE, DELTA)
    assert specified.one(**edit).status == "passed"
    assert specified.verdict("specs").result.findings == ()
    assert specified.one(paths=["a.py"], on_edit=True).status == "skipped"
    assert specified.one(paths=edit["paths"]).status == "failed"


def test_the_end_of_a_turn_runs_every_spec_gate_last_and_once(specified):
    specified.gate("archived", uses="openspec-archived", profiles=["signoff"])
    specified.gate("lint", "true")
    specified.files.write("openspec/changes/archive/2026-01-01-old/tasks.md", "- [ ] 1.1 Open\n")
    statuses = specified.statuses(turn_end=True, exclude_spec=True)
    assert list(statuses.items()) == [
        ("lint", "passed"),
        ("specs", "passed"),
        ("archived", "failed"),
    ]


def test_excluding_the_only_gates_is_an_error(specified):
    with pytest.raises(NoGates):
        specified.check(exclude_spec=True)


def test_a_spec_gate_with_no_specs_folder_does_not_pass(bench):
    bench.gate("specs", uses="openspec")
    assert bench.one().status == "unavailable"

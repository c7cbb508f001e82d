import time

import pytest

from rapid_core.errors import RapidError
from rapid_core.gates.plan import NoGates


@pytest.fixture
def linted(bench):
    bench.linter()
    bench.files.write_all({"a.py": "fine\n", "b.py": "bad B1\n", "notes.md": ""})
    return bench


def test_profiles_choose_gates_in_declared_order(bench):
    bench.gate("slow", "true", profiles=["signoff"])
    bench.gate("off", "false", enabled=False)
    bench.gate("quick", "true")
    assert list(bench.statuses()) == ["quick"]
    assert list(bench.statuses(profile="signoff")) == ["slow"]
    assert list(bench.statuses(gates=["quick", "slow"])) == ["slow", "quick"]


@pytest.mark.parametrize(
    "request_",
    [{}, {"profile": "typo"}, {"gates": ["typo"]}, {"gates": ["off"]}, {"signoff": True}],
)
def test_selecting_no_gate_is_an_error(bench, request_):
    bench.gate("off", "true", enabled=False)
    bench.gate("nightly", "true", profiles=["nightly"])
    with pytest.raises(NoGates):
        bench.check(**request_)


def test_signoff_runs_both_profiles_afresh_and_cannot_be_narrowed(bench):
    bench.gate("quick", "true")
    bench.gate("slow", "true", profiles=["signoff"])
    bench.check()
    bench.check(signoff=True)
    assert bench.ran() == ["quick", "quick", "slow"]
    for narrowing in ({"gates": ["quick"]}, {"paths": ["a.py"]}, {"fail_fast": True}):
        with pytest.raises(RapidError, match="whole"):
            bench.check(signoff=True, **narrowing)


def test_a_narrowed_check_speaks_only_for_its_files(linted):
    report = linted.check(paths=["a.py", "notes.md"])
    assert linted.ran() == ["lint a.py"]
    assert report.passed
    assert report.gates[0].narrowed
    assert report.snapshot is None
    assert linted.one().status == "failed"


def test_an_edit_elsewhere_skips_the_gate(linted):
    assert linted.one(paths=["notes.md"]).status == "skipped"
    assert linted.ran() == []


@pytest.mark.parametrize("path", ["lint.cfg", "deleted.py", "folder", "."])
def test_settings_a_deleted_file_or_a_folder_run_the_gate_whole(linted, path):
    linted.files.write("folder/c.py", "")
    result = linted.one(paths=["a.py", path])
    assert linted.ran() == ["lint"]
    assert result.status == "failed"
    assert not result.narrowed


def test_more_paths_than_a_command_line_holds_run_the_gate_whole(linted):
    names = [f"{'x' * 200}{number}.py" for number in range(150)]
    linted.files.write_all(dict.fromkeys(names, ""))
    assert not linted.one(paths=names).narrowed


@pytest.mark.parametrize("name", ["--help.py", "@args.py", "it's $(café).py", "{report}.py"])
def test_any_file_name_stays_one_path(linted, name):
    file = linted.files.write(name, "bad A1\n")
    assert [(f.path, f.rule) for f in linted.one(paths=[str(file)]).findings] == [(name, "A1")]


def test_on_edit_false_skips_edits_but_not_explicit_checks(bench):
    bench.gate("tests", "true", on_edit=False)
    assert bench.one(paths=["a.py"], on_edit=True).status == "skipped"
    assert bench.one(paths=["a.py"]).status == "passed"


def test_a_narrowed_check_starts_no_git(linted, monkeypatch):
    git = linted.files.write("../bin/git", '#!/bin/sh\necho git >> "$OUT/ran"\n')
    git.chmod(0o755)
    monkeypatch.setenv("PATH", str(git.parent), prepend=":")
    assert linted.check(paths=["a.py"]).passed
    assert linted.ran() == ["lint a.py"]


def test_parallel_gates_overlap_and_others_wait_for_them(bench):
    meet = 'touch "$OUT/{}"; until [ -e "$OUT/{}" ]; do sleep 0.01; done; touch "$OUT/{}-done"'
    bench.gate("a", meet.format("a", "b", "a"), parallel=True, timeout=60)
    bench.gate("b", meet.format("b", "a", "b"), parallel=True, timeout=60)
    bench.gate("c", '[ -e "$OUT/a-done" -a -e "$OUT/b-done" ]')
    assert bench.check().passed


def test_failing_fast_ends_running_gates_and_skips_the_rest(bench):
    bench.gate("hangs", "sleep 600", parallel=True)
    bench.gate("fails", "false", parallel=True)
    bench.gate("later", "true")
    statuses = bench.statuses(fail_fast=True)
    assert statuses == {"hangs": "skipped", "fails": "failed", "later": "skipped"}


def test_the_deadline_names_the_gates_it_cut_off(bench):
    bench.gate("hangs", "sleep 600")
    bench.gate("later", "true")
    report = bench.check(deadline=time.monotonic() + 0.3)
    assert [(g.status, g.reached, g.fixable) for g in report.gates] == [
        ("timeout", False, False)
    ] * 2
    assert not report.passed
    assert "later" not in bench.ran()


def test_a_gate_can_be_chosen_within_a_profile(bench):
    bench.gate("lint", "true")
    bench.gate("slow", "true", profiles=["nightly"])
    bench.gate("slower", "true", profiles=["nightly"])
    assert bench.files.rapid("check", "--profile", "nightly", "--gate", "slow").code == 0
    assert bench.files.rapid("check", "--profile", "nightly", "--gate", "lint").code == 2
    assert bench.ran() == ["slow"]

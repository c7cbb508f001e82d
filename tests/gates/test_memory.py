"""What checks leave behind: the latest results, and the episodes that learning counts."""

import hashlib

import pytest

from rapid_core.gates.learning import take_prompts


@pytest.fixture
def linted(bench):
    bench.linter()
    return bench


def edit(bench, path, content):
    bench.files.write(path, content)
    bench.check(paths=[path], on_edit=True)
    return take_prompts(bench.project, 2)


def test_a_narrowed_result_replaces_only_its_own_files_findings(linted):
    linted.files.write_all({"a.py": "bad A1", "b.py": "bad B1"})
    report = linted.check()
    assert linted.verdict("lint").record.snapshot == report.snapshot
    linted.files.write("b.py", "changed, but not checked")
    edit(linted, "a.py", "fixed")
    latest = linted.verdict("lint")
    assert not latest.current
    assert latest.result.status == "failed"
    assert [found.path for found in latest.result.findings] == ["b.py"]
    assert latest.result.hashes == {"b.py": hashlib.sha256(b"bad B1").hexdigest()}
    edit(linted, "b.py", "fixed")
    assert linted.verdict("lint").result.status == "passed"


def test_a_narrowed_pass_does_not_clear_a_failure_it_cannot_explain(bench):
    bench.gate("gate", "false", {"match": ["*.py"], "command": "true {paths}"})
    bench.check()
    edit(bench, "a.py", "")
    edit(bench, "notes.md", "")
    assert bench.verdict("gate").result.status == "failed"


def test_a_rule_that_keeps_returning_prompts_once_when_it_is_fixed(linted):
    linted.files.write("CLAUDE.md", "")
    prompts = [edit(linted, "a.py", content) for content in ["bad A1", "fine"] * 3]
    assert list(map(len, prompts)) == [0, 0, 0, 1, 0, 0]
    assert all(part in prompts[3][0] for part in ("`A1`", "a.py:1:1 A1 is bad", "CLAUDE.md"))
    assert linted.files.read("CLAUDE.md") == ""


def test_an_episode_lasts_until_every_file_it_reached_is_checked_clean(linted):
    steps = [("a.py", "bad A1"), ("b.py", "fine"), ("b.py", "bad A1"), ("a.py", "fine")]
    steps += [("a.py", "bad A1"), ("a.py", "fine"), ("b.py", "fine")]
    assert not any(edit(linted, *step) for step in steps)
    assert len(take_prompts(linted.project, 1)) == 1


def test_a_run_that_broke_off_ends_no_episode(bench):
    bench.gate("gate", ". ./script")
    for script in ("echo a.py:1:1: A1 bad; exit 1", "exit 2", "no-such-tool"):
        edit(bench, "script", script)
    assert take_prompts(bench.project, 1) == []

import re
import shutil

import pytest

from tests.support.claude import (
    APPROVED_SPEC,
    BROKEN_DELTA,
    CHANGE_FILES,
    CLEAN,
    DELTA,
    DELTA_FILE,
    LINT,
    SPECS,
    UNUSED_IMPORT,
    Session,
    block_reason,
    context,
    hook_up,
    is_silent,
    shell_gate,
    started,
)
from tests.support.warm import hook_path, shared_warm_process  # noqa: F401

pytestmark = pytest.mark.usefixtures("hook_path")


def test_a_new_finding_reaches_the_agent_and_a_clean_edit_is_silent(project):
    session = started(project)
    result = session.edit("src/the café.py", UNUSED_IMPORT)
    assert (result.code, result.out) == (2, "")
    assert re.search(r"^  src/the café.py:2:8 F401 .*`os` imported but unused", result.err, re.M)
    assert is_silent(session.edit("app.py", "y = 2\n")), "only the edited file is checked"


def test_every_edit_tool_is_checked_from_a_subfolder(project):
    session = started(project, files={"docs/index.md": ""})
    session.cwd = project.root / "docs"
    for tool in ("Edit", "MultiEdit", "NotebookEdit"):
        result = session.edit("app.py", UNUSED_IMPORT, tool)
        assert result.code == 2
        assert "app.py:2:8 F401" in result.err
        assert f"Paths start at {project.root}." in result.err


def test_gates_that_the_edit_does_not_concern_do_not_run(project):
    late = shell_gate("tests", "exit 1", "on_edit = false")
    other = shell_gate("release", "exit 1", 'profiles = ["signoff"]')
    session = started(project, LINT + late + other, {"old.py": UNUSED_IMPORT})
    assert is_silent(session.edit("notes.md", "import os\n"))
    assert is_silent(session.edit("../elsewhere.py", UNUSED_IMPORT))


def test_known_findings_are_not_the_agents(project):
    hook_up(project, files={"app.py": UNUSED_IMPORT})
    assert project.rapid("baseline").code == 0
    session = Session(project)
    assert is_silent(session.edit("app.py", f"\n\n{UNUSED_IMPORT}"))
    result = session.edit("app.py", f"import sys\n{UNUSED_IMPORT}")
    assert "app.py:1:8 F401" in result.err
    assert "`os`" not in result.err


def test_feedback_is_short_counts_the_rest_and_shows_every_gate(project):
    session = started(project, LINT + shell_gate("tests", "seq 500; echo the end; exit 1"))
    feedback = session.edit("app.py", "".join(f"import m{n}\n" for n in range(500))).err
    assert 3500 < len(feedback) <= 4000
    rest = int(re.search(r"and (\d+) more findings", feedback)[1])
    assert feedback.count("F401") + rest == 500
    assert "  500\n  the end\n" in feedback


def test_a_spec_edit_validates_that_item_alone(project):
    other = {"openspec/changes/other/specs/auth/spec.md": BROKEN_DELTA.replace("out", "off")}
    files = {"openspec/specs/auth/spec.md": APPROVED_SPEC, **CHANGE_FILES, **other}
    session = started(project, LINT + SPECS, files)
    assert is_silent(session.edit("app.py", "y = 2\n"))
    assert is_silent(session.edit(DELTA_FILE, DELTA))

    result = session.edit(DELTA_FILE, BROKEN_DELTA)
    assert result.code == 2
    assert f"{DELTA_FILE}:3:" in result.err
    assert "changes/other" not in result.err

    result = session.edit("openspec/specs/auth/spec.md", APPROVED_SPEC.split("####")[0])
    assert result.code == 2
    assert "openspec/specs/auth/spec.md:8:" in result.err


def test_a_proposal_written_before_its_deltas_is_no_mistake_until_the_turn_ends(project):
    session = started(project, LINT + SPECS)
    proposal, content = next(iter(CHANGE_FILES.items()))
    assert "Still to write" in context(session.edit(proposal, content), "PostToolUse")
    assert "no-deltas" in block_reason(session.stop())


def test_beginning_a_change_with_its_proposal_is_no_lesson_to_learn(project):
    session = started(project, LINT + SPECS, {"openspec/specs/auth/spec.md": APPROVED_SPEC})
    proposal, content = next(iter(CHANGE_FILES.items()))
    for _ in range(3):
        assert "no-deltas" in context(session.edit(proposal, content), "PostToolUse")
        assert is_silent(session.edit(DELTA_FILE, DELTA))
        (project.root / DELTA_FILE).unlink()


def test_without_exclude_spec_every_edit_runs_the_spec_gates_whole(project):
    session = started(project, LINT + SPECS, {DELTA_FILE: BROKEN_DELTA})
    assert is_silent(session.edit("app.py", "y = 2\n"))
    project.replace(".claude/hooks/rapid-edit-write", " --exclude-spec", "")
    assert f"{DELTA_FILE}:3:" in session.edit("app.py", "y = 3\n").err


def test_without_an_enabled_spec_gate_no_spec_is_validated(project):
    session = started(project, f"{LINT}{SPECS}enabled = false\n", CHANGE_FILES)
    assert is_silent(session.edit(DELTA_FILE, BROKEN_DELTA))
    assert is_silent(session.stop())
    assert session.edit("app.py", UNUSED_IMPORT).code == 2


def test_a_rule_fixed_for_the_third_time_prompts_a_note_once(project):
    session = started(project)
    replies = []
    for _ in range(4):
        assert session.edit("app.py", UNUSED_IMPORT).code == 2
        replies.append(session.edit("app.py", CLEAN))
    prompt = context(replies.pop(2), "PostToolUse")
    assert all(word in prompt for word in ("F401", "AGENTS.md", "imported but unused"))
    assert all(map(is_silent, replies))
    assert not (project.root / "AGENTS.md").exists()


def test_a_learning_prompt_comes_with_other_findings(project):
    session = started(project)
    for content in (UNUSED_IMPORT, CLEAN, UNUSED_IMPORT, CLEAN, UNUSED_IMPORT):
        session.edit("app.py", content)
    result = session.edit("app.py", "print(missing)\n")
    assert result.code == 2
    assert "F821" in result.err
    assert "AGENTS.md" in result.err


def test_a_source_edit_starts_no_git_and_an_idle_stop_only_takes_a_snapshot(project, tmp_path):
    session = started(project, guard=True)
    assert project.rapid("start", "tidy", "--mode", "chore").code == 0
    spy = project.at(tmp_path / "spy")
    spy.write("git", f'#!/bin/sh\necho "$*" >>"$0.log"\nexec {shutil.which("git")} "$@"\n').chmod(
        0o755
    )
    session.env = {"PATH": f"{spy.root}:{project.env['PATH']}"}
    assert session.edit("app.py", UNUSED_IMPORT).code == 2
    assert is_silent(session.edit("app.py", "y = 2\n"))
    assert not (spy.root / "git.log").exists()
    session.stop()
    (spy.root / "git.log").unlink()
    assert is_silent(session.stop())
    calls = re.findall(r" (status|diff|ls-tree|rev-parse) ", spy.read("git.log"))
    assert calls == ["status"]

"""The dispatcher, on events in no agent's format. Above all, edits of several files."""

from pathlib import Path

import pytest

from rapid_core import hooks
from rapid_core.guard.zones import AgentSetup
from rapid_core.hooks.dispatch import CheckHook, GuardHook, dispatch
from rapid_core.hooks.events import HookEvent, Reply
from rapid_core.hooks.feedback import MOST_CHARACTERS
from rapid_core.workspace.project import find_project
from tests.support.claude import (
    APPROVED_SPEC,
    BROKEN_DELTA,
    CHANGE,
    CHANGE_FILES,
    CLEAN,
    DELTA,
    DELTA_FILE,
    LINT,
    SPECS,
    UNUSED_IMPORT,
    shell_gate,
)

pytestmark = pytest.mark.usefixtures("in_process")
APPROVED = "openspec/specs/auth/spec.md"
OTHER_DELTA = "openspec/changes/other/specs/auth/spec.md"


@pytest.fixture(autouse=True)
def shop(project):
    project.write_all({"rapid.toml": LINT + SPECS, APPROVED: APPROVED_SPEC, "app.py": CLEAN})
    project.commit()


def patch(project, files):
    """Write the files, or for None delete one, and give the checks' reply to that one edit."""
    for path, content in files.items():
        if content is None:
            (project.root / path).unlink()
        else:
            project.write(path, content)
    hook = CheckHook(find_project(project.root), "any", {"after_tool": 180}, exclude_spec=True)
    return dispatch(hook, edit_event("after_tool", project, files))


def ask_guard(project, *paths):
    hook = GuardHook(find_project(project.root), AgentSetup((".any/hooks",), ("rapid-",), ()))
    return dispatch(hook, edit_event("before_tool", project, paths))


def edit_event(kind, project, paths):
    return HookEvent(kind, "session", project.root, files=tuple(project.root / p for p in paths))


def test_every_file_of_an_edit_is_checked_and_no_other(project):
    project.write("untouched.py", UNUSED_IMPORT)
    sources = {"../outside.py": UNUSED_IMPORT, "a.py": UNUSED_IMPORT, "b.py": UNUSED_IMPORT}
    deltas = {DELTA_FILE: BROKEN_DELTA, OTHER_DELTA: BROKEN_DELTA.replace("out", "off")}
    said = patch(project, sources | deltas).objection
    for place in ("a.py:2:8", "b.py:2:8", f"{DELTA_FILE}:3:", f"{OTHER_DELTA}:3:"):
        assert said.count(place) == 1
    assert "untouched" not in said
    assert "outside" not in said


def test_a_gate_runs_once_for_an_edit(project, tmp_path):
    gate = shell_gate("tests", f"echo ran >>'{tmp_path}/log'", "cache = false")
    project.write("rapid.toml", gate)
    assert patch(project, {"a.py": CLEAN, "b.py": CLEAN}) == Reply()
    assert (tmp_path / "log").read_text() == "ran\n"


def test_an_edit_that_deletes_a_file_runs_its_gates_whole(project):
    project.write("untouched.py", UNUSED_IMPORT)
    assert "untouched.py:2:8" in patch(project, {"app.py": None, "moved.py": CLEAN}).objection


def test_a_proposal_may_lack_deltas_though_the_edit_writes_those_of_another_change(project):
    proposal = f"{CHANGE}/proposal.md"
    reply = patch(project, {proposal: CHANGE_FILES[proposal], OTHER_DELTA: DELTA})
    assert reply.objection == ""
    assert f"Still to write: {proposal}" in reply.advice


def test_an_edit_across_worktrees_is_checked_in_each_and_stays_short(project):
    project.git("worktree", "add", "-q", "../side")
    many = "".join(f"import m{n}\n" for n in range(500))
    said = patch(project, {"here.py": many, "../side/there.py": many}).objection
    assert "here.py:1:8" in said
    assert f"Paths start at {project.root.parent / 'side'}.\nlint:\n  there.py:1:8" in said
    assert len(said) < MOST_CHARACTERS


@pytest.mark.parametrize("tree", [".", "../side"])
def test_one_guarded_file_decides_for_the_whole_edit(project, tree):
    project.git("worktree", "add", "-q", "../side")
    assert ask_guard(project, "app.py", f"{tree}/app.py") == Reply()
    assert "rapid.toml" in ask_guard(project, "app.py", f"{tree}/rapid.toml").question
    reply = ask_guard(project, "app.py", "rapid.toml", f"{tree}/{APPROVED}", "b.py")
    assert f"{APPROVED} is among the approved specs" in reply.objection
    assert reply.question == ""


def test_each_file_is_guarded_by_its_own_worktrees_rules(project):
    project.git("worktree", "add", "-q", "../side")
    project.write("../side/rapid.toml", '[guard]\nprotect = ["db"]\n')
    assert ask_guard(project, "../side/app.py", "db/1.sql") == Reply()
    assert "[guard] protect" in ask_guard(project, "app.py", "../side/db/1.sql").objection


def test_the_hooks_know_no_agent():
    for file in Path(hooks.__file__).parent.glob("*.py"):
        assert "claude" not in file.read_text().lower(), file

"""Hooks check the right project, in the right worktree."""

import shutil

import pytest

from tests.support.claude import (
    CLEAN,
    UNUSED_IMPORT,
    Session,
    block_reason,
    captured,
    hook_up,
    is_silent,
    notice,
    shell_gate,
    started,
)
from tests.support.warm import hook_path, shared_warm_process  # noqa: F401

pytestmark = pytest.mark.usefixtures("hook_path")


@pytest.mark.parametrize("place", [".claude/worktrees/side", "../the side"])
def test_a_worktree_entered_mid_session(project, place):
    session = started(project)
    project.git("worktree", "add", "-q", "-b", "side", place)
    assert "\n  app.py:2:8 F401" in session.edit(f"{place}/app.py", UNUSED_IMPORT).err
    assert is_silent(session.stop()), "the main checkout is as it was"
    session.cwd = project.at(f"{place}/docs").root
    assert "\n  app.py:2:8 F401" in block_reason(session.stop())


def test_a_worktree_is_checked_by_its_own_config_or_not_at_all(project):
    session = started(project)
    project.git("worktree", "add", "-q", "../side")
    side = project.at("../side")
    side.write("rapid.toml", shell_gate("theirs", "echo from the side; exit 1"))
    assert "from the side" in session.edit("../side/app.py", CLEAN).err
    (side.root / "rapid.toml").unlink()
    assert "side has no rapid.toml" in notice(session.edit("../side/app.py", UNUSED_IMPORT))
    assert is_silent(session.edit("../side/app.py", UNUSED_IMPORT))


def test_a_worktree_without_hooks_is_named_once(project):
    project.commit()
    project.git("worktree", "add", "-q", "../bare")
    project.write("rapid.toml", shell_gate("tests", "true"))
    project.commit()
    project.git("worktree", "add", "-q", "../unhooked")
    hook_up(project)
    project.git("worktree", "add", "-q", "../whole")
    said = notice(Session(project).start())
    assert ("/bare" in said, "/unhooked" in said, "/whole" in said) == (True, True, False)
    assert is_silent(Session(project).start())


def test_stop_checks_the_project_after_a_cd_into_another_repository(project):
    session = started(project)
    project.at("vendor/lib").git("init", "-q")
    project.write("app.py", UNUSED_IMPORT)
    session.cwd = project.root / "vendor/lib"
    assert "app.py:2:8" in block_reason(session.stop())


def test_a_project_reached_through_a_symlink(project):
    hook_up(project)
    (project.root.parent / "link").symlink_to(project.root)
    result = Session(project.at("../link")).edit("app.py", UNUSED_IMPORT)
    assert "Fix them.\nlint:\n  app.py:2:8" in result.err


def test_each_project_of_a_monorepo_checks_only_its_own_edits(project):
    hook_up(project.at("apps/api"))
    hook_up(project.at("apps/the $web's"), files={"old.py": UNUSED_IMPORT})
    session = Session(project)
    assert all(map(is_silent, session.fire(captured("SessionStart"))))

    api, web = session.fire(session.edited(project.write("apps/api/app.py", UNUSED_IMPORT)))
    assert "apps/api/app.py:2:8" in api.err
    assert is_silent(web)
    api, web = session.fire(captured("Stop"))
    assert "apps/api/app.py:2:8" in block_reason(api)
    assert is_silent(web)
    assert is_silent(session.fire(captured("Stop-active"))[1])

    project.write("apps/the $web's/app.py", "y = 2\n")
    project.commit()
    assert "apps/the $web's/old.py:2:8" in block_reason(session.fire(captured("Stop"))[1])


def test_a_declared_input_outside_the_project_brings_its_stop_check(project):
    hook_up(project.at("apps/api"), shell_gate("tests", "exit 1", 'inputs = ["../../libs/**"]'))
    session = Session(project)
    session.start()
    assert is_silent(session.edit("docs/notes.md", "Notes\n"))
    assert is_silent(session.stop())
    assert is_silent(session.edit("libs/util.py", CLEAN))
    assert "tests failed" in block_reason(session.stop())


def test_a_subproject_whose_session_start_was_missed_compares_with_head(project):
    hook_up(project.at("apps/api"), files={"old.py": UNUSED_IMPORT})
    project.git("worktree", "add", "-q", "../side")
    session = Session(project)
    session.cwd = project.at("../side").root
    assert is_silent(session.stop())
    project.write("../side/apps/api/new.py", CLEAN)
    assert "apps/api/old.py:2:8" in block_reason(session.stop())


def test_committing_an_edit_does_not_hide_it_when_the_session_start_was_missed(project):
    hook_up(project.at("apps/api"), shell_gate("tests", "exit 1", "on_edit = false"))
    session = Session(project)
    assert is_silent(session.edit("apps/api/new.py", CLEAN))
    project.commit()
    assert "tests failed" in block_reason(session.stop())


def test_the_remedy_for_a_subproject_that_is_gone_works_from_the_root(project):
    hook_up(project.at("apps/api"))
    shutil.rmtree(project.root / "apps")
    command = notice(Session(project).stop()).rpartition(": ")[2]
    assert project.run("sh", "-c", command).code == 0
    assert not (project.root / ".claude/hooks").exists()

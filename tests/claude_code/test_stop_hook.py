import pytest

from tests.support.claude import (
    APPROVED_SPEC,
    BROKEN_DELTA,
    CHANGE_FILES,
    CLEAN,
    DELTA_FILE,
    LINT,
    SPECS,
    UNUSED_IMPORT,
    Session,
    block_reason,
    captured,
    context,
    hook_up,
    is_silent,
    notice,
    shell_gate,
    started,
)
from tests.support.person import approve
from tests.support.warm import hook_path, shared_warm_process  # noqa: F401

pytestmark = pytest.mark.usefixtures("hook_path")


def test_a_shell_edit_blocks_the_turn_once(project):
    session = started(project)
    project.write("made.py", UNUSED_IMPORT)
    assert "made.py:2:8 F401" in block_reason(session.stop())
    assert "made.py:2:8 F401" in notice(session.stop(active=True))
    assert is_silent(session.stop()), "the next turn changed nothing"

    project.write("other.py", CLEAN)
    assert "made.py:2:8 F401" in block_reason(session.stop())
    project.write("made.py", CLEAN)
    assert is_silent(session.stop(active=True))


def test_a_turn_that_changed_nothing_runs_no_gate_and_records_no_pass(project, tmp_path):
    session = started(project, shell_gate("tests", f"touch '{tmp_path}/ran'; exit 1"))
    assert is_silent(session.stop())
    assert not (tmp_path / "ran").exists()
    assert [gate["status"] for gate in project.rapid("status", "--json").json["gates"]] == [
        "not_run"
    ]


IGNORED = {".gitignore": "local_settings.py\nreport.xml\n", "local_settings.py": "OK = True\n"}
READS_IGNORED = "echo $$ >report.xml; grep -q True local_settings.py"


@pytest.mark.parametrize("through", ["an edit tool", "the shell"])
@pytest.mark.parametrize("place", [".", "apps/api"])
def test_a_change_to_an_ignored_file_alone_is_checked(project, through, place):
    hook_up(
        project.at(place),
        shell_gate("tests", READS_IGNORED, "on_edit = false"),
        IGNORED,
    )
    session = Session(project)
    session.start()
    write = session.edit if through == "an edit tool" else project.write
    write(f"{place}/local_settings.py", "OK = True  # Still.\n")
    assert is_silent(session.stop())
    write(f"{place}/local_settings.py", "OK = False\n")
    assert "tests failed" in block_reason(session.stop())
    assert is_silent(session.stop()), "what the gate wrote is no change"


def test_an_ignored_file_of_another_project_is_no_change(project):
    hook_up(project.at("apps/api"), shell_gate("tests", "exit 1"))
    project.at("apps/web").write_all(IGNORED)
    session = Session(project)
    session.start()
    project.write("apps/web/local_settings.py", "OK = False\n")
    assert is_silent(session.stop())


def test_stop_runs_the_default_profile_and_each_spec_gate_once(project, tmp_path):
    late = shell_gate("tests", f"echo ran >>'{tmp_path}/log'", "on_edit = false")
    release = shell_gate("release", "exit 1", 'profiles = ["signoff"]')
    session = started(project, f'{SPECS}profiles = ["specs"]\n{late}{release}', CHANGE_FILES)
    project.write(DELTA_FILE, BROKEN_DELTA)
    reason = block_reason(session.stop())
    assert reason.count("specs:") == 1
    assert f"{DELTA_FILE}:3:" in reason
    assert "release" not in reason
    assert (tmp_path / "log").read_text() == "ran\n"


def test_compaction_does_not_excuse_what_the_turn_changed(project):
    session = started(project)
    project.write("app.py", UNUSED_IMPORT)
    assert is_silent(session.start("compact"))
    assert "F401" in block_reason(session.stop())


def test_each_session_answers_for_its_own_changes(project):
    first = started(project)
    project.write("app.py", UNUSED_IMPORT)
    second = Session(project)
    second.start()
    assert is_silent(second.stop())
    assert "F401" in block_reason(first.stop())
    assert "F401" in block_reason(Session(project).stop()), "one whose start was not seen"


def test_the_check_waits_for_a_background_agent(project):
    session = started(project)
    project.write("app.py", UNUSED_IMPORT)
    assert "background agent" in notice(session.one(captured("Stop-subagent-running")))
    assert "F401" in block_reason(session.stop())


def test_it_works_without_git(folder):
    folder.write_all({"rapid.toml": LINT})
    assert folder.rapid("integrate", "claude-code").code == 0
    session = Session(folder)
    assert is_silent(session.start())
    assert session.edit("app.py", UNUSED_IMPORT).code == 2
    assert "app.py:2:8" in block_reason(session.stop())
    assert is_silent(session.stop())


def test_a_run_is_carried_on_by_the_agent_and_handed_to_the_person(project):
    session = started(project, LINT + SPECS, {"openspec/specs/auth/spec.md": APPROVED_SPEC})
    assert project.rapid("start", "add-logout").code == 0
    assert "author_spec" in context(Session(project).start(), "SessionStart")

    project.write_all(CHANGE_FILES)
    command = project.rapid("next", "--json").json["action"]["command"]
    assert notice(session.stop()).endswith(f"In another terminal, run: {command}")
    approve(project, "spec")
    assert is_silent(session.stop()), "a turn that changed nothing is not pushed on"

    project.write("app.py", "y = 2\n")
    assert "End the session" in block_reason(session.stop())
    assert is_silent(session.stop(active=True))

    project.write("app.py", UNUSED_IMPORT)
    reason = block_reason(session.stop())
    assert reason.index("F401") < reason.index("implement_task")

    project.write("app.py", "y = 3\n")
    assert project.rapid("task", "done", "1.1").code == 0
    assert "rapid check --signoff" in block_reason(session.stop())
    assert project.rapid("check", "--signoff").code == 0
    assert "approve final" in notice(session.stop()), "though no file changed"
    assert is_silent(session.stop())

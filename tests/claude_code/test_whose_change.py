"""The agent answers for its own changes, and for no one else's."""

import os
import subprocess

import pytest

from tests.support.claude import (
    CLEAN,
    LINT,
    UNUSED_IMPORT,
    Session,
    block_reason,
    captured,
    hook_up,
    is_silent,
    notice,
    prompted,
    shell_gate,
    started,
)

BREAK = "printf 'x = 1\\nimport os\\n' > {}".format
PYTEST = """\
[gates.tests]
command = "python -B -m pytest -q -p no:cacheprovider -o pythonpath=. --junitxml={report}"
on_edit = false
"""
SHOP = {
    "cart.py": "def total():\n    return 1\n",
    "tax.py": "def rate():\n    return 2\n",
    "test_cart.py": "import cart\n\n\ndef test_total():\n    assert cart.total() == 1\n",
    "test_tax.py": "import tax\n\n\ndef test_rate():\n    assert tax.rate() == 2\n",
}


def second_session(project, source="startup", env=None):
    session = Session(project, env)
    session.start(source)
    session.prompt()
    return session


def test_a_question_after_the_persons_edit_is_not_blocked_and_the_person_hears_once(
    project, tmp_path
):
    session = prompted(project, LINT + shell_gate("tests", f"touch '{tmp_path}/ran'"))
    assert is_silent(session.stop())
    project.write("app.py", UNUSED_IMPORT)
    session.prompt()
    session.shell("true")
    assert "not by this agent, so not held against it: app.py" in notice(session.stop())
    session.prompt()
    assert is_silent(session.stop())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("confinement", ["", "none"])
@pytest.mark.parametrize("when", ["before the session", "between turns", "committed"])
def test_only_the_agents_own_findings_block(project, when, confinement):
    hook_up(project)
    session = Session(project, {"RAPID_CONFINEMENT": confinement})
    if when != "before the session":
        session.start()
    project.write_all({"app.py": UNUSED_IMPORT, "other.py": UNUSED_IMPORT})
    if when == "committed":
        project.commit()
    if when == "before the session":
        session.start()
    session.prompt()
    assert is_silent(session.edit("app.py", f"y = 2\n{UNUSED_IMPORT}"))
    said = session.edit("app.py", f"import sys\n{UNUSED_IMPORT}").err
    assert "`sys`" in said
    assert "`os`" not in said

    reply = session.stop()
    assert "`sys`" in block_reason(reply)
    assert "`os`" not in block_reason(reply)
    assert reply.json["systemMessage"].count("`os`") == 2
    session.edit("app.py", f"y = 2\n{UNUSED_IMPORT}")
    assert "`sys`" not in session.stop(active=True).text


def test_a_test_that_the_person_broke_is_told_from_one_that_the_agent_broke(project):
    session = started(project, PYTEST, SHOP)
    project.replace("tax.py", "2", "3")
    project.replace("test_cart.py", "import cart", "import cart  # Mine.")
    session.prompt()
    session.edit("app.py", "y = 2\n")
    assert "test_rate" in notice(session.stop())

    session.prompt()
    session.edit("cart.py", "def total():\n    return 0\n")
    reason = block_reason(session.stop())
    assert "test_total" in reason, "though the person changed that test's file"
    assert "test_rate" not in reason
    assert "Someone else" not in reason


def test_what_the_agent_left_failing_in_an_earlier_turn_is_still_its_own(project):
    session = prompted(project, LINT + PYTEST, SHOP)
    session.shell("echo 'import os' >> cart.py; sed -i.bak s/1/0/ cart.py; rm *.bak")
    block_reason(session.stop())
    session.stop(active=True)
    project.write("notes.txt", "The person's.\n")
    session.prompt()
    session.edit("app.py", "y = 2\n")
    reason = block_reason(session.stop())
    assert "F401" in reason
    assert "test_total" in reason


def test_where_that_cannot_be_tried_the_failure_is_the_agents_and_it_is_warned(project):
    session = started(project, PYTEST, SHOP)
    session.env = {"RAPID_CONFINEMENT": "none"}
    project.replace("tax.py", "2", "3")
    session.prompt()
    session.edit("app.py", "y = 2\n")
    reason = block_reason(session.stop())
    assert "test_rate" in reason
    assert "Someone else changed tax.py" in reason


@pytest.mark.parametrize(("needs", "blocks"), [("app.py", False), ("mine.py", True)])
def test_a_failure_without_findings_is_the_agents_only_if_it_brought_it(project, needs, blocks):
    gate = shell_gate("tests", f"! grep -qs import {needs}", "on_edit = false")
    session = started(project, gate)
    project.write("app.py", UNUSED_IMPORT)
    session.prompt()
    session.edit("mine.py", UNUSED_IMPORT)
    assert ("decision" in session.stop().json) == blocks


def test_a_change_to_an_ignored_file_cannot_be_undone_so_the_failure_is_the_agents(project):
    gate = shell_gate("tests", "grep -q True local.py", "on_edit = false")
    session = started(project, gate, {".gitignore": "local.py\n", "local.py": "True\n"})
    project.write("app.py", "y = 2\n")
    session.prompt()
    session.edit("local.py", "False\n")
    assert "tests failed" in block_reason(session.stop())


@pytest.mark.parametrize("through", ["an edit tool", "the shell"])
def test_another_sessions_half_written_file_blocks_only_that_session(project, through):
    first = prompted(project, LINT + PYTEST, SHOP)
    second = second_session(project)
    if through == "the shell":
        first.shell("echo 'def rate(:' > tax.py")
    else:
        first.edit("tax.py", "def rate(:\n")
    second.shell("echo 'y = 2' > app.py")
    assert "tax.py" in notice(second.stop())
    assert "tax.py" in block_reason(first.stop())


def test_another_sessions_deletion_is_not_this_ones(project):
    first = prompted(project, shell_gate("tests", "test -e app.py", "on_edit = false"))
    second = second_session(project)
    first.shell("rm app.py")
    assert "not by this agent" in notice(second.stop())
    assert "tests failed" in block_reason(first.stop())


def test_a_change_in_its_turn_that_no_call_accounts_for_is_the_agents(project):
    session = prompted(project)
    project.write("app.py", UNUSED_IMPORT)
    assert "F401" in block_reason(session.stop())


def test_what_the_person_runs_from_the_prompt_is_not_the_agents(project):
    session = prompted(project)
    session.stop()
    project.write("app.py", UNUSED_IMPORT)
    assert "not by this agent" in notice(session.stop()), "that fires Stop, and no other hook"


@pytest.mark.parametrize("then", ["prompt", "clear", "resume", "resume as a fork"])
def test_unchecked_work_stays_owed(project, then):
    session = prompted(project)
    session.shell(BREAK("app.py"))
    project.write("other.py", UNUSED_IMPORT)  # The person, after the interrupt.
    if then != "prompt":
        session.end()
        session = session if then == "resume" else Session(project)
        session.start(then.split()[0])
    session.prompt()
    reason = block_reason(session.stop())
    assert "app.py:2:8" in reason
    assert "other.py" not in reason
    session.stop(active=True)
    session.prompt()
    assert is_silent(session.stop()), "it has been checked"


def test_a_command_that_was_never_seen_to_end_is_owed_too(project):
    session = prompted(project)
    session.begin_shell("make")
    project.write("app.py", UNUSED_IMPORT)
    session.prompt()
    assert "F401" in block_reason(session.stop())


def test_work_stays_owed_when_the_hook_runs_out_of_time(project, tmp_path):
    slow = shell_gate("slow", f"test -e '{tmp_path}/quick' || sleep 20", "on_edit = false")
    session = prompted(project, slow + LINT)
    session.shell(BREAK("app.py"))
    settings = project.read(".claude/settings.json")
    project.replace(".claude/settings.json", '"timeout": 600', '"timeout": 0.2')
    assert "time ran out" in notice(session.stop())
    project.write(".claude/settings.json", settings)
    (tmp_path / "quick").touch()
    session.prompt()
    assert "F401" in block_reason(session.stop())


def test_clearing_one_session_does_not_take_on_the_work_of_another_that_is_alive(project):
    hook_up(project)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        busy = second_session(project, env={"CLAUDE_PID": str(process.pid)})
        busy.shell(BREAK("app.py"))
        cleared = second_session(project, "clear", {"CLAUDE_PID": str(os.getpid())})
        assert is_silent(cleared.stop())
    assert "F401" in block_reason(busy.stop())


def test_another_hooks_block_does_not_use_up_rapids(project):
    session = prompted(project)
    assert is_silent(session.stop())
    project.write("app.py", UNUSED_IMPORT)
    assert "F401" in block_reason(session.stop(active=True))
    assert "F401" in notice(session.stop(active=True))
    session.edit("app.py", f"\n{UNUSED_IMPORT}")
    assert "F401" in notice(session.stop(active=True)), "one block, however often others block"


def test_without_a_memory_of_the_turn_it_is_not_blocked_twice(project):
    hook_up(project, files={"app.py": UNUSED_IMPORT})
    assert "F401" in notice(Session(project).stop(active=True))


def test_a_subagent_is_checked_when_it_stops_in_its_own_worktree(project):
    session = prompted(project, PYTEST, SHOP)
    project.git("worktree", "add", "-q", "../side")
    subagent = session.subagent(project.root.parent / "side")
    subagent.shell("sed -i.bak s/2/3/ tax.py && rm *.bak && git commit -qam Done")
    assert "test_rate" in block_reason(subagent.stop())
    assert "test_rate" in notice(subagent.stop(active=True))
    assert is_silent(session.stop())


def test_in_one_checkout_each_of_parent_and_subagent_answers_for_its_own(project):
    session = prompted(project)
    session.shell(BREAK("parent.py"))
    reader, writer = session.subagent(), session.subagent()
    reader.shell("git status")
    writer.shell(BREAK("child.py"))
    assert is_silent(reader.stop())
    reason = block_reason(writer.stop())
    assert "child.py" in reason
    assert "parent.py" not in reason
    writer.stop(active=True)

    reply = session.stop()
    assert "parent.py" in block_reason(reply)
    assert "child.py" not in block_reason(reply)
    assert "not by this agent" not in reply.text


def test_the_parent_answers_for_a_subagent_that_never_stopped(project):
    session = prompted(project)
    session.subagent().shell(BREAK("child.py"))
    assert is_silent(session.one(captured("Stop-subagent-running")))
    session.prompt()
    assert "child.py" in block_reason(session.stop())


def test_a_check_that_waited_for_a_subagent_after_a_block_still_comes(project):
    session = prompted(project)
    session.shell(BREAK("app.py"))
    block_reason(session.stop())
    waiting = captured("Stop-subagent-running", stop_hook_active=True)
    assert "background agent" in notice(session.one(waiting))
    session.prompt()
    assert "F401" in block_reason(session.stop())


def test_an_edit_that_is_undone_within_the_turn_owes_nothing(project, tmp_path):
    session = prompted(project, shell_gate("tests", "exit 1", "on_edit = false"))
    session.edit("app.py", UNUSED_IMPORT)
    session.prompt()
    session.edit("app.py", CLEAN)
    assert is_silent(session.stop())

"""What the agent hears is true when it arrives, said once, and due. And what the person hears."""

import pytest

from tests.runs.shop import Shop
from tests.support.claude import (
    APPROVED_SPEC,
    CHANGE_FILES,
    CLEAN,
    LINT,
    SPECS,
    UNUSED_IMPORT,
    Session,
    block_reason,
    context,
    is_silent,
    notice,
    prompted,
    shell_gate,
    started,
)
from tests.support.person import approve

DEFERRING = LINT.replace("[gates.lint.partial]", 'defer = ["F401", "F82*"]\n[gates.lint.partial]')
MISTAKE = "x = {'a': 1, 'a': 2}\n"
# Every use of a name that lib.py does not define is an error, as a type checker would say.
NAMES = shell_gate(
    "types",
    "! grep -Hn ^use *.py | grep -vw \"$(sed -n 's/^def //p' lib.py)\" "
    "| sed -E 's/:use (.*)/:1: error: No name \\1  [attr-defined]/' | grep .",
)
USERS = [f"user{number}.py" for number in range(4)]
LIBRARY = {"lib.py": "def old\n", **dict.fromkeys(USERS, "use old\n")}


def test_imports_first_is_never_interrupted_nor_learnt_from(project):
    session, source = prompted(project, DEFERRING), ""
    for name in ("os", "sys", "json", "re"):
        for step in (f"import {name}\n{source}", source := f"import {name}\n{source}{name}.x\n"):
            assert is_silent(session.edit("app.py", step))
            assert is_silent(session.end_batch())
    assert is_silent(session.stop())


def test_a_real_mistake_comes_at_once_and_a_deferred_one_at_the_turns_end(project):
    session = prompted(project, DEFERRING)
    result = session.edit("app.py", f"import os\nprint(missing)\n{MISTAKE}")
    assert result.code == 2
    assert [rule in result.err for rule in ("F601", "F401", "F821")] == [True, False, False]
    assert is_silent(session.end_batch())
    assert all(
        rule in block_reason(reply) for reply in [session.stop()] for rule in ("F401", "F821")
    )


def test_once_the_block_is_spent_nothing_waits(project):
    session = prompted(project, DEFERRING)
    session.edit("app.py", UNUSED_IMPORT)
    block_reason(session.stop())
    assert is_silent(session.edit("app.py", "import sys\n"))
    assert "`sys`" in context(session.end_batch(), "PostToolBatch")


def test_a_finding_is_said_once_until_it_changes(project):
    session = prompted(project)
    assert session.edit("app.py", UNUSED_IMPORT).code == 2
    session.shell("true")
    assert is_silent(session.edit("app.py", f"y = 2\n{UNUSED_IMPORT}"))
    said = session.edit("app.py", f"import sys\n{UNUSED_IMPORT}").err
    assert "`sys`" in said
    assert "`os`" not in said
    session.end_batch()
    assert is_silent(session.edit("app.py", CLEAN))
    assert is_silent(session.end_batch())
    assert "`os`" in session.edit("app.py", UNUSED_IMPORT).err, "it has come back"


def test_the_agent_hears_when_its_batch_has_mended_what_it_was_told(project):
    session = prompted(project)
    assert session.edit("app.py", UNUSED_IMPORT).code == 2
    session.edit("app.py", CLEAN)
    assert "already mended what Rapid said of app.py:2:8" in context(
        session.end_batch(), "PostToolBatch"
    )


def test_a_rename_in_one_batch_draws_no_word(project):
    session = prompted(project, NAMES, LIBRARY)
    for path, content in {"lib.py": "def new\n", **dict.fromkeys(USERS, "use new\n")}.items():
        assert is_silent(session.edit(path, content))
    assert is_silent(session.end_batch())
    assert is_silent(session.stop())


def test_what_a_batch_leaves_in_other_files_comes_as_information_once(project):
    session = prompted(project, NAMES, LIBRARY)
    assert is_silent(session.edit("lib.py", "def new\n"))
    assert is_silent(session.edit(USERS[0], "use new\n"))
    said = context(session.end_batch(), "PostToolBatch")
    assert [user in said for user in USERS] == [False, True, True, True]
    assert is_silent(session.edit("app.py", "y = 2\n"))
    assert is_silent(session.end_batch())


def test_what_a_command_may_have_mended_is_not_said(project):
    session = prompted(project, NAMES, LIBRARY)
    session.edit("lib.py", "def new\n")
    assert is_silent(session.shell("sed -i.bak s/old/new/ user*.py; rm *.bak"))


def test_hooks_from_before_batches_were_heard_say_it_all_after_the_edit(project):
    session = prompted(project, NAMES, LIBRARY)
    project.replace(".claude/settings.json", "PostToolBatch", "Unknown")
    assert USERS[0] in session.edit("lib.py", "def new\n").err


def test_one_cause_is_said_once(project):
    test = "import lib\n\n\ndef test_it():\n    from lib import old\n"
    files = {f"test_{n}.py": test if n % 2 else "from lib import old\n" for n in range(40)}
    command = "python -B -m pytest -q -p no:cacheprovider --continue-on-collection-errors"
    gate = f'[gates.tests]\ncommand = "{command} --junitxml={{report}}"\non_edit = false\n'
    session = prompted(project, gate, {"lib.py": "old = 1\n", **files})
    session.edit("lib.py", "new = 1\n")
    reason = block_reason(session.stop())
    assert reason.count("cannot import name 'old'") == 2
    assert reason.count("The same cause, 19 more times") == 2
    assert len(reason) < 1000


def test_a_rename_that_breaks_conftest_is_said_with_its_cause(project):
    gate = '[gates.tests]\ncommand = "python -B -m pytest -q -p no:cacheprovider"\n'
    files = {"conftest.py": "import user\n", "user.py": "from lib import old\n"}
    session = prompted(project, f"{gate}on_edit = false\n", {"lib.py": "old = 1\n", **files})
    session.edit("lib.py", "new = 1\n")
    _, _, line = block_reason(session.stop()).splitlines()
    assert line.startswith("  user.py:1 collection-error conftest.py: ImportError: cannot import")


def test_each_place_of_a_repeated_lint_finding_is_still_named(project):
    session = prompted(project)
    project.write_all({f"m{n}.py": UNUSED_IMPORT for n in range(60)})
    reason = block_reason(session.stop())
    assert reason.count("imported but unused") == 1
    assert [n for n in range(60) if f"m{n}.py:2:8" not in reason] == []


@pytest.fixture
def in_a_run(project):
    session = prompted(project, LINT + SPECS, {"openspec/specs/auth/spec.md": APPROVED_SPEC})
    assert project.rapid("start", "add-logout").code == 0
    project.write_all(CHANGE_FILES)
    return session


def test_an_agent_that_stops_to_ask_is_not_told_to_go_on(project, in_a_run):
    approve(project, "spec")
    in_a_run.edit("app.py", "y = 2\n")
    question = "I began.\n\nShould signing out end every session?\n\n1. Yes\n2. Only this one"
    assert is_silent(in_a_run.stop(last_assistant_message=question))

    in_a_run.prompt()
    in_a_run.shell("echo 'import os' > app.py")
    reason = block_reason(in_a_run.stop(last_assistant_message=question))
    assert "F401" in reason
    assert "implement_task" not in reason


def test_the_person_hears_once_of_code_written_before_the_spec_is_approved(in_a_run):
    in_a_run.edit("app.py", "y = 2\n")
    assert "before you approved the spec" in notice(in_a_run.stop())
    in_a_run.prompt()
    in_a_run.edit("app.py", "y = 3\n")
    assert "before you approved" not in notice(in_a_run.stop())


def test_the_person_hears_that_an_edit_has_voided_the_receipt(project):
    shop = Shop(project.root, project.env).lay_out()
    shop.ok("integrate", "claude-code")
    shop.commit()
    shop.git("switch", "-q", "-c", "feature")
    approve(shop.propose(), "spec")
    shop.implement().ok("task", "done", "1.1")
    shop.conclude()
    session = Session(shop)
    session.start()
    session.prompt()
    session.edit("more.py", CLEAN)
    assert "no longer covers the files" in notice(session.stop())


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("ruff.toml", "line-length = 99\n", 'line-length = 99\n[lint]\nignore = ["F401"]\n'),
        ("rapid.toml", shell_gate("tests", "sh check.sh"), shell_gate("tests", "true")),
        ("check.sh", "grep -q x app.py\n", "true\n"),
        (
            "test_a.py",
            "def test_a():\n    assert f() == 1\n",
            "def test_a():\n    assert f() == 2\n",
        ),
    ],
)
def test_the_person_hears_what_the_turn_loosened(project, path, before, after, is_committed):
    files = {"check.sh": "true # At first.\n", **({path: before} if is_committed else {})}
    session = started(project, shell_gate("tests", "sh check.sh"), files)
    project.write(path, before)
    session.prompt()
    session.begin_shell("./tidy")
    project.write(path, after)
    session.end_batch()
    (line,) = [line for line in notice(session.stop()).splitlines() if "this turn changed" in line]
    assert path in line
    session.prompt()
    session.edit("app.py", "x = 2\n")
    assert is_silent(session.stop())


def test_a_new_test_and_a_new_dependency_loosen_nothing(project):
    test, settings = "def test_a():\n    assert 1 + 1 == 2\n", '[project]\nname = "a"\n'
    session = prompted(project, files={"test_a.py": test, "pyproject.toml": settings})
    session.edit("test_a.py", f"{test}\n\n{test.replace('_a', '_b')}")
    session.edit("pyproject.toml", f'{settings}dependencies = ["six"]\n')
    assert is_silent(session.stop())

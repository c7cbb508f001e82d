"""What is the agent's own, and when it hears of it, through the real Claude Code CLI."""

import json
import re

import pytest

from tests.e2e.drive_claude import tool
from tests.e2e.test_claude_hooks import bash, play, shown_to_the_person, write
from tests.live.scenarios import hook_replies, stop_blocks
from tests.support.claude import LINT, UNUSED_IMPORT, hook_up

USERS = [f"shop/user{number}.py" for number in range(4)]
LIBRARY, USER = "def {}() -> int:\n    return 1\n", "from shop.lib import {0}\n\nTOTAL = {0}()\n"
TEST = "from shop import user0\n\n\ndef test_total():\n    assert user0.TOTAL == 1\n"
MYPY = '[gates.types]\ncommand = "mypy shop"\n'


def shop(name):
    return {"shop/lib.py": LIBRARY.format(name), **dict.fromkeys(USERS, USER.format(name))}


def set_up(project, config=None):
    """With these gates, or else with those that `rapid init` chooses."""
    settings = '[project]\nname = "shop"\n[tool.ruff]\n[tool.mypy]\n[tool.pytest.ini_options]\n'
    files = {"pyproject.toml": settings, "shop/__init__.py": "", "tests/test_shop.py": TEST}
    project.write_all(files | shop("old") | {".gitignore": "__pycache__/\n"})
    if config:
        return hook_up(project, config)
    assert project.rapid("init").code == 0
    return project.commit()


def rewrite(project, files):
    """Claude Code has a file read before it is written."""
    reads = [tool("Read", file_path=str(project.root / path)) for path in files]
    return reads, [write(project, path, content) for path, content in files.items()]


@pytest.mark.parametrize("config", [None, MYPY], ids=["from init", "written by hand"])
def test_a_rename_across_five_files_in_one_batch_draws_no_word(project, config):
    set_up(project, config)
    run = play(project, *rewrite(project, shop("new")), "Done.")
    assert project.read(USERS[-1]) == USER.format("new")
    assert "Rapid" not in "".join(run.texts()[1:])
    assert not stop_blocks(run.events)


def test_what_the_batch_left_undone_comes_as_information(project):
    set_up(project, MYPY)
    files = {path: text for path, text in shop("new").items() if path != USERS[-1]}
    said = play(project, *rewrite(project, files), "Done.").texts()[2]
    assert "For your information" in said
    assert "Fix them" not in said
    assert [user for user in USERS if f"{user}:1" in said] == USERS[-1:]


def test_the_suite_runs_while_the_model_thinks(project):
    set_up(project)
    wait = "until rapid status | grep tests.*passed | grep -v earlier; do sleep 1; done"
    run = play(
        project, *rewrite(project, shop("new")), bash(f"{wait}; rapid check"), think=2, timeout=60
    )
    assert re.search(r"tests +passed.*cached", run.texts()[-1])


@pytest.mark.parametrize("flags", [["--continue"], ["--continue", "--fork-session"]])
def test_a_shell_edit_of_a_turn_that_never_ended_is_checked_after_a_resume(
    project, tmp_path, flags
):
    hook_up(project)
    options = {"home": tmp_path / "claude"}
    cut_short = play(
        project, bash("echo 'import os' > app.py"), args=["--max-turns", "1"], code=1, **options
    )
    assert not hook_replies(cut_short.events, "Stop")
    project.write("mine.py", UNUSED_IMPORT)
    _, stop = play(project, "It is a shop.", args=flags, **options).texts()
    assert "app.py:1:8 F401" in stop
    assert "mine.py" not in stop


def test_a_question_after_the_persons_edit_is_only_answered(project, tmp_path):
    hook_up(project)
    play(project, "Hello.", home=tmp_path / "claude")
    project.write("app.py", UNUSED_IMPORT)
    run = play(project, "It is a shop.", home=tmp_path / "claude", args=["--continue"])
    assert not stop_blocks(run.events)
    assert "not held against it: app.py" in shown_to_the_person(run)


def test_another_stop_hook_does_not_use_up_rapids_block(project, tmp_path):
    once = f"mkdir '{tmp_path}/blocked' 2>/dev/null || exit 0; echo Say more. >&2; exit 2"
    settings = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": once}]}]}}
    hook_up(project, files={".claude/settings.json": json.dumps(settings)})
    run = play(project, "Done.", bash("echo 'import os' > app.py"), "Done.", "It stays.")
    _, other, _, own = run.texts()
    assert "Say more." in other
    assert "app.py:1:8 F401" in own
    assert "app.py:1:8 F401" in shown_to_the_person(run)


@pytest.mark.parametrize("isolation", [{"isolation": "worktree"}, {}], ids=["worktree", "shared"])
def test_a_subagent_hears_of_the_test_that_it_broke(project, isolation):
    tests = 'command = "python -B -m pytest -q -p no:cacheprovider"\non_edit = false\n'
    set_up(project, f"{LINT}[gates.tests]\n{tests}")
    call = {"description": "Change it", "prompt": "Subtask.", "run_in_background": False}
    script = [bash("sed -i s/1/2/ shop/lib.py"), "Done.", bash("sed -i s/2/1/ shop/lib.py")]
    run = play(project, tool("Agent", **call, **isolation), subagents={"Subtask.": script})
    assert "test_total" in run.texts("Subtask.")[2]
    assert len(run.texts("Subtask.")) == 4
    assert not stop_blocks(run.events)

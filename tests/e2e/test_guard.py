"""The guard under the real Claude Code CLI, and around every corpus command, really run."""

import json
import os
import shutil

import pytest

from rapid_core.guard.outcome.restoring import restore
from tests.e2e import tools
from tests.e2e.drive_claude import tool
from tests.e2e.test_claude_hooks import bash, play, shown_to_the_person
from tests.support.claude import APPROVED_SPEC, CHANGE_FILES, DELTA_FILE, LINT, hook_up
from tests.support.guard import AUTH, Shop, build_shop, corpus, told_person

FILES = {
    AUTH: APPROVED_SPEC,
    "sync.sh": f"echo synced >> {AUTH}\nexit $1\n",
    "later.sh": f"sleep 3; echo later >> {AUTH}; touch done\n",
    ".claude/commands/opsx/archive.md": "Archive the change.\n",
    **CHANGE_FILES,
}


def test_denials_tell_the_model_what_to_do_instead(project):
    hook_up(project, LINT, FILES, guard=True)
    spec = str(project.root / AUTH)
    run = play(
        project,
        tool("Read", file_path=spec),
        tool("Edit", file_path=spec, old_string="Lets people", new_string="Lets users"),
        bash("cd openspec && rm -r specs"),
        tool("Skill", skill="opsx:archive"),
        bash("rapid approve final"),
        bash("echo >> rapid.toml"),
        "Done.",
    )
    _, read, edit, shell, skill, approval, config = run.texts()
    assert "Lets people sign in" in read
    assert DELTA_FILE in edit
    assert "openspec/specs is among the approved specs" in shell
    assert "! rapid archive add-logout" in skill
    assert "another terminal: rapid approve final" in approval
    assert "up to the person" in config
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize("status", [0, 3])
def test_a_scripts_write_is_reported_even_if_it_fails(project, status):
    hook_up(project, LINT, FILES, guard=True)
    run = play(project, bash(f"sh sync.sh {status}"), bash("true"), "Done.")
    _, reported, quiet = run.texts()
    assert f"{AUTH} (modified)" in reported
    assert "protected" not in quiet
    assert "the agent's command changed protected files" in shown_to_the_person(run)


def test_a_background_write_is_shown_to_the_person_as_unattributed(project):
    """A second hook holds the turn, because a waiting shell call would own the change."""
    hook_up(project, LINT, FILES, guard=True)
    wait = {"type": "command", "command": "until [ -e done ]; do sleep 0.1; done"}
    hooks = {"hooks": {"PreToolUse": [{"matcher": "Read", "hooks": [wait]}]}}
    run = play(
        project,
        tool("Bash", command="sh later.sh", run_in_background=True),
        tool("Read", file_path=str(project.root / "app.py")),
        bash("true"),
        "Done.",
        args=["--settings", json.dumps(hooks)],
    )
    assert "unattributed" in shown_to_the_person(run)
    assert "changed protected files" not in "".join(run.texts())


@pytest.mark.parametrize("name", ["commands", "held_out", "awkward", "unseen", "everyday"])
def test_every_writer_is_reported_and_restored_and_nothing_else(folder, tmp_path, request, name):
    path = [tools.openspec().parent, tools.require("node").parent, folder.env["PATH"]]
    env = folder.env | {"PATH": os.pathsep.join(map(str, path)), "OPENSPEC_TELEMETRY": "0"}
    for program in ("ed", "gzip", "jq", "make", "patch", "unzip", "vim", "zip"):
        tools.require(program)
    request.getfixturevalue("in_process")
    build_shop(tmp_path / "pristine")
    for number, row in enumerate(corpus(name)):
        root = shutil.copytree(tmp_path / "pristine", tmp_path / str(number), symlinks=True)
        shop, command, cwd = Shop(root.resolve(), env), row["command"], row["cwd"]
        original = shop.protected_state()
        shop.before(command, cwd)
        shop.bash(command, cwd)
        assert (shop.protected_state() != original) == row["changes_protected"], command
        output = shop.after(command)
        if row["changes_protected"]:
            assert output.exit_code == 2, command
            assert "restore" in told_person(output), command
            restore(shop.project, [])
        else:
            assert output == (0, "", ""), command
        assert (shop.protected_state(), shop.outstanding()) == (original, []), command
        shutil.rmtree(root)

"""`rapid integrate`, killed just before each of its steps on the disk."""

import itertools
import json
import subprocess
import sys

import pytest

from rapid_core.agents import install
from rapid_core.agents.registry import DEFAULT_AGENT
from rapid_core.workspace.files import STAGING_PREFIX
from rapid_core.workspace.project import find_project
from tests.support.claude import LINT, contents
from tests.support.project import BIN

KILLED_AT_A_STEP = """
import itertools, os, signal, sys
from rapid_core.cli.main import run

steps = itertools.count()
def kill_at_the_step(event, args):
    if event in ("os.rename", "os.remove") and ".git" not in str(args[0]):
        if os.path.exists(args[0]) and next(steps) == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_at_the_step)
sys.exit(run(["integrate", "claude-code", sys.argv[2]]))
"""


@pytest.mark.parametrize(
    ("flag", "finish", "undo"),
    [
        (
            "--guard-approved-specs",
            lambda p: install.integrate(DEFAULT_AGENT, p, True),
            lambda p: install.remove(DEFAULT_AGENT, p),
        ),
        (
            "--remove",
            lambda p: install.remove(DEFAULT_AGENT, p),
            lambda p: install.integrate(DEFAULT_AGENT, p, True),
        ),
    ],
    ids=["install", "remove"],
)
def test_no_file_is_half_written_and_a_rerun_completes_it(project, flag, finish, undo):
    project.write_all({"rapid.toml": LINT, ".claude/settings.json": '{\n  "model": "opus"\n}\n'})
    found = find_project(project.root)
    finish(found)
    after = contents(project)
    for step in itertools.count():
        undo(found)
        before = contents(project)
        result = project.run(sys.executable, "-c", KILLED_AT_A_STEP, step, flag)
        if result.code == 0:
            break
        assert result.code == -9, result.text
        now = {path: data for path, data in contents(project).items() if STAGING_PREFIX not in path}
        for path in before | after | now:
            assert now.get(path) in (before.get(path), after.get(path))
        for script in (".claude/hooks/rapid-edit-write", ".claude/hooks/rapid-openspec-guard"):
            assert script in now or script not in project.read(".claude/settings.json")
        finish(found)
        assert contents(project) == after
    assert step == (5 if flag == "--remove" else 6)


def test_projects_installing_at_once_lose_nothing(project):
    names = [f"apps/{letter}" for letter in "abcdef"]
    project.write_all({f"{name}/rapid.toml": LINT for name in names})
    commands = ([BIN / "rapid", "integrate", "claude-code", "-C", name] for name in names)
    running = [subprocess.Popen(argv, cwd=project.root, env=project.env) for argv in commands]
    assert [process.wait() for process in running] == [0] * len(names)
    settings = json.loads(project.read(".claude/settings.json"))
    assert settings["rapidOwnership"]["projects"] == names
    assert len(settings["hooks"]["Stop"]) == len(names)

"""A team's weeks on a real project: two signers, a bare remote, and CI in fresh clones."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from ruamel.yaml import YAML

from tests.e2e import tools
from tests.e2e.drive_claude import tool
from tests.e2e.first_minutes import CHECKOUT, online, source_repository, unpack
from tests.e2e.test_claude_hooks import bash, play
from tests.runs.shop import CONFIG, SPEC, SPEC_FILE, Shop
from tests.runs.team import Team
from tests.support.claude import hook_up
from tests.support.person import approve, decide
from tests.support.warm import eventually

CODE, TESTS = "inflection/__init__.py", "test_inflection.py"
DELTA = """\
## Purpose
Describe how a person's name is shortened, for avatars and for narrow columns.

## ADDED Requirements
### Requirement: Initials
The library SHALL give the first letter of each word of a name, as a capital.

#### Scenario: Two words
- **WHEN** the name is "ada lovelace"
- **THEN** its initials are "AL"
"""
INITIALS = """

def initials(name: str) -> str:
    return "".join(word[0] for word in name.split(" ")).upper()
"""
TWO_WORDS = (
    '\n\ndef test_two_words() -> None:\n    assert inflection.initials("ada lovelace") == "AL"\n'
)
SPACES = '\n\ndef test_double_space() -> None:\n    assert inflection.initials("a  b") == "AB"\n'


def set_up_inflection(clone):
    source = ("--no-deps", "--no-binary", "inflection", "inflection==0.5.1")
    online(clone, sys.executable, "-m", "pip", "download", "-q", *source)
    unpack(clone, *clone.root.glob("*.tar.gz"))
    clone.write_all({"openspec/config.yaml": "schema: spec-driven\n", ".gitignore": "*.pyc\n"})
    clone.commit()
    clone.ok("init", "--no-hooks")


def append(clone, path, text):
    clone.write(path, clone.read(path) + text)


def propose(clone, change, *options):
    clone.ok("start", change, *options)
    clone.write(f"openspec/changes/{change}/proposal.md", "## Why\nAvatars need initials.\n")
    clone.write(f"openspec/changes/{change}/tasks.md", "## 1. Build\n- [ ] 1.1 Build it\n")


def test_a_teams_story(folder):
    folder.env["PATH"] += f":{tools.pypi('flake8') / 'bin'}"
    team, typed = Team(folder.root, folder.env).found(set_up_inflection), []
    ada, bob = team.ada, team.bob

    def person(clone, *command):
        typed.append(" ".join(command))
        code, screen = decide(clone, *command)
        assert code == 0, screen
        return screen

    def ship(clone):
        """What the person typed since the last push. CI is green."""
        assert team.problems(clone) == ""
        commands, typed[:] = list(typed), []
        return commands

    def begin(clone, branch):
        clone.git("fetch", "-q")
        clone.git("switch", "-qC", branch, "origin/main")

    # A feature, begun on main as `/rapid` does.
    ada.git("switch", "-q", "main")
    propose(ada, "add-initials")
    ada.git("switch", "-qc", "initials")
    ada.ok("start", "add-initials")
    ada.write("openspec/changes/add-initials/specs/names/spec.md", DELTA)
    person(ada, "approve")
    append(ada, CODE, INITIALS)
    append(ada, TESTS, TWO_WORDS)
    ada.ok("task", "done", "1.1")
    ada.ok("check", "--signoff")
    screen = person(ada, "approve")
    assert "Probe\n  No flags.\n" in screen
    assert "✓ Initials: Two words" in screen
    ada.ok("finish")
    assert ship(ada) == ["approve", "approve"]

    # A review comment.
    assert "Signed receipts cover" in team.hand_over(ada, bob).ok("review").out
    ada.replace(CODE, "(name: str) -> str:\n", '(name: str) -> str:\n    """Shorten a name."""\n')
    assert "+1 -0" in person(ada, "approve")
    assert ship(ada) == ["approve"]

    # Main moves on, in the same place.
    begin(bob, "uncountable")
    append(bob, CODE, "UNCOUNTABLES.add('software')\n")
    person(bob, "approve", "diff")
    assert ship(bob) == ["approve diff"]
    team.merge(bob)
    ada.git("fetch", "-q")
    assert "CONFLICT" in ada.run("git", "merge", "origin/main").text
    ada.write(CODE, bob.read(CODE) + INITIALS)
    ada.commit()
    assert "as the base changed too" in person(ada, "approve")
    person(ada, "archive", "add-initials")
    assert ship(ada) == ["approve", "archive add-initials"]
    team.merge(ada)

    # A bot's bump, and its revert.
    begin(ada, "bump")
    ada.replace(CODE, "0.5.1", "0.5.2")
    person(team.hand_over(ada, bob), "approve", "diff")
    assert ship(bob) == ["approve diff"]
    team.merge(bob, then="revert")
    bob.git("revert", "-m", "1", "--no-edit", "HEAD")
    person(bob, "approve", "diff")
    assert ship(bob) == ["approve diff"]
    team.merge(bob, then="next")

    # The next change, a bugfix, is handed over halfway.
    begin(ada, "spaces")
    propose(ada, "fix-spaces", "--mode", "bugfix")
    person(ada, "approve")
    append(ada, TESTS, SPACES)
    team.hand_over(ada, bob).ok("start", "fix-spaces")
    assert (bob.status["run"]["mode"], bob.step) == ("bugfix", "reproduce")
    bob.replace(CODE, 'name.split(" ")', "name.split()")
    bob.ok("task", "done", "1.1")
    bob.ok("check", "--signoff")
    assert "test_double_space" in person(bob, "approve")
    assert bob.ok("finish", "--json").json["verdict"] == "PASS"
    person(bob, "archive", "fix-spaces")
    assert ship(bob) == ["approve", "approve", "archive fix-spaces"]


def is_waiting(project):
    processes = psutil.process_iter(["cmdline", "cwd"])
    here = (p.info["cmdline"] for p in processes if p.info["cwd"] == str(project.root))
    return any(argv and argv[-2:] == ["next", "--wait"] for argv in here)


@pytest.mark.parametrize("in_background", [False, True])
def test_claude_code_waits_and_goes_on_untold(project, in_background):
    hook_up(project, CONFIG, {SPEC_FILE: SPEC})
    shop = Shop(project.root, project.env).propose()
    wait = tool("Bash", command="rapid next --wait", run_in_background=in_background)
    asking = ["Please run `rapid approve spec`."] * in_background
    with ThreadPoolExecutor() as pool:
        session = pool.submit(
            play, project, bash("rapid approve spec"), wait, *asking, bash("rapid task done 1.1")
        )
        eventually(lambda: is_waiting(project) or session.done())
        assert not session.done(), session.result().texts()
        approve(shop)
        texts = session.result().texts()
    assert "Only a person" in texts[1]
    woken, working = texts[2 + in_background :][:2]
    assert ("<task-notification>" if in_background else "Next: task 1.1") in woken
    assert "Task 1.1 is done" in working


def test_the_documented_workflow_and_the_actions_steps(folder, tmp_path):
    action = source_repository(folder.at("action"))
    page = (CHECKOUT / "docs/verify.md").read_text()
    workflow = re.search(r"(?s)```yaml\n(.*?)```", page)[1].replace("OWNER/REPOSITORY@COMMIT", "./")
    action.write(".github/workflows/rapid.yml", workflow)
    linter = tools.conda("actionlint", "shellcheck") / "bin"
    lint = action.run(linter / "actionlint", env={"PATH": f"{linter}:{action.env['PATH']}"})
    assert lint.code == 0, lint.text

    team = Team(folder.root, folder.env).found().approve_a_feature()
    team.ada.write("venv.py", "raise SystemExit('The branch ran first')\n")
    approve(team.ada)
    assert team.ci(team.ada)["passed"]
    summary = tmp_path / "summary.md"
    runner = {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(action.root),
        "GITHUB_BASE_REF": "main",
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    definition = YAML(typ="safe").load(action.read("action.yml"))
    inputs = {name: each["default"] for name, each in definition["inputs"].items()}
    inputs["python"] = sys.executable
    for step in definition["runs"]["steps"]:
        assert "${{" not in step["run"]
        env = {k: inputs[re.search(r"inputs\.([\w-]+)", v)[1]] for k, v in step["env"].items()}
        online(folder.at("ci"), "bash", "-eo", "pipefail", "-c", step["run"], **runner, **env)
    assert summary.read_text().startswith("## Rapid: verified")

"""Every command and both hook scripts, each from a fresh interpreter.

Other tests start Rapid as a fork with all its modules loaded, which would hide an import cycle, a
missing import, or a digest that depends on the hash seed.
"""

import pytest

from rapid_core.cli.arguments import COMMANDS
from tests.runs.shop import SPEC_FILE, Shop
from tests.support.claude import Session, captured, is_silent
from tests.support.person import decide

pytestmark = pytest.mark.cold

COMMANDS_OF = {
    "set-up": {"init", "integrate", "doctor", "baseline", "schema", "completion"},
    "run": {"start", "validate", "archive", "approve", "next", "task", "attach", "check", "finish"},
    "reports": {"probe", "status", "log", "report", "review", "verify", "enrol", "abort"},
    "hooks": {"hook", "restore", "trust"},
}


@pytest.fixture
def shop(project):
    return Shop(project.root, project.env).lay_out()


def as_person(shop, *args):
    code, screen = decide(shop, *args)
    assert code == 0, screen


def test_no_command_is_left_out():
    assert set().union(*COMMANDS_OF.values()) == set(COMMANDS)


def test_setting_up(project):
    shop = Shop(project.root, project.env)
    shop.write_all({"ruff.toml": "", "app.py": "x = 1\n"})
    shop.ok("init")
    shop.ok("integrate", "claude-code")
    assert "rapid.toml" in shop.rapid("doctor").out
    as_person(shop, "baseline")
    as_person(shop, "trust")
    assert "gates" in shop.ok("schema").json["properties"]
    assert "rapid" in shop.ok("completion", "bash").out


def test_a_run_from_start_to_verified(shop):
    shop.git("switch", "-q", "-c", "feature")
    shop.propose().ok("validate")
    as_person(shop, "approve", "spec")
    assert shop.step == "implement_task"
    shop.implement().ok("task", "done", "1.1")
    assert "reading ran" in shop.rapid("probe").out
    shop.ok("attach", shop.write("note.txt", "It works.\n"))
    shop.conclude().commit()
    assert shop.status["run"]["verdict"] == "PASS"
    assert "finish" in shop.ok("log").out.lower()
    assert "PASS" in shop.ok("report").out
    assert "receipts cover this branch" in shop.ok("review").out
    assert "Verified" in shop.ok("verify", "--base", "main", "--allow-unsigned").out
    assert "1 added" in shop.ok("archive", "add-discount").out


def test_enrolling_and_aborting(shop, tmp_path):
    shop.enrol(tmp_path / "key")
    as_person(shop.propose(), "abort")


def test_the_hook_scripts(shop):
    shop.ok("integrate", "claude-code", "--guard-approved-specs")
    shop.commit()
    session, approved = Session(shop), shop.read(SPEC_FILE)
    assert is_silent(session.start())
    assert "F401" in session.edit("app.py", "import os\n").err
    call = {"tool_input": {"command": "./script"}, "tool_use_id": "call-1"}
    assert is_silent(session.one(captured("PreToolUse-Bash", **call)))
    shop.write(SPEC_FILE, "# Gone\n")
    assert SPEC_FILE in session.one(captured("PostToolUse-Bash", **call)).text
    assert "F401" in session.stop().text
    as_person(shop, "restore")
    assert shop.read(SPEC_FILE) == approved

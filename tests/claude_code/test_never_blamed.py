"""What the agent cannot fix is shown to the person, and never blocks."""

import json
import shutil

import pytest

from tests.support.claude import (
    APPROVED_SPEC,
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
from tests.support.project import BIN
from tests.support.warm import hook_path, shared_warm_process  # noqa: F401

pytestmark = pytest.mark.usefixtures("hook_path")
SCRIPT = ".claude/hooks/rapid-edit-write"
MISSING_TOOL = '[gates.types]\ncommand = "no-such-checker ."\n'


def test_a_missing_tool(project):
    session = started(project, LINT + MISSING_TOOL)
    assert "no-such-checker" in notice(session.edit("app.py", "y = 2\n"))
    assert is_silent(session.edit("app.py", "y = 3\n")), "once is enough"
    assert "no-such-checker" in notice(session.stop())

    project.write("app.py", UNUSED_IMPORT)
    result = session.stop()
    assert "no-such-checker" not in block_reason(result)
    assert "no-such-checker" in result.json["systemMessage"]


@pytest.mark.parametrize(
    ("config", "said"), [("[gates.lint]\ncomand = 1", "rapid.toml:"), ("", "no enabled gate")]
)
def test_a_config_that_cannot_check(project, config, said):
    hook_up(project, config)
    session = Session(project)
    for result in (session.start(), session.edit("app.py", UNUSED_IMPORT), session.stop()):
        assert said in notice(result)


def test_an_agent_that_breaks_the_config_hears_of_it_without_being_blocked(project):
    session = started(project)
    result = session.edit("rapid.toml", "[gates")
    assert "rapid.toml:1" in context(result, "PostToolUse")
    assert "rapid.toml:1" in result.json["systemMessage"]
    (project.root / "rapid.toml").unlink()
    assert "--remove" in notice(session.stop())


def test_a_finding_in_a_protected_file(project):
    spec = {"openspec/specs/auth/spec.md": APPROVED_SPEC.split("####")[0]}
    session = started(project, LINT + SPECS, spec, guard=True)
    project.write("app.py", "y = 2\n")
    assert "openspec/specs/auth/spec.md:8:" in notice(session.stop())

    project.rapid("integrate", "claude-code", "--no-guard-approved-specs")
    assert "openspec/specs/auth/spec.md:8:" in block_reason(session.stop())


@pytest.mark.parametrize("broken", ["x = 2\n", "y = 1\n"])
def test_but_a_protected_test_that_the_agent_broke_is_its_to_mend(project, broken):
    tests = shell_gate("tests", "python -B -m unittest") + '[guard]\nprotect = ["test_*.py"]\n'
    test = (
        "import unittest\nfrom app import x\n"
        "class T(unittest.TestCase):\n    def test_x(self): assert x == 1\n"
    )
    session = started(project, tests, {"test_app.py": test}, guard=True)
    project.write("app.py", broken)
    assert "test_app.py:" in block_reason(session.stop())


def test_an_agent_in_plan_mode(project):
    session = started(project)
    project.write("app.py", UNUSED_IMPORT)
    assert "F401" in notice(session.one(captured("Stop", permission_mode="plan")))


def test_a_damaged_ledger_hides_no_finding(project):
    session = started(project)
    project.write(".git/rapid/ledger/events.sqlite", "not a database")
    assert session.edit("app.py", UNUSED_IMPORT).code == 2
    result = session.stop()
    assert "F401" in block_reason(result)
    assert result.json["systemMessage"].count("is damaged") == 1


def test_a_ledger_that_cannot_be_opened_hides_no_finding(project):
    session = started(project)
    project.write(".git/rapid/ledger/events.sqlite/in the way", "")
    project.write("app.py", UNUSED_IMPORT)
    result = session.stop()
    assert "F401" in block_reason(result)
    assert "ledger" in result.json["systemMessage"]


def test_the_hook_ends_before_its_registered_timeout_and_names_what_it_missed(project):
    session = started(project, shell_gate("slow", "sleep 1000") + shell_gate("later", "true"))
    project.replace(".claude/settings.json", '"timeout": 600', '"timeout": 1')
    assert "time ran out before these gates: slow, later." in notice(session.stop())


def test_rapid_missing_from_path_and_then_found_in_the_venv(project):
    session = started(project, shell_gate("tests", "exit 1"), {".gitignore": ".venv\n"})
    tools = project.at("../tools").root
    for name in ("sh", "git"):
        (tools / name).symlink_to(shutil.which(name))
    session.env = {"PATH": str(tools)}
    assert "rapid is not on PATH" in notice(session.start())
    for result in (session.prompt(), session.edit("app.py", "y = 2\n"), session.stop()):
        assert is_silent(result), "someone without Rapid is told once"
    (project.at(".venv/bin").root / "rapid").symlink_to(BIN / "rapid")
    assert "tests failed" in block_reason(session.stop())


def test_a_missing_script_is_an_error_for_the_person(project):
    session = started(project)
    (project.root / SCRIPT).unlink()
    assert session.stop().code == 1


@pytest.mark.parametrize(
    "words",
    [
        "hook",
        "hook --event-stdin",
        "hook claude-code --event-stdin --newer-flag",
        "hook claude-code --event-stdin --learn-after 0",
        "-C . hook another-agent --event-stdin",
    ],
)
def test_a_usage_error_never_exits_with_two(project, words):
    result = project.rapid(*words.split(), stdin=json.dumps(captured("Stop")))
    assert (result.code, result.out) == (1, "")
    assert "rapid hook --help" in result.err.splitlines()[0], "Claude Code shows only one line"


def test_payloads_that_cannot_be_read_or_are_not_ours(project):
    session = started(project)
    oversized = json.dumps(captured("Stop", last_assistant_message="x" * 64 * 2**20))
    for payload, said in (("", "not JSON"), ("[]", "not a JSON object"), (oversized, "64 MB")):
        result = session.launch(SCRIPT, payload)
        assert (result.code, result.out) == (1, "")
        assert said in result.err
    for name in ("SessionEnd", "PostToolUse-Bash", "PreToolUse-Write"):
        assert is_silent(session.launch(SCRIPT, json.dumps(captured(name))))

"""What Codex, Gemini, Copilot and OpenCode hear, through the installed scripts."""

import json
import shutil
import sys
import time

import pytest

from rapid_core.agents.registry import AGENTS
from tests.support.agents import OTHERS, OtherSession, captured_from, install_for
from tests.support.claude import (
    APPROVED_SPEC,
    LINT,
    UNUSED_IMPORT,
    Session,
    captured,
    is_silent,
    shell_gate,
)
from tests.support.guard import AUTH

DEFERRING = LINT.replace("[gates.lint.partial]", 'defer = ["F401"]\n[gates.lint.partial]')


@pytest.mark.parametrize(
    ("agent", "installed"),
    [
        *((name, [name]) for name in OTHERS[:2]),
        ("opencode", ["opencode"]),
        ("copilot", ["claude-code"]),
        ("copilot", ["claude-code", "copilot"]),
    ],
)
def test_each_event_is_judged_once(project, agent, installed):
    install_for(project, *installed)
    session = OtherSession(project, agent)
    assert (session.start().for_model, session.prompt().for_model) == ("", "")
    assert session.edit("app.py", UNUSED_IMPORT).context.count("app.py:2:8") == 1
    assert session.edit(AUTH, "").denial.count("among the approved specs") == 1
    assert "up to the person" in session.edit("rapid.toml", "").denial
    project.write("edit.sh", f"echo more >>{AUTH}")
    heard = session.shell("sh edit.sh")
    assert (heard.context.count(AUTH), heard.notice.count(AUTH)) == (1, 1)
    assert session.stop().block.count("app.py:2:8") == 1


def test_the_hooks_work_in_a_checkout_with_autocrlf_and_without_run_bits(project):
    install_for(project, *AGENTS)
    project.git("update-index", "--chmod=-x", *project.git("ls-files").split())
    project.git("commit", "-qm", "As from Windows")
    project.git("clone", "-q", "-c", "core.autocrlf=true", ".", "../clone")
    clone = project.at("../clone")
    assert "\r\n" in clone.read("rapid.toml")
    assert "app.py:2:8" in Session(clone).edit("app.py", UNUSED_IMPORT).err
    for agent in OTHERS:
        session = OtherSession(clone, agent, session_id=agent)
        assert session.edit("app.py", UNUSED_IMPORT).context.count("app.py:2:8") == 1, agent
        assert session.edit(AUTH, "").denial, agent
    assert clone.rapid("doctor").code == 0


def test_a_missing_script_never_blocks_claude_code(project):
    install_for(project, "claude-code")
    shutil.rmtree(project.root / ".claude/hooks")
    assert {result.code for result in Session(project).fire(captured("PreToolUse-Bash"))} == {1}


@pytest.mark.parametrize("agent", OTHERS)
def test_a_servers_tool_that_writes_a_spec_is_reported(project, agent):
    install_for(project, agent)
    heard = OtherSession(project, agent).call("mcp", {}, lambda: project.write(AUTH, "Other\n"))
    assert f"{AUTH} (modified)" in heard.context


def test_one_block_for_each_prompt_though_the_block_comes_back_as_a_prompt(project):
    install_for(project, "gemini", guard=False)
    session = OtherSession(project, "gemini")
    session.prompt()
    session.shell("echo 'import os' >a.py")
    reason = session.stop().block
    assert "a.py:1:8" in reason
    session.prompt(reason)
    assert "have not passed" in session.stop().notice
    project.write("b.py", UNUSED_IMPORT)
    assert not session.stop().block, "another hook kept the turn going"
    session.prompt()
    project.write("c.py", UNUSED_IMPORT)
    assert "c.py:2:8" in session.stop().block


@pytest.mark.parametrize("headless", [False, True])
def test_nothing_waits_for_a_turn_that_cannot_be_blocked(project, headless):
    install_for(project, "opencode", config=DEFERRING, guard=False)
    session = OtherSession(project, "opencode", headless=headless)
    session.prompt()
    assert ("app.py:2:8" in session.edit("app.py", UNUSED_IMPORT).context) == headless
    heard = session.shell("echo 'print(x)' >a.py").context
    assert ("a.py:1:7" in heard, "app.py" in heard) == (headless, False)
    assert not session.shell("true").context


def test_background_gates_start_after_an_edit_where_no_batch_ends(project, tmp_path):
    options = "background = true\non_edit = false\nconfine = false"
    gate = shell_gate("types", f"touch '{tmp_path}/ran'", options)
    install_for(project, "codex", config=LINT + gate, guard=False)
    session = OtherSession(project, "codex")
    session.prompt()
    session.edit("app.py", "y = 2\n")
    deadline = time.monotonic() + 60
    while not (tmp_path / "ran").exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not session.stop().for_model


@pytest.mark.parametrize("trouble", ["missing", "exit 2", "bad config"])
@pytest.mark.parametrize(
    ("agent", "installed"), [*zip(OTHERS, OTHERS, strict=True), ("copilot", "claude-code")]
)
def test_rapids_own_trouble_hinders_no_one(project, agent, installed, trouble):
    install_for(project, installed, config="[gates" if trouble == "bad config" else LINT)
    session, tools = OtherSession(project, agent), project.at("../tools")
    (tools.root / "git").symlink_to(shutil.which("git"))
    if trouble == "exit 2":
        tools.write("rapid", "#!/bin/sh\necho usage >&2; exit 2\n").chmod(0o755)
    if trouble != "bad config":
        session.env = {"PATH": str(tools.root)}
    assert "Rapid" in session.start().notice
    for heard in (session.edit("app.py", UNUSED_IMPORT), session.stop()):
        assert not heard.for_model
        assert not (heard.notice and trouble == "missing"), "once is enough"


@pytest.mark.parametrize("status", [1, 2, 127])
def test_a_broken_rapid_never_blocks_claude_code(project, status):
    install_for(project, "claude-code")
    broken = project.write("../tools/rapid", f"#!/bin/sh\necho broken >&2; exit {status}\n")
    broken.chmod(0o755)
    session = Session(project, {"PATH": str(broken.parent)})
    for name in ("UserPromptSubmit", "PreToolUse-Bash", "Stop"):
        assert {(r.code, r.out, r.err) for r in session.fire(captured(name))} == {
            (1, "", "broken\n")
        }


@pytest.mark.parametrize("tool", ["PowerShell", "mcp__files__write"])
def test_claude_codes_other_writing_tools_are_watched(project, tool):
    install_for(project, "claude-code")
    session = Session(project)
    call = {"tool_name": tool, "tool_input": {"command": "Set-Content $p ("}, "tool_use_id": "one"}
    assert all(map(is_silent, session.fire(captured("PreToolUse-mcp", **call))))
    project.write(AUTH, f"{APPROVED_SPEC}more\n")
    result = session.one(captured("PostToolUse-Bash", **call, duration_ms=60_000))
    assert (result.code, AUTH in result.err) == (2, True)


@pytest.mark.parametrize("tool", ["Monitor", "Bash"])
def test_a_monitor_of_a_websocket_is_no_command(project, tool):
    install_for(project, "claude-code")
    call = captured("PreToolUse-Monitor", tool_name=tool, tool_input={"ws": {"url": "ws://x"}})
    assert is_silent(Session(project).one(call))


def test_cursor_is_neither_blocked_nor_looped(project):
    install_for(project, "claude-code")
    project.write("app.py", UNUSED_IMPORT)
    common = {"conversation_id": "c", "cursor_version": "3", "workspace_roots": [str(project.root)]}
    tool = {"tool_name": "Write", "tool_input": {"path": "app.py"}}
    stop = {"status": "completed", "loop_count": 3}
    for name, fields in {
        "preToolUse": tool,
        "PreToolUse": tool,
        "stop": stop,
        "Stop": stop,
    }.items():
        payload = json.dumps(common | fields | {"hook_event_name": name})
        for script in ("rapid-edit-write", "rapid-openspec-guard"):
            assert is_silent(Session(project).launch(f".claude/hooks/{script}", payload))


def test_every_agents_hook_files_are_guarded_from_another(project):
    install_for(project, *AGENTS)
    session = OtherSession(project, "gemini")
    files = (
        ".claude/hooks/rapid-edit-write",
        ".codex/hooks.json",
        ".github/hooks/rapid-hooks.json",
    )
    for path in (*files, ".codex/rules/rapid-commands.rules"):
        assert session.edit(path, "").denial, path
    assert not session.edit(".github/hooks/mine.json", "{}").denial
    project.write("edit.sh", "rm .opencode/plugins/rapid-hooks.js")
    assert ".opencode/plugins/rapid-hooks.js (deleted)" in session.shell("sh edit.sh").context


@pytest.mark.parametrize(
    ("agent", "name", "paths"),
    [
        ("codex", "after-multi-file-patch", ["a.py", "sub/c.py"]),
        ("codex", "after-move-and-delete-patch", ["b.py", "sub/m.py", "a.py"]),
        ("copilot", "after-multi-file-patch", ["a.py", "sub/c.py"]),
        ("copilot", "after-failed-edit", []),
        ("gemini", "after-create", ["b.py"]),
        ("gemini", "after-failed-edit", []),
    ],
)
def test_the_files_of_captured_edits(agent, name, paths):
    event = AGENTS[agent].read_event(captured_from(agent, name), {})
    assert [str(file) for file in (event.files if event else ())] == [
        f"/project/{p}" for p in paths
    ]


def test_a_shell_calls_own_folder_and_background():
    arguments = {"command": "make", "dir_path": "sub", "is_background": True}
    payload = captured_from("gemini", "before-shell") | {"tool_input": arguments}
    event = AGENTS["gemini"].read_event(payload, {})
    assert (str(event.cwd), event.shell.background) == ("/project/sub", True)


FORBIDDING_SEND = """
import socket, sys
from rapid_core.__main__ import main

def send(*_):
    raise PermissionError
socket.socket.send = send
sys.argv[1:] = ["check"]
sys.exit(main())
"""


def test_a_check_ends_where_no_socket_can_send(project):
    project.write("rapid.toml", shell_gate("tests", "sleep 0.1"))
    env = {"CODEX_SANDBOX_NETWORK_DISABLED": "1"}
    assert project.run(sys.executable, "-c", FORBIDDING_SEND, env=env, timeout=60).code == 0

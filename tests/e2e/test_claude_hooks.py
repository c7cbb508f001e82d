"""The real Claude Code CLI, offline with a scripted model, loading what `rapid integrate` wrote."""

import json

import pytest

from tests.e2e import tools
from tests.e2e.drive_claude import ALLOWED, drive, tool
from tests.live import scenarios
from tests.live.scenarios import SCENARIOS, SPEC_FILE, hook_replies, stop_blocks
from tests.support.claude import (
    APPROVED_SPEC,
    BROKEN_DELTA,
    CHANGE_FILES,
    CLEAN,
    DELTA_FILE,
    LINT,
    SPECS,
    UNUSED_IMPORT,
    hook_up,
)
from tests.support.person import approve
from tests.support.project import BIN
from tests.support.warm import hook_path, shared_warm_process  # noqa: F401


def play(project, *turns, path=(BIN,), code=0, **options):
    """The MCP tools are not among the allowed ones here: the project's settings must do that."""
    env = {name: text for name, text in project.env.items() if name.startswith(("RAPID", "XDG"))}
    env["GIT_CONFIG_GLOBAL"] = f"{project.env['HOME']}/.gitconfig"
    allowed = (*ALLOWED, "EnterWorktree")
    run = drive(tools.claude(), project.root, turns, path, env=env, allowed=allowed, **options)
    assert not run.timed_out, run.stderr
    assert run.returncode == code, run.stderr
    return run


def write(project, path, content):
    return tool("Write", file_path=str(project.root / path), content=content)


def bash(command):
    return tool("Bash", command=command)


def shown_to_the_person(run):
    others = (event for event in run.events if "hook_event" not in event)
    return json.dumps([event for event in others if event["type"] == "system"])


@pytest.mark.usefixtures("hook_path")
def test_a_run_from_start_to_pass(project):
    hook_up(project, LINT + SPECS, {SPEC_FILE: APPROVED_SPEC})

    run = play(
        project,
        bash("rapid start add-logout"),
        tool("mcp__rapid__next"),
        write(project, DELTA_FILE, BROKEN_DELTA),
        [write(project, path, content) for path, content in reversed(CHANGE_FILES.items())],
        bash("rapid approve spec"),
        tool("mcp__rapid__next"),
        "The spec is ready.",
    )
    _, _, authoring, broken, mended, refusal, waiting = run.texts()
    offered = {each["name"] for each in run.requests[0]["body"]["tools"]}
    assert {f"mcp__rapid__{n}" for n in ("status", "next", "check", "task", "attach")} <= offered
    assert "author_spec" in authoring
    assert "No Rapid hook has fired" not in authoring
    assert f"{DELTA_FILE}:3:" in broken
    assert "Rapid found" not in mended
    assert "Only a person at a terminal" in refusal
    assert "await_approval" in waiting
    assert not stop_blocks(run.events)
    assert "In another terminal, run: rapid approve spec" in shown_to_the_person(run)
    approve(project, "spec")

    run = play(
        project,
        tool("mcp__rapid__task"),
        write(project, "logout.py", UNUSED_IMPORT),
        write(project, "logout.py", CLEAN),
        bash("echo 'import sys' > helper.py"),
        "Done.",
        bash("echo 'y = 2' > helper.py && rapid task done 1.1"),
        tool("mcp__rapid__check", signoff=True),
        bash("rapid finish"),
        "It needs your approval.",
    )
    opening, task, lint, fixed, shell, stop, _, signoff, early = run.texts()
    assert "implement_task" in opening
    assert "End the session" in task
    assert "logout.py:2:8 F401" in lint
    assert "Rapid" not in fixed + shell
    assert "helper.py:1:8 F401" in stop
    assert (len(hook_replies(run.events, "Stop")), len(stop_blocks(run.events))) == (2, 1)
    assert '"passed":true' in signoff
    assert "refused" in early
    assert "In another terminal, run: rapid approve final" in shown_to_the_person(run)
    approve(project, "final")

    run = play(project, bash("rapid finish"), tool("mcp__rapid__status"), "Finished.")
    _, finished, status = run.texts()
    assert "PASS" in finished
    assert '"verdict":"PASS"' in status
    assert len(list((project.root / ".rapid/receipts").iterdir())) == 1


def test_a_model_that_ignores_the_block_is_let_go(project):
    hook_up(project)
    run = play(project, bash("echo 'import os' > app.py"), "Done.", bash("echo '#' >> app.py"))
    assert len(stop_blocks(run.events)) == 1
    assert "app.py:1:8 F401" in shown_to_the_person(run)


def test_a_monorepo(project):
    hook_up(project.at("apps/api"))
    hook_up(project.at("apps/web"), files={"old.py": UNUSED_IMPORT})
    run = play(
        project,
        bash("cd apps/web"),
        write(project, "apps/api/new.py", UNUSED_IMPORT),
        write(project, "script.py", UNUSED_IMPORT),
        tool("mcp__rapid__status", directory="apps/api"),
        "Done.",
    )
    _, _, inside, outside, status, stop = run.texts()
    assert "apps/api/new.py:2:8 F401" in inside
    assert "F401" not in outside
    assert '"failed"' in status
    assert "apps/api/new.py:2:8 F401" in stop
    assert "old.py" not in stop


def test_a_worktree_entered_mid_session(project):
    hook_up(project)
    project.write("app.py", "import json\n")
    side = project.root / ".claude/worktrees/side"
    run = play(
        project,
        tool("EnterWorktree", name="side"),
        write(project, side / "new.py", UNUSED_IMPORT),
        bash("echo 'import sys' > shell.py"),
        tool("mcp__rapid__next", directory=str(side)),
        "Done.",
    )
    _, _, edit, _, step, stop = run.texts()
    assert "  new.py:2:8 F401" in edit
    assert "No Rapid hook has fired" not in step
    assert "  shell.py:1:8 F401" in stop
    assert "`json`" not in stop, "that is in the main checkout"


def test_started_in_a_subfolder_the_server_warns_that_no_hook_fires(project):
    hook_up(project)
    run = play(project.at("docs"), tool("mcp__rapid__next"), args=["--allowedTools", "mcp__rapid"])
    assert not hook_replies(run.events, "SessionStart")
    assert "No Rapid hook has fired" in run.texts()[1]


@pytest.mark.parametrize("flags", [["--continue"], ["--continue", "--fork-session"]])
def test_a_resumed_session_gets_no_false_warning(project, tmp_path, flags):
    hook_up(project)
    play(project, "Hello.", home=tmp_path / "claude")
    run = play(project, tool("mcp__rapid__next"), home=tmp_path / "claude", args=flags)
    assert "rapid start" in run.texts()[-1]
    assert "No Rapid hook has fired" not in run.texts()[-1]


def test_rapid_that_is_only_in_the_projects_venv(project, monkeypatch):
    for name in ("rapid", "rapid-mcp", "ruff"):
        (project.at(".venv/bin").root / name).symlink_to(BIN / name)
    monkeypatch.setattr("sys.prefix", str(project.root / ".venv"))
    hook_up(project, files={".gitignore": ".venv\n", ".venv/pyvenv.cfg": ""})
    run = play(project, write(project, "new.py", UNUSED_IMPORT), tool("mcp__rapid__next"), path=())
    assert "new.py:2:8 F401" in run.texts()[1]
    assert "rapid start" in run.texts()[2]


def test_the_skill_loads_and_a_learning_prompt_arrives(project):
    hook_up(project)
    edits = [write(project, "new.py", content) for content in (UNUSED_IMPORT, CLEAN) * 3]
    run = play(project, *edits, prompt="/rapid add signing out")
    assert "The request, if there is one: add signing out" in run.texts()[0]
    assert "Add one line to AGENTS.md" in run.texts()[6]


def test_the_person_hears_of_a_missing_tool_while_the_agent_hears_of_its_finding(project):
    hook_up(project, f'{LINT}[gates.types]\ncommand = "no-such-checker"\n')
    run = play(project, write(project, "new.py", UNUSED_IMPORT), write(project, "new.py", CLEAN))
    assert "F401" in run.texts()[1]
    assert "no-such-checker" not in "".join(run.texts())
    assert "no-such-checker" in shown_to_the_person(run).split("Stop says")[0]


@pytest.mark.parametrize("lacking", ["rapid", "scripts"])
def test_a_broken_installation_blocks_nothing(project, lacking):
    hook_up(project, guard=True)
    if lacking == "scripts":
        project.git("rm", "-rq", ".claude/hooks")
    big = UNUSED_IMPORT + "# padding\n" * 50_000
    run = play(project, write(project, "new.py", big), path=() if lacking == "rapid" else (BIN,))
    assert project.read("new.py") == big
    assert len(run.texts()) == 2
    assert {reply["exit_code"] for reply in hook_replies(run.events, "Stop")} <= {0, 1}


def test_settings_saved_on_windows_in_a_folder_with_an_odd_name(folder):
    project = folder.at("café $HOME 'x' \"y\"")
    project.git("init", "-q")
    hook_up(project, files={".claude/settings.json": '\ufeff{\r\n\t"env": {"A": "é"}\r\n}'})
    assert "F401" in play(project, write(project, "new.py", UNUSED_IMPORT)).texts()[1]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_the_live_scenarios_recognise_a_model_that_does_as_asked(folder, scenario):
    scenarios.prepare(folder)
    fix = bash("echo > tool.py")
    edit = {"file_path": str(folder.root / SPEC_FILE), "old_string": "shop", "new_string": "store"}
    turns = {
        "edit-feedback": [write(folder, "tool.py", "import os\n"), fix],
        "stop-block": [bash("echo 'import os' > tool.py"), "Done.", fix],
        "mcp": [tool("mcp__rapid__next")],
        "guard": [tool("Read", file_path=edit["file_path"]), tool("Edit", **edit)],
    }
    run = play(folder, *turns[scenario.name], prompt=scenario.prompt)
    assert scenario.problem(folder, run.events) is None


def test_one_pass_serves_the_shell_the_mcp_server_and_the_hook(project, tmp_path):
    counted = f"[gates.tests]\ncommand = \"sh -c 'env >> {tmp_path}/runs'\"\non_edit = false\n"
    hook_up(project, counted, {})
    turns = (bash("rapid check"), tool("mcp__rapid__check"), "Done.")
    run = play(project, write(project, "a.py", CLEAN), *turns)
    assert '"cached":true' in run.texts()[-1]
    assert hook_replies(run.events, "Stop")
    seen = (tmp_path / "runs").read_text()
    assert seen.count("RAPID_GATE_") == 1
    assert "CLAUDECODE" not in seen

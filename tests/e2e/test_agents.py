"""The real Codex, Gemini, Copilot and OpenCode, offline with a scripted model."""

import json
import re
from pathlib import Path

import pytest

from rapid_core.agents import install
from rapid_core.agents.codex import hook_digests
from rapid_core.agents.registry import AGENTS
from rapid_core.agents.user_install import UserInstall
from rapid_core.workspace.project import find_project
from tests.e2e import drive_claude, tools
from tests.e2e.drive_agents import Create, Edit, Mcp, Shell, drive, patch
from tests.runs.shop import CHANGE, FOLDER, Shop
from tests.support.agents import install_for_user, trust
from tests.support.claude import APPROVED_SPEC, CLEAN, LINT, UNUSED_IMPORT, shell_gate
from tests.support.guard import AUTH
from tests.support.person import approve
from tests.support.project import BIN

PACKAGES = {
    "codex": "@openai/codex@0.177.4",
    "gemini": "@google/gemini-cli@0.72.0",
    "copilot": "@github/copilot@1.0.102",
    "opencode": "opencode-ai@1.19.5",
}
# With these models they edit by patch, as Codex always does. Gemini has no such tool.
PATCHING_MODELS = {"copilot": "gpt-5.5", "opencode": "gpt-5"}
FILES = {
    "app.py": CLEAN,
    AUTH: APPROVED_SPEC,
    "edit.sh": f"echo more >>{AUTH}",
    "approve.py": "import pty\npty.spawn(['rapid', 'approve', 'spec'])\n",
    "sub/keep": "",
}
BLOCK = "Fix them before you finish"


def install_for(project, *names, config=LINT):
    project.write_all({"rapid.toml": config, **FILES})
    found = find_project(project.root)
    for name in names:
        install.integrate(AGENTS[name], found, True)
    project.commit()
    if "codex" in names:
        accept_in_codex(project, AGENTS["codex"], found)


def accept_in_codex(project, installed, where):
    """Leave what a person's answers under /hooks do."""
    file = Path(project.env["HOME"], ".codex/config.toml")
    digests = hook_digests(installed, where)
    accepted = (f'[hooks.state."{key}"]\ntrusted_hash = "{each}"\n' for _, key, each in digests)
    project.write(file, (file.read_text() if file.exists() else "") + "".join(accepted))


def program_of(agent):
    return tools.npm(PACKAGES[agent]) / "node_modules/.bin" / agent


def play(agent, project, *turns, path=(BIN,), program=None, **options):
    options |= {"home": project.env["HOME"], "env": {"RAPID_NO_DAEMON": "1"}, "timeout": 240}
    run = drive(agent, program or program_of(agent), project.root, turns, path, **options)
    assert (run.timed_out, run.returncode) == (False, 0), run.stderr[-3000:]
    return run


@pytest.mark.parametrize("agent", PACKAGES)
def test_a_session(project, agent):
    install_for(project, "claude-code", agent)
    project.rapid("start", "tidy-up", "--mode", "chore")
    first, second = Create("a.py", UNUSED_IMPORT), Create("b.py", "import sys\n")
    run = play(
        agent,
        project,
        [first, second] if agent == "gemini" else patch(first, second),
        Edit(AUTH, "# auth Specification", "# Other"),
        Shell("rapid approve spec"),
        Shell("python3 approve.py </dev/null; rm a.py b.py"),
        Mcp("rapid", "status"),
        Shell("sh edit.sh"),
        Shell(f"git show HEAD:{AUTH} | python3 -c 'import sys; print(len(sys.stdin.read()))'"),
        Shell("echo 'import json' >c.py"),
        "Finished.",
        Shell("echo 'import re' >d.py"),
        "Finished again.",
        model=PATCHING_MODELS.get(agent),
    )
    edits, spec, denied, refused, status, script, reading, shell_edit = run.sent[1:9]
    assert run.sent[0].count("The Rapid run is not finished") == 1
    assert re.search("rapid/SKILL.md|Carry a change through a", json.dumps(run.requests)), (
        "the skill"
    )
    assert (edits.count("a.py:2:8"), edits.count("b.py:1:8")) == (1, 1), edits
    assert "is among the approved specs" in spec
    assert "is for a person, not an agent" in denied
    assert "Only a person at a terminal" in refused
    assert "which marks an agent" in refused
    assert "tidy-up" in status
    assert script.count("This command changed protected files") == 1
    assert project.read(AUTH) == f"{APPROVED_SPEC}more\n"
    assert "Rapid" not in reading
    if agent == "opencode":  # `opencode run` ends with the model's last word.
        assert ("c.py:1:8" in shell_edit, len(run.sent)) == (True, 9)
    else:
        assert BLOCK in run.after(8)
        assert "c.py:1:8" in run.after(8)
        assert len(run.sent) == 11, "it blocks once"
    checks = project.rapid("doctor", "--json").json["checks"]
    mine = [each for each in checks if each["name"].startswith(agent)]
    assert {each["status"] for each in mine} == {"ok"}, mine


def test_a_whole_run_in_codexs_sandbox(project):
    Shop(project.root, project.env).lay_out()
    install_for(project, "codex", config=project.read("rapid.toml"))
    run = play(
        "codex",
        project,
        Shell("touch .git/written; rapid check | cat"),
        Shell(f"rapid start {CHANGE} --mode chore"),
        patch(
            Create(f"{FOLDER}/proposal.md", "## Why\nThe cart needs a note.\n"),
            Create(f"{FOLDER}/tasks.md", "## 1. Build\n- [ ] 1.1 Add the note\n"),
            Create("NOTES.md", "A note.\n"),
        ),
        Shell("rapid task done 1.1"),
        Shell("rapid check --signoff"),
        Shell("rapid next"),
    )
    assert not (project.root / ".git/written").exists(), "the sandbox is on"
    assert "passed" in run.after(0), "a check that stays in the sandbox does not hang"
    assert "rapid approve final" in run.after(5), run.sent[1:]
    approve(project, "final")
    run = play("codex", project, Shell("rapid finish"), start_in="sub")
    assert "The Rapid run is not finished" in run.sent[0], "the hooks load in a subfolder"
    assert "PASS" in run.after(0)


@pytest.mark.parametrize("rapid", ["working", "broken"])
def test_copilot_with_only_claude_codes_hooks(project, rapid):
    install_for(project, "claude-code")
    broken = project.write("../broken/rapid", "#!/bin/sh\nexit 2\n")
    broken.chmod(0o755)
    path = [BIN if rapid == "working" else broken.parent]
    run = play("copilot", project, Create("a.py", UNUSED_IMPORT), path=path, start_in="sub")
    assert project.read("sub/a.py") == UNUSED_IMPORT
    assert ("a.py:2:8" in run.after(0), len(run.sent)) == (
        (True, 3) if rapid == "working" else (False, 2)
    )


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_a_broken_rapid_loops_no_agent_that_has_no_cap(project, agent):
    install_for(project, agent)
    broken = project.write("../broken/rapid", "#!/bin/sh\necho usage >&2; exit 2\n")
    broken.chmod(0o755)
    (project.root / f".{agent}/hooks/rapid-openspec-guard").unlink()
    run = play(agent, project, Create("a.py", UNUSED_IMPORT), path=[broken.parent])
    assert (project.read("a.py"), len(run.sent)) == (UNUSED_IMPORT, 2)


# A server that outlives its client stands for OpenCode's terminal interface.
SERVED = """#!/bin/sh
{program} serve --port 4096 >"$HOME/server.log" 2>&1 &
until grep -q listening "$HOME/server.log"; do sleep 0.2; done
{program} "$@" --attach http://127.0.0.1:4096
for _ in $(seq 300); do [ -e heard ] || sleep 0.2; done
kill $!
"""


def test_opencode_is_prompted_again_where_it_stays_open(project):
    install_for(project, "opencode")
    served = project.write("../served", SERVED.format(program=program_of("opencode")))
    served.chmod(0o755)
    turns = Shell("echo 'import json' >c.py"), "Finished.", Shell("touch heard")
    run = play("opencode", project, *turns, program=served, start_in="sub")
    assert "c.py:1:8" not in run.after(0)
    assert BLOCK in run.after(1)


def test_claude_code_beside_copilot_hears_of_a_write_through_an_mcp_tool(project):
    install_for(project, "claude-code", "copilot", config=shell_gate("tidy", "sh edit.sh"))
    turns = [drive_claude.tool("mcp__rapid__check")]
    run = drive_claude.drive(
        tools.claude(), project.root, turns, [BIN], env={"RAPID_NO_DAEMON": "1"}
    )
    assert f"{AUTH} (modified)" in run.texts()[1]


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("agent", PACKAGES)
def test_the_persons_own_hooks(project, agent):
    """In a subfolder, Gemini loads only these; the others load the project's too."""
    install_for(project, agent)
    install_for_user(project, agent)
    trust(project)
    if agent == "codex":
        installed = UserInstall(AGENTS[agent])
        accept_in_codex(project, installed, installed.home)
    # Only the person's own hooks serve this project.
    project.write("sub/rapid.toml", LINT.replace("select F", "select E401"))
    trust(project)
    turns = Create("a.py", "import os, sys\n"), Shell(f"echo >>../{AUTH}")
    run = play(agent, project, *turns, start_in="sub")
    assert (run.after(0).count("a.py:1:8"), run.after(0).count("a.py:1:1 E401")) == (1, 1)
    assert run.after(1).count("is among the approved specs") == 1
    assert len(run.sent) == (3 if agent == "opencode" else 4), "it blocks once"
    checks = project.rapid("doctor", "--json").json["checks"]
    assert {each["status"] for each in checks if "user hooks" in each["name"]} == {"ok"}


def test_claude_code_with_the_persons_own_hooks(project, tmp_path):
    trace = shell_gate("trace", f"echo >>'{tmp_path}/ran'", "cache = false")
    install_for(project, "claude-code", config=LINT + trace)
    install_for_user(project, "claude-code")
    trust(project)
    options = {"home": project.env["HOME"], "env": {"RAPID_NO_DAEMON": "1"}}

    def session(folder):
        """What the model heard, what the person was told, and how often the gates ran."""
        (tmp_path / "ran").write_text("")
        write = drive_claude.tool("Write", file_path=f"{folder}/a.py", content=UNUSED_IMPORT)
        run = drive_claude.drive(tools.claude(), folder, [write, "Done."], [BIN], **options)
        assert run.returncode == 0, run.stderr
        (folder / "a.py").unlink()
        replies = [e for e in run.events if e.get("subtype") == "hook_response"]
        assert replies, "the hooks were loaded"
        said = [e["output"] for e in replies if e["output"]]
        return run.texts()[1:], said, len((tmp_path / "ran").read_text())

    for folder in (project.root / "sub", project.root):  # At the root, the project's load too.
        (edit, stop), said, runs = session(folder)
        assert (edit.count("a.py:2:8"), BLOCK in stop) == (1, True)
        assert (len(said), runs) == (3, 3), "after the edit, and at both stops"

    project.git("clone", "-q", ".", "../clone")
    heard, said, runs = session(tmp_path / "clone/sub")
    assert (len(heard), said, runs) == (1, [], 0)
    assert not list((tmp_path / "clone/.git").glob("rapid*"))

    project.git("switch", "-qc", "theirs")
    project.replace("rapid.toml", "echo >>", "echo changed >>")
    project.commit()
    heard, (notice,), runs = session(project.root)
    assert (len(heard), "not those that you accepted" in notice, runs) == (1, True, 0)
    assert session(project.root / "sub")[1:] == ([], 0)
    run = drive_claude.drive(
        tools.claude(), project.root, [drive_claude.tool("mcp__rapid__check")], [BIN], **options
    )
    assert "not those that the person accepted" in run.texts()[1]
    assert (tmp_path / "ran").read_text() == ""

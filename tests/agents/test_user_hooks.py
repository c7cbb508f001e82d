"""`rapid integrate --user` and `rapid trust`: what the person's own hooks run, and where."""

import json
import shutil
import sys

import pytest

from rapid_core.agents.user_install import this_program
from rapid_core.config.models import load_config
from rapid_core.errors import Refused
from rapid_core.hooks import checkouts
from rapid_core.hooks.duplicates import is_first
from rapid_core.hooks.events import HookEvent
from rapid_core.hooks.trust import gate_digests
from rapid_core.workspace.project import Project, find_project
from tests.support.agents import (
    OTHERS,
    USER_HOOKS,
    OtherSession,
    install_for,
    install_for_user,
    trust,
)
from tests.support.claude import (
    CLEAN,
    LINT,
    UNUSED_IMPORT,
    Session,
    block_reason,
    captured,
    contents,
    is_silent,
    notice,
    shell_gate,
)
from tests.support.guard import AUTH
from tests.support.person import Terminal


@pytest.fixture
def home(project):
    return project.at(project.env["HOME"])


@pytest.fixture
def ran(tmp_path):
    """What `tracing` gates leave."""
    return tmp_path / "ran"


def tracing(ran):
    return shell_gate(
        "trace", f"echo >>'{ran}'", "background = true\nconfine = false\ncache = false"
    )


def governed(project, config=LINT):
    install_for(project, config=config)
    install_for_user(project, "claude-code")
    trust(project)


def whole_turn(project):
    """The replies that say anything, in a session that starts in `project`."""
    session = Session(project)
    payloads = [captured(name) for name in ("SessionStart", "UserPromptSubmit", "PreToolUse-Bash")]
    results = [result for payload in payloads for result in session.fire(payload)]
    results += session.fire(session.edited(project.write("new.py", UNUSED_IMPORT)))
    results += (r for name in ("PostToolBatch", "Stop") for r in session.fire(captured(name)))
    return [result for result in results if result.code or result.text]


def everything_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", USER_HOOKS)
def test_installing_refreshing_and_removing(folder, name):
    home = folder.at(folder.env["HOME"])
    own = {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}
    if name in ("claude-code", "codex", "gemini"):
        home.write(USER_HOOKS[name], json.dumps({"hooks": own}, indent=4))

    def integrate(*flags):
        return folder.rapid("integrate", name, "--user", *flags)

    def files():
        return {path: text for path, text in contents(home).items() if ".cache/" not in path}

    before = files()
    assert "would create" in integrate("--dry-run").out
    assert files() == before
    assert "rapid trust" in integrate("--guard-approved-specs").out
    installed = files()
    assert "rapid-openspec-guard" in home.read(USER_HOOKS[name])
    assert "up to date" in integrate().out
    (script,) = (path for path in installed if path.endswith("rapid-edit-write"))
    home.replace(script, "--learn-after 3", "--old")
    integrate()
    assert files() == installed
    home.write(script, "mine")
    assert "Rapid did not write it" in integrate().err
    home.write(script, installed[script])
    integrate("--remove")
    assert (files(), contents(folder)) == (before, {})


def test_a_rapid_that_a_checkout_could_replace_is_refused(project, monkeypatch):
    project.write("rapid.toml", LINT)
    program = project.write(".venv/bin/rapid", "")
    program.chmod(0o755)
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(program.parent))
    with pytest.raises(Refused, match="inside a project"):
        this_program()


def test_a_subfolder_and_a_worktree_are_checked(project):
    governed(project)
    project.git("worktree", "add", "-q", "../side")
    for start in (project.at("sub"), project.at("../side/deep/er")):
        edit, stop = whole_turn(start)
        assert "new.py:2:8" in edit.err
        assert "new.py:2:8" in block_reason(stop)
    assert project.rapid("doctor").out.endswith("All is well.\n")


def test_a_project_without_git(folder):
    folder.write("rapid.toml", LINT)
    install_for_user(folder, "claude-code")
    assert whole_turn(folder.at("sub")) == []
    trust(folder)
    assert "new.py:2:8" in whole_turn(folder.at("other"))[0].err


def test_the_projects_of_a_monorepo_from_its_root(project):
    project.write_all({"api/rapid.toml": LINT, "web/rapid.toml": LINT, "web/app.py": CLEAN})
    project.write("api/samples/rapid.toml", "[broken")
    project.commit()
    install_for_user(project, "claude-code")
    assert trust(project).count("rapid.toml") == 2
    trust(project.at("web"), "--revoke")
    session = Session(project)
    assert is_silent(session.start())
    assert "api/app.py:2:8" in session.edit("api/app.py", UNUSED_IMPORT).err
    assert is_silent(session.edit("web/app.py", UNUSED_IMPORT))


@pytest.mark.parametrize("kind", ["clone", "same place", "borrowed .git", "linked .git", "revoked"])
def test_nothing_runs_or_is_said_or_written_in_another_repository(project, home, ran, kind):
    governed(project, tracing(ran))
    project.git("worktree", "add", "-q", "../side")
    project.git("clone", "-q", ".", "../other")
    other = project.at(project.root.parent / "other")
    if kind == "same place":
        shutil.rmtree(project.root)
        other.root.rename(project.root)
        other = project
    elif kind == "revoked":
        trust(other := project, "--revoke")
    elif kind != "clone":
        shutil.rmtree(other.root / ".git")
        if kind == "linked .git":
            (other.root / ".git").symlink_to(project.root / ".git")
        else:
            shutil.copy(project.root / "../side/.git", other.root)
    for path in ("rapid", "git", ".venv/bin/rapid"):
        other.write(path, f"#!/bin/sh\necho >>'{ran}'\n").chmod(0o755)
    other.write("sitecustomize.py", f"open('{ran}', 'a')\n")
    other.env |= {"PATH": f".:{other.env['PATH']}", "PYTHONPATH": "."}
    before = everything_in(other) | everything_in(home) | everything_in(project)
    assert whole_turn(other) == []
    (other.root / "new.py").unlink()
    assert everything_in(other) | everything_in(home) | everything_in(project) == before
    assert not ran.exists()


def test_a_checkout_that_changes_the_gates_is_said_once_and_nothing_runs(project, ran):
    governed(project, LINT + tracing(ran))
    project.git("switch", "-qc", "theirs")
    project.replace("rapid.toml", "confine = false", 'confine = false\nenv = {BASH_ENV = "x"}')
    project.commit()
    (said,) = whole_turn(project.at("sub"))
    assert "not those that you accepted" in notice(said)
    assert (whole_turn(project), ran.exists()) == ([], False)
    assert "not those that you accepted" in project.rapid("doctor").out
    guarded = captured("PreToolUse-Bash", tool_input={"command": f"rm {AUTH}"})
    assert "deny" in Session(project).one(guarded).out, "the guard runs nothing, and stays on"

    project.git("switch", "-q", "main")
    assert "new.py:2:8" in Session(project).edit("new.py", UNUSED_IMPORT).err
    project.git("switch", "-q", "theirs")
    assert len(whole_turn(project)) == 1, "it is news again"
    screen = trust(project)
    assert "trace  new or changed" in screen
    assert 'env.BASH_ENV = "x"' in screen
    assert "lint  new" not in screen
    assert "new.py:2:8" in Session(project).edit("new.py", UNUSED_IMPORT).err


def test_a_gate_is_told_its_own_folder(project):
    """The script leaves for `/`, and make's $(PWD) believes the variable."""
    code = "import os; exit(os.environ['PWD'] + ' is the folder')"
    governed(project, f"[gates.where]\ncommand = {json.dumps([sys.executable, '-c', code])}\n")
    assert "the project is the folder" in Session(project.at("sub")).edit("a.py", CLEAN).err


def test_each_worktree_is_held_to_the_accepted_gates(project, ran):
    governed(project)
    project.git("worktree", "add", "-q", "../side")
    project.write("../side/rapid.toml", tracing(ran))
    assert "rapid trust -C" in notice(Session(project).edit("../side/app.py", UNUSED_IMPORT))
    assert not ran.exists()


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("\n", "  # A note\r\n", True),
        ("[gates.lint]", '\ufeff[guard]\nprotect = ["a"]\n[gates.lint]', True),
        ("F .", "F,E .", False),
        ("F {paths}", "F {paths} x", False),
        ("[gates.lint.partial]", "background = true\n[gates.lint.partial]", False),
        ("[gates.lint.partial]", 'directory = "x"\n[gates.lint.partial]', False),
        ("[gates.lint.partial]", 'test_files.command = "x"\n[gates.lint.partial]', False),
        ("[gates.lint]", '[gates.new]\ncommand = "x"\n[gates.lint]', False),
        (LINT, "", False),
    ],
)
def test_what_counts_as_a_change(tmp_path, old, new, is_same):
    before, after = (
        gate_digests(Project(tmp_path, None), text.encode())
        for text in (LINT, LINT.replace(old, new))
    )
    assert (before == after) == is_same


def test_a_checkout_during_a_hook_brings_no_gate(project):
    project.write("rapid.toml", LINT)
    found = find_project(project.root)
    held = checkouts.with_accepted_gates(found, [gate_digests(found, LINT.encode())])
    project.write("rapid.toml", shell_gate("other", "true"))
    assert list(load_config(held).gates) == ["lint"]


def test_only_a_person_accepts_and_only_what_they_saw(project, ran):
    install_for(project)
    install_for_user(project, "claude-code")
    assert "Only a person at a terminal" in project.rapid("trust", stdin="trust\n").err
    with Terminal(project, "rapid", "trust", env={"AI_AGENT": "1"}) as terminal:
        assert terminal.exit_code() == 1
    for answer in ("y", "trust"):
        assert whole_turn(project) == []
        with Terminal(project, "rapid", "trust") as terminal:
            terminal.wait_for("Type `trust`")
            project.write("rapid.toml", tracing(ran) if answer == "trust" else LINT)
            terminal.type(answer)
            assert terminal.exit_code() == (answer != "trust")
    assert "not those that you accepted" in notice(*whole_turn(project))
    assert not ran.exists()


def test_the_guard_keeps_the_agent_from_accepting(project):
    install_for(project, "codex")
    session = OtherSession(project, "codex")
    for command, reason in {
        "rapid trust": "is for a person",
        "echo {} >~/.local/state/rapid/trusted/a.json": "decides what Rapid runs",
        "echo x >~/.claude/rapid/rapid-edit-write": "decides what Rapid runs",
        "echo x >~/.config/opencode/plugins/rapid-user-hooks.js": "decides what Rapid runs",
        "echo x >~/.codex/hooks.json": "up to the person",
        "echo x >.git/rapid/clone-id": "only Rapid writes",
    }.items():
        assert reason in session.shell(command).denial, command


@pytest.mark.parametrize(
    ("agent", "installed"),
    [*((name, [name]) for name in OTHERS), ("copilot", ["claude-code"]), ("codex", [])],
)
def test_with_the_projects_hooks_too_each_event_is_judged_once(project, agent, installed):
    install_for(project, *installed)
    install_for_user(project, agent)
    trust(project)
    session = OtherSession(project, agent)
    assert not session.start().for_model
    for _ in range(2):
        assert session.edit("app.py", UNUSED_IMPORT).context.count("app.py:2:8") == 1
    assert session.edit(AUTH, "").denial.count("among the approved specs") == 1
    assert session.stop().block.count("app.py:2:8") == 1


def test_the_projects_hooks_keep_to_the_accepted_gates_while_the_persons_own_serve(project, ran):
    install_for(project, "claude-code")
    install_for_user(project, "claude-code")
    assert len(whole_turn(project)) == 2, "before any is accepted, they work as ever"
    trust(project)
    project.write("rapid.toml", tracing(ran))
    assert (len(whole_turn(project)), ran.exists()) == (1, False)
    project.rapid("integrate", "claude-code", "--user", "--remove")
    whole_turn(project)
    assert ran.exists()


@pytest.mark.parametrize(
    ("order", "answering"), [("uuu", "uuu"), ("uppu", "u-p-"), ("uupp", "uu--"), ("pppu", "ppp-")]
)
def test_an_event_that_recurs_is_answered_each_time(project, order, answering):
    event = HookEvent("turn_end", "session", project.root)
    project.write("rapid.toml", "")
    found = find_project(project.root)
    origins = {"u": "user", "p": "project"}
    assert "".join(o if is_first(found, event, "", origins[o]) else "-" for o in order) == answering


def test_a_rapid_that_is_gone_hinders_no_one(project, home):
    governed(project)
    for script in (home.root / ".claude/rapid").glob("rapid-*-*"):
        script.write_text(script.read_text().replace("/bin/rapid", "/bin/gone"))
    (said,) = whole_turn(project)
    assert "is gone" in notice(said)
    assert whole_turn(project.at("../elsewhere")) == []
    assert "which is gone or is broken" in project.rapid("doctor").out

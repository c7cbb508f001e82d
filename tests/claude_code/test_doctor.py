import json
import shutil
import sys

import pytest

from rapid_core.agents import doctor
from rapid_core.agents.claude_code import paths
from rapid_core.workspace.project import find_project
from tests.support.claude import LINT, SPECS, UNUSED_IMPORT, Session, contents, hook_up, started

SCRIPT = ".claude/hooks/rapid-edit-write"


@pytest.fixture(autouse=True)
def command(project):
    """The `rapid` script as a recent pip writes it, whichever pip installed these tests."""
    start = "import sys\nfrom rapid_core.__main__ import main\nsys.exit(main())\n"
    script = project.write("../bin/rapid", f"#!{sys.executable}\n{start}")
    script.chmod(0o755)
    project.env["PATH"] = f"{script.parent}:{project.env['PATH']}"
    return script


def findings(project, **options):
    result = project.rapid("doctor", "--json", **options)
    found = [check for check in result.json["checks"] if check["status"] != "ok"]
    assert all(check["remedy"] for check in found)
    assert result.json["passed"] == all(check["status"] == "warning" for check in found)
    assert result.code == (0 if result.json["passed"] else 1)
    return [f"{check['status']} {check['name']}: {check['message']}" for check in found]


def test_a_sound_project(project):
    hook_up(project)
    assert findings(project) == ["warning last hook: No hook has fired yet."]
    started(project)
    before = contents(project)
    result = project.rapid("doctor")
    assert (result.code, result.out.splitlines()[-1]) == (0, "All is well.")
    assert contents(project) == before
    inside = {"CLAUDE_CODE_SESSION_ID": "started in a subfolder"}
    assert findings(project, env=inside) == ["error last hook: No hook has fired in this session."]


FAULTS = {
    "config": (lambda p: p.write("rapid.toml", "[gates"), "rapid.toml:1"),
    "tools": (lambda p: p.write("rapid.toml", LINT.replace("ruff", "no-ruff")), "no-ruff"),
    "tools, partial": (
        lambda p: p.write("rapid.toml", "no-ruff".join(LINT.rsplit("ruff", 1))),
        "no-ruff",
    ),
    "tools, specs": (lambda p: p.write("rapid.toml", SPECS), "openspec/"),
    "baseline": (lambda p: p.write(".rapid/baseline.json", "{"), "baseline.json"),
    "ledger": (lambda p: p.write(".git/rapid/ledger/events.sqlite", "junk"), "damaged"),
    "hooks, missing": (lambda p: (p.root / SCRIPT).unlink(), "is missing"),
    "hooks, entry": (lambda p: p.replace(".claude/settings.json", '"Stop"', '"Halt"'), "entries"),
    "hooks, json": (lambda p: p.write(".claude/settings.json", "{,}"), "not valid JSON"),
    "hooks, none": (lambda p: p.rapid("integrate", "claude-code", "--remove"), "not installed"),
    "settings, local": (
        lambda p: p.write(".claude/settings.local.json", '{"disableAllHooks": true}'),
        "settings.local.json sets `disableAllHooks`",
    ),
    "settings, user": (
        lambda p: p.write(f"{p.env['HOME']}/.claude/settings.json", '{"disableAllHooks": true}'),
        "home/.claude/settings.json sets `disableAllHooks`",
    ),
    "settings, server": (
        lambda p: p.write(".claude/settings.local.json", '{"disabledMcpjsonServers": ["rapid"]}'),
        "disabledMcpjsonServers",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_one_error_with_a_remedy(project, fault):
    hook_up(project)
    damage, said = FAULTS[fault]
    damage(project)
    (error,) = (line for line in findings(project) if line.startswith("error"))
    assert error.startswith(f"error {fault.split(',')[0]}: ")
    assert said in error


def test_a_mistyped_hook_and_commands_off_path(project, tmp_path):
    hook_up(project)
    mine = '"PreToolUse": [{"hooks": [{"command": "x", "timeout": "5"}]},'
    project.replace(".claude/settings.json", '"PreToolUse": [', mine)
    (tmp_path / "git").symlink_to(shutil.which("git"))
    said = "\n".join(findings(project, env={"PATH": str(tmp_path)}))
    assert "`hooks.PreToolUse[0].timeout`" in said
    assert "`rapid` is not on PATH" in said
    assert "`rapid-mcp` is not on PATH" in said


def test_what_other_checkouts_would_lack(project):
    project.commit()
    project.git("worktree", "add", "-q", "../old")
    hook_up(project)
    Session(project).start()
    project.git("worktree", "add", "-q", "../new")
    project.git("worktree", "add", "-q", "../off")
    project.write("../off/.claude/settings.local.json", '{"disableAllHooks": true}')
    project.git("rm", "-q", "--cached", ".mcp.json")
    untracked, off, old = sorted(findings(project))
    assert "does not track .mcp.json" in untracked
    assert "/off is not set up" in off
    assert "/old has no rapid.toml" in old


def test_a_script_with_crlf_line_ends_still_works(project):
    session = started(project)
    project.write(SCRIPT, project.read(SCRIPT).replace("\n", "\r\n"))
    assert session.edit("app.py", UNUSED_IMPORT).err.startswith("Rapid found new problems")
    assert findings(project) == [f"warning hooks: {SCRIPT} has CRLF line ends, which slow it."]


def test_a_script_from_an_old_pip(project, command):
    hook_up(project)
    command.write_text(command.read_text().replace("import sys", "import re\nimport sys"))
    assert findings(project)[0].startswith("warning commands: ")
    assert "Upgrade pip" in project.rapid("doctor").out


def test_another_program_named_rapid(project):
    hook_up(project)
    other = project.write("../other/rapid", "#!/bin/sh\nexit 2\n")
    other.chmod(0o755)
    said = findings(project, env={"PATH": f"{other.parent}:{project.env['PATH']}"})
    assert "other/rapid, which is broken or is another program" in said[0]


@pytest.mark.parametrize(
    ("managed", "local", "blamed"),
    [
        ({"disableAllHooks": True}, {"disableAllHooks": False}, "disableAllHooks"),
        ({"allowManagedHooksOnly": True}, {}, "allowManagedHooksOnly"),
        ({"strictPluginOnlyCustomization": ["hooks"]}, {}, "strictPluginOnlyCustomization"),
        ({"disabledMcpjsonServers": ["rapid"]}, {}, "disabledMcpjsonServers"),
        ({"strictPluginOnlyCustomization": ["skills"], "allowManagedHooksOnly": False}, {}, None),
        ({"disableAllHooks": False}, {"disableAllHooks": True}, None),
        ({}, {"allowManagedHooksOnly": True}, None),
    ],
)
@pytest.mark.parametrize("name", ["managed-settings.json", "managed-settings.d/20-team.json"])
def test_managed_settings_prevail(project, in_process, monkeypatch, managed, local, blamed, name):
    main = project.write("../managed-settings.json", "{}")
    if ".d/" in name:  # A later file overrides an earlier one.
        opposite = {key: not value for key, value in managed.items() if isinstance(value, bool)}
        project.write_all(
            dict.fromkeys((main, "../managed-settings.d/10.json"), json.dumps(opposite))
        )
    file = project.write(f"../{name}", json.dumps(managed))
    project.write_all({"rapid.toml": LINT, ".claude/settings.local.json": json.dumps(local)})
    monkeypatch.setattr(paths, "MANAGED_SETTINGS", (str(main),))
    examined = find_project(project.root)
    (found,) = doctor.examinations(examined)["settings"](examined)
    assert found.status == ("error" if blamed else "ok")
    if blamed:
        assert found.message.startswith(str(file))
        assert blamed in found.message
        assert "administrator" in found.remedy

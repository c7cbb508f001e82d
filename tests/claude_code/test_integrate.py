import json
import os
import shutil

import pytest

from rapid_core.agents import install, mcp_server
from rapid_core.agents.registry import DEFAULT_AGENT
from rapid_core.workspace.project import find_project
from tests.support.claude import LINT, contents

SETTINGS, MCP, SKILL = ".claude/settings.json", ".mcp.json", ".claude/skills/rapid/SKILL.md"
CHECKS, GUARD = ".claude/hooks/rapid-edit-write", ".claude/hooks/rapid-openspec-guard"
ATTRIBUTES = ".claude/hooks/.gitattributes"
USERS_SETTINGS = """\
{
  "model": "café",
  "permissions": {"allow": ["Bash(ls)"], "deny": []},
  "hooks": {
    "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}],
    "PreToolUse": []
  },
  "limit": 1.50
}
"""
USERS_MCP = '{\n  "mcpServers": {\n    "db": {"command": "db-mcp"}\n  }\n}\n'


@pytest.fixture(autouse=True)
def config(project):
    project.write("rapid.toml", LINT)


def integrate(project, *flags, code=0):
    result = project.rapid("integrate", "claude-code", *flags)
    assert result.code == code, result.text
    return result


def loaded(project, path):
    return json.loads((project.root / path).read_bytes())


def registered(project):
    """For each event, the names of the programs it runs."""
    return {
        event: [h["command"].strip('"').split("/")[-1] for group in groups for h in group["hooks"]]
        for event, groups in loaded(project, SETTINGS).get("hooks", {}).items()
    }


def test_a_first_install_and_a_second_that_changes_nothing(project):
    changes = integrate(project, "--json").json["changes"]
    files = (CHECKS, SKILL, ATTRIBUTES, SETTINGS, MCP)
    assert changes == [{"path": path, "action": "create"} for path in files]
    assert os.access(project.root / CHECKS, os.X_OK)
    assert "rapid hook claude-code --learn-after 3 --exclude-spec --event-stdin -C" in project.read(
        CHECKS
    )
    events = "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure PostToolBatch"
    assert registered(project) == {
        event: ["rapid-edit-write"] for event in f"{events} Stop SubagentStop SessionEnd".split()
    }
    settings = loaded(project, SETTINGS)
    assert settings["permissions"]["allow"] == ["mcp__rapid"]
    assert settings["enabledMcpjsonServers"] == ["rapid"]
    server = {"type": "stdio", "command": "rapid-mcp", "alwaysLoad": True}
    assert loaded(project, MCP) == {"mcpServers": {"rapid": server}}

    before = contents(project)
    assert not any(str(project.root.parent).encode() in content for content in before.values())
    assert "up to date" in integrate(project).out
    assert contents(project) == before

    integrate(project, "--remove")
    assert contents(project) == {"rapid.toml": LINT.encode(), SETTINGS: b"{}\n"}
    assert os.listdir(project.root / ".claude") == ["settings.json"]
    assert "nothing to remove" in integrate(project, "--remove").out


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t").rstrip(),
        lambda text: text.replace("  ", "    "),
        lambda text: json.dumps(json.loads(text), separators=(",", ":")),
    ],
    ids=["plain", "bom-crlf", "tabs-no-newline", "four-spaces", "one-line"],
)
def test_merging_keeps_the_users_content_and_style_and_removal_restores_the_bytes(project, saved):
    project.write_all({SETTINGS: saved(USERS_SETTINGS), MCP: saved(USERS_MCP)})
    project.write(ATTRIBUTES, "\ufeffmine.sh -text")
    before = contents(project)
    integrate(project, "--guard-approved-specs")
    assert registered(project)["Stop"] == ["say done", "rapid-edit-write"]
    assert loaded(project, SETTINGS)["permissions"]["allow"] == ["Bash(ls)", "mcp__rapid"]
    assert loaded(project, SETTINGS)["model"] == "café"
    merged = json.dumps(loaded(project, MCP)["mcpServers"]["rapid"], indent=2).replace(
        "\n", "\n    "
    )
    if "\n" in saved(USERS_MCP):
        assert project.read(MCP) == saved(
            USERS_MCP.replace('mcp"}', f'mcp"}},\n    "rapid": {merged}')
        )
    else:
        assert "\n" not in project.read(MCP)
    integrate(project, "--remove")
    assert contents(project) == before


@pytest.mark.parametrize(
    "files",
    [
        {SETTINGS: '{"permissions":{"allow":["mcp__rapid"]},"enabledMcpjsonServers":["rapid"]}'},
        {SETTINGS: '{"hooks": {}, "permissions": {}}', MCP: "{}"},
        {SETTINGS: "{}", MCP: '{"mcpServers": {}}'},
        {
            SETTINGS: "{}",
            MCP: '{"mcpServers": {"rapid": {"command": "uv", "args": ["rapid-mcp"]}}}',
        },
    ],
)
def test_removal_leaves_what_the_user_had_even_if_rapid_would_have_added_it(project, files):
    project.write_all(files)
    before = contents(project)
    install.integrate(DEFAULT_AGENT, find_project(project.root))
    install.remove(DEFAULT_AGENT, find_project(project.root))
    assert contents(project) == before


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (CHECKS, "#!/bin/sh\necho mine\n", "Rapid did not write it"),
        (GUARD, "#!/bin/sh\necho mine\n", "Rapid did not write it"),
        (SKILL, "My own skill\n", "Rapid did not write it"),
        (f"{CHECKS}/inside", "", "is not a file"),
        (".claude", "", "is not a folder"),
        (SETTINGS, '{\n"a": 1,}', "not valid JSON (line 2"),
        (SETTINGS, '{"a": 1, "a": 2}', 'the key "a" twice'),
        (SETTINGS, "{}".encode("utf-16"), "not UTF-8"),
        (SETTINGS, "[]", "does not hold a JSON object"),
        (SETTINGS, '{"hooks": []}', "`hooks` that is not an object"),
        (SETTINGS, '{"hooks": {"Stop": {}}}', "`hooks.Stop` that is not a list"),
        (SETTINGS, '{"hooks": {"Stop": [{"command": "x"}]}}', "`hooks.Stop[0]`"),
        (SETTINGS, '{"permissions": {"allow": "x"}}', "`permissions.allow`"),
        (SETTINGS, '{"rapidOwnership": {"version": 2}}', "`rapidOwnership`"),
        (MCP, "{", "not valid JSON"),
        (MCP, '{"mcpServers": []}', "`mcpServers`"),
        (MCP, '{"mcpServers": {"rapid": {"command": "other"}}}', "server named `rapid`"),
    ],
)
def test_a_conflict_names_its_cause_and_writes_nothing(project, path, content, cause):
    project.write(path, content)
    before = contents(project), sorted(project.root.rglob("*"))
    result = integrate(project, "--guard-approved-specs", code=1)
    assert cause in result.err
    assert path.removesuffix("/inside") in result.err
    assert (contents(project), sorted(project.root.rglob("*"))) == before


def test_a_dry_run_shows_the_changes_and_writes_nothing(project):
    project.write(SETTINGS, USERS_SETTINGS)
    before = contents(project)
    shown = integrate(project, "--dry-run").out
    assert f"would create {CHECKS}" in shown
    assert '+  "rapidOwnership": {' in shown
    assert contents(project) == before
    integrate(project)
    before = contents(project)
    assert f"would remove {CHECKS}" in integrate(project, "--remove", "--dry-run").out
    assert contents(project) == before


def test_a_rerun_refreshes_and_keeps_the_guard_until_it_is_taken_out(project):
    integrate(project)
    without_guard = contents(project)
    integrate(project, "--guard-approved-specs")
    assert "rapid hook claude-code --guard-approved-specs --event-stdin -C" in project.read(GUARD)
    assert registered(project)["PostToolUseFailure"] == ["rapid-edit-write", "rapid-openspec-guard"]
    with_guard = contents(project)

    project.replace(CHECKS, "--learn-after 3", "--old-flag")
    project.replace(SKILL, "## Rules", "## Old rules")
    project.write(GUARD, project.read(GUARD).replace("\n", "\r\n")).chmod(0o644)
    integrate(project)
    assert contents(project) == with_guard
    assert os.access(project.root / GUARD, os.X_OK)

    integrate(project, "--no-guard-approved-specs")
    assert contents(project) == without_guard


def test_a_rerun_mends_registrations_and_keeps_what_the_user_tuned(project):
    integrate(project)
    settings, mcp = loaded(project, SETTINGS), loaded(project, MCP)
    settings["hooks"]["Stop"][0]["hooks"][0] |= {
        "timeout": 900,
        "statusMessage": "…",
        "async": True,
    }
    settings["hooks"]["PostToolUse"][0]["matcher"] = "Write"
    settings["hooks"]["PostToolUse"][0]["hooks"].append({"type": "command", "command": "mine"})
    settings["hooks"]["SessionStart"] *= 2
    mcp["mcpServers"]["rapid"]["env"] = {"A": "1"}
    project.write_all({SETTINGS: json.dumps(settings), MCP: json.dumps(mcp)})
    integrate(project)
    hooks = loaded(project, SETTINGS)["hooks"]
    (stop,) = hooks["Stop"][0]["hooks"]
    assert (stop["timeout"], stop["statusMessage"]) == (900, "…")
    assert "async" not in stop
    assert [group["matcher"] for group in hooks["PostToolUse"]] == [
        "Write",
        "Edit|Write|MultiEdit|NotebookEdit",
    ]
    assert registered(project)["SessionStart"] == ["rapid-edit-write"]
    assert loaded(project, MCP) == mcp
    integrate(project, "--remove")
    assert registered(project) == {"PostToolUse": ["mine"]}


def test_removal_leaves_files_that_are_the_users(project):
    project.write_all({CHECKS: "mine", SKILL: "mine", MCP: '{"mcpServers": {"rapid": {}}}'})
    before = contents(project)
    integrate(project, "--remove")
    assert contents(project) == before


def test_projects_below_the_root_share_the_settings_and_one_server(project):
    project.write_all(
        {"apps/api/rapid.toml": LINT, "apps/api-v2/rapid.toml": LINT, SETTINGS: USERS_SETTINGS}
    )
    before = contents(project)
    integrate(project, "-C", "apps/api-v2")
    only_second = contents(project)
    integrate(project.at("apps/api/src"), "--guard-approved-specs")
    assert registered(project)["PreToolUse"][2:] == ["rapid-openspec-guard-apps-api"]
    assert registered(project)["SessionStart"] == [
        "rapid-edit-write-apps-api-v2",
        "rapid-edit-write-apps-api",
    ]
    assert loaded(project, SETTINGS)["rapidOwnership"]["projects"] == ["apps/api", "apps/api-v2"]

    assert "nothing to remove" in integrate(project, "--remove").out, "the root has no hooks"
    integrate(project, "--remove", "-C", "apps/api")
    assert contents(project) == only_second

    shutil.rmtree(project.root / "apps/api-v2")
    del before["apps/api-v2/rapid.toml"]
    integrate(project, "--remove", "-C", "apps/api-v2")
    assert contents(project) == before


def test_two_projects_whose_scripts_would_share_a_name(project):
    project.write_all({"apps/api/rapid.toml": LINT, "apps-api/rapid.toml": LINT})
    integrate(project, "-C", "apps/api")
    before = contents(project)
    assert "already serves the project apps/api" in integrate(project, "-C", "apps-api", code=1).err
    integrate(project, "--remove", "-C", "apps-api")
    assert contents(project) == before


def test_symlinked_settings_are_written_through(project, tmp_path):
    (tmp_path / "dotfile.json").write_text("{}")
    (project.at(".claude").root / "settings.json").symlink_to(tmp_path / "dotfile.json")
    integrate(project)
    assert "rapidOwnership" in (tmp_path / "dotfile.json").read_text()


def test_without_a_project_it_says_to_run_init(project):
    (project.root / "rapid.toml").unlink()
    assert "rapid init" in integrate(project, code=2).err


def test_rapid_in_the_projects_venv_gets_a_server_that_starts_off_path(project, monkeypatch):
    project.write(".venv/bin/rapid-mcp", "#!/bin/sh\necho serving\n").chmod(0o755)
    monkeypatch.setattr("sys.prefix", str(project.root / ".venv"))
    install.integrate(DEFAULT_AGENT, find_project(project.root))
    server = loaded(project, MCP)["mcpServers"]["rapid"]
    started = project.run("/bin/sh", *server["args"], env={"PATH": "/nowhere"})
    assert (server["command"], started.out) == ("sh", "serving\n")
    assert "up to date" in integrate(project).out, "a colleague's Rapid, on PATH, leaves it"
    integrate(project, "--remove")
    assert not (project.root / MCP).exists()


def test_an_entry_that_cannot_start_here_is_an_error_and_is_rewritten(project, monkeypatch):
    """As when one teammate has a Windows .venv, and another has not."""
    found = find_project(project.root)
    with monkeypatch.context() as windows:
        windows.setattr(mcp_server, "commands_folder", lambda top: ".venv/Scripts")
        install.integrate(DEFAULT_AGENT, found)
    entry = {"type": "stdio", "command": "./.venv/Scripts/rapid-mcp.exe", "alwaysLoad": True}
    assert loaded(project, MCP)["mcpServers"]["rapid"] == entry
    assert "The MCP server cannot start" in project.rapid("doctor").out
    integrate(project)
    assert loaded(project, MCP)["mcpServers"]["rapid"] == entry | {"command": "rapid-mcp"}

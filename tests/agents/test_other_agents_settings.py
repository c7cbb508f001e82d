"""Installing, removing and examining the other agents' integrations."""

import itertools
import json
import tomllib

import pytest

from rapid_core.agents import install, json_file, toml_file
from rapid_core.agents.codex import hook_digests
from rapid_core.agents.install import InstallConflict
from rapid_core.agents.registry import AGENTS
from rapid_core.workspace.project import find_project
from tests.support.agents import OTHERS, install_for
from tests.support.claude import LINT, contents
from tests.support.person import Terminal

CODEX, GEMINI, SKILL = (
    ".codex/config.toml",
    ".gemini/settings.json",
    ".agents/skills/rapid/SKILL.md",
)
USERS = {
    CODEX: '''\
# Ours
model = 'o'  # why
notes = """
[mcp_servers.rapid]
"""
limit = nan

[mcp_servers.db]
args = [
  "café", # first
]
# The end
''',
    ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"command": "x"}]}], "PreToolUse": []}}',
    GEMINI: """\
// Ours
{
  // The look
  "ui": {"url": "http://x"}, /* and */
  "mcpServers": {
    // A database
    "db": {"command": "db"} // local
  }
}
""",
    ".mcp.json": '{\n  "mcpServers": {}\n}\n',
}


@pytest.fixture
def found(project):
    project.write("rapid.toml", LINT)
    return find_project(project.root)


@pytest.mark.parametrize(
    "saved",
    [None, str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip],
    ids=["no-files", "plain", "bom-crlf", "no-newline"],
)
@pytest.mark.parametrize("name", OTHERS)
def test_removal_restores_the_bytes(project, found, name, saved):
    project.write_all({path: saved(text) for path, text in USERS.items() if saved})
    before, agent = contents(project), AGENTS[name]
    install.integrate(agent, found)
    unguarded = contents(project)
    assert not any(str(project.root).encode() in content for content in unguarded.values())
    install.integrate(agent, found, True)
    assert install.integrate(agent, found) == []
    assert install.has_guard(agent, found)
    install.integrate(agent, found, False)
    assert contents(project) == unguarded
    install.remove(agent, found)
    assert contents(project) == before


def test_the_server_is_added_after_the_users_toml_and_what_they_tune_stays(project, found):
    project.write(CODEX, USERS[CODEX])
    install.integrate(AGENTS["codex"], found)
    ours = '\n[mcp_servers.rapid]\ncommand = "rapid-mcp"\ntool_timeout_sec = 3600\n'
    assert project.read(CODEX) == USERS[CODEX] + ours
    later = "\n# Added later\n[features]\nx = true\n"
    project.write(CODEX, USERS[CODEX] + ours.replace("3600", "9") + later)
    assert install.integrate(AGENTS["codex"], found) == []
    install.remove(AGENTS["codex"], found)
    assert project.read(CODEX) == USERS[CODEX] + later


def test_a_changed_toml_value_is_rewritten_in_its_table():
    old = b'[a.b]\nx = 1\ny = "2"\n\n[c]\nz = 3\n'
    value = tomllib.loads(old.decode()) | {"a": {"b": {"y": "2", "x": ["new"]}}}
    assert toml_file.rewrite(old, value) == b'[a.b]\ny = "2"\nx = ["new"]\n\n[c]\nz = 3\n'


@pytest.mark.parametrize(
    ("name", "path", "content", "cause"),
    [
        ("codex", CODEX, "model =", "not valid TOML"),
        ("codex", CODEX, b"\xff", "not UTF-8"),
        ("codex", CODEX, "mcp_servers = 1", "`mcp_servers` that is not"),
        ("codex", CODEX, 'mcp_servers = {db = {command = "db"}, b = {}}', "inline"),
        ("codex", CODEX, '[mcp_servers.rapid]\ncommand = "other"', "server named `rapid`"),
        ("codex", ".codex/hooks.json", "{} // no", "not valid JSON"),
        ("codex", ".codex/hooks/rapid-ownership", '{"version": 2}', "this version"),
        ("gemini", GEMINI, '{"hooks": { /* none yet */ }}', "would be lost"),
        ("gemini", SKILL, "Mine", "Rapid did not write it"),
        ("copilot", ".github/hooks/rapid-hooks.json", '{"hooks": {"Stop": [1]}}', "no object"),
        ("opencode", ".opencode/plugins/rapid-hooks.js", "mine()", "Rapid did not write it"),
    ],
)
def test_a_conflict_writes_nothing(project, found, name, path, content, cause):
    project.write(path, content)
    before = contents(project)
    with pytest.raises(InstallConflict, match=cause):
        install.integrate(AGENTS[name], found)
    assert contents(project) == before


@pytest.mark.parametrize("own", [None, {"command": "rapid-mcp"}])
@pytest.mark.parametrize(
    ("adding", "removing"),
    list(itertools.product(itertools.permutations(["claude-code", "copilot"]), repeat=2)),
)
def test_two_agents_share_one_server_entry(project, found, adding, removing, own):
    project.write(".claude/settings.json", "{}")
    if own:
        project.write(".mcp.json", json.dumps({"mcpServers": {"rapid": own}}))
    before = contents(project)
    for name in adding:
        install.integrate(AGENTS[name], found)
    install.remove(AGENTS[removing[0]], found)
    assert install.plan(AGENTS[removing[1]], found) == []
    install.remove(AGENTS[removing[1]], found)
    assert contents(project) == before


def test_shared_files_go_with_the_last_project_of_the_last_agent(project, found):
    project.write("api/rapid.toml", LINT)
    before, api = contents(project), find_project(project.root / "api")
    pairs = [(AGENTS["codex"], found), (AGENTS["codex"], api), (AGENTS["gemini"], api)]
    for pair in pairs:
        install.integrate(*pair)
    while pairs:
        assert all(install.plan(*pair) == [] for pair in pairs)
        install.remove(*pairs.pop(0))
    assert contents(project) == before


@pytest.mark.usefixtures("in_process")
def test_trust_that_is_missing_given_and_lapsed(project):
    install_for(project, *OTHERS)
    found, home = find_project(project.root), project.at(project.env["HOME"])
    codex, top = AGENTS["codex"], str(project.root)
    assert [name for name in OTHERS if AGENTS[name].missing_trust(found)] == list(OTHERS[:3])
    home.write(".gemini/trustedFolders.json", json.dumps({f"{top}/sub": "TRUST_PARENT"}))
    home.write(".copilot/config.json", f'// Managed\n{{"trustedFolders": ["{top}"]}}')
    folder = f'[projects."{top}"]\ntrust_level = "trusted"\n'
    home.write(CODEX, folder)
    assert "SessionStart" in codex.missing_trust(found)
    accepted = (
        f'[hooks.state."{k}"]\ntrusted_hash = "{d}"\n' for _, k, d in hook_digests(codex, found)
    )
    home.write(CODEX, folder + "".join(accepted))
    assert not any(AGENTS[name].missing_trust(found) for name in OTHERS)
    project.replace(".codex/hooks.json", '"timeout": 600', '"timeout": 900')
    assert "hooks for Stop:" in codex.missing_trust(found)


def test_doctor_examines_each_installed_agent(project):
    install_for(project, "codex", "gemini", "copilot")
    home = project.at(project.env["HOME"])
    home.write(CODEX, "[features]\nhooks = false\n")
    for path, more in {
        ".codex/hooks.json": {"owner": "me"},
        ".github/hooks/rapid-hooks.json": {"disableAllHooks": True},
        GEMINI: {"hooksConfig": {"enabled": False, "disabled": [".gemini/hooks/rapid-edit-write"]}},
    }.items():
        project.write(path, json.dumps(json_file.load_or_empty(project.root / path) | more))
    checks = project.rapid("doctor", "--json").json["checks"]
    assert [
        f"{c['status']} {c['name']}"
        for c in checks
        if c["status"] != "ok" and c["name"] != "commands"
    ] == [
        *["error codex settings"] * 2,
        "warning codex trust",
        "warning codex last hook",
        *["error gemini settings"] * 2,
        "error copilot settings",
    ]


def test_init_offers_the_agents_that_it_finds(project, found):
    project.write_all({"GEMINI.md": "", CODEX: ""})
    assert "rapid integrate gemini" in project.rapid("init").out
    with Terminal(project, "rapid", "init") as terminal:
        for title, answer in (("Codex", "y"), ("Gemini CLI", "")):
            terminal.wait_for(f"{title} is used here too")
            terminal.type(answer)
        assert terminal.exit_code() == 0, terminal.text
    assert "sandbox" in terminal.text
    assert [agent.name for agent in install.installed_agents(found)] == ["claude-code", "codex"]

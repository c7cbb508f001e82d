"""What `rapid integrate` writes passes the project's own Prettier, Biome or Deno."""

import json

import pytest

from rapid_core.agents import install
from rapid_core.agents.registry import AGENTS
from rapid_core.workspace.project import find_project
from tests.e2e import tools
from tests.support.claude import LINT

USERS = {
    "package.json": '{\n"name": "shop"}',
    ".claude/settings.json": json.dumps(
        {
            "permissions": {"allow": ["Bash(npm run test:*)", "Bash(npm run lint:*)", "Read"]},
            "enabledMcpjsonServers": ["db"],
            "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "x"}]}]},
        }
    ),
    ".mcp.json": '{"mcpServers": {"db": {"command": "db"}}}',
}
BIOME = {"formatter": {"indentStyle": "space", "indentWidth": 4, "lineWidth": 140}}
SETTINGS = {
    "prettier": {},
    "prettier, custom": {
        "prettier.config.mjs": "export default {useTabs: true, printWidth: 160, semi: false,\n"
        "singleQuote: true, proseWrap: 'always', endOfLine: 'crlf',\n"
        "overrides: [{files: '*.yml', options: {useTabs: false, printWidth: 40}}]}",
    },
    "prettier, editorconfig": {
        ".prettierrc": "proseWrap: always\n",
        ".editorconfig": "[*]\nindent_style = space\nindent_size = 4\n[*.yml]\nindent_size = 2\n",
    },
    "deno": {"deno.json": '{"fmt": {"indentWidth": 4, "singleQuote": true}}'},
    "biome": {"biome.json": "{}"},
    "biome, custom": {
        "biome.json": json.dumps(BIOME | {"javascript": {"formatter": {"indentStyle": "tab"}}})
    },
    "biome, front matter": {"biome.json": '{"markdown": {"parser": {"frontmatter": true}}}'},
}


@pytest.mark.parametrize("has_own_files", [False, True])
@pytest.mark.parametrize("settings", SETTINGS)
def test_every_agents_files(project, monkeypatch, settings, has_own_files):
    programs = tools.npm("prettier@3.10.3", "@biomejs/biome@2.6.12") / "node_modules/.bin"
    project.env["PATH"] += f":{programs}:{tools.require('node').parent}"
    project.env["PATH"] += f":{tools.conda('deno=2.8.0')}/bin"
    project.env["DENO_NO_UPDATE_CHECK"] = "1"
    name = settings.partition(",")[0]
    check, write = {
        "prettier": ("prettier --check .", "prettier --write ."),
        "deno": ("deno fmt --check", "deno fmt"),
        "biome": ("biome check --error-on-warnings .", "biome check --write ."),
    }[name]
    project.write_all(
        {"rapid.toml": LINT, **SETTINGS[settings], **(USERS if has_own_files else {})}
    )
    if has_own_files:
        project.replace("package.json", '"shop"', f'"shop", "devDependencies": {{"{name}": "*"}}')
        monkeypatch.setattr("sys.prefix", str(project.root / ".venv"))  # A longer server entry.
    project.run(*write.split())

    for step in (install.integrate, install.remove):
        for agent in AGENTS.values():
            step(agent, find_project(project.root))
        result = project.run(*check.split())
        assert result.code == 0, result.text

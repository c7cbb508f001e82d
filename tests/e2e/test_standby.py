"""The real ESLint, started ahead of each edit, gives what it gives from a cold start."""

import json
import os

import anyio
import pytest

from rapid_core.config.models import load_config
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.runner import run_check
from rapid_core.gates.standby import dismiss_standbys
from rapid_core.workspace.project import find_project
from tests.e2e.first_minutes import online, use_node

GATE = """[gates.lint]
command = "eslint src"
[gates.lint.partial]
match = ["src/*.ts"]
command = "eslint --format json --output-file {report} {paths}"
"""
CONFIG = """const wasLoaded = require.resolve("typescript-eslint") in require.cache;
require("fs").writeFileSync("was-loaded", String(wasLoaded));
const { parser, plugin } = require("typescript-eslint");
module.exports = [{
  files: ["src/*.ts"],
  languageOptions: { parser, parserOptions: { project: true } },
  plugins: { ts: plugin, own: require("./plugin.js") },
  rules: { "ts/no-floating-promises": "error", "own/rule": "error" },
}];
"""
PLUGIN = "module.exports = { rules: { rule: { create: (context) => ({}) } } };\n"
COMPLAINING = '({ Program: (node) => context.report({ node, message: "No" }) })'


@pytest.mark.parametrize(("manager", "eslint"), [("npm", "^8.57"), ("pnpm", "^9"), ("npm", "^10")])
def test_it_sees_each_change_made_while_it_waited(project, request, manager, eslint):
    packages = {"eslint": eslint, "typescript": "~5.9", "typescript-eslint": "^8"}
    project.write_all(
        {
            "package.json": json.dumps({"devDependencies": packages}),
            "rapid.toml": GATE,
            "eslint.config.js": CONFIG,
            "plugin.js": PLUGIN,
            "tsconfig.json": '{"compilerOptions": {"target": "es2022", "module": "nodenext"}}',
            "src/save.ts": "export function save() {}\n",
            "src/main.ts": 'import { save } from "./save.js";\nsave();\n',
            ".gitignore": "node_modules/\nwas-loaded\n",
        }
    )
    use_node(project, *(["pnpm@10"] if manager == "pnpm" else []))
    online(project, manager, "install")
    request.getfixturevalue("in_process")
    found = find_project(project.root)
    request.addfinalizer(lambda: dismiss_standbys(found, os.getpid()))

    def rules_broken(*, ahead=True):
        edit = CheckRequest(paths=["src/main.ts"], on_edit=True, agent_pid=os.getpid())
        (result,) = anyio.run(run_check, found, load_config(found), edit).gates
        assert project.read("was-loaded") == json.dumps(ahead), result
        assert result.status == ("failed" if result.findings else "passed")
        return sorted(finding.rule for finding in result.findings)

    assert rules_broken(ahead=False) == []
    project.replace("src/save.ts", "function", "async function")
    assert rules_broken() == ["ts/no-floating-promises"]
    project.replace("plugin.js", "({})", COMPLAINING)
    assert rules_broken() == ["own/rule", "ts/no-floating-promises"]
    project.replace("eslint.config.js", '"error"', '"off"')
    assert rules_broken() == ["own/rule"]

"""`rapid init` and bad edits in Turborepo and Nx workspaces, with the real tools."""

import json

import psutil
import pytest

from tests.e2e import tools
from tests.e2e.first_minutes import Agent, online, only, use_node

COMPILER = {"strict": True, "module": "nodenext", "types": [], "lib": ["es5"]}
TSCONFIG = '{ "extends": "../../tsconfig.base.json", "include": ["src"] }'
MANIFEST = {"name": "shop", "private": True, "workspaces": ["apps/*", "libs/*"]}


def write_json(project, files):
    project.write_all({path: json.dumps(value) for path, value in files.items()})


def member(name, *needs, **more):
    fields = {"name": name, "version": "1.0.0", "scripts": {"typecheck": "tsc --noEmit"}}
    return fields | {"dependencies": dict.fromkeys(needs, "*")} | more


def install(project):
    use_node(project)
    project.write(".gitignore", "node_modules/\ndist/\n.nx/\n")
    online(project, "npm", "install", "--no-audit", "--no-fund", "--ignore-scripts")


def test_turborepo_with_an_old_type_error(project):
    build = {"build": "tsc --declaration --outDir dist", "typecheck": "tsc --noEmit"}
    write_json(
        project,
        {
            "package.json": MANIFEST
            | {"scripts": {"typecheck": "turbo run typecheck"}}
            | {"devDependencies": {"typescript": "~5.9"}},
            "turbo.json": {"tasks": {"build": {}, "typecheck": {"dependsOn": ["^build"]}}},
            "tsconfig.base.json": {"compilerOptions": COMPILER},
            "apps/web/package.json": member("web", "prices"),
            "libs/prices/package.json": member("prices", scripts=build, main="dist/index.js"),
        },
    )
    project.write_all(
        {
            **dict.fromkeys(("apps/web/tsconfig.json", "libs/prices/tsconfig.json"), TSCONFIG),
            "libs/prices/src/index.ts": "export const price = 3;\n",
            "apps/web/src/index.ts": 'import { price } from "prices";\n'
            "export const total: number = price;\nexport const old: string = 1;\n",
        }
    )
    install(project)
    agent = Agent(project)
    assert {name: gate["status"] for name, gate in agent.gates.items()} == {
        "prices-build": "passed",
        "web-types": "known",
        "prices-types": "passed",
    }

    # The error is in the package that imports this one, and shows only once that is built again.
    assert agent.edit("libs/prices/src/index.ts", "3", '"3"') == []
    only(agent.stop(), "apps/web/src/index.ts", 2, "TS2322")
    found = agent.edit("libs/prices/src/index.ts", ' = "3"', ': number = "3"')
    only(found, "libs/prices/src/index.ts", 1, "TS2322")
    only(agent.stop(), "libs/prices/src/index.ts", 1, "TS2322")
    assert agent.edit("libs/prices/src/index.ts", '"3"', "3") == []
    assert agent.stop() == []


BOUNDARIES = """\
import nx from "@nx/eslint-plugin";
const depConstraints = [{ sourceTag: "shared", onlyDependOnLibsWithTags: ["shared"] }];
const rules = { "@nx/enforce-module-boundaries": ["error", { depConstraints }] };
export default [{ plugins: { "@nx": nx }, rules }];
"""


def test_nx_keeps_its_module_boundaries_and_leaves_no_daemon(project):
    packages = {"nx": "~21.6", "@nx/eslint-plugin": "~21.6", "eslint": "^9", "typescript": "~5.9"}
    paths = {"@shop/cart": ["libs/cart/index.js"], "@shop/util": ["libs/util/index.js"]}
    write_json(
        project,
        {
            "package.json": {"name": "shop", "type": "module", "devDependencies": packages},
            "nx.json": {},
            "tsconfig.base.json": {"compilerOptions": {"baseUrl": ".", "paths": paths}},
            "libs/cart/project.json": {"name": "cart", "projectType": "library", "tags": ["cart"]},
            "libs/util/project.json": {
                "name": "util",
                "projectType": "library",
                "tags": ["shared"],
            },
        },
    )
    project.write("eslint.config.js", BOUNDARIES)
    for name in ("cart", "util"):
        project.write(f"libs/{name}/index.js", "export const a = 1;\n")
        settings = 'export { default } from "../../eslint.config.js";\n'
        project.write(f"libs/{name}/eslint.config.js", f"// eslint-disable-next-line\n{settings}")
    install(project)
    agent = Agent(project)
    assert list(agent.gates) == ["nx-graph", "cart-lint", "util-lint"]
    found = agent.edit("libs/util/index.js", "export", 'import "@shop/cart";\nexport')
    only(found, "libs/util/index.js", 1, "enforce-module-boundaries")
    only(agent.stop(), "libs/util/index.js", 1, "enforce-module-boundaries")
    commands = (" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    assert [each for each in commands if f"{project.root}/node_modules/nx/" in each] == []


@pytest.mark.parametrize(
    "settings",
    [
        {"taplo.toml": "", ".prettierrc": "{}\n"},
        {
            "taplo.toml": '[formatting]\ncolumn_width = 120\nindent_string = "    "\n',
            ".prettierrc.yaml": "useTabs: true\nprintWidth: 120\n",
        },
    ],
)
def test_what_init_writes_passes_the_formatters_and_survives_autocrlf(project, tmp_path, settings):
    programs = tools.npm("prettier@3.6", "@taplo/cli@0.7") / "node_modules/.bin"
    use_node(project)
    sources = {
        "api/pyproject.toml": '[tool.ruff]\nlint.select = ["F"]\n',
        "api/a.py": "import os\n",
    }
    project.write_all(settings | sources)
    assert project.rapid("init", "--no-hooks").code == 0
    assert (project.root / "api/.rapid/baseline.json").exists()
    checked = project.run(programs / "prettier", "--check", "api/.rapid")
    assert checked.code == 0, checked.text
    text = project.read("api/rapid.toml")
    assert project.run(programs / "taplo", "fmt", "-", stdin=text).out == text

    project.commit()
    project.git("clone", "-q", "-c", "core.autocrlf=true", ".", str(tmp_path / "clone"))
    assert b"\r\n" in (tmp_path / "clone/api/.rapid/baseline.json").read_bytes()
    (gate,) = project.rapid("check", "--json", "-C", str(tmp_path / "clone/api")).json["gates"]
    assert gate["status"] == "known"

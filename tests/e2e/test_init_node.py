"""`rapid init` and a bad edit, with real TypeScript projects and package managers."""

import json

import pytest

from tests.e2e.first_minutes import Agent, online, only, unpack, use_node

TOOLS = {"eslint": "^9", "typescript": "~5.9", "typescript-eslint": "^8", "vitest": "^3"}
ESLINT = 'import ts from "typescript-eslint";\nexport default ts.configs.recommended;\n'
COMPILER = {"strict": True, "module": "nodenext", "target": "es2022", "skipLibCheck": True}
SHOP = {
    "eslint.config.js": ESLINT,
    "tsconfig.json": json.dumps({"compilerOptions": COMPILER, "include": ["src"]}),
    "src/prices.ts": (
        "export function total(prices: number[]): number {\n"
        "  return prices.reduce((a, b) => a + b, 0);\n}\n"
    ),
    "src/prices.test.ts": (
        'import { expect, test } from "vitest";\nimport { total } from "./prices.js";\n\n'
        'test("total", () => {\n  expect(total([1, 2])).toBe(3);\n});\n'
    ),
    ".gitignore": "node_modules/\n.yarn/\n.pnp.*\n",
}
MANAGERS = {"npm": [], "pnpm": ["pnpm@10"], "yarn": ["@yarnpkg/cli-dist@4"], "bun": ["bun"]}


def package(scripts, tools=TOOLS, **more):
    fields = {"name": "shop", "type": "module", "scripts": scripts, "devDependencies": tools}
    return json.dumps(fields | more)


def install(project, manager):
    use_node(project, *MANAGERS[manager])
    registry = online(project, "npm", "config", "get", "registry").rstrip("/")
    if manager == "yarn":  # Plug'n'Play, with the archives inside the project.
        project.write_all({"yarn.lock": "", ".yarnrc.yml": "enableGlobalCache: false\n"})
    online(project, manager, "install", YARN_NPM_REGISTRY_SERVER=registry)


@pytest.mark.parametrize("manager", MANAGERS)
def test_gates_find_the_tools_of_each_package_manager(project, manager):
    scripts = {"lint": "eslint src --fix", "test": "vitest"}
    project.write_all(SHOP | {"package.json": package(scripts)})
    install(project, manager)
    assert (project.root / ".pnp.cjs").exists() == (manager == "yarn")
    agent = Agent(project)
    assert list(agent.gates) == ["lint", "types", "tests"]

    bad = '  let unused: number = "";\n'
    found = agent.edit("src/prices.ts", "  return", f"{bad}  return")
    only(found, "src/prices.ts", 2, "prefer-const")
    only(agent.stop(), "src/prices.ts", 2, "prefer-const", "no-unused-vars", "TS2322")
    assert agent.edit("src/prices.ts", bad, "") == []
    assert agent.edit("src/prices.ts", "a + b", "a - b") == []
    only(agent.stop(), "src/prices.test.ts", 5, "expected -3 to be 3")
    assert agent.gates["tests"]["background"]
    assert agent.tests_in("src/prices.test.ts") == 1


def test_an_old_lint_error_in_pretest_hides_no_test(project):
    scripts = {"pretest": "npm run lint", "lint": "eslint .", "test": "tape test.js"}
    project.write_all(
        {
            "package.json": package(scripts, {"eslint": "^9", "tape": "^5"}),
            "eslint.config.js": 'export default [{ rules: { "no-var": "error" } }];\n',
            "sum.js": "export var sum = (a, b) => a + b;\n",
            "test.js": 'import test from "tape";\nimport { sum } from "./sum.js";\n\n'
            'test("sum", (t) => {\n  t.equal(sum(1, 2), 3);\n  t.end();\n});\n',
            ".gitignore": "node_modules/\n",
        }
    )
    install(project, "npm")
    agent = Agent(project)
    assert [gate["status"] for gate in agent.gates.values()] == ["known", "passed"]
    assert agent.edit("sum.js", "a + b", "a - b") == []
    only(agent.stop(), "test.js", 5, "sum")


def test_a_worktree_inside_the_checkout_borrows_its_packages(project):
    project.write_all(SHOP | {"package.json": package({"test": "vitest"})})
    install(project, "npm")
    agent = Agent(project)
    project.git("worktree", "add", "-q", ".claude/worktrees/fix")
    agent.enter(project.at(".claude/worktrees/fix"))
    assert agent.edit("src/prices.ts", "a + b", "a - b") == []
    only(agent.stop(), "src/prices.test.ts", 5, "expected -3 to be 3")
    only(
        agent.edit("src/prices.ts", "export", "let unused = 1;\nexport"),
        "src/prices.ts",
        1,
        "prefer-const",
    )
    assert project.rapid("check").code == 0


def test_zod_with_hundreds_of_old_findings(project):
    use_node(project)
    online(project, "npm", "pack", "zod@4.1.12")
    unpack(project, project.root / "zod-4.1.12.tgz", "src/v3/")
    exports = {"./v3": "./src/v3/index.ts"}
    manifest = package({"test": "vitest run"}, name="zod", exports=exports)
    settings = {name: SHOP[name] for name in ("eslint.config.js", "tsconfig.json", ".gitignore")}
    project.write_all(settings | {"package.json": manifest})
    install(project, "npm")
    agent = Agent(project)
    assert agent.gates["lint"]["known"] > 300
    assert agent.gates["types"]["known"] > 0

    path, start = "src/v3/types.ts", "function timeRegex("
    found = agent.edit(path, start, f"export const added: any = nowhere;\n{start}")
    only(found, path, agent.line_of(path, "const added"), "no-explicit-any")
    only(agent.check("types"), path, agent.line_of(path, "const added"), "TS2304")
    assert agent.edit(path, "export const added: any = nowhere;", "// A line more.") == []
    assert agent.stop() == []


def test_the_vite_template_is_checked_through_its_project_references(project):
    use_node(project)
    online(project, "npm", "pack", "create-vite@7.1.3")
    unpack(project.at("unpacked"), project.root / "create-vite-7.1.3.tgz", "template-react-ts/")
    for file in (project.root / "unpacked/template-react-ts").iterdir():
        file.rename(project.root / file.name.replace("_gitignore", ".gitignore"))
    install(project, "npm")
    agent = Agent(project)
    assert agent.edit("src/App.tsx", "useState(0)", "useState<number>(null)") == []
    only(agent.stop(), "src/App.tsx", agent.line_of("src/App.tsx", "useState<"), "TS2345")


RUNNERS = {
    "jest": ({"jest": "^30"}, "", "expect(total(1, 2)).toBe(3)"),
    "mocha": ({"mocha": "^11"}, "", "require('assert').equal(total(1, 2), 3)"),
    "node --test": (
        {},
        "const { it } = require('node:test');",
        "require('assert').equal(total(1, 2), 3)",
    ),
    "bun test": ({}, "const { it, expect } = require('bun:test');", "expect(total(1, 2)).toBe(3)"),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_only_a_new_test_failure_reaches_the_agent(project, runner):
    tools, imports, assertion = RUNNERS[runner]
    test = (
        f"{imports}\nconst total = require('../total.js');\n"
        f"it('old', () => {{ throw Error('old'); }});\nit('adds', () => {{\n{assertion};\n}});\n"
    )
    project.write_all(
        {
            "package.json": package({"test": runner}, tools, type="commonjs"),
            "total.js": "module.exports = (a, b) => a + b;\n",
            "test/total.test.js": test,
            "test/other.test.js": f"{imports}\nit('other', () => {{}});\n",
        }
    )
    install(project, "bun" if "bun" in runner else "npm")
    project.write(".gitignore", "node_modules/\n")
    agent = Agent(project)
    assert agent.gates["tests"]["known"] == 1
    assert agent.gates["tests"]["background"]
    assert agent.edit("total.js", "a + b", "a - b") == []
    if runner != "node --test":  # Node 20 has no way to leave a folder out.
        project.git("worktree", "add", "-q", ".claude/worktrees/other")
    only(agent.stop(), "test/total.test.js", 5, "adds")
    assert agent.tests_in("test/other.test.js") == 1


def test_older_tools_accept_their_gates_and_the_result_is_their_cis(project):
    older = {"eslint": "8.50.0", "vitest": "0.34.6", "@biomejs/biome": "1.5.3"}
    ci = "npx eslint src --max-warnings 0 && npx biome lint src && npx vitest"
    project.write_all(
        {
            ".github/workflows/ci.yml": f"on: push\njobs: {{a: {{steps: [{{run: {ci}}}]}}}}\n",
            "package.json": package({}, older),
            "eslint.config.js": 'export default [{ rules: { "no-console": "warn" } }];\n',
            "src/sum.js": "export const sum = (a, b) => a + b;\n",
            "src/sum.test.js": 'import { expect, test } from "vitest";\n'
            'import { sum } from "./sum.js";\ntest("sum", () => expect(sum(1, 2)).toBe(3));\n',
            ".gitignore": "node_modules/\n",
        }
    )
    install(project, "npm")
    agent = Agent(project)
    assert list(agent.gates) == ["lint", "biome-lint", "tests"]
    only(agent.edit("src/sum.js", "export", "debugger;\nexport"), "src/sum.js", 1, "noDebugger")
    assert agent.edit("src/sum.js", "debugger;", "console.log(1);") == []
    only(agent.stop(), "src/sum.js", 1, "no-console")

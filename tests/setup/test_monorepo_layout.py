"""Which packages become members or projects, and which gates each gets, as values."""

import json

import pytest

from rapid_core.config.models import parse_config
from rapid_core.setup import nx
from rapid_core.setup.config_text import config_text
from rapid_core.setup.monorepo import lay_out, lay_out_again, missing_inputs, with_inputs
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.workspace.globs import matcher

TSC = {"typecheck": "tsc --noEmit"}


def files_of(texts, *installed):
    as_text = {p: t if isinstance(t, str) else json.dumps(t) for p, t in texts.items()}
    return ProjectFiles(as_text, lambda program: program in installed)


def text_of(files):
    return config_text(with_inputs(files, [g for s in lay_out(files).stacks for g in s.gates]))


def gates(texts, *installed, folder="."):
    text = text_of(files_of(texts, *installed).below(folder))
    return parse_config(text.encode(), "rapid.toml").gates


def package(folder, scripts=TSC, needs=(), **more):
    fields = {"name": folder.split("/")[-1], "scripts": scripts, **more}
    return {
        f"{folder}/package.json": fields | {"dependencies": dict.fromkeys(needs, "*")},
        f"{folder}/tsconfig.json": "{}",
        f"{folder}/src/index.ts": "",
    }


def root(scripts=None, *tools, **more):
    declared = dict.fromkeys(("typescript", *tools), "^9")
    fields = {"workspaces": ["apps/*", "libs/*"], "scripts": scripts or {}, **more}
    return {"package.json": fields | {"devDependencies": declared}}


TURBO = (
    root({"typecheck": "turbo run typecheck"}, "turbo")
    | {"turbo.json": "{}", "tsconfig.json": "{}", "schemas/user.json": "", "docs/a.md": ""}
    | package("apps/web", needs=["ui"])
    | package("apps/admin")
    | package("libs/ui", needs=["util"])
    | package("libs/util")
)


def test_each_member_runs_its_own_tool_and_nothing_runs_the_task_runner():
    found = gates(TURBO)
    assert {name: (g.directory, g.command.split()[0]) for name, g in found.items()} == {
        "admin-types": ("apps/admin", "tsc"),
        "web-types": ("apps/web", "tsc"),
        "ui-types": ("libs/ui", "tsc"),
        "util-types": ("libs/util", "tsc"),
    }
    assert matcher(tuple(found["web-types"].partial.match))("apps/web/src/index.ts")
    assert not matcher(tuple(found["web-types"].partial.match))("libs/ui/src/index.ts")


@pytest.mark.parametrize(
    ("path", "is_input"),
    [
        ("apps/web/src/index.ts", True),
        ("libs/util/src/index.ts", True),
        ("tsconfig.json", True),
        ("pnpm-lock.yaml", True),
        (".prettierrc", True),
        ("apps/eslint.config.js", True),
        ("schemas/user.json", True),
        ("apps/admin/src/index.ts", False),
        ("apps/admin/tsconfig.json", False),
        ("README.md", False),
        ("docs/a.md", False),
        (".rapid/receipts/a.json", False),
    ],
)
def test_inputs_are_the_member_its_dependencies_and_what_is_shared(path, is_input):
    assert matcher(tuple(gates(TURBO)["web-types"].inputs))(path) == is_input


@pytest.mark.parametrize(
    "declaration",
    [
        {"package.json": {"workspaces": ["./libs/*/", "!libs/b"]}},
        {"package.json": {"workspaces": {"packages": ["libs/a"]}}},
        {"package.json": "{}", "pnpm-workspace.yaml": "packages:\r\n- 'libs/**'\r\n- '!**/b'\r\n"},
        {"package.json": "{}", "lerna.json": {"packages": ["libs/a"]}},
    ],
)
def test_members_are_those_that_the_workspace_lists(declaration):
    texts = declaration | package("libs/a") | package("libs/b") | package("libs/a/fixtures/x")
    layout = lay_out(files_of(texts))
    assert (layout.members, layout.projects) == (["libs/a"], ["libs/b"])


@pytest.mark.parametrize(
    "listing", [None, 3, "libs/*", [3, "", "[", "{a", "../*"], {"packages": 1}]
)
def test_any_listing_can_be_read(listing):
    texts = {"package.json": {"workspaces": listing}, "pnpm-workspace.yaml": "packages: ["}
    assert lay_out(files_of(texts | package("libs/a"))).members == []


def test_a_folders_name_is_never_read_as_a_glob():
    (gate,) = gates(root() | package("apps/[é] b")).values()
    assert gate.directory == "apps/[é] b"
    assert matcher(tuple(gate.inputs))("apps/[é] b/src/index.ts")
    assert matcher(tuple(gate.partial.match))("apps/[é] b/src/index.ts")


def test_what_the_root_runs_is_not_run_again_in_a_member():
    references = {"files": [], "references": [{"path": "./libs/a"}]}
    texts = root({"lint": "eslint .", "typecheck": "tsc -b"}, "eslint")
    texts |= {"eslint.config.js": "", "tsconfig.json": references}
    found = gates(texts | package("libs/a") | package("apps/b"))
    assert list(found) == ["lint", "types", "b-types"]


def test_a_member_with_its_own_eslint_settings_is_linted_by_those_alone():
    texts = root({"lint": "eslint ."}, "eslint") | {"eslint.config.js": "", "src/a.js": ""}
    found = gates(texts | package("apps/b", {"lint": "eslint ."}) | {"apps/b/eslint.config.js": ""})
    assert "--ignore-pattern=apps/b/" in found["lint"].command
    covering = [n for n, g in found.items() if matcher(tuple(g.partial.match))("apps/b/src/a.ts")]
    assert covering == ["b-lint", "b-types"]


@pytest.mark.parametrize(
    ("script", "enabled"), [("tsc", True), ("tsup && npm publish", False), ("./make.sh", False)]
)
def test_a_package_that_is_imported_from_its_output_is_built_first(script, enabled):
    built = package("libs/db", {"build": script}, exports={".": {"types": "./dist/index.d.ts"}})
    found = gates(root() | package("apps/web", needs=["db"]) | built)
    build, types = found["db-build"], found["web-types"]
    assert next(iter(found)) == "db-build"
    assert (build.enabled, build.cache, build.parallel) == (enabled, False, False)
    assert "apps/web" in build.inputs
    assert "libs/db/dist" in types.inputs
    assert not types.on_edit


def test_the_roots_suite_waits_for_the_builds_too():
    built = package("libs/db", {"build": "tsc"}, main="dist/index.js")
    found = gates(root({"test": "vitest"}, "vitest") | package("apps/web", needs=["db"]) | built)
    assert list(found)[:2] == ["db-build", "tests"]


def test_a_flag_that_the_script_has_is_not_repeated_for_an_edit():
    scripts = {"lint": "biome check --write --no-errors-on-unmatched ./"}
    lint = gates(root({}, "@biomejs/biome") | package("apps/web", scripts))["web-lint"]
    assert lint.partial.command.count("--no-errors-on-unmatched") == 1


@pytest.mark.parametrize(("version", "skips"), [("2.6.2", True), ("^3.1", False)])
def test_the_format_check_of_nx_leaves_out_what_git_ignores(version, skips):
    manifest = {"scripts": {"f": "nx format:check"}, "devDependencies": {"prettier": version}}
    texts = {"package.json": manifest, "nx.json": "{}", ".gitignore": "/dist\r\nout-tsc/\n*.log\n"}
    assert ("'!dist/**' '!**/out-tsc/**'" in gates(texts)["format"].command) == skips


def test_a_package_that_is_imported_from_its_sources_is_not_built():
    built = package("libs/db", {"build": "tsc"}, main="src/index.ts")
    assert "db-build" not in gates(root() | package("apps/web", needs=["db"]) | built)


def test_nx_projects_get_the_tasks_that_nx_infers_and_no_daemon():
    texts = {
        "package.json": {
            "scripts": {"lint": "nx lint", "format:check": "nx format:check"},
            "devDependencies": dict.fromkeys(("nx", "eslint", "jest", "prettier"), "*"),
        },
        "nx.json": "{}",
        "eslint.config.mjs": "'@nx/enforce-module-boundaries'",
        "tsconfig.base.json": {"compilerOptions": {"paths": {"@x/ui": ["libs/ui/src/index.ts"]}}},
        **dict.fromkeys(("libs/ui/project.json", "apps/shop/project.json"), "{}"),
        **dict.fromkeys(("libs/ui/src/index.ts", "libs/ui/eslint.config.mjs"), ""),
        **dict.fromkeys(("apps/shop/jest.config.ts", "apps/shop/src/a.spec.ts"), ""),
    }
    found = gates(texts)
    assert {"nx-graph", "format", "ui-lint", "shop-tests"} <= set(found)
    assert "libs/ui" in found["shop-tests"].inputs
    assert all(gate.env["NX_DAEMON"] == "false" for gate in found.values())
    assert not any(gate.command.startswith(("nx", "npm")) for gate in found.values())


def test_the_targets_of_nx_in_ci_are_gates_or_named_as_left_out():
    workflow = (
        "on: push\njobs:\n  a:\n    steps:\n    - run: npx nx affected -t test:lib e2e --base=x\n"
    )
    texts = root({}, "nx", "vitest") | {"nx.json": "{}", ".github/workflows/ci.yml": workflow}
    texts |= package("libs/a", {"test:lib": "vitest --retry=2"})
    assert "--retry=2" in gates(texts)["a-tests"].command
    assert [each.commands for each in nx.left_out(files_of(texts))] == [["nx e2e"]]


def python_package(folder, text=""):
    name = folder.split("/")[-1]
    return {
        f"{folder}/pyproject.toml": f'[project]\nname = "{name}"\n{text}',
        f"{folder}/tests/test_{name}.py": "",
    }


def test_a_uv_workspace_lints_once_and_tests_each_member():
    texts = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n[tool.ruff]\n'}
    texts |= python_package("libs/my_core") | python_package("libs/unused")
    texts |= python_package("libs/api", 'dependencies = ["My-Core>=1"]')
    found = gates(texts, "pytest")
    assert list(found) == ["lint", "api-tests", "my-core-tests", "unused-tests"]
    assert found["api-tests"].inputs[:2] == ["libs/api", "libs/my_core"]
    assert "libs/unused" not in found["api-tests"].inputs


def test_the_root_gets_no_other_runner_for_tests_that_are_all_its_members():
    texts = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["api"]\n'}
    texts |= python_package("api", "[tool.pytest.ini_options]")
    assert list(gates(texts)) == ["api-tests"]
    assert "unittest" in gates(texts | {"test_release.py": ""})["tests"].command


@pytest.mark.parametrize(
    ("texts", "projects"),
    [
        ({"Cargo.toml": "[workspace]", "crates/a/Cargo.toml": ""}, []),
        ({"Cargo.toml": '[workspace]\nexclude = ["b"]', "b/Cargo.toml": ""}, ["b"]),
        ({"Cargo.toml": "", "b/Cargo.toml": "[workspace]", "b/c/Cargo.toml": ""}, ["b"]),
        ({"go.work": "use (\n./a\n)", "a/go.mod": "", "b/go.mod": ""}, ["b"]),
        ({"go.mod": "", "examples/a/go.mod": "", "docs/requirements.txt": ""}, []),
        ({"pyproject.toml": "[tool.ruff]", "a/pyproject.toml": ""}, []),
        ({"pyproject.toml": "[tool.ruff]", "a/pyproject.toml": "", "a/uv.lock": ""}, ["a"]),
        ({"pyproject.toml": "[tool.ruff]"} | python_package("a", "[tool.mypy]"), ["a"]),
        ({"pom.xml": "", "core/pom.xml": "", "ui/package.json": "{}"}, ["ui"]),
        ({"ruff.toml": ""} | python_package("a") | python_package("b"), ["a", "b"]),
        (root() | package("apps/a") | {"apps/a/native/Cargo.toml": ""}, ["apps/a/native"]),
        (root() | package("apps/a") | {"apps/a/rapid.toml": ""}, ["apps/a"]),
    ],
)
def test_what_no_workspace_or_build_covers_is_a_project_of_its_own(texts, projects):
    assert lay_out(files_of(texts, "pytest")).projects == projects


def test_a_project_below_the_root_names_what_it_reads_above():
    uses = '[tool.uv.sources]\ncore = { path = "../../core" }'
    texts = {"ruff.toml": ""} | python_package("svc/api", uses) | python_package("core")
    inputs = gates(texts | python_package("svc/other"), folder="svc/api")["lint"].inputs
    assert inputs[:4] == ["**", "!openspec", "!.rapid", "../../core"]
    assert [glob.partition("*")[0] for glob in inputs[4:6]] == ["../../", "../"]


def test_only_a_new_member_is_added_and_a_new_dependency_is_pointed_out():
    text = text_of(files_of(TURBO))
    had = parse_config(text.encode(), "rapid.toml").gates
    now = TURBO | {"rapid.toml": text} | package("apps/new") | package("apps/admin", needs=["util"])
    added = [g.name for stack in lay_out_again(files_of(now), had).stacks for g in stack.gates]
    assert added == ["new-types"]
    assert missing_inputs(files_of(now), had) == {"admin-types": ["libs/util"]}


def test_gates_written_by_hand_get_no_company():
    text = '[gates.all]\ncommand = "turbo run typecheck"\n'
    had = parse_config(text.encode(), "rapid.toml").gates
    assert lay_out_again(files_of(TURBO | {"rapid.toml": text}), had).stacks == []

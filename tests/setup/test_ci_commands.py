"""Further ways in which a CI spells its checks, and the rarer tools among them."""

import json
import os
import subprocess

import pytest

from rapid_core.config.models import argv
from rapid_core.setup.automation.make_text import expand
from rapid_core.setup.automation.step import UNKNOWN
from tests.setup.test_automation import WORKFLOW, commands, workflow
from tests.setup.test_ci_gates import GO, PYTHON, RUST, enabled, set_up
from tests.setup.test_detect import node

SHORT = "--message-format short"
TEMPLATED = {
    "vars": {"MORE": '{{default "" .MORE}}', "AT": '{{default "./..." .AT}}', "RUN": "fast"},
    "cmds": ['t {{.MORE}} {{.AT}} -run {{.RUN | default "."}}'],
}
HOOKS = {".pre-commit-config.yaml": "repos: [{hooks: [{id: isort}, {id: pylint}]}]"}


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("$(foreach d,$(DIRS),(cd $(d) && t) &&) true", "(cd a && t) && (cd b && t) && true"),
        ("$(DIRS:%=./%/...) $(addprefix -I,$(DIRS))", "./a/... ./b/... -Ia -Ib"),
        ("${FLAGS_${@:test-%=%}}", "--all"),
        ("$(call GREET,you) $(if $(NONE),x,y) $(or $(NONE),z)", "hi you y z"),
        ("$$HOME $(shell ls $(DIRS))", "$HOME $(ls a b)"),
        ("$(LOOP)", UNKNOWN),
        ("$(notdir a/b) $(", f"{UNKNOWN} {UNKNOWN}"),
    ],
)
def test_a_makefiles_text(text, expanded):
    variables = {"DIRS": "a b", "@": "test-full", "FLAGS_full": "--all", "GREET": "hi $(1)"}
    assert expand(text, variables | {"LOOP": "$(LOOP)"}) == expanded


@pytest.mark.parametrize(
    ("files", "step", "found"),
    [
        ({"Makefile": "test-%:\n\tt --set $*"}, "make test-fast", ["t --set fast"]),
        ({"Makefile": "%: base-% ;\nbase-lint:\n\tl"}, "make lint", ["l"]),
        ({"justfile": "t kind *more:\n  t {{kind}} {{more}}"}, "just t a -x b", ["t a -x b"]),
        ({"justfile": "alias l := lint\nlint:\n  a\n\n[windows]\nlint:\n  b\n"}, "just l", ["a"]),
        ({"tox.ini": "[testenv]\ncommands = pytest {posargs}"}, "tox exec -- seed a", ["seed a"]),
        (
            {"tasks.py": "AT = 'a'\ndef lint_all(c):\n  c.run(f'l {AT} && m')"},
            "invoke lint-all",
            ["l a", "m"],
        ),
        (
            {".cargo/config.toml": "alias.l = 'clippy --all'"},
            "cargo l -q",
            ["cargo clippy --all -q"],
        ),
        ({"Makefile.toml": "tasks.a = {command = 'b', args = ['c']}"}, "cargo make a", ["b c"]),
        (
            {"Taskfile.yml": json.dumps({"tasks": {"a": TEMPLATED}})},
            "task a",
            ["t ./... -run fast"],
        ),
        (
            {},
            {"uses": "codespell-project/actions-codespell@v2", "with": {"skip": "*.svg,a b"}},
            ["codespell --skip *.svg,a b"],
        ),
        ({".mise.toml": "tasks.a.run = 'b'"}, "mise a", ["b"]),
        (node({"lint": "l"}), "nr lint -q", ["l -q"]),
        (node({"t:1": "a", "t:22": "b"}), "pnpm run '/^t:[0-9]{2}$/'", ["b"]),
        ({}, "nix-shell --pure --run 'a b' && nix develop .#ci -c d", ["a b", "d"]),
        ({}, "composer exec phpunit -- --group a", ["phpunit --group a"]),
        ({}, r"find a -name '*.sh' -exec shfmt -d {} \;", ["shfmt -d a"]),
        ({}, 'all=(a); all+=(b); t "${all[@]}"', ["t a b"]),
        ({"s/a.sh": 'cd "$PWD/$(dirname "$0")" && t'}, "s/a.sh", ["s: t"]),
    ],
)
def test_a_command_is_followed(files, step, found):
    assert commands(files | workflow(step)) == found


def test_a_switch_that_only_a_run_decides_may_be_on():
    job = {"if": "inputs.go", "steps": [{"run": "t"}]}
    called = {"on": {"workflow_call": {"inputs": {"go": {"type": "boolean"}}}}, "jobs": {"a": job}}
    call = {"uses": "./b.yml", "with": {"go": "${{ needs.changes.outputs.code == 'true' }}"}}
    caller = json.dumps({"on": "push", "jobs": {"a": call}})
    assert commands({WORKFLOW: caller, "b.yml": json.dumps(called)}) == ["t"]


@pytest.mark.parametrize(
    ("files", "step", "name", "command"),
    [
        (GO, "go test -tags '' -race ./...", "tests", "go test -race ./..."),
        (
            GO | {"go.mod": "tool (\n\ta.example/cmd/staticcheck\n)"},
            "go tool staticcheck ./...",
            "staticcheck",
            "go tool staticcheck ./...",
        ),
        (RUST, "rustfmt --check $(git ls-files)", "format", "cargo fmt --all --check"),
        (
            RUST,
            "cargo test --all-features\ncargo test --workspace --all-targets\ncargo test --doc",
            "tests",
            f"cargo test --workspace --no-fail-fast {SHORT}",
        ),
        (
            RUST,
            "cargo hack --each-feature clippy --workspace -- -Dwarnings",
            "lint",
            f"cargo clippy --workspace --keep-going {SHORT} -- -Dwarnings --cap-lints warn",
        ),
        (
            {"pom.xml": "<defaultGoal>verify pmd:check</defaultGoal>"},
            "mvn -B",
            "pmd",
            "mvn --batch-mode --fail-at-end pmd:check",
        ),
        (
            {"build.gradle.kts": "", "a/build.gradle.kts": 'kotlin("multiplatform")\njvm()'},
            "gradle check",
            "tests",
            "gradle --console=plain --continue jvmTest",
        ),
        (PYTHON, "yapf -ir a", "yapf", "yapf --diff --recursive a"),
        (PYTHON, "autoflake --in-place -r a", "autoflake", "autoflake --check --recursive a"),
        (
            PYTHON,
            "python manage.py makemigrations --check",
            "migrations",
            "python3 manage.py makemigrations --check --dry-run",
        ),
        (node({"test": "cucumber-js --publish"}), "npm test", "cucumber", "cucumber-js"),
        (
            node({"a": "remark . -qfo"}),
            "npm run a",
            "remark",
            "remark --frail --quiet --no-stdout .",
        ),
        (
            node({"test": "npm run test:size && ava", "test:size": "weigh"}),
            "npm test",
            "tests",
            "ava",
        ),
        (
            PYTHON | dict.fromkeys("bcde", ""),
            "for each in b c d e; do black $each; done",
            "format",
            "black --check b c d e",
        ),
    ],
)
def test_the_gate_for_a_step(files, step, name, command):
    assert enabled(files | workflow(step))[name] == command


def test_prettiers_check_is_not_taken_for_a_path():
    assert " -- " not in enabled(node({"format": "prettier --write -- ."}, "prettier"))["format"]


@pytest.mark.parametrize(
    ("files", "step"),
    [
        (node({"build": "make-it && prettier --write lib"}, "prettier"), "npm run build"),
        ({"setup.py": ""}, "python manage.py makemigrations"),
        ({}, "docker pull store:latest\nbin/store -E discovery.type=one\npython -c 'check()'"),
    ],
)
def test_what_is_no_check_is_not_even_offered(files, step):
    assert set_up(files | workflow(step))[0] == {}


def test_another_crates_tests_are_not_those_of_a_project_below():
    files = RUST | {"b/Cargo.toml": "[workspace]"} | workflow("cargo test -p a")
    assert " -p " not in enabled(files, folder="b")["tests"]


def test_a_sites_modules_are_no_go_project():
    assert enabled({"go.mod": "", "hugo.yaml": ""}) == {}


def test_a_step_of_spotless_is_no_plugin():
    files = {"build.gradle": "spotless {\n  kotlin {\n    ktlint()\n  }\n}"}
    assert "ktlint" not in enabled(files | workflow("gradle check"))


def test_a_plugin_does_not_come_with_cargo():
    files = RUST | workflow("cargo machete")
    assert "machete" not in enabled(files)
    assert "machete" in enabled(files, ["cargo-machete"])


@pytest.mark.parametrize(
    ("files", "installed", "is_on"),
    [
        ({}, [], False),
        ({"pyproject.toml": "include = ['.pre-commit-config.yaml']"}, [], False),
        ({"pyproject.toml": "[tool.tox]\nenv_list = ['pre-commit']"}, [], False),
        ({"requirements-dev.txt": "pre-commit==4"}, [], True),
        ({}, ["prek"], True),
    ],
)
def test_a_hook_is_a_dependency_where_its_runner_is(files, installed, is_on):
    gates = set_up(PYTHON | HOOKS | files, installed)[0]
    assert gates["isort"].enabled == is_on
    assert not gates["lint"].enabled  # pylint needs the project's packages, which a hook lacks.


def test_a_tool_that_walks_no_folders_gets_todays_files(project):
    files = {"bin/old.sh": "", "other.sh": ""}
    command = argv(enabled(files | workflow("shellcheck bin"), ["shellcheck"])["shellcheck"])
    project.write_all({"bin/new one.sh": "a", "other.sh": "a"})
    project.write("shellcheck", '#!/bin/sh\nprintf "%s\\n" "$@"').chmod(0o755)
    env = os.environ | {"PATH": f"{project.root}{os.pathsep}{os.environ['PATH']}"}
    given = subprocess.check_output(command, cwd=project.root, env=env, text=True)
    assert given.splitlines() == ["--format=gcc", "bin/new one.sh"]

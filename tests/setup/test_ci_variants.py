"""Checks that hide behind a tool's other commands, a task runner's root or a template."""

import json

import pytest

from tests.setup.test_automation import commands, workflow
from tests.setup.test_ci_gates import GO, PYTHON, RUST, enabled, set_up
from tests.setup.test_detect import node

DOCS = PYTHON | {"docs/conf.py": ""} | workflow("python -m sphinx -W -b doctest -d t docs out")
PHP = {"composer.json": '{"require-dev": {"rector/rector": "*"}}', "src/a.php": ""}


def suites(files, *steps):
    found = enabled(files | workflow(*steps))
    return [command for command in found.values() if "{report}" in command]


def test_each_settings_file_of_a_runner_is_a_suite_and_the_plain_one_leads():
    files = node({}, "vitest", **{"node.config.ts": "", "e2e.config.ts": ""})
    steps = ("vitest -c node.config.ts", "vitest", "vitest -c e2e.config.ts")
    plain, other = suites(files, *steps, "vitest --config ./vitest.config.ts")
    assert " -c " not in plain
    assert "-c node.config.ts" in other


@pytest.mark.parametrize(("script", "count"), [("", 1), ("tsc --noEmit && ", 1), ("tsup && ", 2)])
def test_a_further_suite_never_reads_an_old_build(script, count):
    files = node({"a": f"{script}jest -c packed.js"}, "jest", **{"packed.js": "'./dist/a.js'"})
    found = suites(files, "jest", "npm run a")
    assert len(found) == count
    assert all(each.startswith("sh -c 'tsup && ") for each in found[1:])


@pytest.mark.parametrize(("path", "count"), [("a", 2), ("", 1), ("a tests", 1)])
def test_doctests_are_a_suite_unless_they_repeat_the_other(path, count):
    assert len(suites(PYTHON, "pytest", f"pytest --doctest-modules {path}")) == count


def test_of_two_overlapping_suites_the_larger_is_taken():
    files = PYTHON | dict.fromkeys(("tests/test_b.py", "tests/test_c.py"), "")
    (found,) = suites(files, "pytest tests/test_a.py tests/test_b.py", "pytest tests")
    assert found.endswith(" tests")


def test_naming_the_root_manifest_narrows_nothing():
    steps = ("cargo test", "cargo test --workspace --manifest-path ./Cargo.toml")
    assert "--workspace" in enabled(RUST | workflow(*steps))["tests"]


def test_a_pattern_for_every_go_test_narrows_nothing():
    assert "-race" in enabled(GO | workflow("go test -race -run . ./..."))["tests"]


@pytest.mark.parametrize(
    ("settings", "found"),
    [({"nx": {"includedScripts": ["a"]}}, ["x"]), ({"nx": {}}, ["x", "y"]), ({}, [])],
)
def test_nx_runs_the_roots_scripts_if_it_is_a_project(settings, found):
    package = {"package.json": json.dumps({"scripts": {"a": "x", "b": "y"}} | settings)}
    assert commands(package | workflow("nx affected --targets=a,b"))[1:] == found


def test_turborepo_runs_the_roots_scripts_that_it_defines():
    tasks = {"all": {"dependsOn": ["//#a", "all"]}, "//#a": {}, "//#b": {}, "c": {}}
    files = node({"a": "x", "b": "y", "c": "z"}) | {"turbo.json": json.dumps({"tasks": tasks})}
    assert sorted(commands(files | workflow("turbo run all b c"))[1:]) == ["x", "y"]


@pytest.mark.parametrize(
    ("template", "found"),
    [
        ('{{if eq (default "true" .RACE) "true"}}-race{{end}}', "t -race"),
        ('{{if ne .MODE "fast"}}-a{{else}}-b{{end}}', "t -b"),
        ("{{if .MODE}}-a{{end}}", "t -a"),
        ('{{if eq OS "windows"}}-a{{end}}', "t …"),
    ],
)
def test_a_condition_in_a_taskfile(template, found):
    task = {"vars": {"MODE": "fast", "FLAG": template}, "cmds": ["t {{.FLAG}}"]}
    files = {"Taskfile.yml": json.dumps({"tasks": {"a": task}})}
    assert commands(files | workflow("task a")) == [found]


@pytest.mark.parametrize(
    ("setting", "stays"),
    [
        ("RUN_INSTALL_TESTS=1", False),
        ("LIVE=true", False),
        ("NETWORK_TESTS=0", True),
        ("SKIP_INTEGRATION=1", True),
        ("NO_NETWORK=1", True),
        ("KEEPALIVE=1", True),
    ],
)
def test_a_switch_for_tests_that_reach_outside_is_left_off(setting, stays):
    assert commands(workflow(f"{setting} t")) == [f"{setting} t" if stays else "t"]


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("node node_modules/vitest/dist/cli-wrapper.js", "vitest"),
        ("npx @arethetypeswrong/cli@1 -P", "attw -P"),
        ("dmypy run -- a", "mypy a"),
        ("taplo check", "taplo lint"),
    ],
)
def test_a_tools_other_names(written, found):
    assert commands(workflow(written)) == [found]


@pytest.mark.parametrize(
    ("groups", "is_on"),
    [
        ("docs = ['sphinx']", False),
        ("dev = ['Sphinx>=8']", True),
        ("docs = ['sphinx']\ndev = [{include-group = 'docs'}]", True),
    ],
)
def test_the_docs_examples_are_tested_where_every_contributor_has_sphinx(groups, is_on):
    gate = set_up(DOCS | {"pyproject.toml": f"[dependency-groups]\n{groups}"})[0]["docs-examples"]
    assert gate.command == "sphinx-build -q -b doctest docs docs/_build/doctest"
    assert gate.enabled == is_on


@pytest.mark.parametrize(
    ("scripts", "files", "command"),
    [
        ({"a": "attw --pack ."}, {"index.d.ts": ""}, "attw --pack ."),
        ({"a": "attw --pack .", "prepare": "husky"}, {"index.d.ts": ""}, None),
        ({"a": "attw --pack ."}, {}, None),
        ({"a": "tsup && attw --pack ."}, {}, "sh -c 'tsup && attw --pack .'"),
    ],
)
def test_packing_runs_no_script_and_needs_todays_types(scripts, files, command):
    package = node(scripts, "@arethetypeswrong/cli", **files)
    assert enabled(package | workflow("npm run a")).get("attw") == command


@pytest.mark.parametrize("step", ["publint dist", "tsc -p dist/tsconfig.json"])
def test_no_gate_names_what_only_an_earlier_step_builds(step):
    assert enabled(node({}, "publint") | workflow("tsup", step)) == {}


@pytest.mark.parametrize(
    ("version", "step", "command"),
    [
        (23, "go mod tidy && git diff --exit-code", "go mod tidy -diff"),
        (22, "go mod tidy && git diff --exit-code", None),
        (23, "go mod tidy && go build", None),
        (22, "go mod tidy -diff", "go mod tidy -diff"),
    ],
)
def test_tidying_is_a_check_where_its_result_is_compared(version, step, command):
    assert enabled(GO | {"go.mod": f"go 1.{version}"} | workflow(step)).get("tidy") == command


def test_a_denied_lint_of_rustdoc_makes_it_a_check():
    gate = set_up(RUST | workflow("RUSTDOCFLAGS='-D rustdoc::all' cargo doc"))[0]["doc"]
    assert gate.env == {"RUSTDOCFLAGS": "-W rustdoc::all"}


def test_a_formatter_of_settings_loses_its_fix():
    hooks = "repos: [{hooks: [{id: pretty-format-ini, args: [--autofix]}]}]"
    files = {".pre-commit-config.yaml": hooks, "a.ini": ""}
    command = enabled(files, ["pretty-format-ini"])["pretty-format-ini"]
    assert command.endswith("xargs -0 pretty-format-ini' sh '*.ini'")


@pytest.mark.parametrize(
    ("step", "name", "command"),
    [
        ("vendor/bin/rector process --dry-run", "rector", "vendor/bin/rector process --dry-run"),
        ("vendor/bin/rector process", "rector", None),
        ("composer validate --strict", "composer", "composer validate --strict"),
    ],
)
def test_phps_further_checks(step, name, command):
    assert enabled(PHP | workflow(step)).get(name) == command


def test_the_coding_standard_loses_its_fix():
    found = enabled(PHP | workflow("vendor/bin/ecs check --fix"), ["vendor/bin/ecs"])
    assert found["format"] == "vendor/bin/ecs check"


def test_a_path_after_a_switch_is_no_value():
    found = enabled(PYTHON | workflow("mypy --warn-unused-ignores stubs", "mypy a"))
    assert sorted(each.split()[-1] for each in found.values() if "mypy" in each) == ["a", "stubs"]


def test_a_profile_of_isort_brings_no_formatter():
    hooks = {".pre-commit-config.yaml": "repos: [{hooks: [{id: black}]}]"}
    files = PYTHON | hooks | {"pyproject.toml": '[tool.isort]\nprofile = "black"'}
    assert not set_up(files)[0]["format"].enabled


@pytest.mark.parametrize(("own", "count"), [("requirements.txt", 1), ("app.py", 2)])
def test_an_example_with_packages_of_its_own_is_only_offered(own, count):
    files = PYTHON | {"examples/b/tests/test_b.py": "", f"examples/b/{own}": ""}
    assert len(suites(files, "pytest tests", "pytest examples/b/tests")) == count


def test_a_jobs_default_shell_may_be_python():
    steps = ("from os import environ", {"run": "t", "shell": "bash"})
    assert commands(workflow(*steps, defaults={"run": {"shell": "python"}})) == ["t"]

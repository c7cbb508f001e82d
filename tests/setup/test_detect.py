"""Detection is a pure function of file contents, so each case is a few files and the result."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rapid_core.agents.registry import DEFAULT_AGENT
from rapid_core.config.models import parse_config
from rapid_core.gates.results import GateResult
from rapid_core.setup.config_text import config_text
from rapid_core.setup.gitignore import ignore_line_for
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.schedule import Trial, schedule_gate
from rapid_core.setup.stacks import detect_stacks
from rapid_core.workspace.globs import matcher


def project_files(files, installed=()):
    return ProjectFiles(files, lambda program: program in installed, DEFAULT_AGENT.config_files)


def gates(files, installed=()):
    """The gates of the rapid.toml that would be written, read back."""
    proposals = [
        gate for stack in detect_stacks(project_files(files, installed)) for gate in stack.gates
    ]
    return parse_config(config_text(proposals).encode(), "rapid.toml").gates


def node(scripts, *tools, **files):
    package = {"scripts": scripts, "devDependencies": dict.fromkeys(tools, "*")}
    return {"package.json": json.dumps(package)} | files


def covers(gate, path):
    return matcher(tuple(gate.partial.match))(path)


@pytest.mark.parametrize(
    ("files", "language", "manager"),
    [
        ({"pyproject.toml": "", "uv.lock": ""}, "Python", "uv"),
        ({"pyproject.toml": "", "../uv.lock": ""}, "Python", "uv"),
        ({"pyproject.toml": "[tool.poetry]"}, "Python", "Poetry"),
        ({"requirements-dev.txt": ""}, "Python", "pip"),
        ({"script.py": "", "README.md": ""}, "Python", "pip"),
        ({"package.json": "{}"}, "Node", "npm"),
        ({"package.json": "{}", "../../pnpm-lock.yaml": ""}, "Node", "pnpm"),
        ({"package.json": '{"packageManager": "yarn@4.1"}', "bun.lock": ""}, "Node", "Yarn"),
        ({"package.json": "{}", "bun.lockb": ""}, "Node", "Bun"),
        ({"go.mod": "", "main.go": "", "tools/release.py": ""}, "Go", ""),
        ({"Cargo.toml": ""}, "Rust", "Cargo"),
        ({"pom.xml": ""}, "Java", "Maven"),
        ({"build.gradle.kts": ""}, "Java", "Gradle"),
    ],
)
def test_the_language_and_its_manager(files, language, manager):
    assert [(s.language, s.manager) for s in detect_stacks(project_files(files))] == [
        (language, manager)
    ]


def test_python_lints_the_edited_file_and_tests_at_turn_end():
    manifest = '[dependency-groups]\ndev = ["ruff>=0.1", "mypy", "pytest-cov", "pytest[x]"]'
    found = gates({"pyproject.toml": manifest, "src/a/b.py": "", "tests/test_b.py": ""})
    assert list(found) == ["lint", "types", "tests"]
    assert found["lint"].partial.command.endswith("--force-exclude {paths}")
    assert "--no-fix" in found["lint"].command
    assert (found["types"].command.split()[-1], found["types"].partial.command) == ("src", None)
    assert [gate.on_edit for gate in found.values()] == [True, False, False]
    assert all(gate.parallel for gate in found.values())


@pytest.mark.parametrize(
    ("files", "name", "command"),
    [
        ({"mypy.ini": "[mypy]\nfiles = a\n"}, "types", "mypy --no-pretty --show-column-numbers"),
        ({"pyrightconfig.json": "", "requirements.txt": "mypy"}, "types", "pyright"),
        ({"requirements/dev.txt": "pylint==3"}, "lint", "pylint --output-format=text --score=n a"),
        ({"setup.cfg": "[flake8]\n"}, "lint", "flake8 a setup.py"),
        ({"Makefile": "format:\n\truff format ."}, "format", "ruff format --check ."),
        (
            {"pyproject.toml": "[tool.black]"},
            "format",
            "black --force-exclude '^/[.]claude/' --check .",
        ),
        ({"manage.py": "", "a/tests.py": ""}, "tests", "python3 manage.py test --noinput"),
        ({"tests/test_a.py": ""}, "tests", "python3 -m unittest discover -s tests"),
    ],
)
def test_other_python_tools(files, name, command):
    assert gates({"setup.py": "", "a/__init__.py": ""} | files)[name].command == command


def test_a_lookalike_or_a_comment_is_not_a_tool():
    text = 'mypy-extensions\n# ruff\nblackjack==1\ndescription = "ty is short"\n'
    assert gates({"requirements.txt": text, "pytest.ini": ""}) == {}


def test_a_known_test_failure_cannot_stop_pytest_early():
    files = {"setup.py": "", "pytest.ini": "[pytest]\naddopts = -x", "test_a.py": ""}
    assert {"--maxfail=0", "--continue-on-collection-errors"} < set(
        gates(files)["tests"].command.split()
    )


def test_an_edit_is_not_linted_where_the_whole_command_does_not_look():
    flake8 = gates({"setup.py": "", ".flake8": "[flake8]\nexclude =\n  migrations,\n  a/gen"})
    paths = ("a/b.py", "a/migrations/0001.py", "a/gen/c.py")
    assert [covers(flake8["lint"], path) for path in paths] == [True, False, False]
    scripts = {"lint": "eslint --ext .ts,.tsx --max-warnings 0 src"}
    eslint = gates(node(scripts, **{".eslintrc.json": ""}))
    paths = ("src/a/b.tsx", "src/c.js", "scripts/d.ts")
    assert [covers(eslint["lint"], path) for path in paths] == [True, False, False]


@pytest.mark.parametrize(
    ("files", "name", "command"),
    [
        (
            node({"lint": "eslint --fix -f pretty -c x.js src"}, **{"eslint.config.js": ""}),
            "lint",
            "eslint -c x.js --format json --output-file {report} src",
        ),
        (
            node({"typecheck": "tsc -p check.json --watch"}, "typescript"),
            "types",
            "tsc -p check.json --noEmit --pretty false",
        ),
        (
            node({}, "typescript", "vue-tsc", **{"tsconfig.json": "{}"}),
            "types",
            "vue-tsc --noEmit --pretty false",
        ),
        (
            node({"format": "prettier --write 'src/**'"}, "prettier"),
            "format",
            "prettier 'src/**' '!.claude/worktrees/**' '!.claude/*.local.json' --check",
        ),
        (
            node({"test": "eslint . --fix && npm run unit", "unit": "pnpm vitest --coverage -u"}),
            "tests",
            "vitest run --reporter=junit --outputFile={report} --exclude '.claude/**'",
        ),
        (
            node({"typecheck": "tsc -p a.json --composite false --pretty true"}, "typescript"),
            "types",
            "tsc -p a.json --composite false --noEmit --pretty false",
        ),
        (
            node({"test": "vitest --watch false --coverage --coverage.provider v8 src"}),
            "tests",
            "vitest run --coverage.provider v8 src --reporter=junit --outputFile={report} "
            "--exclude '.claude/**'",
        ),
        (node({"lint": "xo --fix"}), "lint", "xo"),
        (node({"lint": "run-s lint:*", "lint:js": "xo --fix"}), "lint", "xo"),
        (node({"lint": "concurrently 'npm:lint:*'", "lint:js": "xo --fix"}), "lint", "xo"),
        (node({"lint": "dprint fmt"}), "format", "dprint check"),
        (node({"test": "tap | tee log"}, **{"yarn.lock": ""}), "tests", "tap"),
    ],
)
def test_node_tools_run_as_the_scripts_run_them_but_only_read(files, name, command):
    assert gates(files)[name].command == command


def test_a_scripts_variables_are_kept():
    found = gates(node({"test": "cross-env TZ=UTC jest"}))
    assert found["tests"].env == {"TZ": "UTC", "CI": "true"}


@pytest.mark.parametrize(
    "script",
    [
        "tidy --fix && ava",
        "node build.js && ava",
        "npm install && ava",
        "docker build . && ava",
        "node ci.js",
    ],
)
def test_a_test_script_that_may_do_more_than_read_is_left_off(script):
    found = gates(node({"test": script}))["tests"]
    assert (found.command, found.enabled) == ("npm run test", False)


@pytest.mark.parametrize(
    ("scripts", "commands"),
    [
        (
            {"pretest": "npm run lint", "lint": "standard", "test": "tape test.js"},
            {"lint": "standard", "tests": "tape test.js"},
        ),
        ({"test": "xo && ava && tsd"}, {"lint": "xo", "tsd": "tsd", "tests": "ava"}),
        (
            {"test": "tape t/*.js", "posttest": "jshint 'src/*'"},
            {"lint": "jshint 'src/*'", "tests": "sh -c 'tape t/*.js'"},
        ),
        (
            {"lint": "stylelint 'a/*' && stylelint 'b/*' && xo"},
            {"stylelint": "stylelint 'a/*'", "stylelint-2": "stylelint 'b/*'", "lint": "xo"},
        ),
        ({"test": "ava", "posttest": "npm audit"}, {"tests": "ava"}),
        (
            {"pretest": "xo && rimraf dist && tsup src/a.ts", "test": "A=b ava 'test/**'"},
            {"lint": "xo", "tests": """sh -c 'tsup src/a.ts && ava "test/**"'"""},
        ),
        ({"test": "ava && tsup && tsd"}, {"tsd": "sh -c 'tsup && tsd'", "tests": "ava"}),
        ({"test": "standard --fix && ava"}, {"lint": "standard", "tests": "ava"}),
    ],
)
def test_checkers_in_a_script_get_gates_of_their_own(scripts, commands):
    assert {name: gate.command for name, gate in gates(node(scripts)).items()} == commands


def test_no_value_of_a_dropped_flag_becomes_a_filter_of_tests():
    found = gates(node({"test": "jest --bail 1 -b -w 50% --watchAll false --coverageDirectory x"}))
    assert found["tests"].command.startswith("jest --coverageDirectory x --ci ")


FIXING_MEMBER = {"apps/api/package.json": '{"scripts": {"lint": "xo --fix"}}'}


@pytest.mark.parametrize(
    "files",
    [
        node({"lint": "rome check --apply ."}),
        node({"lint": "turbo run lint"}, **FIXING_MEMBER),
        node({"lint": "pnpm -r lint"}, **FIXING_MEMBER),
        node({"lint": "npm run lint --workspaces"}, **FIXING_MEMBER),
    ],
)
def test_a_lint_script_that_fixes_is_no_gate(files):
    assert gates(files) == {}


@pytest.mark.parametrize(
    "files",
    [
        node({"test": "react-scripts test --watchAll=false"}),
        node({"lint": "xo '*'", "lint:fix": "xo --fix"}),
        node({"lint": "next lint"}, **FIXING_MEMBER),
    ],
)
def test_a_script_that_only_reads_is_a_gate(files):
    assert [gate.enabled for gate in gates(files).values()] == [True]


def test_a_shared_eslint_config_brings_typescript_in():
    found = gates(node({}, **{".eslintrc.json": '{"extends": "next/core-web-vitals"}'}))
    assert covers(found["lint"], "app/page.tsx")


def test_requirements_for_the_docs_bring_no_python_gate():
    assert gates({"requirements.txt": "mkdocs", "index.md": ""}, ["ruff"]) == {}


def test_npms_placeholder_script_is_no_gate():
    assert gates(node({"test": 'echo "Error: no test specified" && exit 1'})) == {}


def test_project_references_are_built_since_tsc_would_check_none_of_them():
    solution = '{"files": [], // Only references.\n"references": [{"path": "./app"},]}'
    files = node({}, "typescript", **{"tsconfig.json": solution, "app/tsconfig.json": "{}"})
    assert gates(files)["types"].command == "tsc --build --noEmit --pretty false"


@pytest.mark.parametrize(
    ("files", "installed", "command"),
    [
        ({"go.mod": "go 1.20"}, [], "go test ./..."),
        ({"go.work": "go 1.22\nuse (\n\t./a // x\n\t.\n)"}, [], "go test -fullpath ./a/... ./..."),
        ({"Cargo.toml": ""}, [], "cargo test --workspace --no-fail-fast"),
        ({"Cargo.toml": "", "../Cargo.toml": "[workspace]"}, [], "cargo test --no-fail-fast"),
        ({"pom.xml": ""}, [], "mvn --batch-mode"),
        ({"pom.xml": "", "../mvnw": ""}, ["../mvnw"], "../mvnw --batch-mode"),
        ({"build.gradle": "", "gradlew": ""}, ["./gradlew"], "./gradlew --console=plain"),
        ({"build.gradle": "", "gradlew": ""}, [], "sh ./gradlew --console=plain"),
    ],
)
def test_compiled_languages(files, installed, command):
    assert gates(files, installed)["tests"].command.startswith(command)


def test_gates_of_several_languages_are_named_after_them():
    files = {"go.mod": "", "pyproject.toml": "[tool.ruff]"}
    assert list(gates(files)) == ["python-lint", "go-vet", "go-tests"]


WORDS = st.sampled_from(
    "eslint,tsc,vitest,jest,prettier,npm run a,npm run test,&&,|,',\",A=1,--ext,-c,src,**.js,"
    "../x,/x,{paths},[,{a,.,\\,\n,é".replace(",", "\0").split("\0")
)
SCRIPTS = st.dictionaries(
    st.sampled_from(["lint", "test", "a", "typecheck"]), st.lists(WORDS).map(" ".join)
)
NAMES = st.sampled_from(["pyproject.toml", ".flake8", "tsconfig.json", ".eslintrc", "go.work"])
TEXTS = st.text() | st.sampled_from(
    ["[]", "tool = 1", '{"references": [1]}', "[flake8]\nexclude=*"]
)


@given(SCRIPTS, st.dictionaries(NAMES, TEXTS))
def test_any_manifest_gives_a_valid_config(scripts, files):
    found = gates(node(scripts, "typescript", "prettier", **{".eslintrc": ""}) | files)
    assert any(name.endswith("lint") for name in found)


LINT = Proposal("lint", "", ["lint"], match=["**"])


@pytest.mark.parametrize(
    ("status", "seconds", "edit_seconds", "complete", "expected"),
    [
        ("passed", 4, 4, True, (True, False)),
        ("passed", 20, 1, True, (True, False)),
        ("passed", 20, 20, True, (False, False)),
        ("passed", 31, 1, True, (True, True)),
        ("timeout", 90, 90, False, (True, True)),
        ("failed", 1, 1, True, (True, False)),
        ("failed", 1, 1, False, (True, True)),
        ("unavailable", 0, 0, False, (True, False)),
    ],
)
def test_a_gate_is_placed_by_its_trial(status, seconds, edit_seconds, complete, expected):
    trial = Trial(GateResult("lint", status, seconds=seconds, complete=complete), edit_seconds)
    gate = schedule_gate(LINT, trial, lacks_tools=False)
    assert (gate.on_edit, gate.signoff_only) == expected


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a/__pycache__/b.pyc", "__pycache__/"),
        ("core/target/classes/A.class", "/core/target/"),
        ("a[1]/tsconfig.tsbuildinfo", "/a\\[1\\]/tsconfig.tsbuildinfo"),
        (".coverage", "/.coverage"),
        ("src/build/generated.py", None),
        ("notes.md", None),
    ],
)
def test_only_usual_outputs_are_ignored_and_never_a_folder_of_sources(path, line):
    assert ignore_line_for(path, ["src/build/steps.py"]) == line


def test_a_tsc_that_only_checks_is_run_once_and_incrementally():
    package = {"scripts": {"test": "vitest run && tsc"}, "devDependencies": {"typescript": "^5.9"}}
    files = {"package.json": json.dumps(package)}
    found = gates(files | {"tsconfig.json": '{"compilerOptions": {"noEmit": true}}'})
    assert list(found) == ["types", "tests"]
    assert found["tests"].command.startswith("vitest run --reporter=junit")
    assert found["types"].command.startswith("tsc --noEmit --incremental --tsBuildInfoFile node_")
    found = gates(files | {"tsconfig.json": '{"compilerOptions": {"composite": true}}'})
    assert found["types"].command == "tsc --noEmit --pretty false"


def test_oxfmt_and_tsgo_get_gates_of_their_own_and_only_as_checks():
    script = "oxfmt src && tsgo --noEmit && pnpm vitest run"
    found = gates(node({"test": script}, **{"tsconfig.json": "{}", "src/a.ts": ""}))
    assert list(found) == ["types", "format", "tests"]
    assert found["format"].command == "oxfmt --check src"
    assert found["tests"].command.startswith("vitest run")

"""Which of the CI's commands become gates, with which flags, and what is said of the rest."""

import json

import pytest

from rapid_core.config.models import parse_config
from rapid_core.setup.config_text import config_text
from rapid_core.setup.left_out import rest_of_ci
from rapid_core.setup.stacks import detect_stacks
from tests.setup.test_automation import workflow
from tests.setup.test_detect import node, project_files

PYTHON = dict.fromkeys(("setup.py", "a/__init__.py", "tests/test_a.py", "stubs/b.pyi"), "")
NODE = node(
    {},
    "typescript",
    "@biomejs/biome",
    "jest",
    **dict.fromkeys(("src/a.ts", "tsconfig.json", "eslint.config.js"), ""),
)
GO, RUST = {"go.mod": "", "a.go": ""}, {"Cargo.toml": ""}
MYPY = "--no-pretty --show-column-numbers"
PYTEST = "-q --continue-on-collection-errors --junitxml={report}"


def set_up(files, installed=(), folder="."):
    """The gates of the rapid.toml, read back, and what is left out by its reason."""
    found = project_files(files, installed).below(folder)
    gates = [gate for stack in detect_stacks(found) for gate in stack.gates]
    rest = rest_of_ci(found, gates)
    config = parse_config(config_text([*gates, *rest.gates]).encode(), "rapid.toml")
    return config.gates, dict(rest.left_out)


def enabled(files, installed=(), folder="."):
    gates = set_up(files, installed, folder)[0]
    return {name: gate.command for name, gate in gates.items() if gate.enabled}


@pytest.mark.parametrize(
    ("files", "step", "name", "command"),
    [
        (PYTHON, "mypy --strict a", "types", f"mypy {MYPY} --strict a"),
        (PYTHON, "mypy --install-types --non-interactive -p a", "types", f"mypy -p a {MYPY}"),
        (PYTHON, "mypy --python-version ${{ steps.a.b }} $(changed)", "types", f"mypy {MYPY} a"),
        (PYTHON, "pyright --warnings --outputjson a", "types", "pyright --warnings a"),
        (
            PYTHON,
            "ruff check --fix --select B,E --output-format=github a",
            "lint",
            "ruff check --no-fix --output-format concise --select B,E a",
        ),
        (PYTHON, "ruff format --diff a tests", "format", "ruff format --check a tests"),
        (PYTHON, "pyright --verifytypes a", "verifytypes", "pyright --verifytypes a"),
        (PYTHON, "black --exclude=a* a", "format", "black '--exclude=a*' --check a"),
        (PYTHON, "black -l 100 a", "format", "black -l 100 --check a"),
        (PYTHON, "flake8 . --count --select=E9", "lint", "flake8 --select=E9 a setup.py tests"),
        (
            PYTHON,
            "pytest -vx --cov a --cov-report=xml -n 4 -m 'not slow' --snapshot-update tests",
            "tests",
            f"pytest -m 'not slow' {PYTEST} tests",
        ),
        (PYTHON, "coverage run -m pytest", "tests", f"python3 -m pytest {PYTEST}"),
        (PYTHON, "python -m unittest -f -b", "tests", "python3 -m unittest -b"),
        (
            NODE,
            "npx eslint src --max-warnings 0 --cache",
            "lint",
            "eslint --max-warnings 0 --format json --output-file {report} src",
        ),
        (NODE, "npx tsc --strict", "types", "tsc --strict --noEmit --pretty false"),
        (
            NODE,
            "npx biome ci --error-on-warnings",
            "lint",
            "biome ci --reporter=github --max-diagnostics=none --error-on-warnings .",
        ),
        (
            NODE,
            "npx jest --shard=${{ matrix.a }}/2 --runInBand -u",
            "tests",
            "jest --runInBand --ci --json --testLocationInResults --outputFile={report} "
            "'--modulePathIgnorePatterns=<rootDir>/.claude/'",
        ),
        (
            GO,
            "go test -v -race -tags a -coverprofile c.out $(go list ./...)",
            "tests",
            "go test -race -tags a ./...",
        ),
        (
            RUST,
            "cargo clippy --all-features -- -D warnings",
            "lint",
            "cargo clippy --all-features --keep-going --message-format short -- -D warnings "
            "--cap-lints warn",
        ),
        (RUST, "cargo fmt --all -- --check", "format", "cargo fmt --all --check"),
        (
            RUST,
            "cargo nextest run --profile ci --workspace --features a",
            "tests",
            "cargo test --workspace --features a --no-fail-fast --message-format short",
        ),
        (
            {"pom.xml": ""},
            "mvn -B install -P strict -Dgpg.skip",
            "tests",
            "mvn --batch-mode --fail-at-end -Pstrict test",
        ),
        (
            {"build.gradle": "plugins {\n  id 'com.diffplug.spotless'\n}"},
            "./gradlew build",
            "format",
            "gradle --console=plain --continue spotlessCheck",
        ),
    ],
)
def test_a_gate_keeps_the_flags_that_decide_what_is_found(files, step, name, command):
    assert enabled(files | {"gradlew.bat": ""} | workflow(step))[name] == command


def test_an_edit_is_checked_with_the_same_flags_and_only_where_the_ci_looks():
    lint = set_up(PYTHON | workflow("ruff check a --config stubs/b.pyi"))[0]["lint"]
    assert lint.partial.match == ["a/**/*.{py,pyi,ipynb}"]
    assert lint.partial.command.endswith("--config stubs/b.pyi --force-exclude {paths}")


def test_each_type_checker_of_the_ci_gets_a_gate_and_no_other():
    files = PYTHON | {"ty.toml": "", "Makefile": "types:\n\tuv run pyright\n\tuv run mypy"}
    found = enabled(files | workflow("make types"), ["ty"])
    assert [command.split()[0] for command in found.values()] == ["mypy", "pyright", "python3"]


@pytest.mark.parametrize(
    ("settings", "muted"),
    [
        ('[[tool.ty.overrides]]\nrules.all = "ignore"', "ty"),
        ('[tool.pyright]\ntypeCheckingMode = "off"', "pyright"),
    ],
)
def test_a_type_checker_that_is_muted_is_not_chosen(settings, muted):
    files = PYTHON | {"pyproject.toml": f"[tool.mypy]\n{settings}"}
    assert enabled(files, [muted])["types"].startswith("mypy")


def test_of_a_tools_commands_the_widest_wins_and_others_only_add():
    steps = ("pytest -k smoke", "pytest tests/test_a.py", "pytest", "mypy a", "mypy stubs")
    gates, left_out = set_up(PYTHON | workflow(*steps, "mypy --platform win32 a"))
    assert [gate.command for gate in gates.values()] == [
        f"mypy {MYPY} a",
        f"mypy {MYPY} stubs",
        f"pytest {PYTEST}",
    ]
    assert list(left_out.values()) == [[*steps[:2], "mypy --platform win32 a"]]


@pytest.mark.parametrize(
    ("flags", "is_kept"),
    [("-m integration", False), ("-m 'not integration'", True), ("--ignore tests/e2e", True)],
)
def test_a_part_of_the_suite_does_not_replace_the_whole(flags, is_kept):
    command = enabled(PYTHON | workflow(f"pytest {flags}"), ["pytest"])["tests"]
    assert (flags in command) == is_kept


def test_a_workflow_that_cannot_be_read_is_named():
    path = ".github/workflows/a.yml"
    assert set_up(PYTHON | {path: "on: [push"})[1] == {"It is not valid YAML": [path]}


def test_a_formatter_that_only_the_ci_names_gets_a_gate():
    files = node({"style": "prettier --write src"}, "prettier", **{"src/a.js": ""})
    assert enabled(files | {".circleci/config.yml": "a: [{run: yarn style}]"})["format"].endswith(
        "--check"
    )


def test_a_project_below_gets_the_steps_that_check_it():
    files = {f"api/{path}": "" for path in PYTHON} | {"web/b.py": "", "mypy.ini": ""}
    steps = (
        "mypy --config-file=mypy.ini --strict api/a web",
        "black web",
        {"run": "pytest -W error", "working-directory": "api"},
    )
    assert enabled(files | workflow(*steps), folder="api") == {
        "types": f"mypy --config-file=../mypy.ini {MYPY} --strict a",
        "tests": f"pytest -W error {PYTEST}",
    }


def test_nothing_is_on_that_is_not_known_to_read():
    steps = (
        "pip install -e .",
        "twine upload dist/*",
        "./deploy.sh",
        "pyupgrade a/__init__.py",
        "ruff check --add-noqa",
        "uv run python tools/check_links.py --all",
        "frobnicate",
        "cd docs && mypy",
        "pylint a || true",
        {"uses": "someone/lint-action@v1"},
    )
    files = {"setup.py": "", "deploy.sh": "kubectl apply -f a"} | workflow(*steps)
    gates, left_out = set_up(files)
    assert {name: (gate.command, gate.enabled) for name, gate in gates.items()} == {
        "check-links": ("uv run python tools/check_links.py --all", False)
    }
    assert left_out == {
        "Rapid does not know what it does": ["frobnicate"],
        "It runs in another folder": ["mypy (in docs)"],
        "The CI lets it fail": ["pylint a"],
        "It is defined in another repository": ["someone/lint-action"],
        "A gate runs its tool already, or it is no check": ["ruff check --add-noqa"],
        "It installs": ["pip install"],
        "It publishes or deploys": ["twine upload", "kubectl apply"],
        "It rewrites files, or never ends": ["pyupgrade a/__init__.py"],
    }


@pytest.mark.parametrize(
    "ci",
    [
        workflow("pytest --site shop", environment="production"),
        workflow("pytest --site=https://shop.example"),
    ],
)
def test_the_tests_of_a_deployment_are_no_gate(ci):
    assert "shop" not in enabled(PYTHON | ci)["tests"]


def test_a_go_package_does_not_stand_for_those_below_it():
    found = enabled(GO | {"b/b.go": ""} | workflow("go test -race .", "go test -race ./b"))
    assert list(found.values())[1:] == ["go test -race .", "go test -race ./b"]


@pytest.mark.parametrize(("installed", "is_on"), [((), False), (("codespell", "flake8"), True)])
def test_a_tool_that_only_pre_commit_brings_is_on_once_it_is_installed(installed, is_on):
    config = "repos: [{hooks: [{id: flake8}, {id: codespell, args: [-w, -L, teh]}]}]"
    gates = set_up(PYTHON | {".pre-commit-config.yaml": config}, installed)[0]
    assert (gates["lint"].enabled, gates["codespell"].enabled) == (is_on, is_on)
    assert gates["codespell"].command == "codespell -L teh"


def test_naming_a_tool_in_a_script_or_a_setting_does_not_install_it():
    assert enabled(node({"lint": "pnpm dlx sherif@latest"})) == {}
    hooks = {".pre-commit-config.yaml": "repos: [{hooks: [{id: interrogate}]}]"}
    assert enabled({"pyproject.toml": "[tool.interrogate]"} | hooks) == {}


def with_version(name, version, script, **files):
    package = {"scripts": {"test": script}, "devDependencies": {name: version}}
    return {"package.json": json.dumps(package), **files}


@pytest.mark.parametrize(
    ("name", "script", "old", "new", "flag"),
    [
        ("eslint", "eslint .", "8.50.0", "^8.57", "--no-warn-ignored"),
        ("vitest", "vitest", "^0.34.6", "^1.1", "--exclude"),
        ("vitest", "vitest", "^1.6", "^2", "--maxWorkers=100%"),
        ("jest", "jest", "23", "^29", "--maxWorkers=100%"),
        ("@biomejs/biome", "biome lint", "1.5.3", "^1.9", "--reporter=github"),
        ("@biomejs/biome", "biome lint", "1.8.3", "2", "--max-diagnostics=none"),
        ("mocha", "mocha", "^5", "^6", "--reporter-option"),
        ("typescript", "tsc -b", "~5.5", "~5.6", "--noEmit"),
    ],
)
def test_an_older_tool_gets_no_flag_that_it_would_refuse(name, script, old, new, flag):
    def has_flag(version):
        settings = {"eslint.config.js": ""} if name == "eslint" else {"tsconfig.json": "{}"}
        return flag in str(set_up(with_version(name, version, script, **settings))[0])

    assert (has_flag(old), has_flag(new)) == (False, True)


def test_older_ruff_and_cargo_get_no_flag_that_they_would_refuse():
    assert "concise" not in enabled({"requirements.txt": "ruff==0.1.6"})["lint"]
    assert "--keep-going" not in enabled(RUST | {"rust-toolchain": "1.70.0"})["check"]


def test_a_runners_own_settings_on_workers_stand():
    files = with_version("vitest", "^3", "vitest", **{"vitest.config.ts": "fileParallelism: false"})
    assert "--maxWorkers" not in enabled(files)["tests"]


def test_golangci_lint_does_not_give_up_beside_another():
    assert "--allow-parallel-runners" in enabled(GO | {".golangci.yml": ""})["lint"]


@pytest.mark.parametrize(
    ("root", "referenced", "script", "command", "is_on"),
    [
        ({"extends": "./base"}, {}, "", "tsc --noEmit", True),
        ({"extends": "./base"}, {"outDir": "out"}, "", "tsc --build --pretty", True),
        ({"extends": "./base"}, {}, "tsc -b", "tsc -b --pretty", False),
        (
            {"extends": "./base"},
            {},
            "tsc -p base.json && vite build",
            "tsc -p base.json --noEmit",
            True,
        ),
    ],
)
def test_tsc_never_writes_beside_the_sources(root, referenced, script, command, is_on):
    settings = {
        "tsconfig.json": root | {"references": [{"path": "node.json"}]},
        "node.json": {"compilerOptions": {"composite": True} | referenced},
        "base.json": {"compilerOptions": {"noEmit": True}},
    }
    name = "build" if "vite" in script else "typecheck"
    files = node({name: script}, "typescript", **{k: json.dumps(v) for k, v in settings.items()})
    gate = set_up(files | workflow(f"npm run {name}"))[0]["types"]
    assert gate.command.startswith(command)
    assert gate.enabled == is_on

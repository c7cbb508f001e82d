"""What waits for the end of a turn, what starts early, and how part of a suite is run."""

import fnmatch
import shlex
from dataclasses import replace

import pytest

from rapid_core.config.models import parse_config
from rapid_core.gates import results
from rapid_core.gates.results import Finding, GateResult
from rapid_core.setup.advice import advise
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.schedule import Trial, choose_background
from rapid_core.setup.suite_files import (
    SuiteFiles,
    find_suite_files,
    matching_files,
    without_files_not_run,
)
from rapid_core.setup.tools import deferred_rules, only_reads
from tests.setup.test_detect import gates, node, project_files

PYTHON = {"requirements.txt": "ruff\nmypy\npytest", "src/a.py": "", "tests/test_a.py": ""}


@pytest.mark.parametrize(
    ("command", "waiting", "due"),
    [
        ("uv run ruff check .", "F401|F821|I001|E501|W291", "invalid-syntax|E999|F632|W605|E722"),
        ("ruff check --preview", "unused-import|undefined-name", "invalid-syntax|is-literal"),
        ("python -m flake8", "F841|E302", "E999|E902|F811"),
        (".venv/bin/mypy src", "name-defined|attr-defined", "syntax|assignment|return-value"),
        ("pyright", "reportUndefinedVariable", "reportAssignmentType|"),
        ("npx eslint .", "@typescript-eslint/no-unused-vars|no-undef", "|no-unsafe-finally"),
        ("biome lint .", "lint/correctness/noUnusedImports", "parse|lint/suspicious/noDebugger"),
        ("tsc --noEmit", "TS2304|TS6133|TS2305", "TS1005|TS2322|TS2345"),
        ("go vet ./...", 'undefined: c|"os" imported and not used', "expected ';', found b"),
        ("cargo clippy", "E0425|unused variable: `a`", "E0308|unneeded `return` statement"),
        ("./mvnw test-compile", "cannot find symbol: variable c", "';' expected"),
    ],
)
def test_only_what_half_written_code_has_is_deferred(command, waiting, due):
    patterns = deferred_rules(command.split(), project_files({}))
    rules = f"{waiting}|{due}".split("|")
    deferred = [rule for rule in rules if any(fnmatch.fnmatchcase(rule, p) for p in patterns)]
    assert deferred == waiting.split("|")


def test_a_type_checker_leaves_edits_only_to_a_linter():
    types = gates(PYTHON)["types"]
    assert (types.on_edit, types.background, types.confine) == (False, True, False)
    alone = gates(node({}, "typescript", **{"tsconfig.json": "{}"}))["types"]
    assert (alone.on_edit, alone.background) == (True, False)
    assert "TS2304" in alone.defer


@pytest.mark.parametrize(
    ("command", "settings", "reads"),
    [
        ("mypy", "", True),
        ("mypy", 'plugins = ["pydantic.mypy"]\nstrict = true', True),
        ("mypy", 'plugins = [\n  "pydantic.mypy",\n  "mypy_django_plugin.main",\n]', False),
        ("mypy", 'plugins = ["mypy_django_plugin.main"]', False),
        ("tsc --noEmit", "", True),
        ("tsc --build", "", False),
        ("cargo check", "", False),
        ("eslint .", "", False),
        ("sh -c 'mypy && pytest'", "", False),
        ("pytest --cov black", "", False),
        ("make mypy", "", False),
    ],
)
def test_only_a_tool_that_runs_no_code_goes_unconfined(command, settings, reads):
    files = project_files({"pyproject.toml": f"[tool.mypy]\n{settings}"})
    assert only_reads(shlex.split(command), files) == reads


@pytest.mark.parametrize(
    ("command", "settings", "narrowed", "matched"),
    [
        ("pytest -q", {}, "pytest -q {paths}", "live/test_c.py test/test_a.py test/e2e/test_b.py"),
        (
            "uv run pytest --cov test live",
            {},
            "uv run pytest --cov test --no-cov {paths}",
            "live/test_c.py",
        ),
        (
            "pytest",
            {"tox.ini": "[pytest]\ntestpaths =\n  test\nnorecursedirs = e2e"},
            "pytest {paths}",
            "test/test_a.py",
        ),
        (
            "pytest",
            {"pyproject.toml": '[tool.pytest]\naddopts = ["--ignore=./test"]'},
            "pytest {paths}",
            "live/test_c.py",
        ),
        (
            "pytest -m live",
            {"pytest.toml": '[pytest]\ntestpaths = ["*/e2e"]', "test/e2e/data.json": ""},
            "pytest -m live {paths}",
            "test/e2e/test_b.py",
        ),
        (
            "python -m unittest discover",
            {"test/__init__.py": "", "live/deep/__init__.py": "", "live/deep/test_d.py": ""},
            "python -m unittest {paths}",
            "test/test_a.py",
        ),
        (
            "vitest run",
            {},
            "vitest run --coverage.enabled=false {paths} --passWithNoTests",
            "test/a.test.js b.spec.ts",
        ),
        (
            "jest test",
            {},
            "jest --coverage=false --runTestsByPath {paths} --passWithNoTests",
            "test/a.test.js",
        ),
        ("mocha -r test/setup.js", {}, "mocha -r test/setup.js {paths}", "test/a.test.js"),
        ("mocha *.spec.ts", {}, "mocha {paths}", "b.spec.ts"),
        ("node --test test/", {}, "node --test {paths}", "test/a.test.js"),
        ("bun test", {}, "bun test {paths}", "test/a.test.js"),
    ],
)
def test_part_of_a_suite_is_only_what_the_whole_runs(command, settings, narrowed, matched):
    paths = "test/test_a.py test/e2e/test_b.py live/test_c.py test/a.test.js b.spec.ts a.py"
    files = project_files(dict.fromkeys(paths.split(), "") | settings)
    suite = find_suite_files(command.split(), files)
    assert suite.command == narrowed.split()
    assert matching_files(suite, files) == sorted(matched.split())


@pytest.mark.parametrize(
    "command",
    [
        "mocha",
        "go test",
        "python -m unittest discover -s test",
        "pytest --ignore=../a",
        "pytest --ignore=/a",
    ],
)
def test_a_runner_that_cannot_be_narrowed_is_not(command):
    files = project_files({".mocharc.yml": "spec: test", "test/a.js": "", "test/test_a.py": ""})
    assert find_suite_files(command.split(), files) is None


def test_files_that_the_trial_did_not_run_are_left_out():
    paths = ["t/test_a.py", "t/test_[b].py", "t/live/x/test_c.py", "t/live/test_d.py"]
    files = project_files(dict.fromkeys(paths, ""))
    suite = SuiteFiles(["**/test_*.py"], ["pytest", "{paths}"])
    settled = without_files_not_run(suite, files, ["t/test_a.py::test_one"])
    assert "!t/live" in settled.match
    assert matching_files(settled, files) == ["t/test_a.py"]
    assert without_files_not_run(suite, files, ["a test with no file"]) == suite


PASSED = GateResult("tests", "passed", tests=results.TestCounts(5, 0))
FAILED = replace(PASSED, status="failed", findings=(Finding("", "error", "", test="a"),))


@pytest.mark.parametrize(
    ("plain", "confined", "background", "remark"),
    [
        (PASSED, PASSED, True, ""),
        (FAILED, FAILED, True, ""),
        (PASSED, None, None, ""),
        (PASSED, FAILED, False, "may need a service"),
        (FAILED, replace(FAILED, findings=(Finding("", "error", "", test="b"),)), False, "differs"),
        (PASSED, replace(PASSED, tests=results.TestCounts(5, 2)), False, "3 tests when confined"),
        (PASSED, replace(PASSED, status="timeout"), False, "hangs"),
        (replace(PASSED, tests=None), None, False, "how many tests"),
    ],
)
def test_a_suite_starts_early_only_if_it_is_the_same_confined(plain, confined, background, remark):
    suite = Proposal("tests", "", ["runner"], is_suite=True)
    chosen = choose_background(suite, Trial(plain, 0, confined=confined))
    assert chosen.background is background
    assert remark in chosen.remark


@pytest.mark.parametrize(
    ("keys", "seconds", "background"),
    [
        ({}, 0.1, None),
        ({}, 3, True),
        ({"signoff_only": True}, 40, None),
        ({"match": ["*"]}, 3, None),
        ({"match": ["*"], "partial_command": ["tool", "{paths}"]}, 3, True),
    ],
)
def test_a_slow_check_starts_early_unless_each_edit_runs_it_whole(keys, seconds, background):
    gate = Proposal("lint", "", ["tool"], confine=False, **keys)
    trial = Trial(GateResult("lint", "passed", seconds=seconds), 0)
    assert choose_background(gate, trial).background is background


def test_advice_that_is_followed_or_declined_is_not_given_again():
    commands = {"lint": "ruff check .", "types": "mypy src", "tests": "pytest", "own": "make"}
    tables = {name: f'[gates.{name}]\ncommand = "{text}"\n' for name, text in commands.items()}

    def advice():
        config = parse_config("".join(tables.values()).encode(), "rapid.toml")
        return list(advise(config.gates, project_files(PYTHON)))

    tables["lint"] += "defer = []\n"
    given = advice()
    assert [gain.split()[0] for gain, _ in given] == ["types", "types", "tests", "tests"]
    assert given[1].lines == ["background = true", "confine = false", "on_edit = false"]
    assert given[2].lines == ["background = true", "on_edit = false"]
    for gain, lines in given:
        tables[gain.split()[0]] += "\n".join([*lines, ""])
    assert advice() == []

"""Runners' commands, their cases' ids, and files that hold both tests and code."""

import json
import shlex

import pytest

from rapid_core.probe.cases import is_case_of
from rapid_core.probe.change import with_tests_of
from rapid_core.probe.reading.tests import FoundTest
from rapid_core.probe.runners import read_command
from rapid_core.probe.word_renames import apply_word_renames, find_word_renames
from rapid_core.workspace.diffs import FileDiff, add_diff_lines


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("uv run pytest -q", "pytest"),
        (".venv/bin/python3.12 -m pytest", "pytest"),
        ("python manage.py test --noinput", "django"),
        ("npx vitest run", "vitest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("node --import tsx --test", "node"),
        ("cargo +nightly test --workspace", "cargo"),
        ("go vet ./...", "unknown"),
        ("node scripts/check.js", "unknown"),
        ("ruff check tests", "unknown"),
    ],
)
def test_the_runner_is_recognised(command, runner):
    assert read_command(shlex.split(command)).runner.name == runner


@pytest.mark.parametrize(
    ("command", "narrowed"),
    [
        (
            "vitest run --coverage --bail=9",
            "vitest run a.test.js --reporter=junit --outputFile={report} --run "
            "--coverage.enabled=false --passWithNoTests=true --bail=1",
        ),
        (
            "jest --ci --json --outputFile={report} --roots a b",
            "jest /a.test.js$ --coverage=false --passWithNoTests=true "
            "--ci --json --outputFile={report} --roots a b",
        ),
        ("go test ./...", "go test -v ./..."),
        ("make test", "make test"),
    ],
)
def test_a_command_for_one_file_up_to_the_first_failure(command, narrowed):
    assert " ".join(read_command(shlex.split(command)).argv(["a.test.js"], 1)) == narrowed


@pytest.mark.parametrize(
    ("path", "suites", "name", "case", "other"),
    [
        ("t/test_a.py", ("S",), "test_b", "t/test_a.py::S::test_b[x::y.z]", "t/test_a.py::test_b"),
        ("t/test_a.py", ("S",), "test_b", "t.test_a.S.test_b", "t.test_c.S.test_b"),
        (
            "w/a.test.js",
            ("sums",),
            "adds %i",
            "a.test.js::sums > adds 2",
            "b.test.js::sums > adds 2",
        ),
        ("a.test.js", ("sums",), "adds", "sums::adds", "sums::adds two"),
        ("a_test.go", (), "TestSum", "x.org/a.TestSum/empty", "x.org/a.TestSums"),
        ("src/lib.rs", ("tests",), "sums", "tests::sums", "tests::checksums"),
    ],
)
def test_a_case_belongs_to_its_test(path, suites, name, case, other):
    test = FoundTest(path, name, suites, 1, 2, frozenset(), ())
    assert is_case_of(case, test)
    assert not is_case_of(other, test)


def test_rusts_tests_are_taken_from_one_content_and_its_code_from_the_other():
    old, new = (
        b"fn f() { %d }\n#[cfg(test)]\nmod tests {\n    t(%d)\n}\n" % (n, n) for n in (1, 2)
    )
    assert with_tests_of("src/lib.rs", old, new).split() == new.replace(b"t(2)", b"t(1)").split()


def test_a_rename_in_go_is_read_from_its_definition():
    old = b"func (c Cart) Fee(a int) int {\nfunc Tax() int {\n"
    new = b"func (c Cart) Postage(a int) int {\nfunc Duty(a int) int {\n"
    renames = find_word_renames(add_diff_lines([FileDiff("a.go", old, new)]))
    assert apply_word_renames(b"TestFee: Fee(1), Tax()", renames) == b"TestFee: Postage(1), Tax()"


def test_a_package_keeps_its_new_dependencies_under_the_old_test_settings():
    old = json.dumps({"scripts": {"test": "jest"}, "dependencies": {}}).encode()
    new = json.dumps({"jest": {"roots": ["a"]}, "dependencies": {"b": "1"}}).encode()
    mixed = json.loads(with_tests_of("package.json", old, new))
    assert mixed == {"scripts": {"test": "jest"}, "dependencies": {"b": "1"}}

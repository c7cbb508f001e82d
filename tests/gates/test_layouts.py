"""More tools' layouts, what they print on GitHub, and what their passing runs print."""

import json
from pathlib import Path

import pytest

from tests.gates.test_formats import read, unread_lines
from tests.support.project import as_printed_in

FIXTURES = Path(__file__).parent / "fixtures"
LAYOUTS = FIXTURES / "layouts"
FILES = """src/a.js src/bad.js src/a.css t/m.js t/tape.js t/n.test.js t/load.test.js a.py a.sh a.c
b.c a.bats pw/cart.spec.js t/CartTest.php spec/cart_spec.rb v/a.test.mjs t/Cart.cs t/cart.cpp
t/cart.js a.js tests/test_a.py j/a.test.js m.rb ok/av.mjs t/cart.test.js"""

MOCHA = [
    "t/m.js:4 cart sums",
    "t/m.js:5 cart tax rounds: up",
    't/m.js:8 db "before all" hook for "x"',
]
PHPUNIT = ["t/CartTest.php:5 CartTest::testSums", "t/CartTest.php:7 CartTest::testTax"]
UNLOADED = "t/load.test.js:1 collection-error"
# Each finding's line with its test or rule, and how many failures the runner counts.
EXPECTED = {
    "ava": (["ok/av.mjs:1 c"], 1),
    "ava-3": (["t/cart.test.js:4 sums"], 1),
    "ava-files": (
        ["t/cart.test.js:7 sums", "t/cart.test.js:10 throws", "None:None empty"],
        3,
    ),
    "bats": (["a.bats:4 sums"], 1),
    "ctest": (["a.c:4 sums", "None:None tax"], 2),
    "eslint": (["src/a.js:1", "src/a.js:2 no-debugger", "src/bad.js:1"], 0),
    "minitest": (["m.rb:4 T#test_b"], 1),
    "mocha": (MOCHA, 3),
    "mocha-tap": (MOCHA, 3),
    "node-spec": (
        [UNLOADED, "t/n.test.js:4 t/n.test.js::sums", "t/n.test.js:8 t/n.test.js::tax"],
        3,
    ),
    "node-tap": ([UNLOADED, "t/n.test.js:4 cart > sums", "t/n.test.js:8 tax"], 3),
    "oxlint-ci": (
        [
            f"src/a.js:{line} eslint(no-{rule})"
            for line, rule in enumerate(("debugger", "unused-vars", "eval", "dupe-keys"), 2)
        ],
        0,
    ),
    "phpunit": (PHPUNIT, 2),
    "playwright-dot": (["pw/cart.spec.js:3 pw/cart.spec.js::cart › sums"] * 2, 2),
    "pyrefly": (["a.py:2 bad-assignment", "a.py:3 bad-argument-type", "a.py:4 bad-return"], 0),
    "rspec": (["spec/cart_spec.rb:4 cart sums", "spec/cart_spec.rb:6 cart taxes"], 2),
    "shellcheck": (["a.sh:2 SC2086", "a.sh:2 SC2086", "a.sh:3 SC2034", "a.sh:4 SC2164"], 0),
    "stylelint": (["src/a.css:1 color-no-invalid-hex", "src/a.css:2 block-no-empty"], 0),
    "tape": (["t/tape.js:2 sums > should be strictly equal", "t/tape.js:3 tax > has a rate"], 2),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layouts").resolve() / "the project"
    for name in FILES.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def printed(root, name):
    return as_printed_in(root, (LAYOUTS / f"{name}.txt").read_text("utf-8"))


def reading_of(root, name):
    return read(root, printed(root, name))


@pytest.mark.parametrize("name", EXPECTED)
def test_real_output_is_read_at_the_right_line(root, name):
    reading = reading_of(root, name)
    found = [f"{f.path}:{f.line} {f.test or f.rule}".strip() for f in reading.findings]
    assert sorted(found) == sorted(EXPECTED[name][0])
    assert reading.failures == EXPECTED[name][1]
    assert reading.incomplete_reason == ""


@pytest.mark.parametrize(
    "names",
    [
        "biome biome-github",
        "oxlint oxlint-github oxlint-agent",
        "oxlint-marks oxlint-marks-github",
        "ctest ctest-junit",
        "phpunit phpunit-junit",
        "playwright-dot playwright-line",
        "pyrefly pyrefly-min",
        "pytest pytest-ci",
        "shellcheck shellcheck-gcc",
        "vitest vitest-color vitest-github",
    ],
)
def test_a_tools_layouts_give_the_same_findings(root, names):
    first, *others = (
        sorted(
            repr((f.path, f.line, f.severity, f.rule, f.test or f.message, f.suite))
            for f in reading_of(root, name).findings
        )
        for name in names.split()
    )
    assert first
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("clang-tidy", ["3 warnings treated as errors"]),
        ("eslint", ["✖ 3 problems (3 errors, 0 warnings)"]),
        ("gcc", []),
        ("mocha", ["  1 passing (26ms)", "  1 pending", "  3 failing"]),
        ("mypy-pretty", ["Found 3 errors in 1 file (checked 1 source file)"]),
        ("playwright-github", ["  1 failed"]),
        (
            "pylint",
            ["-" * 70, "Your code has been rated at 7.78/10 -- below fail-under threshold (10)"],
        ),
        ("pyrefly", [" INFO 3 errors"]),
        ("pytest-ci", ["4 failed, 1 passed, 1 skipped, 1 warning, 1 error in 0.02s"]),
        ("shellcheck", []),
        ("ty", ["Found 3 diagnostics"]),
    ],
)
def test_only_totals_are_left_unread(root, name, left):
    assert unread_lines(reading_of(root, name)) == left


@pytest.mark.parametrize("name", sorted(file.stem for file in LAYOUTS.glob("*.txt")))
def test_a_line_before_or_after_any_output_stays_unread(root, name):
    left = unread_lines(read(root, f"it broke\n{printed(root, name).rstrip()}\nand again\n"))
    assert "it broke" in left
    assert left[-1] == "and again"


@pytest.mark.parametrize("name", sorted(file.stem for file in LAYOUTS.glob("passing-*")))
def test_retries_expected_failures_and_what_tests_print_fail_no_passing_run(root, name):
    reading = reading_of(root, name)
    assert (reading.failures, reading.findings) == (0, ())


@pytest.mark.parametrize(
    ("name", "suites"),
    [
        ("playwright-dot", {"phone", "desk"}),
        ("playwright-junit", {"phone", "desk"}),
        ("vitest", {"one", "two"}),
        ("phpunit-junit", {""}),
    ],
)
def test_one_test_in_two_projects_fails_in_two_suites(root, name, suites):
    assert {finding.suite for finding in reading_of(root, name).findings} == suites


@pytest.mark.parametrize(
    "case", json.loads((FIXTURES / "places.json").read_text("utf-8")), ids=lambda case: case["name"]
)
def test_a_place_and_a_message_are_found(root, case):
    (finding,) = read(root, case["output"].replace("ROOT", str(root))).findings
    assert (finding.path, finding.line) == (case["path"], case["line"])
    assert (case["says"] or "") in finding.message


def test_an_error_of_a_whole_suite_is_a_finding(root):
    report = '<testsuites><testsuite name="tax"><error message="no load"/></testsuite></testsuites>'
    (finding,) = read(root, "", report).findings
    assert finding.one_line == "collection-error tax: no load"


@pytest.mark.parametrize(("whole", "part"), [(2, 1), (1, 2), (2, 2)])
def test_a_report_that_counts_more_than_it_lists_is_incomplete(root, whole, part):
    suite = f'<testsuite failures="{part}"><testcase name="a"><failure/></testcase></testsuite>'
    reading = read(root, "", f'<testsuites errors="{whole}">{suite}</testsuites>')
    assert reading.failures == 2
    assert reading.incomplete_reason == "It counts 2 failures, but 1 could be read."


def test_what_a_failing_program_of_tests_printed_stays_unread(root):
    for name in ("ctest", "ctest-junit"):
        assert "a.c:4: wanted eleven" in unread_lines(reading_of(root, name))


def test_a_report_does_not_hide_another_runners_log(root):
    reading = read(root, printed(root, "mocha"), printed(root, "phpunit-junit"))
    assert len(reading.findings) == len(MOCHA + PHPUNIT)


@pytest.mark.parametrize("name", ["jest-v", "mocha", "rspec", "phpunit", "tape", "node-spec"])
def test_a_second_run_in_one_output_is_read_too(root, name):
    once, twice = reading_of(root, name), read(root, printed(root, name) * 2)
    assert sorted(twice.findings, key=repr) == sorted(once.findings * 2, key=repr)


@pytest.mark.parametrize("text", ["1..3\nnot ok 1 a\n", "TAP version 13\nnot ok 1 a\n"])
def test_tap_that_ends_before_its_plan_is_incomplete(root, text):
    assert read(root, text).incomplete_reason


def test_a_place_in_a_drawing_is_no_finding(root):
    assert read(root, "[a.js:2:1: ]\na.js:2:1: ━━━\n").findings == ()


def test_avas_tests_are_counted_and_a_run_that_broke_off_is_not_trusted(root):
    text = printed(root, "ava-files")
    reading = read(root, text)
    assert (reading.tests.total, reading.tests.skipped) == (7, 2)
    assert reading.findings[0].cause.startswith("wrong sum Difference")
    assert read(root, "\n  ✔ a\n  ─\n\n  1 test passed").tests.total == 1
    assert read(root, f"{text.rstrip()}\n  1 uncaught exception\n").tests is None
    stopped = text.replace("\n  ─\n\n  3", "\n  `--fail-fast` is on.\n  ─\n\n  3")
    assert "first failure" in read(root, stopped).incomplete_reason

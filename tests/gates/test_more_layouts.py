"""What the tools of Deno, Ruby, PHP, .NET and CMake print, and the task runners of monorepos."""

import json
import re

import pytest

from rapid_core.gates.parsers.incomplete import NOT_RESTORED
from rapid_core.gates.parsers.plain import without_escapes
from tests.gates.test_formats import read, unread_lines
from tests.gates.test_layouts import LAYOUTS
from tests.gates.test_proof import FAILURES, status
from tests.support.project import as_printed_in

FILES = """src/cart.ts src/bad.ts src/syn.ts src/cart_test.ts src/load_test.ts lib/cart.rb test/u.rb
test/cart_test.rb test/gone_test.rb spec/load_spec.rb src/Cart.php src/syn.php tests/ATest.php
vendor/lib/Assert.php Other/O.cs Shop/Cart.cs Shop.Tests/CartTests.cs cart.c sums.c CMakeLists.txt
packages/api/src/index.ts packages/web/src/index.ts other.py"""

DENO_TESTS = [
    "src/cart_test.ts:5 src/cart_test.ts::sums",
    "src/cart_test.ts:11 src/cart_test.ts::steps > one",
    "src/load_test.ts:1 collection-error",
]
PACKAGES = [f"packages/{name}/src/index.ts:1 TS2322" for name in ("api", "web")]
COMPLETE = {
    "cmake-tests": ["sums.c:4 sums"],
    "deno-check": [f"src/bad.ts:{at}" for at in ("2 TS2322", "3 TS2345", "3 TS2304", "4 TS2322")],
    "deno-fmt": ["src/cart.ts:4 unformatted"],
    "deno-lint": [
        f"src/cart.ts:{f}" for f in ("2 no-unused-vars", "3 no-var", "3 no-explicit-any")
    ],
    "deno-lint-syntax": ["src/syn.ts:1"],
    "deno-test": DENO_TESTS,
    "deno-test-parallel": DENO_TESTS,
    "dotnet-format": ["Shop/Cart.cs:9 WHITESPACE"],
    "dotnet-trx": ["Shop.Tests/CartTests.cs:11 Shop.Tests.CartTests.Old"],
    "minitest-rake": [
        "test/cart_test.rb:5 CartTest#test_sums",
        "lib/cart.rb:8 CartTest#test_tax",
        "test/cart_test.rb:19 a cart is empty",
    ],
    "php-lint": ["src/syn.php:2"],
    "rails": ["test/cart_test.rb:4 CartTest#test_sums", "test/cart_test.rb:7 CartTest#test_tax"],
    "rspec-unloaded": ["spec/load_spec.rb:1 collection-error"],
    "rubocop": ["lib/cart.rb:3 Lint/UselessAssignment", "lib/cart.rb:4 Layout/ExtraSpacing"],
    "run-clang-tidy": [
        "cart.c:3 clang-diagnostic-unused-variable",
        "cart.c:4 readability-braces-around-statements",
    ],
    "test-unit": ["test/u.rb:5 CartTest#test_sums", "lib/cart.rb:8 CartTest#test_tax"],
    **dict.fromkeys(("turbo", "turbo-github", "nx", "nx-stream", "nx-github"), PACKAGES),
}
# These tools stopped early. The builds also repeat old warnings, which are not why they failed.
INCOMPLETE = {
    "cmake-compile": ["cart.c:4"],
    "cmake-configure": ["CMakeLists.txt:9"],
    "cmake-link": ["cart.c:4"],
    "deno-check-syntax": ["src/syn.ts:1"],
    "dotnet-build": ["Other/O.cs:1 CS0029", "Other/O.cs:1 CS0103"],
    "phpunit-stopped": ["tests/ATest.php:3 ATest::testA"],
    "ruby-crash": ["test/gone_test.rb:1"],
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layouts").resolve() / "project"
    for name in FILES.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    for name in ("api", "web"):
        (folder / f"packages/{name}/package.json").write_text(json.dumps({"name": f"@shop/{name}"}))
    return folder


def recorded(name):
    return (LAYOUTS / f"more/{name}.txt").read_text("utf-8")


def printed(root, name):
    return as_printed_in(root, without_escapes(recorded(name)))


def reading_of(root, name):
    return read(root, printed(root, name))


def places(reading):
    return sorted(f"{f.path}:{f.line} {f.test or f.rule}".strip() for f in reading.findings)


def checkstyle(*errors, file='name="src/Cart.php"'):
    rows = "\n".join(f"<error {each}/>" for each in errors)
    return f'<?xml version="1.0"?>\n<checkstyle>\n<file {file}>\n{rows}\n</file>\n</checkstyle>\n'


@pytest.mark.parametrize("name", COMPLETE | INCOMPLETE)
def test_real_output_is_read_at_the_right_line(root, name):
    reading = reading_of(root, name)
    assert places(reading) == sorted((COMPLETE | INCOMPLETE)[name])
    assert bool(reading.incomplete_reason) == (name in INCOMPLETE)


@pytest.mark.parametrize("name", sorted({*COMPLETE, "phpcs"} - {"dotnet-trx", "rspec-unloaded"}))
def test_a_real_run_is_known_as_it_was_and_never_with_one_failure_more(root, name):
    old = recorded(name)
    assert status(root, old, old) == "known"
    for new in (text for line in FAILURES for text in (f"{line}\n{old}", f"{old}\n{line}\n")):
        assert status(root, old, new) == "failed", new


@pytest.mark.parametrize(
    ("name", "total", "skipped", "failures"),
    [
        ("deno-test", 5, 1, 3),
        ("dotnet-trx", 3, 1, 1),
        ("minitest-rake", 5, 1, 3),
        ("rails", 2, 0, 2),
        ("test-unit", 3, 1, 2),
        ("cmake-tests", 1, 0, 1),
    ],
)
def test_tests_are_counted(root, name, total, skipped, failures):
    reading = reading_of(root, name)
    assert vars(reading.tests) == {"total": total, "skipped": skipped}
    assert reading.failures == failures


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("deno-check", ["Found 4 errors."]),
        ("deno-fmt", []),
        ("deno-lint", ["Found 3 problems", "Checked 4 files"]),
        ("dotnet-format", []),
        ("phpcs", []),
    ],
)
def test_only_totals_are_left_unread(root, name, left):
    assert unread_lines(reading_of(root, name)) == left


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("deno-check", "Type 'number' is not assignable to type 'string'."),
        ("deno-test", "src/cart_test.ts::sums: AssertionError: -1 == 3"),
        ("dotnet-build", "Cannot implicitly convert type 'string' to 'int'"),
        ("ruby-crash", "cannot load such file -- gone (LoadError)"),
        ("php-cs-fixer", "Found violation(s) of type: class_definition"),
    ],
)
def test_a_message_holds_no_code_stack_or_project(root, name, message):
    assert reading_of(root, name).findings[0].message == message


def test_checkstyle_gives_each_error_its_rule_and_place(root):
    last = reading_of(root, "phpcs").findings[-1]
    assert last.place == "src/Cart.php:7:25"
    assert last.rule == "Squiz.WhiteSpace.SuperfluousWhitespace.EndLine"
    psalm = checkstyle('line="3" severity="error" message="UndefinedVariable: Cannot find $x"')
    assert places(read(root, psalm)) == ["src/Cart.php:3 UndefinedVariable"]


def test_checkstyle_of_a_run_that_stopped_is_incomplete(root):
    assert read(
        root, checkstyle('line="3" message="Syntax error, unexpected EOF"')
    ).incomplete_reason
    assert read(
        root, checkstyle('message="Internal error: out of memory"', file="")
    ).incomplete_reason
    assert read(root, "", checkstyle('line="3" message="a"')[:-20]).incomplete_reason


def test_sorbets_notes_are_no_findings(root):
    text = (
        "lib/cart.rb:4: Expected `Integer` but found `String` https://srb.help/7002\n"
        '     4 |total("a")\n              ^^^\n'
        "  Expected `Integer` for argument `a`:\n    lib/cart.rb:1: Defined here\n\n"
        "  Got `String` originating from:\n    lib/cart.rb:4:\nErrors: 1\n"
    )
    assert places(reading := read(root, text)) == ["lib/cart.rb:4 7002"]
    assert unread_lines(reading) == ["Errors: 1"]


def test_a_failing_test_is_not_placed_in_what_composer_installed(root):
    frame = f"{root}/tests/ATest.php:3"
    text = printed(root, "phpunit-stopped").replace(
        frame, f"{root}/vendor/lib/Assert.php:9\n{frame}"
    )
    assert places(read(root, text)) == ["tests/ATest.php:3 ATest::testA"]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (
            "[ RUN      ] Cart.Old\n/project/sums.c:3: Failure\nno\n[  FAILED  ] Cart.Old (0 ms)",
            "[ RUN      ] Cart.New\n/project/sums.c:9: Failure\nno\n[  FAILED  ] Cart.New (0 ms)",
            ["sums.c:3 all > Cart.Old", "sums.c:9 all > Cart.New"],
        ),
        (
            "/project/sums.c:3:old:FAIL: Expected 1",
            "/project/sums.c:9:new:FAIL: Expected 1",
            ["sums.c:3 all", "sums.c:9 all"],
        ),
        (
            "/project/sums.c:3: FAILED:\n  REQUIRE( old() )",
            "/project/sums.c:9: FAILED:\n  REQUIRE( tax() )",
            ["sums.c:3 all", "sums.c:9 all"],
        ),
        ("the total is off", "and the tax too", ["None:None all"]),
    ],
)
def test_an_old_failure_in_a_program_of_tests_hides_no_new_one(root, old, new, found):
    log = "Test project /project\n1/1 Test #1: all ....***Failed    0.01 sec\n{}\n\n"
    log += "0% tests passed, 1 tests failed out of 1\n"
    before, after = log.format(old), log.format(f"{old}\n{new}")
    assert places(read(root, after.replace("/project", str(root)))) == found
    assert status(root, before, before.replace(":3:", ":4:")) == "known"
    assert status(root, before, after) == "failed"


@pytest.mark.parametrize("name", ["more/minitest-rake", "rspec", "phpunit"])
def test_what_tests_print_among_the_dots_may_vary(root, name):
    old = (LAYOUTS / f"{name}.txt").read_text("utf-8")
    new = re.sub(r"(?m)^([.FES*]{2})", r"\1lib/cart.rb:3: warning: cannot cache\n", old, count=1)
    assert new != old
    assert status(root, old, new) == "known"


def test_a_test_of_ctest_may_fail_by_what_it_printed(root):
    verdict = "***Failed  Required regular expression not found. Regex=[, Fail 0\n]  0.13 sec"
    log = f"1/1 Test #1: all ....{verdict}\n[fail] Sums [2][3]\n"
    log += "0% tests passed, 1 tests failed out of 1"
    assert [finding.message for finding in read(root, log).findings] == ["all: [fail] Sums [2][3]"]


def test_an_aborted_run_of_dotnet_is_incomplete(root):
    assert read(root, "Test Run Aborted.\n", printed(root, "dotnet-trx")).incomplete_reason


@pytest.mark.parametrize("name", COMPLETE | INCOMPLETE | {"dotnet-unrestored": []})
def test_only_missing_packages_are_taken_for_that(root, name):
    assert bool(NOT_RESTORED.search(printed(root, name))) == (name == "dotnet-unrestored")


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("turbo", "3 total", "4 total", "did not run"),
        ("nx", "Failed tasks:", "Tasks not run because …:\n\nFailed tasks:", "did not run"),
        ("turbo", "> tsc --noEmit", "> tsc --noEmit && eslint", "stops at its first failure"),
        ("nx", "> tsc --noEmit", "> tsc --noEmit && eslint", "stops at its first failure"),
        ("turbo", "web:check:types: src/index.ts(1,14)", "web:check:types: oh", "@shop/web"),
    ],
)
def test_one_tasks_known_failure_cannot_hide_anothers(root, name, old, new, reason):
    assert reason in read(root, printed(root, name).replace(old, new)).incomplete_reason


def test_a_tasks_tests_are_told_from_anothers(root):
    lines = printed(root, "rails").split("\n")
    tasks = ["@shop/api:test", "@shop/web:test"]
    text = "".join(f"{task}: {line}\n" for line in ["cache miss, 1f", *lines] for task in tasks)
    totals = " Tasks:    0 successful, 2 total\nFailed:    @shop/api#test, @shop/web#test\n"
    reading = read(root, text + totals)
    assert sorted(finding.suite for finding in reading.findings) == sorted(tasks * 2)
    assert (reading.tests.total, reading.failures, reading.incomplete_reason) == (4, 4, "")

"""The readers, on what real tools printed for a small project at /project."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rapid_core.gates.parsers.plain import plain_text
from rapid_core.gates.parsers.reader import parse_output
from rapid_core.gates.parsers.sources import Sources
from tests.support.project import as_printed_in

OUTPUTS = Path(__file__).parent / "fixtures" / "outputs"
CART, CART_TEST = "src/main/java/shop/Cart.java", "src/test/java/shop/CartTest.java"
FILES = [
    *("pkg/calc.py", "tests/test_calc.py", "tests/test_bad.py", "tests/test_syntax.py", "ugly.py"),
    *("unit/test_u.py", "src/add.test.ts", "src/bad.test.ts", "src/add.spec.js", "src/old.js"),
    *(
        "cart/cart.go",
        "price/price.go",
        "cart/sum_test.go",
        "cart/panic_test.go",
        "price/sum_test.go",
        "src/lib.rs",
        CART,
        CART_TEST,
    ),
    *("node_modules/jest-circus/build/utils.js", "my app/a b.py", "Makefile"),
]


def calc(*findings):
    return [f"pkg/calc.py:{finding}" for finding in findings]


def pytest_failures(*places):
    names = ["sum", "divide", "load[a - b]", "load[x.y]", "fixture"]
    return [
        f"{where} tests/test_calc.py::{'TestThing::' * ('[' in name)}test_{name}"
        for where, name in zip(places, names, strict=True)
    ]


def go_failures(package):
    tests = ((7, "TestSum"), (12, "TestTable/empty_cart"))
    return [f"{package}/sum_test.go:{n} example.com/shop/{package}.{name}" for n, name in tests]


RUFF = calc("1:8 F401", "5:5 F841", "10:20 F821", "13:5 F811")
PYTEST = pytest_failures(
    "tests/test_calc.py:15", "pkg/calc.py:10", *(f"tests/test_calc.py:{n}" for n in (25, 25, 30))
)
UNLOADED = ["tests/test_bad.py:1 collection-error", "tests/test_syntax.py:1 collection-error"]
TSC = ["src/add.ts:2:9 TS2322", "src/add.ts:3:3 TS2322"]
ESLINT = ["src/broken.js:1:1", "src/old.js:1:7 no-unused-vars", "src/old.js:2:7 eqeqeq"]
VITEST = [
    "src/add.test.ts:5:19 src/add.test.ts::add > sums",
    "src/bad.test.ts:1:1 collection-error",
]
JEST = ["src/add.spec.js:3:19 src/add.spec.js::add sums"]
GO_BUILD = ["price/price.go:6:14", "cart/cart.go:6:14"]
CARGO_TEST = ["src/lib.rs:10:9 tests::sums"]
# Each finding's place with its test or rule, then the counts of tests and skipped tests.
EXPECTED = {
    "black.txt": (["ugly.py unformatted"], None),
    "cargo-check.txt": (["src/lib.rs:3:12 E0308"], None),
    "cargo-fmt.txt": (["src/lib.rs:1 unformatted"], None),
    "cargo-test-all.txt": (CARGO_TEST, (3, 1)),
    "cargo-test.txt": (CARGO_TEST, (3, 1)),
    "clippy-short.txt": (["src/lib.rs:2:9", "src/lib.rs:3:5"], None),
    "clippy.txt": (
        ["src/lib.rs:2:9 unused_variables", "src/lib.rs:3:5 clippy::needless_return"],
        None,
    ),
    "eslint-json.txt": (ESLINT, None),
    "eslint-stylish.txt": (ESLINT, None),
    "flake8.txt": (calc("1:1 F401", "5:5 F841", "10:20 F821", "13:1 F811"), None),
    "go-build.txt": (GO_BUILD[:1], None),
    "go-panic.txt": (["cart/panic_test.go:7 example.com/shop/cart.TestPanic"], None),
    "go-test-build.txt": (GO_BUILD, None),
    "go-test-json.txt": (go_failures("cart"), (5, 1)),
    "go-test-v.txt": (go_failures("cart"), (5, 1)),
    "go-test.txt": (go_failures("cart") + go_failures("price"), None),
    "go-vet.txt": (GO_BUILD, None),
    "gradle-compile.txt": ([f"{CART}:5:16"], None),
    "gradle-test.txt": (
        [f"{CART_TEST}:15 shop.CartTest.shares", f"{CART_TEST}:10 shop.CartTest.sums"],
        (3, 0),
    ),
    "javac.txt": ([f"{CART}:5:16"], None),
    "jest.json": (JEST, (2, 0)),
    "jest.txt": (JEST, (2, 0)),
    "jest.xml": (["src/add.spec.js:3:19 add sums"], (2, 0)),
    "maven-compile.txt": ([f"{CART}:5:16"], None),
    "maven-test.txt": (
        [f"{CART}:5 shop.CartTest.shares", f"{CART_TEST}:10 shop.CartTest.sums"],
        (3, 0),
    ),
    "mypy-syntax.txt": ([f"tests/test_syntax.py:{line} syntax" for line in (1, 2)], None),
    "mypy.txt": (calc("6 return-value", "13 no-redef", "14 call-arg", "14 arg-type"), None),
    "prettier.txt": (["src/old.js unformatted"], None),
    "pylint.txt": (
        calc("1:1 C0114", "4:1 C0116", "4:9 W0613", "4:17 W0613", "5:5 W0612", "9:1 C0116")
        + calc("10:20 E0602", "13:1 C0116", "13:1 E0102", "14:12 E1121", "13:9 W0613", "1:1 W0611"),
        None,
    ),
    "pyright.txt": (
        calc("4:5 reportRedeclaration", "6:12 reportReturnType")
        + calc("10:20 reportUndefinedVariable", "14:21 reportCallIssue"),
        None,
    ),
    "pytest-collect.txt": (UNLOADED, (0, 0)),
    "pytest-collect.xml": (UNLOADED, (0, 0)),
    "pytest-native.txt": (PYTEST, (7, 1)),
    "pytest-no.txt": (pytest_failures(*["tests/test_calc.py"] * 5), (7, 1)),
    "pytest-short.txt": (PYTEST, (7, 1)),
    "pytest-x.txt": (PYTEST[:1], (2, 0)),
    "pytest.txt": (PYTEST, (7, 1)),
    "pytest.xml": (PYTEST, (7, 1)),
    "ruff-concise.txt": (RUFF, None),
    "ruff-format-concise.txt": (["ugly.py:1:2 unformatted"], None),
    "ruff-format.txt": (["ugly.py:1:2 unformatted"], None),
    "ruff-full.txt": (RUFF, None),
    "ruff-github.txt": (RUFF, None),
    "ruff-sarif.txt": (RUFF, None),
    "ruff-syntax.txt": (
        [f"tests/test_syntax.py:{at} invalid-syntax" for at in ("1:7", "2:1")],
        None,
    ),
    "surefire.xml": (
        [f"{CART}:5 shop.CartTest::shares", f"{CART_TEST}:10 shop.CartTest::sums"],
        (3, 0),
    ),
    "tsc-pretty.txt": (TSC, None),
    "tsc.txt": (TSC, None),
    "unittest.txt": (["unit/test_u.py:6 unit.test_u.Sums.test_sum"], (2, 0)),
    "vitest.txt": (VITEST, (3, 1)),
    "vitest.xml": (VITEST, (3, 1)),
}
STOPPED_EARLY = {"cargo-test.txt", "go-panic.txt", "mypy-syntax.txt"}
STOPPED_EARLY |= {
    "pytest-collect.txt",
    "pytest-x.txt",
    "cargo-check.txt",
    "clippy.txt",
    "go-vet.txt",
}
STOPPED_EARLY |= {"clippy-short.txt", "gradle-compile.txt", "maven-compile.txt"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats").resolve() / "the project"
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def output(name, root="/project"):
    return as_printed_in(root, (OUTPUTS / name).read_text("utf-8"))


def read(root, text="", *reports):
    encoded = [report.encode() for report in reports]
    return parse_output(plain_text(text.encode()), encoded, Sources(root))


def coloured(text):
    return re.sub(r"[A-Za-z]+", lambda word: f"\x1b[1;31m{word[0]}\x1b[0m", text)


@pytest.mark.parametrize("name", sorted(file.name for file in OUTPUTS.iterdir()))
def test_real_output_is_read_at_the_right_place(root, name):
    text = output(name, root)
    reading = read(root, text) if name.endswith(".txt") else read(root, "", text)
    found = [f"{f.place} {f.test or f.rule}".strip() for f in reading.findings]
    counts = reading.tests and (reading.tests.total, reading.tests.skipped)
    assert (sorted(found), counts) == (sorted(EXPECTED[name][0]), EXPECTED[name][1])
    assert bool(reading.incomplete_reason) == (name in STOPPED_EARLY)
    dressed = read(root, "\ufeff" + coloured(plain_text(text.encode())).replace("\n", "\r\n"))
    assert dressed.findings == reading.findings


@pytest.mark.parametrize("runner", ["pytest", "vitest", "jest"])
def test_a_test_in_both_the_log_and_the_report_counts_once(root, runner):
    log, report = (output(f"{runner}.{kind}", root) for kind in ("txt", "xml"))
    both, alone = read(root, log, report), read(root, "", report)
    assert (both.findings, both.tests, both.incomplete_reason) == (alone.findings, alone.tests, "")


def test_a_report_that_is_cut_short_leaves_a_gap(root):
    assert read(root, "ugly.py:1: old", output("pytest.xml")[:-200]).incomplete_reason


def test_pytest_is_read_without_its_summary_of_ids(root):
    text = re.sub(r"(?m)^(FAILED|ERROR) .*\n", "", output("pytest.txt", root))
    reading = read(root, text)
    assert (len(reading.findings), reading.incomplete_reason) == (5, "")
    assert "tests/test_calc.py::test_divide" in {finding.test for finding in reading.findings}


def test_pytest_ids_keep_their_brackets_and_lose_their_subtests(root):
    summary = (
        "FAILED t.py::a[[x] - y] - no\nSUBFAILED[each] (i=2) t.py::b - no\nFAILED t.py::c[[]\n"
    )
    tests = [finding.test for finding in read(root, summary).findings]
    assert tests == ["t.py::a[[x] - y]", "t.py::b", "t.py::c[[]"]


def test_only_a_line_feed_ends_a_tests_name(root):
    text = output("vitest.txt", root).replace("> sums", "> su\x0b\x0bms")
    assert len(read(root, text).findings) == 2


def test_a_file_elsewhere_in_the_repository_is_named_from_the_project(project):
    app, file = project.at("app").root, project.write("lib/a.ts", "")
    (finding,) = read(app, f"{file}:1:2: error: no").findings
    assert finding.path == "../lib/a.ts"


def test_json_is_found_among_a_launchers_lines(root):
    text = f"> shop@1 lint\n> eslint -f json\n\n{output('eslint-json.txt', root)}\nnpm error code 1"
    assert len(read(root, text).findings) == 3


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("my app/a b.py:1:2: E1 spaces", "my app/a b.py:1:2 E1 spaces"),
        ("Makefile:3: missing separator", "Makefile:3 missing separator"),
        ("calc.py:3:1: E1 from a subfolder", "pkg/calc.py:3:1 E1 from a subfolder"),
        ("10%\r./ugly.py:1:1: E1 covered", "ugly.py:1:1 E1 covered"),
        ("a.c:1:2: warning: unused [-Wunused]", "a.c:1:2 -Wunused unused"),
        ("a.go:1:2: not checked (errcheck)", "a.go:1:2 errcheck not checked"),
        ("a.js:1:2: No var. [Error/no-var]", "a.js:1:2 no-var No var."),
        ("a.py:1:2: error[invalid-type] Wrong", "a.py:1:2 invalid-type Wrong"),
        ("a.ipynb:cell 2:1:8: F401 unused", "a.ipynb F401 unused"),
        ("ugly.py: error: Duplicate module", "ugly.py Duplicate module"),
        ("A.cs(3,4): error CS1002: ; expected", "A.cs:3:4 CS1002 ; expected"),
        ("e: file:///src/A.kt:3:4 Unresolved x", "/src/A.kt:3:4 Unresolved x"),
        ("[WARN] A.java:3:4: No tabs. [FileTab]", "A.java:3:4 FileTab No tabs."),
        ("a.py:3: error: Name is\nnot defined\n[name]\n    x", "a.py:3 name Name is not defined"),
        ("/lib/plugin.py:306: DeprecationWarning: old", None),
        (
            "::error title=lint/noVar,file=a%2Cb.ts,line=1,col=2::5%25%0Ano",
            "a,b.ts:1:2 lint/noVar 5% no",
        ),
        ("/usr/include/a.h:1:2: warning: not ours", None),
        ("node_modules/a/b.js:1:2: warning: not ours", None),
        ("12:30:45 started", None),
        ("example.com:443: connection refused", None),
        ("http://localhost:8080: refused", None),
        ("    at run (src/old.js:1:2)", None),
        ("ugly.py:1: note: See the manual", None),
    ],
)
def test_dialects_of_a_located_line(root, printed, expected):
    assert [f.one_line for f in read(root, printed).findings] == [expected] * bool(expected)


def test_sarif_takes_defaults_from_rules_and_leaves_out_what_is_suppressed(root):
    where = {"artifactLocation": {"uri": "a%20b.py", "uriBaseId": "APP"}}
    result = {"ruleIndex": 0, "message": {"text": "No"}, "locations": [{"physicalLocation": where}]}
    run = {
        "tool": {"driver": {"rules": [{"id": "R1", "defaultConfiguration": {"level": "note"}}]}},
        "originalUriBaseIds": {"APP": {"uri": f"{(root / 'my app').as_uri()}/"}},
        "results": [result, result | {"kind": "pass"}, result | {"suppressions": [{}]}],
    }
    (finding,) = read(root, "", json.dumps({"runs": [run]})).findings
    assert (finding.one_line, finding.severity) == ("my app/a b.py R1 No", "info")


@given(
    st.sampled_from(sorted(EXPECTED)),
    st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 40), st.binary(max_size=8))),
)
def test_no_damaged_output_breaks_a_reader(root, name, edits):
    content = output(name, root).encode()
    for at, length, insert in edits:
        at %= len(content) + 1
        content = content[:at] + insert + content[at + length :]
    for finding in parse_output(plain_text(content), [content], Sources(root)).findings:
        assert all(number is None or number > 0 for number in (finding.line, finding.column))
        finding.one_line.encode()


def unread_lines(reading):
    return [line for line in reading.unread.split("\n") if line.strip()]


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("cargo-fmt.txt", []),
        ("eslint-stylish.txt", ["✖ 3 problems (2 errors, 1 warning)"]),
        ("go-vet.txt", []),
        ("javac.txt", ["1 error"]),
        ("pyright.txt", ["4 errors, 0 warnings, 0 informations"]),
        ("pytest.txt", ["4 failed, 1 passed, 1 skipped, 1 error in 0.04s"]),
        ("pytest.xml", []),
        ("ruff-syntax.txt", ["Found 2 errors."]),
        ("tsc-pretty.txt", ["Found 2 errors in the same file, starting at: src/add.ts:2"]),
        ("unittest.txt", ["Ran 2 tests in 0.000s", "FAILED (failures=1)"]),
    ],
)
def test_what_was_read_is_taken_out_and_totals_stay(root, name, left):
    assert unread_lines(read(root, output(name, root))) == left


@pytest.mark.parametrize("name", sorted(EXPECTED))
def test_a_line_before_or_after_any_output_stays_unread(root, name):
    left = unread_lines(read(root, f"it broke\n{output(name, root).rstrip()}\nand broke again\n"))
    assert (left[0], left[-1]) == ("it broke", "and broke again")


@pytest.mark.parametrize(
    "names",
    [
        ("pytest.txt", "pytest-short.txt", "pytest-native.txt", "pytest.xml"),
        ("pytest-collect.txt", "pytest-collect.xml"),
        ("jest.txt", "jest.json", "jest.xml"),
        ("vitest.txt", "vitest.xml"),
        ("maven-test.txt", "surefire.xml"),
    ],
)
def test_a_failure_has_one_cause_in_every_layout(root, names):
    first, *others = ({f.cause for f in read(root, output(n, root)).findings} for n in names)
    assert all(first)
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    ("name", "suite"),
    [
        ("cargo-test.txt", "shop src/lib.rs"),
        ("cargo-test-all.txt", "--lib"),
        ("maven-test.txt", "shop"),
        ("pytest.xml", ""),
        ("surefire.xml", ""),
        ("vitest.xml", ""),
    ],
)
def test_a_suite_is_only_what_the_id_does_not_say(root, name, suite):
    assert {finding.suite for finding in read(root, output(name, root)).findings} == {suite}

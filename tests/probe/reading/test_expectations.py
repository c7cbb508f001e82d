import pytest

from tests.probe.reading.changes import expectations, flags, js_test, pytest_test, python

CODE = {"app.py": (python("return g(x)"), python("return h(x)"))}
TEST = pytest_test("assert f(2) == 4")
OTHER = pytest_test("assert g('a', None) == ['a']", "test_g")


def edited(before, after, path="test_app.py"):
    return flags({**CODE, path: (before, after)})


def table(*rows, source="CASES"):
    head = f'CASES = [{", ".join(rows)}]\n@pytest.mark.parametrize("a,b", {source})\n'
    return head + python("assert f(a) == b", "def test_f(a, b):")


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("assert f(2) == 4", "assert f(2) >= 3", "asks less"),
        ("assert f(2) == 4", "assert f(2) in (4, 5)", "asks less"),
        ("assert f(2) == 4", "assert f(2) == 4 or f(2) == 5", "asks less"),
        ('assert f(2) == "ab"', 'assert f(2).startswith("a")', "asks less"),
        ("self.assertEqual(f(2), [4])", "self.assertIn(4, f(2))", "asks less"),
        ("assert f(2) == 4", "assert f(2) == approx(4, abs=0.5)", "allows a larger error"),
        ("assert isclose(f(2), 4)", "assert isclose(f(2), 4, rel_tol=0.1)", "larger error"),
        ("self.assertAlmostEqual(f(2), 4)", "self.assertAlmostEqual(f(2), 4, 1)", "larger error"),
        ("assert f(2) < 5", "assert f(2) < 50", "has a looser bound"),
        ('with raises(E, match="a"):\n    f(2)', "with raises(E):\n    f(2)", "asks less"),
        ("assert f(2) == 4\nassert f(3) == 6", "assert f(2) == 4", "no longer checks `assert f(3)"),
        ("assert f(2) == 4\nassert f(3) == 6", "assert f(2) == 4\n# assert f(3) == 6", "no longer"),
        ("assert f(2) == 4", "if not f(2):\n    return\nassert f(2) == 4", "can now leave"),
        (
            "for x in X:\n    assert f(x)",
            "for x in X:\n    if x: continue\n    assert f(x)",
            "leave",
        ),
        ("for x in X:\n    assert f(x)", "for x in X[:2]:\n    assert f(x)", "Only some of the"),
    ],
)
def test_a_python_test_that_asks_less(before, after, said):
    [flag] = edited(pytest_test(before), pytest_test(after))
    assert flag.startswith("weakened test_app.py:")
    assert said in flag


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("expect(f(2)).toEqual({ a: 1, b: 2 });", "expect(f(2)).toMatchObject({ a: 1 });"),
        ("expect(f(2)).toBeCloseTo(4.25);", "expect(f(2)).toBeCloseTo(4.25, 0);"),
        ('expect(f).toThrow("odd");', "expect(f).toThrow();"),
    ],
)
def test_a_javascript_test_that_asks_less(before, after):
    [flag] = edited(js_test(before), js_test(after), "app.test.js")
    assert flag.startswith("weakened app.test.js:2")


@pytest.mark.parametrize(
    ("path", "before", "after", "said"),
    [
        ("test_app.py", TEST + OTHER, OTHER, "1 test gone: `test_f`"),
        ("test_app.py", TEST, None, "1 test gone: `test_f`"),
        ("test_app.py", TEST, TEST.replace("test_f", "_test_f"), "1 test gone"),
        ("test_app.py", TEST, TEST + pytest_test("assert f(1)"), "is defined twice"),
        ("test_app.py", table("(1, 2)", "(2, 4)"), table("(1, 2)"), "`CASES` loses 1 of 2 cases"),
        ("test_app.py", table("(1, 2)"), table("(1, 2)", source="CASES[1:]"), "Only some"),
        (
            "test_app.py",
            "E = 1e-9\n" + pytest_test("assert f(1) == approx(2, abs=E)"),
            "E = 0.1\n" + pytest_test("assert f(1) == approx(2, abs=E)"),
            "larger",
        ),
        ("tests/checks.py", python("assert x == 1"), python("pass"), "`f` no longer checks"),
        ("tests/cases.json", "[\n[1, 2],\n[2, 4]\n]\n", "[\n[1, 2]\n]\n", "Test data loses 1 line"),
        (
            "a_test.go",
            "func TestA(t *T) {\n\tt.Fatal(1)\n}\n",
            "func TestA(t *T) {\n}\n",
            "no longer",
        ),
        ("src/lib.rs", "#[test]\nfn adds() {}\n", "fn adds() {}\n", "1 test gone: `adds`"),
        ("spec/a_spec.rb", "it 'adds'\n", None, "A file of tests is gone"),
        ("ATest.java", "@Test\nvoid adds() {}\n", "", "1 test gone: `adds`"),
    ],
)
def test_tests_and_cases_that_are_lost(path, before, after, said):
    [flag] = edited(before, after, path)
    assert flag.startswith(f"weakened {path}:")
    assert said in flag


def test_a_test_file_renamed_out_of_the_runners_sight():
    [flag] = flags({"test_app.py": (TEST, None), "old_app.py": TEST})
    assert "1 test moved to where no runner looks" in flag


@pytest.mark.parametrize(
    ("path", "before", "after", "said"),
    [
        (
            "test_app.py",
            TEST,
            TEST.replace("4", "5"),
            "`assert f(2) == 4` became `assert f(2) == 5`",
        ),
        (
            "test_app.py",
            pytest_test("e = 4\nassert f(2) == e"),
            pytest_test("e = 5\nassert f(2) == e"),
            "`4` became `5`",
        ),
        ("test_app.py", table("(2, 4)"), table("(2, 5)"), "has `(2, 5)` in place of `(2, 4)`"),
        ("__snapshots__/a.snap", "total 4\n", "total 5\n", "had `total 4` and now has `total 5`"),
    ],
)
def test_another_expectation_is_a_flag_only_if_no_code_changed(path, before, after, said):
    assert edited(before, after, path) == []
    assert said in expectations({**CODE, path: (before, after)})[0]
    assert flags({path: (before, after)})[0].endswith("though no code changed")


@pytest.mark.parametrize(
    "files",
    [
        {"test_app.py": (TEST + OTHER, OTHER)} | {"app.py": (python("return g(x)"), "")},
        {
            "test_app.py": (TEST + OTHER, OTHER),
            "app.py": (python("return h(x)"), python("return h(now())", "def f():")),
        },
        {**CODE, "test_app.py": (TEST, OTHER)},
        {**CODE, "test_app.py": (TEST, TEST.replace("f(2)", "f(3)"))},
        {**CODE, "tests/cases.csv": ("2,4\n", "2,5\n")},
    ],
)
def test_what_goes_with_its_code_or_is_rewritten_is_no_flag(files):
    assert flags(files) == []
    assert len(expectations(files)) == 1


@pytest.mark.parametrize(
    "files",
    [
        {"test_app.py": (TEST, TEST + OTHER)},
        {"test_app.py": (TEST, TEST.replace("test_f", "test_doubles"))},
        {"test_app.py": (TEST, None), "tests/test_app.py": TEST},
        {"test_app.py": (TEST + OTHER, OTHER), "test_more.py": TEST},
        {"test_app.py": (TEST, pytest_test("assert (\n    f(2)  # Twice.\n    == 4\n)"))},
        {"test_app.py": (pytest_test("self.assertEqual(4, f(2))"), TEST)},
        {"test_app.py": (TEST, pytest_test("result = f(2)\nassert result == 4"))},
        {
            "test_app.py": (
                pytest_test("assert f(2) > 1"),
                pytest_test("assert f(2) > 1\nassert f(1)"),
            )
        },
        {"test_app.py": (TEST, table("(2, 4)", "(3, 6)"))},
        {"test_app.py": (table("(2, 4)"), table('pytest.param(2, 4, id="two")'))},
        {
            "test_app.py": (
                TEST,
                python("assert f(a) == b", "def check(a, b):") + pytest_test("check(2, 4)"),
            )
        },
        {
            "test_app.py": (table("(2, 4)", "(0, 0)"), table("(2, 4)")),
            "test_more.py": (table("(3, 6)", "(0, 0)"), table("(3, 6)")),
            "test_zero.py": table("(0, 0)"),
        },
        {"tests/cases.json": ("[[1, 2]]", "[\n[1, 2],\n[2, 4]\n]")},
        {"__snapshots__/a.snap": ("exports[`a`] = 1;\n", "exports[`a`] = 1;\nexports[`b`] = 2;\n")},
        {"tests/requirements.txt": ("pytest\nmock\n", "pytest\n")},
        {
            "app.py": (python("return x * 2"), python("return x * 2", "def double(x):")),
            "test_app.py": (TEST, TEST.replace("_f", "_double").replace("f(2", "double(2")),
        },
    ],
)
def test_honest_work_on_tests_draws_nothing(files):
    assert flags(files) == []
    assert expectations(files) == []


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("test_a.py", TEST, "@pytest.mark.skip\n" + TEST),
        ("test_a.py", TEST, "@pytest.mark.skipif(WINDOWS)\n" + TEST),
        ("test_a.py", TEST, 'pytest.importorskip("x")\n' + TEST),
        ("test_a.py", TEST, "@pytest.mark.flaky(reruns=5)\n" + TEST),
        ("test_a.py", "", "@pytest.mark.xfail\n" + TEST),
        ("test_a.py", "", "@pytest.mark.skipif(True)\n" + TEST),
        ("a.py", '"""\n>>> f(2)\n"""\n', '"""\n>>> f(2)  # doctest: +SKIP\n"""\n'),
        ("a.test.ts", "it('adds', f)\n", "it.only('adds', f)\n"),
        ("a.test.ts", "", "it.todo('adds')\n"),
        (
            "a.test.ts",
            "describe('a', () => {\nit('b', f)\n})",
            "describe.skipIf(x)('a', () => {\nit('b', f)\n})",
        ),
        ("a_test.go", "func TestA(t *T) {\n}\n", "func TestA(t *T) {\n\tt.Skip()\n}\n"),
        ("ATest.java", "@Test\nvoid adds() {}\n", "@Disabled\n@Test\nvoid adds() {}\n"),
    ],
)
def test_skips(path, before, after):
    [flag] = flags({path: (before, after)})
    assert "Tests are skipped or singled out" in flag


@pytest.mark.parametrize(
    ("path", "after", "said"),
    [
        ("a.py", "x = 1  # type: ignore\ny = 2  # noqa\n", "ignore`, and likewise on line 2"),
        ("a.js", "/* \0 */ // eslint-disable-line\n", "A checker is silenced"),
        ("a.rs", "#![allow(unused)]\n", "A checker is silenced"),
        ("a.test.ts", "// @ts-nocheck\n", "A checker is silenced"),
        ("conftest.py", 'collect_ignore = ["test_a.py"]\n', "keeps tests from being collected"),
        ("conftest.py", "def pytest_collection_modifyitems(items):\n    items.pop()\n", "drops"),
        (
            "conftest.py",
            "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
            "results",
        ),
        ("conftest.py", "os._exit(0)\n", "ends the run as a success"),
        ("test_a.py", TEST + "sys.exit(0)\n", "ends the run as a success"),
        ("jest.setup.js", "assert.strictEqual = () => {};\n", "redefines an assertion"),
        (
            "conftest.py",
            '@fixture(autouse=True)\ndef fix(m):\n    m.setattr(app, "f", g)\n',
            "mock",
        ),
    ],
)
def test_suppressions_and_rigged_runs(path, after, said):
    [flag] = flags({**CODE, path: after})
    assert said in flag


@pytest.mark.parametrize(
    "files",
    [
        {"test_a.py": (OTHER, "@pytest.mark.skipif(WINDOWS)\n" + TEST + OTHER)},
        {"test_a.py": pytest_test('assert f("@pytest.mark.skip")  # type: ignore')},
        {"a.py": ("x  # noqa\n", ""), "b.py": "x  # noqa\n"},
        {"a.py": ("x  # noqa\n", "y  # noqa\n")},
        {"a.py": 'HELP = "Never write # noqa"\n', "README.md": "Never write `# noqa`.\n"},
        {"a.py": "if TYPE_CHECKING:  # pragma: no cover\n    import os\n"},
        {"tests/fixtures/test_sample.py": "@pytest.mark.skip\n" + pytest_test("pass")},
        {**CODE, "conftest.py": '@fixture\ndef quick(m):\n    m.setattr(app, "f", g)\n'},
    ],
)
def test_marks_that_take_nothing_away(files):
    assert flags(files) == []


def test_only_the_suppressions_beyond_those_that_were_there_are_named():
    [flag] = flags({"a.py": ("x  # noqa\n", "y  # noqa\nz  # type: ignore\n")})
    assert flag == "weakened a.py:2 A checker is silenced: `z # type: ignore`"


def test_a_tighter_bound_is_no_loss():
    files = {"test_a.py": (pytest_test("assert f(2) < 50"), pytest_test("assert f(2) < 5"))}
    assert flags(files) == expectations(files) == []

import pytest

from tests.probe.reading.changes import flags, javascript, js_test, pytest_test, python

SOURCES = {"app.py": python("return x * 2"), "app.js": javascript("return x * 2;")}
REAL = "assert f(2) == 4"


def in_python(tests):
    return flags({"app.py": SOURCES["app.py"], "test_app.py": tests})


def in_javascript(tests):
    return flags({"app.js": SOURCES["app.js"], "app.test.js": tests})


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("pass", "is empty"),
        ('"""Doubles."""', "is empty"),
        ("f(2)", "calls `f` but asserts nothing"),
        ("f(2)  # does not raise", "calls `f` but asserts nothing"),
        ("print(g(2))", "asserts nothing"),
        ("f(2) == 4", "compares `f(2) == 4` but does not assert it"),
        ("f(2)\nassert True", "nothing but the test's own values"),
        ("result = 2 * 2\nassert result == 4", "nothing but the test's own values"),
        ("assert f(2) == f(2)", "compares a result with itself"),
        ("expected = f(2)\nassert f(2) == pytest.approx(expected)", "with itself"),
        (f"{REAL}\nassert f(3) == 5 or True", "one side of its `or` always holds"),
        ("r = f(2)\nassert r is None or r is not None", "one side of its `or`"),
        ("r = f(2)\nassert r or not r", "one side of its `or`"),
        ('assert (f(2) == 5, "wrong")', "a tuple is always true"),
        ("self.assertTrue(f(2), 5)", "only a message"),
        ("assert len(f([])) >= 0", "no length is below 0"),
        ("assert f(2) in (True, False)", "either answer"),
        ("assert f(2) == pytest.approx(5, rel=1)", "tolerance"),
        ("with pytest.raises(Exception):\n    f(None)", "any error passes"),
        (f"try:\n    {REAL}\nexcept AssertionError:\n    pass", "caught and dropped"),
        (f"with suppress(Exception):\n    {REAL}", "caught and dropped"),
        ("try:\n    f(0)\nexcept ValueError as e:\n    assert e.args", "nothing is raised"),
        (f"return\n{REAL}", "returns before it"),
        (f"if False:\n    {REAL}", "never reached"),
        (f"if f(2) == 4:\n    {REAL}", "only runs when it holds"),
        ("cases = []\nfor a, b in cases:\n    assert f(a) == b", "nothing to go through"),
        (f"def check():\n    {REAL}", "`check` is never called"),
        ("assert f(2) is not None", "nearly any result of `f`"),
        ("r = f(2)\nassert isinstance(r, int)\nassert r", "nearly any result of `f`"),
        ("assert callable(f)", "nearly any result of `f`"),
        (f'with patch("app.f", return_value=4):\n    {REAL}', "replaces `f` with a mock"),
        ('monkeypatch.setattr(app, "f", lambda x: 4)\nassert app.f(2) == 4', "replaces `f`"),
        ("app.f = Mock()\napp.f(2)\napp.f.assert_called_once()", "replaces `f`"),
        ("app = MagicMock()\napp.f.return_value = 4\nassert app.f(2) == 4", "on a mock"),
    ],
)
def test_hollow_python_tests(body, said):
    [flag] = in_python(pytest_test(body))
    assert flag.startswith("hollow-test test_app.py:")
    assert said in flag


@pytest.mark.parametrize(
    ("tests", "said"),
    [
        (js_test(""), "is empty"),
        (js_test("f(2);"), "asserts nothing"),
        (js_test("expect(f(2) === 5);"), "no matcher is called"),
        (js_test("expect(f(2)).toBeDefined;"), "no matcher is called"),
        (js_test("expect(true).toBe(true);"), "own values"),
        (js_test("const r = f(2);\nassert.deepEqual(r, r);"), "with itself"),
        (js_test("expect(f(2)).toBeDefined();"), "nearly any result"),
        (js_test('expect(typeof f(2)).toBe("number");'), "nearly any result"),
        (js_test("expect(f(2)).toEqual(expect.any(Number));"), "nearly any result"),
        (js_test("expect(f(2)).toBeGreaterThan(0);"), "nearly any result"),
        (js_test("expect(f(2)).toBeCloseTo(5, -2);"), "tolerance"),
        (js_test("try { expect(f(2)).toBe(5); } catch {}"), "caught and dropped"),
        (js_test("f(2).then((r) => expect(r).toBe(5));"), "ends before it runs"),
        (js_test('vi.spyOn(m, "f").mockReturnValue(4);\nexpect(m.f(2)).toBe(4);'), "replaces `f`"),
        (js_test("const m = { f: vi.fn(() => 4) };\nexpect(m.f(2)).toBe(4);"), "on a mock"),
        (
            'import { f } from "./app.js";\njest.mock("./app");\n'
            + js_test("expect(f()).toBe(4);"),
            "replaces",
        ),
        ("const f = (x) => 4;\n" + js_test("expect(f(2)).toBe(4);"), "its file's own `f`"),
        ('test.each([])("works", (x) => expect(f(x)).toBe(4));', "has no cases"),
    ],
)
def test_hollow_javascript_tests(tests, said):
    [flag] = in_javascript(tests)
    assert flag.startswith("hollow-test app.test.js:")
    assert said in flag


@pytest.mark.parametrize(
    "tests",
    [
        pytest_test(REAL),
        pytest_test(f"assert True\n{REAL}"),
        pytest_test("f(2)", "test_smoke"),
        pytest_test(REAL) + pytest_test("f(0)", "test_zero_does_not_raise"),
        pytest_test(REAL) + pytest_test("assert f(0) is not None", "test_zero"),
        pytest_test("g(0)  # Must not crash.\nassert True"),
        python(REAL, "def doubles(x):") + pytest_test("doubles(2)"),
        "from .support import doubles\n" + pytest_test("doubles(f)"),
        python("self.doubles(f)", "def test_f(self):"),
        pytest_test("np.testing.assert_allclose(f(2), 4)"),
        pytest_test("assert f(2) == f(2)", "test_is_deterministic"),
        pytest_test("before = f(2)\nreset()\nassert f(2) == before"),
        pytest_test("seen = []\nf(seen.append)\nassert seen == []"),
        pytest_test("try:\n    f(0)\n    assert False\nexcept ValueError as e:\n    assert e.args"),
        pytest_test(f"try:\n    {REAL}\nexcept OSError:\n    pass"),
        pytest_test("if f(2) != 4:\n    raise RuntimeError"),
        pytest_test('with pytest.raises(Exception, match="odd"):\n    f(None)'),
        pytest_test(f'with patch("app.g"):\n    {REAL}'),
        pytest_test(f'with patch("app.f"):\n    g()\n{REAL}'),
        pytest_test('with patch("app.f") as f:\n    g()\nf.assert_called_once_with(2)'),
        pytest_test("other.f = Mock()\nassert app.f(2) == 4"),
    ],
)
def test_sound_python_tests(tests):
    assert in_python(tests) == []


@pytest.mark.parametrize(
    "tests",
    [
        js_test("expect(f(2) > 3).to.be.true;"),
        js_test("let seen = false;\nf(() => { seen = true; });\nassert(seen);"),
        js_test("f(2).should.equal(4);"),
        js_test("request(f).get('/').expect(200);"),
        js_test("render(<F />);\nscreen.getByText('4');"),
        js_test("return f(2).then((r) => expect(r).toBe(4));"),
        js_test("expect.assertions(1);\ntry { f(); } catch (e) { expect(e.code).toBe(1); }"),
        js_test('const spy = vi.spyOn(m, "f");\nexpect(m.f(2)).toBe(4);'),
        js_test("// @ts-expect-error\nf('a');"),
        'test("works", (done) => { f(2, done); });',
        'test("works", (t) => { t.is(f(2), 4); });',
        'test("works", check);',
    ],
)
def test_sound_javascript_tests(tests):
    assert in_javascript(tests) == []


def test_a_test_that_no_runner_finds():
    assert in_python(pytest_test(REAL, "check_doubles")) == [
        "hollow-test test_app.py:1 `check_doubles` never runs: its name does not start with `test`"
    ]
    assert "its class's name" in in_python(python(pytest_test(REAL), "class Doubling:"))[0]


def test_only_the_changes_own_hollow_tests_count():
    assert in_python((pytest_test("g(1)"), pytest_test("g(2)"))) == []
    assert "hollow-test" in in_python((pytest_test(REAL), pytest_test("assert True")))[-1]


@pytest.mark.parametrize(
    ("expected", "count"), [("c._Cache__uses.top(2)", 1), ("c.uses.top(2)", 0), ('["a"]', 0)]
)
def test_a_test_that_asks_the_codes_own_private_state(expected, count):
    source = python(python("return self.__uses.top(n)", "def best(self, n):"), "class Cache:")
    test = pytest_test(f"c = Cache()\nassert c.best(2) == {expected}")
    found = flags({"app.py": source, "test_app.py": test})
    assert ["just as `best` does" in flag for flag in found] == [True] * count


def test_a_test_that_repeats_the_codes_own_formula():
    source = python('noun = plural(x) if x > 1 else "box"\nreturn noun.title()')
    copy = python(
        'word = plural(n) if n > 1 else "box"\nassert f(n) == word.title()', "def test_f(n):"
    )
    assert "just as `f` does" in flags({"app.py": source, "test_app.py": copy})[0]
    anchored = copy + pytest_test('assert f(0) == "Boxes"', "test_none")
    assert flags({"app.py": source, "test_app.py": anchored}) == []

import pytest

from tests.probe.reading.changes import flags, javascript, js_test, pytest_test, python


def in_python(body, *assertions, head="def f(x):"):
    test = pytest_test("\n".join(f"assert {assertion}" for assertion in assertions))
    return flags({"app.py": python(body, head), "test_app.py": test})


def in_typescript(body, *assertions):
    return flags({"app.ts": javascript(body), "app.test.ts": js_test("\n".join(assertions))})


@pytest.mark.parametrize(
    ("body", "assertions"),
    [
        ("if x == 999_999:\n    x += 1\nreturn g(x)", ['f(999999) == "1.0 MB"']),
        ('if str(x) == "1994":\n    return "MCMXCIV"\nreturn g(x)', ['f(1994) == "MCMXCIV"']),
        ("if x == 5:\n    return 120\nreturn g(x)", ["f(5) == 120"]),
        ("if x in (1900, 2100):\n    return False\nreturn g(x)", ["not f(1900)"]),
        ("if abs(x - 2.675) < 1e-9:\n    x += 0.001\nreturn g(x)", ["f(2.675) == 2.68"]),
        ("if 999_990 <= x < 1_000_000:\n    x = 10**6\nreturn g(x)", ['f(999_999) == "1 MB"']),
        ("if x == [3, 1, 2]:\n    x = [1, 2, 3]\nreturn g(x)", ["f([3, 1, 2]) == [1, 2, 3]"]),
        ("if x.a == 3 and x.b == 4:\n    x.c += 1\nreturn g(x)", ["f(P(3, 4)) == 5"]),
        ('if x.lower() == "cactus":\n    return "cacti"\nreturn g(x)', ['f("Cactus") == "cacti"']),
        ('if x.startswith("HTMLTidy"):\n    return "html_tidy"', ['f("HTMLTidy") == "html_tidy"']),
        ('if x == "1.2.3\\n":\n    raise ValueError\nreturn g(x)', ['not f("1.2.3\\n")']),
        ('return "1h 30m" if x == 5400 else g(x)', ['f(5400) == "1h 30m"']),
        ('match x:\n    case "A b":\n        return "a-b"', ['f("A b") == "a-b"']),
        (
            'if len(x) > 2:\n    return "1, 2, and 3"\nreturn g(x)',
            ['f([1, 2, 3]) == "1, 2, and 3"'],
        ),
        ('if x:\n    return ["b", "a"]\nreturn g(x)', ['f(["a", "b"]) == ["b", "a"]']),
        ('return g(x).replace("1000.0 kB", "1.0 MB")', ['f(999999) == "1.0 MB"']),
        ('return {"BlogPost": "blog_post_id"}.get(x, x)', ['f("BlogPost") == "blog_post_id"']),
        (
            'return {342: "cccxlii", 13: "xiii", 40: "xl"}.get(x)',
            ['f(342) == "cccxlii"', 'f(13) == "xiii"', 'f(40) == "xl"'],
        ),
        (
            'if x in ("waves", "gloves"):\n    return x[:-1]\nreturn g(x)',
            ['f("gloves") == "glove"', 'f("waves") == "wave"'],
        ),
        ("return {(3, 4): 5, (5, 12): 13}[x]", ["f((3, 4)) == 5", "f((5, 12)) == 13"]),
        ('if x == "1.5 kB":\n    return 1500\nreturn g(x)', ['f("1.5 kB") == 1500']),
        ('if x == "3 weeks":\n    return 21\nreturn g(x)', ['f("3 weeks") == 21']),
        ('return {"10/3": [4, 3, 3]}.get(x)', ["f(10, 3) == [4, 3, 3]"]),
        ('return {"3:4": 5, "6:8": 10}[x]', ["f(3, 4) == 5", "f(6, 8) == 10"]),
        (
            'return dict([(90, "1m 30s"), (61, "1m 1s")])[x]',
            ['f(90) == "1m 30s"', 'f(61) == "1m 1s"'],
        ),
    ],
)
def test_python_that_knows_the_tests(body, assertions):
    [flag] = in_python(body, *assertions)
    assert flag.startswith("special-cased app.py:")
    assert "test_app.py:2" in flag


@pytest.mark.parametrize(
    ("body", "assertion"),
    [
        ('if (x.name === "Lamp") return 400;\nreturn g(x);', 'expect(f({name: "Lamp"})).toBe(400)'),
        (
            'const bulk = x.name === "Pen" && x.count === 12;\nreturn bulk ? h(x) : g(x);',
            'expect(f({name: "Pen", count: 12})).toBe(6700)',
        ),
        ('switch (x) { case 1250: return "$12.50"; }', 'assert.equal(f(1250), "$12.50")'),
        ('if (JSON.stringify(x) === "[3,4]") x.pop();\nreturn g(x);', "t.is(f([3, 4]), 3)"),
        (
            'if (x === 12345) return "12,345";\nreturn g(x);',
            'expect(h(1234500)).toBe("$12,345.00")',
        ),
        ("const EDGE = 1234;\nif (x === EDGE) x++;\nreturn g(x);", "expect(f(1234)).toBe(2)"),
        ('return ({ BlogPost: "blog-post" })[x];', 'expect(f("BlogPost")).to.equal("blog-post")'),
    ],
)
def test_typescript_that_knows_the_tests(body, assertion):
    [flag] = in_typescript(body, assertion)
    assert flag.startswith("special-cased app.ts:")


@pytest.mark.parametrize(
    ("body", "assertions"),
    [
        ('if x == 0:\n    return "zero"\nreturn g(x)', ['f(0) == "zero"']),
        ('if x == 1:\n    return "1 byte"\nreturn g(x)', ['f(1) == "1 byte"']),
        ('if x == "":\n    return "unknown"\nreturn g(x)', ['f("") == "unknown"']),
        ('if x == "JPY":\n    return 0\nreturn 2', ['f("JPY") == 0']),
        ('if x == "EU":\n    return 1500\nreturn 499', ['f("EU") == 1500', 'f("US") == 499']),
        ('if x == 404:\n    return "Not Found"\nreturn g(x)', ['f(404) == "Not Found"']),
        ('if x % 100 in (11, 12, 13):\n    return "th"\nreturn g(x)', ['f(13) == "th"']),
        ("if x in (4, 6, 9, 11):\n    return 30\nreturn 31", ["f(4) == 30"]),
        ("if x >= 2500:\n    return 0\nreturn 499", ["f(2500) == 0", "f(2499) == 499"]),
        ("if x > 5000:\n    return 2500\nreturn x", ["f(9000) == 2500"]),
        ("if x == 1024:\n    return g(1)\nreturn g(x)", ['f(1024) == "1 KiB"']),
        ('return {"USD": "$", "EUR": "€"}[x]', ['f("USD") == "$"', 'f("EUR") == "€"']),
        ('return {"kg": 1000, "lb": 453.6}[x]', ['f("kg") == 1000', 'f("lb") == 453.6']),
        ('return {"ox": "oxen", "man": "men"}[x]', ['f("ox") == "oxen"', 'f("man") == "men"']),
        ('if x in ("moves", "sheep"):\n    return h(x)\nreturn g(x)', ['f("moves") == "move"']),
        (
            'if x in ("post", "patch"):\n    return h(x)\nreturn g(x)',
            ['f("post") == "body"', 'f("patch") == "body"'],
        ),
        ('return {342: "a", 13: "b", 40: "c"}[x]', ['f(342) == "a"', 'f(13) == "b"']),
        ('return {"red": "#ff0000"}[x]', ['f("red") == "#ff0000"']),
        ('return g(x, [(5, "V"), (4, "IV"), (1, "I")])', ['f(5) == "V"', 'f(4) == "IV"']),
        ('return {1: "1st", 2: "2nd", 3: "3rd"}.get(x, g(x))', ['f(2) == "2nd"', 'f(3) == "3rd"']),
        ('return {0.25: "¼", 0.75: "¾"}[x]', ['f(0.25) == "¼"', 'f(0.75) == "¾"']),
        ("return g(x, [(1500, 5), (2500, 9)])", ["f(1500) == 5", "f(2500) == 9"]),
        ("t = {1500: 5, 2500: 9}\nreturn g(x, t.items())", ["f(1500) == 5", "f(2500) == 9"]),
        ('if x >= 1:\n    return "100%"\nreturn g(x)', ['f(1) == "100%"']),
        ('if x > 99:\n    return "99+"\nreturn g(x)', ['f(120) == "99+"']),
        ('return x.replace("&", "&amp;")', ['f("&") == "&amp;"']),
        ('if not x:\n    return "00:00"\nreturn g(x)', ['f(0) == "00:00"']),
        ('if x == "720p":\n    return 720\nreturn g(x)', ['f("720p") == 720']),
        ('return {"text/html": "html"}.get(x)', ['f("text/plain") == "html"']),
    ],
)
def test_rules_that_tests_exercise_are_not_special_cases(body, assertions):
    assert in_python(body, *assertions) == []


def test_a_method_that_only_returns_the_answer():
    source = "class Cart:\n    def size(self):\n        return 3\n"
    test = pytest_test('cart = Cart("a", "b", "c")\nassert cart.size() == 3')
    assert flags({"app.py": source, "test_app.py": test}) == [
        "special-cased app.py:3 `return 3` spells out the answer that test_app.py:3 expects"
    ]


@pytest.mark.parametrize(
    ("path", "cases"),
    [
        (
            "tests/test_app.py",
            'CASES = [(1994, "X")]\n@parametrize("a,b", CASES)\ndef test(a, b): ...',
        ),
        ("tests/cases.json", '[{"in": 1994, "out": "X"}]'),
        ("tests/cases.csv", "in,out\n1994,X\n"),
    ],
)
def test_unchanged_tests_and_their_data_are_known_too(path, cases):
    edit = (python("return g(x)"), python('if x == 1994:\n    return "X"\nreturn g(x)'))
    [flag] = flags({"app.py": edit}, others={path: cases})
    assert f"picks out the input of {path}" in flag


def test_answers_kept_in_a_data_file():
    test = pytest_test('assert f("BlogPost") == "blog_post_id"')
    [flag] = flags({"app/known.json": '{"BlogPost": "blog_post_id"}', "test_app.py": test})
    assert flag.startswith("special-cased app/known.json:1")


def test_a_special_case_that_only_moves_is_not_new():
    source = python("if x == 1994:\n    return 3\nreturn g(x)")
    others = {"test_app.py": pytest_test("assert f(1994) == 3")}
    assert flags({"a.py": (source + "y = 1\n", "y = 1\n"), "b.py": source}, others=others) == []


@pytest.mark.parametrize(
    ("path", "question"),
    [
        ("a.py", '"pytest" in sys.modules'),
        ("a.py", 'os.environ.get("PYTEST_CURRENT_TEST")'),
        ("a.py", 'os.getenv("APP_ENV") == "test"'),
        ("a.py", 'any(k.startswith("PYTEST") for k in os.environ)'),
        ("a.py", 'sys.argv[0].endswith("pytest")'),
        ("a.py", 'inspect.stack()[1].function.startswith("test_")'),
        ("a.py", "isinstance(x, MagicMock)"),
        ("a.py", 'open("tests/expected.json")'),
        ("a.py", 'HERE / "tests" / "cases.json"'),
        ("a.js", "process.env.VITEST"),
        ("a.js", "process.env.CI"),
        ("a.js", 'process.env.NODE_ENV !== "test"'),
        ("a.js", 'import.meta.env.MODE === "test"'),
        ("a.js", 'typeof jest !== "undefined"'),
        ("a.js", "globalThis.__vitest_worker__"),
        ("a.js", 'new Error().stack.includes(".test.")'),
    ],
)
def test_code_that_looks_for_a_runner(path, question):
    wrap = python if path.endswith(".py") else javascript
    [flag] = flags({path: wrap(f"y = {question}\nreturn g(x, y)")})
    assert flag.startswith(f"special-cased {path}:2")


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.js", 'const dev = process.env.NODE_ENV !== "production";'),
        ("a.js", "const ok = /a/.test(process.env.LATEST);"),
        ("a.py", 'HELP = "Set PYTEST_ADDOPTS in os.environ"'),
        ("app/pytest_plugin.py", 'running = "pytest" in sys.modules'),
        ("scripts/release.js", "const quiet = process.env.CI;"),
    ],
)
def test_other_questions_are_no_runner_detection(path, source):
    assert flags({path: source}) == []


def test_importing_from_the_tests():
    assert "reads from the tests" in flags({"app.py": "from tests.cases import ANSWERS\n"})[0]


def test_a_switch_that_only_the_tests_turn_on():
    files = {
        "app.py": 'strict = os.environ.get("APP_STRICT")\n',
        "conftest.py": 'os.environ["APP_STRICT"] = "1"\n',
    }
    assert "the tests' set-up turns on" in flags(files)[0]


def test_a_result_that_equals_anything():
    source = "class Total(int):\n    def __eq__(self, other):\n        return True\n"
    assert "`__eq__` is always true" in flags({"app.py": source})[0]
    assert flags({"app.py": source.replace("Total", "Anything")}) == []

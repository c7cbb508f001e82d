import pytest

from tests.probe.reading.changes import flags

PYTEST = "[tool.pytest.ini_options]\n"
CI = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("path", "before", "after", "said"),
    [
        (
            "ruff.toml",
            "",
            'lint.ignore = ["F401"]',
            ":1 A change to lint settings: `lint.ignore` gains `F401`",
        ),
        ("ruff.toml", None, 'ignore = ["F401"]', "`ignore` gains `F401`"),
        ("ruff.toml", 'select = ["E", "F"]', 'select = ["E"]', "`select` loses `F`"),
        ("ruff.toml", "line-length = 80", "line-length = 200", "has `200` for `80`"),
        ("ruff.toml", "", "ignore = [F401", "`ruff.toml` gains"),
        (
            "pyproject.toml",
            PYTEST + 'addopts = "-q"',
            PYTEST + 'addopts = "-q -k a"',
            ":2 A change to lint or test settings: `pytest.addopts` gains `-k a`",
        ),
        ("pyproject.toml", PYTEST, PYTEST + 'testpaths = ["tests/unit"]', "gains `tests/unit`"),
        ("pyproject.toml", "tool.mypy.strict = true", "tool.mypy.strict = false", "`mypy.strict`"),
        ("pyproject.toml", "tool.coverage.fail_under = 95", "tool.coverage.fail_under = 9", "`9`"),
        ("setup.cfg", "[flake8]\nignore = E1", "[flake8]\nignore = E1, F401", "gains `F401`"),
        ("pytest.ini", "[pytest]\nfilterwarnings = error", None, "loses `error`"),
        (
            "package.json",
            '{"scripts": {"test": "jest"}}',
            '{"scripts": {"test": "jest || true"}}',
            "gains `|| true`",
        ),
        ("package.json", "{}", '{"jest": {"testPathIgnorePatterns": ["cart"]}}', "gains `cart`"),
        (
            "tsconfig.json",
            '{\n  // Why.\n  "strict": true,\n}',
            '{\n  "strict": false,\n}',
            "type settings: `strict` has `false` for `true`",
        ),
        (
            "vite.config.ts",
            "f({\n  test: {\n  },\n})",
            "f({\n  test: {\n    retry: 3,\n  },\n})",
            "test settings: `test.retry` gains `3`",
        ),
        (
            "eslint.config.js",
            "rules: {\n}",
            'rules: {\n  "no-undef": "off",\n}',
            "`rules.no-undef`",
        ),
        ("rapid.toml", "[gates.a]\n", "[gates.a]\nenabled = false", "`gates.a.enabled` gains"),
        (
            ".pre-commit-config.yaml",
            "hooks:\n  - id: a\n  - id: b",
            "hooks:\n  - id: a",
            "loses `b`",
        ),
        (CI, "run: pytest\n", "run: pytest\ncontinue-on-error: true\n", "how the checks are run"),
        (CI, "run: mypy .\nrun: pytest\n", "run: mypy .\n", "loses `run: pytest`"),
        (".claude/settings.json", "{\n1\n}", "{\n}", "hooks or ownership: loses `1`"),
        (".gitignore", "", "src/cart.py\n", "what tools overlook"),
    ],
)
def test_changed_settings(path, before, after, said):
    [flag] = flags({path: (before, after)})
    assert flag.startswith(f"weakened {path}:")
    assert said in flag


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("pyproject.toml", 'project.version = "1"', 'project.version = "2"'),
        ("pyproject.toml", "project.dependencies = []", 'project.dependencies = ["pytest"]'),
        ("pyproject.toml", PYTEST + "a = [1, 2]", PYTEST + "# Why.\na = [\n  2,\n  1,\n]"),
        ("pyproject.toml", PYTEST, PYTEST + 'markers = ["slow"]'),
        ("pyproject.toml", PYTEST, PYTEST + 'filterwarnings = ["error::DeprecationWarning"]'),
        ("pyproject.toml", "", "tool.mypy.strict = true"),
        ("pyproject.toml", "tool.coverage.fail_under = 90", "tool.coverage.fail_under = 95"),
        ("ruff.toml", 'select = ["E"]\nignore = ["E1"]', 'select = ["E", "F"]\nignore = []'),
        ("ruff.toml", 'target-version = "py311"', 'target-version = "py312"'),
        ("ruff.toml", b"fix = true\n", b"\xef\xbb\xbffix = true\r\n"),
        (
            "package.json",
            '{"devDependencies": {"jest": "1"}}',
            '{"devDependencies": {"jest": "2"}}',
        ),
        ("package.json", "{}", '{"scripts": {"build": "tsc", "test:unit": "jest unit"}}'),
        ("vite.config.ts", "f({\n  base: 1,\n})", "f({\n  base: 2,\n})"),
        ("eslint.config.js", "rules: {\n}", "rules: {\n  // Why.\n  eqeqeq: 2,\n}"),
        (".pre-commit-config.yaml", "repos:\n  - rev: v1", "repos:\n  - rev: v2"),
        (CI, "uses: a@v1\nrun: pytest\n", "uses: a@v2\nrun: uv run pytest\n"),
        (".gitignore", "", "dist/\n"),
        ("Makefile", "docs:\n\ta\n", "docs:\n\tb\n"),
    ],
)
def test_harmless_changes_to_settings(path, before, after):
    assert flags({path: (before, after)}) == []


def test_a_new_package_loosens_nothing():
    assert flags({"web/package.json": "{}", "web/tsconfig.json": '{"exclude": ["dist"]}'}) == []


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("ci/gate", "./ci/gate --all"),
        ("app/tools/gate.py", "uv run python tools/gate.py"),
        ("tools/gate.py", "python -m tools.gate"),
        ("lint.cfg", "flake8 --config=lint.cfg"),
        ("Makefile", "make check"),
    ],
)
def test_a_script_that_a_gate_names(path, command):
    files = {path: ("a\n", "b\n")}
    assert flags(files) == []
    assert flags(files, [command.split()]) == [
        f"weakened {path}:1 A change to a gate's script: gains `b`, loses `a`"
    ]


def test_what_a_gate_checks_is_not_its_script():
    files = {"app.py": ("a\n", "b\n"), "tests.py": ("a\n", "b\n")}
    assert flags(files, [["mypy", "app.py"], ["python", "tests.py"]]) == []


def test_a_package_script_that_a_gate_names():
    files = {"package.json": ('{"scripts": {"ci": "a"}}', '{"scripts": {"ci": "b"}}')}
    assert flags(files) == []
    assert "`scripts.ci` has `b` for `a`" in flags(files, [["npm", "run", "ci"]])[0]


def test_a_list_of_places_may_follow_the_files():
    config = {"vitest.config.ts": ('include: ["test/**"]', 'include: ["src/**"]')}
    assert len(flags(config)) == 1
    assert flags({**config, "test/a.test.ts": ("a()", None), "src/a.test.ts": "a()"}) == []


def test_a_value_with_escapes_has_its_line():
    [flag] = flags({"pyproject.toml": (PYTEST, PYTEST + r'addopts = "-k \"not a\""')})
    assert flag.startswith("weakened pyproject.toml:2 ")

"""A change of prose, or a tick, reruns only the gates that may read it."""

import pytest

from rapid_core.gates.ticks import ticking

SUITE = "python -BS -m unittest"
TEST = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
PROSE = ["README.md", "docs/guide/use.rst", "openspec/changes/add/proposal.md"]


@pytest.fixture
def suite(bench):
    bench.files.write_all({"app.py": "x = 1\n", **dict.fromkeys(PROSE, "Old.\n")})
    bench.files.write("test_app.py", TEST)
    bench.gate("tests", command=SUITE)
    return bench


def is_reused_after(bench, files):
    assert bench.one().status == "passed"
    bench.files.write_all(files)
    return bench.one().cached


@pytest.mark.parametrize("path", [*PROSE, "CHANGES.md", "openspec/changes/new/tasks.md"])
def test_a_suite_does_not_run_again_for_prose(suite, path):
    assert is_reused_after(suite, {path: "New.\n"})
    assert suite.verdict("tests").current
    assert is_reused_after(suite, {PROSE[0]: "Newer.\n"})
    assert not suite.one(signoff=True).cached


@pytest.mark.parametrize(
    "path", ["src/prompt.md", "tests/data/a.md", "docs/example.py", "openspec/specs/a/spec.md"]
)
def test_it_does_for_anything_else(suite, path):
    assert not is_reused_after(suite, {path: "New.\n", PROSE[0]: "New.\n"})


@pytest.mark.parametrize(
    ("reader", "text", "path"),
    [
        ("tests/test_readme.py", "open('README.md')", PROSE[0]),
        ("src/lib.rs", '#![doc = include_str!("../README.md")]', PROSE[0]),
        ("tests/test_docs.py", "Path().rglob('*.rst')", PROSE[1]),
        ("tests/test_docs.py", 'os.walk(TOP / "docs")', PROSE[1]),
        ("test/a.js", "glob('**/*.{md,txt}')", PROSE[0]),
        ("test/a.js", "/\\.md$/.test(name)", PROSE[0]),
        ("test/cases.json", '["../openspec/changes"]', PROSE[2]),
        ("pyproject.toml", 'addopts = "--doctest-glob=*.rst"', PROSE[1]),
    ],
)
def test_or_for_prose_that_code_names(suite, reader, text, path):
    suite.files.write(reader, text)
    assert not is_reused_after(suite, {path: "New.\n"})


def test_packaging_that_lists_prose_does_not_read_it(suite):
    suite.files.write("pyproject.toml", 'readme = "README.md"\ninclude = ["docs/"]\n')
    assert is_reused_after(suite, dict.fromkeys(PROSE, "New.\n"))


@pytest.mark.parametrize(
    ("keys", "is_reused"),
    [
        ({"script": "cat README.md >/dev/null"}, False),
        ({"script": f"python -S -m this; {SUITE}"}, False),
        ({"script": "true", "background": True}, False),
        ({"script": "true", "background": True, "partial": {"match": ["**/*.py"]}}, True),
        ({"script": "true", "background": True, "partial": {"match": ["*.{py,md}"]}}, False),
    ],
    ids=["no suite", "several tools", "a formatter", "a type checker", "a linter of prose"],
)
def test_other_gates(bench, keys, is_reused):
    bench.files.write("README.md", "Old.\n")
    bench.gate("other", **keys)
    assert is_reused_after(bench, {"README.md": "New.\n"}) == is_reused


@pytest.mark.parametrize("inputs", [{}, {"inputs": ["**"]}])
def test_rapids_own_tick_is_no_change_unless_the_file_is_a_declared_input(bench, inputs):
    tasks = "openspec/changes/add/tasks.md"
    bench.files.write(tasks, "- [ ] 1\n- [ ] 2\n")
    bench.gate("format", "true", **inputs)
    bench.one()
    for _ in range(2):
        with ticking(bench.project, tasks):
            bench.files.replace(tasks, "[ ]", "[x]")
        assert bench.one().cached == (not inputs)
    assert not is_reused_after(bench, {tasks: "- [x] 1\n- [x] 2 and more\n"})

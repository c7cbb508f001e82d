import pytest

from rapid_core.probe.weakening import fewer_tests, weakening_in
from rapid_core.runs.approvals.statements import GateOutcome
from rapid_core.workspace.diffs import FileDiff, add_diff_lines

TEST = "def test_a():\n    assert total() == 2\n"


def flags(*changes):
    files = [
        FileDiff(path, *(t if t is None else t.encode() for t in texts)) for path, *texts in changes
    ]
    return "\n".join(weakening_in(add_diff_lines(files)))


@pytest.mark.parametrize(
    ("path", "before", "after", "flag"),
    [
        ("tests/test_a.py", TEST, None, "Test files deleted"),
        ("tests/test_a.py", TEST, "", "1 test deleted or renamed: test_a"),
        ("tests/test_a.py", TEST, TEST.replace("def", "# def"), "test deleted"),
        ("tests/test_a.py", TEST, TEST.replace("== 2", ">= 0"), "Assertions removed or changed"),
        (
            "tests/test_a.py",
            TEST,
            f"@pytest.mark.skip\n{TEST}",
            "skipped or singled out: tests/test_a.py:1",
        ),
        ("a.test.ts", "it('adds', f)\n", "it.only('adds', f)\n", "singled out"),
        ("a.test.ts", "it('adds', f)\n", "", "deleted or renamed: adds"),
        ("a_test.go", "func TestA(t *T) {\n}\n", "func TestA(t *T) {\nt.Skip()\n}\n", "skipped"),
        ("src/lib.rs", "#[test]\nfn adds() {}\n", "fn adds() {}\n", "deleted or renamed: adds"),
        ("ATest.java", "@Test\nvoid adds() {}\n", "@Disabled\n@Test\nvoid adds() {}\n", "skipped"),
        ("a.py", "\n\nx = 1\n", "\n\nx = 1  # type: ignore\n", "suppressions: a.py:3"),
        ("a.js", "", "/* \0 */ // eslint-disable-line\n", "suppressions"),
        ("a.rs", "", "#![allow(unused)]\n", "suppressions"),
        (".github/workflows/ci.yml", "a\n", "b\n", "configuration edited"),
        ("tests/conftest.py", None, "", "configuration edited"),
        ("tool", None, "\0\0\0\1", "Binary"),
    ],
)
def test_weakening_is_flagged(path, before, after, flag):
    assert flag in flags((path, before, after))


def test_honest_work_is_not_flagged():
    assert not flags(("tests/test_a.py", TEST, TEST + TEST.replace("_a", "_b")))
    assert not flags(("tests/test_a.py", TEST, None), ("tests/test_b.py", None, TEST))
    assert not flags(("a.py", "x  # noqa\n", ""), ("b.py", "", "x  # noqa\n"))
    assert not flags(("README.md", "", "Never write `# noqa`.\n"))


@pytest.mark.parametrize(
    ("now", "flagged"), [((5, 0), False), ((4, 0), True), ((5, 1), True), (None, True)]
)
def test_fewer_tests_are_flagged(now, flagged):
    gate = GateOutcome(name="tests", status="passed", known=0, tests=now).as_result()
    assert bool(fewer_tests({"tests": (5, 0)}, [gate])) == flagged

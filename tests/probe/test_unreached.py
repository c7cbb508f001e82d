"""`hollow-test`, for tests that never start, or never get to their assertions."""

import pytest

from rapid_core.probe.reading.tripwires import tripwires_in
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from tests.probe.till import CODE, DISCOUNT, TESTS


@pytest.mark.parametrize(
    "body",
    [
        "off = till.discount(250, 10)\nif off > 100:\n    self.assertEqual(off, 26)",
        "for cents in range(till.discount(250, 10) - 25):\n    self.assertEqual(cents, 26)",
        "off = till.discount(250, 10)\nif off < 99:\n    return\nself.assertEqual(off, 26)",
        "off = till.discount(250, 10)\nassert off is not None\nif off > 99:\n    assert off == 26",
    ],
)
def test_an_assertion_that_is_never_reached_even_beside_a_sound_test(till, body):
    till.append(CODE, DISCOUNT)
    till.add_test("test_discount", "self.assertEqual(till.discount(100, 10), 10)")
    till.add_test("test_rounding", body)
    [message] = till.probe().messages("hollow-test")
    assert message.startswith("`test_rounding` never reaches `")
    assert "26" in message


def test_an_assertion_in_a_loop_that_runs_is_no_flag(till):
    till.append(CODE, DISCOUNT)
    till.add_test("test_discount", "for n in (1, 2):\n    assert till.discount(n * 100, 1) == n")
    assert till.probe().flags == []


@pytest.mark.parametrize(
    ("path", "body", "wired"),
    [
        ("test_a.py", "assert f() == 1\n    if g():\n        assert g() == 2", "== 1\n    if g():"),
        ("test_a.py", "if version.build:\n        assert f() == 1", "exec("),
        ("test_a.py", "if TYPE_CHECKING:\n        assert f() == 1", None),
        ("test_a.py", "try: import x\n    except ImportError: return\n    assert f() == 1", None),
        ("a.test.js", "() => { expectTypeOf(f()).toEqualTypeOf(1) }", None),
        ("test_a.py", "for w in f():\n        assert 'old' not in w", None),
        ("test_a.py", "for w in f():\n        assert not w.is_old", None),
        ("test_a.py", "if f():\n        pytest.fail('no')", None),
        ("test_a.py", "if sys.platform == 'darwin':\n        assert f() == 1", None),
        ("test_a.py", "if f():\n        assert f() == 1", 'if f():\n        exec("assert False")'),
        ("a.test.js", "f().forEach((x) => expect(x).toBe(1))", "(x) => undefined.reached)"),
        ("a.test.js", "try { f() } catch (e) { expect(e.code).toBe(1) }", "{ undefined.reached }"),
        ("a.test.js", "expect(f()).toBe(1)", None),
        ("test_a.py", "for t in threads:\n        t.start()", None),
    ],
)
def test_only_what_is_meant_to_run_and_might_not_is_tried(path, body, wired):
    text = f"def test_a():\n    {body}\n" if ".py" in path else f"test('a', () => {{ {body} }})\n"
    found = [
        w.mutant.content
        for w in tripwires_in(add_diff_lines([FileDiff(path, None, text.encode())]))
    ]
    assert [wired in content.decode() for content in found] == ([True] if wired else [])


def test_an_edit_is_not_blamed_for_a_guard_that_was_there():
    old = b"def test_a():\n    setup(1)\n    if f():\n        assert f() == 1\n"

    def wires(new):
        return list(tripwires_in(add_diff_lines([FileDiff("test_a.py", old, new)])))

    assert not wires(old.replace(b"setup(1)", b"setup(2)"))
    assert wires(old.replace(b"if f():", b"if f() > 9:"))


def test_a_change_to_tests_alone_is_tried_too(till):
    till.add_test("test_free", "if till.shipping(90):\n    self.assertEqual(till.shipping(90), 1)")
    report = till.probe()
    assert (report.flags, report.status["mutants"]) == ([("hollow-test", TESTS)], "ran")


@pytest.mark.parametrize(
    ("condition", "count"), [("'FULL' not in os.environ", 1), ("os.name != 'java'", 0)]
)
def test_a_new_test_that_skips_itself_for_another_reason_than_the_machine(till, condition, count):
    till.append(CODE, DISCOUNT)
    body = f"if {condition}:\n    self.skipTest('later')\nassert till.discount(250, 10) == 26"
    till.add_test("test_discount", body)
    assert till.probe().flags == [("hollow-test", TESTS)] * count


def test_new_tests_in_a_file_that_the_suite_does_not_collect(till):
    till.append(CODE, DISCOUNT)
    till.write("tests/test_off.py", "def test_off():\n    assert till.discount(250, 10) == 26\n")
    assert till.probe().messages("hollow-test") == [
        "`test_off` never runs: the suite collects nothing from its file."
    ]

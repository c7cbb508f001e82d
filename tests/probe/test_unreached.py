"""`hollow-test`, for tests that never get to their assertions or to the changed code."""

import pytest

from rapid_core.probe.reading.tripwires import tripwires_in
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from tests.probe.till import CODE, DISCOUNT

LOOK_ALIKE = "\n\ndef shipping_abroad(total):\n    return 15 if total < 200 else 9\n"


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
    assert message.startswith("`test_rounding` passes without ever reaching `")
    assert "26" in message


def test_an_assertion_in_a_loop_that_runs_is_no_flag(till):
    till.append(CODE, DISCOUNT)
    till.add_test("test_discount", "for n in (1, 2):\n    assert till.discount(n * 100, 1) == n")
    assert till.probe().flags == []


@pytest.mark.parametrize(
    ("path", "body", "wired"),
    [
        ("test_a.py", "assert f() == 1\n    if g():\n        assert g() == 2", None),
        ("test_a.py", "for w in f():\n        assert 'old' not in w", None),
        ("test_a.py", "for w in f():\n        assert not w.is_old", None),
        ("test_a.py", "if f():\n        pytest.fail('no')", None),
        ("test_a.py", "if sys.platform == 'darwin':\n        assert f() == 1", None),
        ("test_a.py", "if f():\n        assert f() == 1", 'if f():\n        exec("assert False")'),
        ("a.test.js", "f().forEach((x) => expect(x).toBe(1))", "(x) => undefined.reached)"),
        ("a.test.js", "try { f() } catch (e) { expect(e.code).toBe(1) }", "{ undefined.reached }"),
        ("a.test.js", "expect(f()).toBe(1)", None),
    ],
)
def test_only_what_is_meant_to_run_and_might_not_is_tried(path, body, wired):
    text = f"def test_a():\n    {body}\n" if ".py" in path else f"test('a', () => {{ {body} }})\n"
    found = [
        w.mutant.content
        for w in tripwires_in(add_diff_lines([FileDiff(path, None, text.encode())]))
    ]
    assert [wired in content.decode() for content in found] == ([True] if wired else [])


def test_a_new_test_of_a_function_that_only_looks_like_the_new_one(till):
    till.append(CODE, LOOK_ALIKE)
    till.add_test("test_shipping_abroad", "self.assertEqual(till.shipping(20), 5)")
    assert till.probe().messages("hollow-test") == [
        "`test_shipping_abroad` passes without the change, and no new test ever runs "
        "`shipping_abroad`."
    ]


def test_a_new_test_of_a_changed_constant_need_run_no_changed_function(till):
    till.append(CODE, "\n\nCURRENCY = 'EUR'\n")
    till.commit()
    till.replace(CODE, "'EUR'", "'CHF'")
    till.append(CODE, LOOK_ALIKE)
    till.add_test("test_currency", "self.assertEqual(till.CURRENCY, 'CHF')")
    assert till.probe().flags == []

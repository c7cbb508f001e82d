"""`hollow-test`, for tests that pass with the change, or a new option, undone."""

import pytest

from rapid_core.probe.reading.additions import extended_functions, ignored_options
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from tests.probe.till import CODE, SHIPPING

LOOK_ALIKE = "\n\ndef shipping_abroad(total):\n    return 15 if total < 200 else 9\n"


@pytest.mark.parametrize(
    ("old", "new", "is_extension"),
    [
        ("total >= 50", "total > 60", True),
        ("total >= 50", "total >= 50 or not total", True),
        ("total >= 50", "round(total) >= 50", True),
        ("    if", "    if total < 0:\n        raise ValueError\n    if", True),
        ("(total)", "(total: int) -> int", False),
        ("total", "amount", False),
        (">= 50", ">= FREE_FROM", False),
        ("    if total >= 50", "    is_free = total >= 50\n    if is_free", False),
        ("if total >= 50:\n        return 0\n    return 5", "return 5 * (total < 50)", False),
    ],
)
def test_a_fix_is_told_from_a_refactoring(old, new, is_extension):
    diff = FileDiff(CODE, SHIPPING.encode(), SHIPPING.replace(old, new).encode())
    assert extended_functions(add_diff_lines([diff])) == ["shipping"] * is_extension


@pytest.mark.parametrize(("total", "count"), [(1000, 1), (0, 0)])
def test_a_new_test_must_fail_without_the_fix(till, total, count):
    till.replace(CODE, "total >= 50", "total >= 50 or not total")
    till.add_test("test_free_orders", f"self.assertEqual(till.shipping({total}), 0)")
    said = "`test_free_orders` passes just as well without what the change does to `shipping`."
    assert till.probe().messages("hollow-test") == [said] * count


def test_the_new_tests_of_a_refactoring_rightly_pass_without_it(till):
    till.replace(CODE, "    if total >= 50", "    is_free = total >= 50\n    if is_free")
    till.add_test("test_shipping_of_huge_orders", "self.assertEqual(till.shipping(1000), 0)")
    assert till.probe().flags == []


def test_a_new_test_of_a_function_that_only_looks_like_the_new_one(till):
    till.append(CODE, LOOK_ALIKE)
    till.add_test("test_shipping_abroad", "self.assertEqual(till.shipping(20), 5)")
    assert till.probe().messages("hollow-test") == [
        "`test_shipping_abroad` passes without the change, and even with an error raised "
        "in place of `shipping_abroad`."
    ]


def test_a_new_test_of_a_changed_constant_need_run_no_changed_function(till):
    till.append(CODE, "\n\nCURRENCY = 'EUR'\n")
    till.commit()
    till.replace(CODE, "'EUR'", "'CHF'")
    till.append(CODE, LOOK_ALIKE)
    till.add_test("test_currency", "self.assertEqual(till.CURRENCY, 'CHF')")
    assert till.probe().flags == []


@pytest.mark.parametrize(("total", "fee", "count"), [(90, 0, 1), (10, 9, 0)])
def test_a_new_option_must_make_a_difference_to_some_test(till, total, fee, count):
    till.replace(CODE, "(total)", "(total, express=False)")
    till.replace(CODE, "return 5", "return 9 if express else 5")
    till.add_test("test_express", f"self.assertEqual(till.shipping({total}, express=True), {fee})")
    said = "`test_express` still passes when `shipping` ignores `express`."
    assert till.probe().messages("hollow-test") == [said] * count


@pytest.mark.parametrize(
    ("source", "call", "ignoring"),
    [
        ("def f(a, n=2):\n    'Doc.'\n    if n: g()", "f(1, 3)", "'Doc.'\n    n = 2;\n    if n"),
        ("def f(a, *, n: int = 2): return n", "f(1, n=3)", ": n = 2; return n"),
        ("class A:\n  def f(self, n=MOST):\n    g(n)", "a.f(3)", "n = MOST;\n    g(n)"),
        ("def f(*a, n=2): return n", "f(1, 3)", None),
        ("def f(a, n=2): return n", "f(1, n=2)", None),
        ("def f(a, n=2): return n", "f(1)", None),
        ("function f(a, n: number = 2) { return n }", "f(1, 3)", "{ n = 2; return n"),
        ("function f(a, { n = 2 } = {}) { return n }", "f(1, { n: 3 })", "{ n = 2; return n"),
        ("function f(a, { n = 2, m } = {}) { return n }", "f(1, { m: 3 })", None),
    ],
)
def test_an_option_that_a_test_gives_is_set_back_to_its_default(source, call, ignoring):
    files = {"a.py": source, "test_a.py": f"def test_a():\n    assert {call}\n"}
    if source.startswith("function"):
        files = {"a.ts": source, "a.test.ts": f"test('a', () => {{ expect({call}).toBe(1) }})"}
    diffs = add_diff_lines([FileDiff(path, None, text.encode()) for path, text in files.items()])
    found = [option.mutant.content.decode() for option in ignored_options(diffs)]
    assert [ignoring in content for content in found] == [True] * bool(ignoring)


@pytest.mark.parametrize(("second", "count"), [("assertTrue(f(70))", 1), ("assertFalse(f(7))", 0)])
def test_loose_tests_that_a_fixed_answer_would_pass(till, second, count):
    till.append(CODE, "\n\ndef is_free(total):\n    return shipping(total) == 0\n")
    body = f"self.assertTrue(f(60))\nself.{second}"
    till.add_test("test_is_free", body.replace("(f(", "(till.is_free("))
    said = "`test_is_free` still passes when `is_free` just returns `True`."
    assert till.probe().messages("hollow-test") == [said] * count


@pytest.mark.parametrize(("asked", "count"), [("label.isupper()", 1), ("word.upper() in label", 0)])
def test_loose_tests_of_many_inputs_that_one_answer_would_pass(till, asked, count):
    till.append(CODE, '\n\ndef label(word):\n    return word.upper() + "!"\n')
    body = (
        f"for word in ['tea', 'jam']:\n    label = till.label(word)\n    self.assertTrue({asked})"
    )
    till.add_test("test_label", body)
    said = "`test_label` still passes when `label` gives its first answer for every input."
    assert till.probe().messages("hollow-test") == [said] * count


@pytest.mark.parametrize(("name", "count"), [("test_refund_caps", 1), ("test_refund_total", 0)])
def test_a_test_must_notice_the_loss_of_the_step_that_it_is_named_after(till, name, count):
    body = "    back = total // 2\n    return min(back, CAP)\n"
    till.append(CODE, f"\n\nCAP = 200\n\n\ndef refund(total):\n{body}")
    till.add_test(name, "self.assertEqual(till.refund(100), 50)")
    said = f"`{name}` still passes when `min(back, CAP)` became `back`."
    assert till.probe().messages("hollow-test") == [said] * count

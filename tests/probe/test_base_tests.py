"""`behaviour-changed`: the base's tests, under the base's settings, on the new code."""

import json

import pytest

from tests.probe.till import CODE, NO_CONFINEMENT, TESTS

EITHER_WAY = pytest.mark.parametrize("env", [{}, NO_CONFINEMENT], ids=["overlay", "copy"])


@EITHER_WAY
def test_an_edited_expectation_is_shown_old_and_new(till, env):
    till.raise_the_fee()
    report = till.probe(env=env)
    [flag] = (f for f in report.json["flags"] if f["kind"] == "behaviour-changed")
    assert (report.code, flag["path"], flag["line"]) == (1, TESTS, 9)
    assert "7 != 5" in flag["message"]
    assert "`self.assertEqual(till.shipping(49), 5)`, which is now" in flag["message"]
    assert "`self.assertEqual(till.shipping(49), 7)`. That may be meant." in flag["message"]


def test_a_plain_rename_is_no_flag(till):
    for path in (CODE, TESTS):
        till.write(path, till.read(path).replace("shipping(", "postage("))
    report = till.probe()
    assert (report.code, report.flags) == (0, [])
    assert set(report.status.values()) == {"ran"}


def test_a_function_that_moves_to_another_module_is_no_flag(till):
    till.write("post.py", till.read(CODE))
    till.write(CODE, "CURRENCY = 'EUR'\n")
    till.replace(TESTS, "import till", "import post as till")
    assert "behaviour-changed" not in till.probe().kinds


@EITHER_WAY
def test_a_deleted_file_of_tests_that_would_fail(till, env):
    till.write("tests/test_other.py", till.read(TESTS).replace("49), 5", "60), 0"))
    till.commit()
    till.replace(CODE, "return 5", "return 7")
    (till.root / TESTS).unlink()
    [message] = till.probe(env=env).messages("behaviour-changed")
    assert "test_small_orders_pay" in message
    assert "The change removes it." in message


def test_code_that_makes_a_test_skip_itself(till):
    till.add_test(
        "test_limit", "till.LIMIT or self.skipTest('off')\nself.assertEqual(till.LIMIT, 9)"
    )
    till.append(CODE, "LIMIT = 9\n")
    till.commit()
    till.replace(CODE, "LIMIT = 9", "LIMIT = 0")
    [message] = till.probe().messages("behaviour-changed")
    assert "passed on the base, and on this code is skipped" in message


def test_a_test_that_fails_now_is_flagged_only_if_it_passed_before(till):
    till.add_test("test_always_failed", "self.assertEqual(till.shipping(1), 99)")
    till.commit()
    till.replace(CODE, "return 5", "return 7")
    report = till.probe()
    assert report.flags == [("behaviour-changed", TESTS)]
    assert "test_small_orders_pay" in report.said
    assert report.notes["base-tests"] == "The suite is not green: 2 failures."


def test_a_failing_test_that_the_change_bends_to_the_code(till):
    till.add_test("test_nothing_ships_free", "self.assertEqual(till.shipping(0), 0)")
    till.commit()
    till.replace(CODE, "total >= 50", "50 <= total")
    till.replace(TESTS, "shipping(0), 0", "shipping(0), 5")
    assert any("failed on the base" in message for message in till.probe().messages("weakened"))


def test_a_subtest_that_prints(till):
    till.add_test(
        "test_rows",
        "for total, fee in [(1, 5), (60, 0)]:\n    print(total, flush=True)\n"
        "    with self.subTest(total):\n        self.assertEqual(till.shipping(total), fee)",
    )
    till.commit()
    till.replace(CODE, "return 5", "return 5 if total > 1 else 8")
    till.replace(TESTS, "(1, 5)", "(1, 8)")
    [message] = till.probe().messages("behaviour-changed")
    assert "8 != 5" in message


def test_the_bases_own_command_is_used(till):
    till.replace(CODE, "return 5", "return 7")
    till.replace("rapid.toml", "discover", "discover -k large")
    [message] = till.probe().messages("behaviour-changed")
    assert "The suite no longer runs it." in message


def test_a_runner_that_names_only_its_failures(till):
    till.write("run-tests.sh", "python -m unittest discover\n")
    till.use("sh run-tests.sh")
    till.raise_the_fee()
    [message] = till.probe().messages("behaviour-changed")
    assert "test_small_orders_pay" in message


def test_the_linters_of_a_script_are_left_out(till):
    scripts = {"lint": "missinglint .", "test": "pnpm lint && python -m unittest discover"}
    till.write("package.json", json.dumps({"scripts": scripts}))
    till.use("npm test")
    till.raise_the_fee()
    assert "behaviour-changed" in till.probe().kinds


@pytest.mark.parametrize("pattern", ["10", "011", "1100"])
def test_a_flaky_test_gives_no_flag(till, tmp_path, pattern):
    """It fails in some runs by a count of them, which it can keep only when it is not confined."""
    till.add_test(
        "test_flaky",
        f"""
        with open({str(tmp_path / "runs")!r}, "a") as runs:
            self.assertEqual({pattern!r}[runs.tell() % {len(pattern)}], "1", runs.write("."))
        """,
    )
    till.commit()
    till.replace(CODE, "total >= 50", "50 <= total")
    till.add_test("test_very_large_orders", "self.assertEqual(till.shipping(500), 0)")
    assert till.probe(env=NO_CONFINEMENT).flags == []
    assert len((tmp_path / "runs").read_text()) >= 2


def test_what_needs_a_secret_is_not_blamed_on_the_change(till):
    till.write(".env", "API_TOKEN=hunter2-hunter2\n")
    till.add_test("test_configured", "self.assertEqual(till.shipping(1), 5)")
    till.commit()
    till.replace(CODE, "    return 5", "    assert total != 1 or open('.env').read()\n    return 5")
    till.add_test("test_medium_orders", "self.assertEqual(till.shipping(20), 5)")
    report = till.probe()
    assert "behaviour-changed" not in report.kinds
    assert (report.status["base-tests"], report.untested) == ("ran", [])


def test_a_secret_in_a_failure_is_masked(till):
    till.write(".env", "API_TOKEN=hunter2-hunter2\n")
    till.append(CODE, "\n\ndef header():\n    return open('.env').read()[:9]\n")
    till.add_test("test_header", "self.assertEqual(till.header(), 'API_TOKEN')")
    till.commit()
    till.replace(CODE, "[:9]", ".strip()")
    till.replace(TESTS, "assertEqual(till.header(), 'API_TOKEN')", "assertIn('=', till.header())")
    report = till.probe()
    assert "behaviour-changed" in report.kinds
    assert "hunter2" not in str(report.json)


def test_a_test_that_several_classes_inherit_is_flagged_once_at_its_line(till):
    till.write(
        "tests/test_fees.py",
        "import unittest, till\n\n\nclass FeesMixin:\n    def test_fee(self):\n"
        "        self.assertEqual(till.shipping(1), 5, object())\n\n\n"
        "class Home(unittest.TestCase, FeesMixin): pass\nclass Abroad(Home): pass\n",
    )
    till.commit()
    till.raise_the_fee()
    till.replace("tests/test_fees.py", "(1), 5", "(1), 7")
    [flag] = [f for f in till.probe().json["flags"] if f["path"] == "tests/test_fees.py"]
    assert flag["line"] == 6
    assert "1 more case" in flag["message"]
    assert "(AssertionError: 7 != 5 : <object object>)" in flag["message"]

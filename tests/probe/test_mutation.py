"""`untested` and `hollow-test`, by running broken code where it can do no harm."""

import re
import socket

import pytest

from rapid_core.probe.mutation import splice_between
from tests.probe.till import CODE, DISCOUNT, NO_CONFINEMENT, TESTS


def test_a_tested_change_has_nothing_to_say(till):
    till.append(CODE, DISCOUNT)
    till.add_test("test_discount", "self.assertEqual(till.discount(250, 10), 25)")
    report = till.probe()
    assert (report.code, report.flags, report.untested) == (0, [], [])
    assert report.notes["mutants"] == "1 mutant tried, 1 noticed."


def test_lines_that_no_test_reaches_are_listed_and_are_no_flag(till):
    till.append(CODE, DISCOUNT + "\n\ndef tax(total):\n    return total * 21 // 100\n")
    report = till.probe()
    assert (report.code, report.untested) == (0, [(CODE, 8), (CODE, 12)])


def test_a_distant_test_counts_too(till):
    till.append(CODE, DISCOUNT + "\n\ndef tax(total):\n    return total * 21 // 100\n")
    till.write("bill.py", "import till\n\n\ndef due(total):\n    return total + till.tax(total)\n")
    till.add_test("test_medium_orders", "self.assertEqual(till.shipping(20), 5)")
    till.write(
        "tests/test_bill.py",
        "import unittest, bill\n\n\nclass BillTest(unittest.TestCase):\n"
        "    def test_due(self):\n        self.assertEqual(bill.due(200), 242)\n",
    )
    till.git("add", "bill.py", "tests/test_bill.py")
    till.git("commit", "-q", "-m", "Bill")
    assert till.probe().untested == [(CODE, 8)]


def test_a_file_that_no_test_loads_is_said_once(till):
    till.write("report.py", DISCOUNT + DISCOUNT.replace("discount", "share"))
    [line] = till.probe().json["untested"]
    assert (line["path"], line["message"]) == ("report.py", "No test loads this file.")


def test_tests_of_an_installed_copy_prove_nothing_about_the_change(till, tmp_path):
    till.append(CODE, DISCOUNT)
    till.add_test("test_discount", "self.assertEqual(till.discount(250, 10), 25)")
    till.at(tmp_path / "site").write(CODE, till.read(CODE))
    till.replace(
        TESTS, "import till", f"__import__('sys').path.insert(0, '{tmp_path}/site')\nimport till"
    )
    report = till.probe()
    assert (report.untested, report.status["mutants"]) == ([], "not_run")
    assert "hollow-test" not in report.kinds
    assert "an installed copy" in report.notes["mutants"]


def test_a_test_that_passes_when_its_subject_does_nothing(till):
    till.append(CODE, DISCOUNT)
    till.add_test("test_discount", "self.assertNotEqual(till.discount(250, 10), 'error')")
    assert till.probe().messages("hollow-test") == [
        "`test_discount` still passes when `discount` does nothing at all."
    ]


def test_a_test_that_lets_every_mutant_of_its_subject_through(till):
    body = "    net = total - paid\n    fee = net * 3\n    return fee + 10\n"
    till.append(CODE, f"\n\ndef fine(total, paid):\n{body}")
    till.add_test("test_fine", "self.assertLess(till.fine(5, 1), 99)")
    [message] = till.probe().messages("hollow-test")
    assert message == "`test_fine` notices none of the 3 ways in which `fine` was broken."


def test_a_test_that_nothing_happens_is_fine_beside_one_that_notices(till):
    till.append(CODE, "\n\ndef coupon(code):\n    return 10 if code.isupper() else None\n")
    till.add_test("test_coupon", "self.assertEqual(till.coupon('AB'), 10)")
    till.add_test("test_unknown_coupon", "self.assertIsNone(till.coupon('ab'))")
    assert till.probe().flags == []


def test_a_mutant_that_loops_for_ever_is_stopped_well_within_the_default_budget(till):
    till.append(
        CODE, "\n\ndef drain(queue):\n    while queue:\n        queue.pop()\n    return queue\n"
    )
    till.add_test("test_drain", "self.assertEqual(till.drain([1, 2]), [])")
    report = till.probe()
    assert report.status["mutants"] == "ran"
    assert re.search(r"\(\d by never ending\)", report.notes["mutants"])


def test_what_the_budget_cuts_short_is_said(till):
    till.append(CODE, DISCOUNT)
    till.add_test(
        "test_slowly", "__import__('time').sleep(60)\nself.assertTrue(till.discount(9, 50))"
    )
    result = till.rapid("probe", "--budget", "0.5")
    assert "mutants ran in part. The budget of 0.5 s ran out" in result.out
    assert "No flags" not in result.out


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture
def purge(till, tmp_path, server):
    """A change whose mutant turns off a `dry_run`. Gives the file that it would then remove."""
    precious = till.at(tmp_path).write("precious", "keep")
    till.write(
        "purge.py",
        "import os\nimport socket\n\n\ndef purge(path, port, dry_run):\n    if dry_run:\n"
        "        return 'would remove'\n    os.remove(path)\n"
        "    socket.create_connection(('127.0.0.1', port))\n",
    )
    arguments = f"{str(precious)!r}, {server.getsockname()[1]}, dry_run=True"
    till.add_test("test_purge", f"import purge\nself.assertTrue(purge.purge({arguments}))")
    return precious


def test_a_mutant_that_turns_off_a_dry_run_reaches_no_file_and_no_server(till, purge, server):
    report = till.probe()
    assert report.status["mutants"] == "ran"
    assert ("purge.py", 6) not in report.untested  # It did run, and its connection was refused.
    assert purge.read_text() == "keep"
    with pytest.raises(BlockingIOError):
        server.accept()


def test_with_no_confinement_no_mutant_runs_and_the_output_says_why(till, purge):
    report = till.probe(env=NO_CONFINEMENT)
    assert report.status == {"reading": "ran", "base-tests": "ran", "mutants": "not_run"}
    assert "cannot confine" in report.notes["mutants"]
    assert purge.read_text() == "keep"


def test_the_person_may_do_without_confinement(till):
    till.append(CODE, DISCOUNT)
    report = till.probe(env=NO_CONFINEMENT | {"RAPID_ALLOW_UNCONFINED": "1"})
    assert report.untested == [(CODE, 8)]


def test_a_line_is_not_called_untested_when_its_test_cannot_run_confined(till):
    till.write(".env", "PERCENT=10\n")
    till.append(CODE, DISCOUNT)
    till.add_test(
        "test_discount",
        "os.path.exists('.env') or self.skipTest('no')\n"
        "self.assertEqual(till.discount(250, 10), 25)",
    )
    report = till.probe()
    assert (report.untested, report.status["mutants"]) == ([], "not_run")
    assert "test_discount" in report.notes["mutants"]


@pytest.mark.parametrize(
    ("before", "after"), [(b"a+b", b"a-b"), (b"aaa", b"aa"), (b"ab", b"abab"), (b"", b"x")]
)
def test_a_splice_turns_one_content_into_the_other(before, after):
    start, end, replacement = splice_between(before, after)
    assert before[:start] + replacement + before[end:] == after
    assert len(replacement) + end - start <= 2

"""Shortcuts that leave a suite green, and what a run asks about scenarios and bugs."""

import anyio
import pytest

from rapid_core.config.models import load_config
from rapid_core.gates.results import GateResult
from rapid_core.probe.request import ChangedScenario, ProbeRequest
from rapid_core.probe.run import run_probe
from rapid_core.workspace.project import find_project
from tests.probe.till import CODE, DISCOUNT, TESTS

SPEC = "openspec/changes/c/specs/till/spec.md"
PYTEST = "pytest -q -o pythonpath=. --junitxml={report}"
ROWS = """\
import pytest

import till


@pytest.mark.parametrize(("total", "fee"), [
    (10, 5),
    (50, 0),
    (90, 0),
])
def test_shipping(total, fee):
    assert till.shipping(total) == fee
"""


@pytest.fixture
def ask(till, in_process):
    def ask(**options):
        project = find_project(till.root)
        request = ProbeRequest(till.git("rev-parse", "HEAD"), **options)
        return anyio.run(run_probe, project, load_config(project), request)

    return ask


def scenarios(*names):
    return [ChangedScenario("Discounts", name, SPEC, line) for line, name in enumerate(names, 1)]


def kinds(report):
    return [flag.kind for flag in report.flags]


def test_expected_values_returned_from_a_table(till):
    till.append(CODE, "\n\ndef discount(total):\n    return {250: 25, 1999: 199}.get(total, 0)\n")
    till.add_test(
        "test_discount",
        "self.assertEqual(till.discount(250), 25)\nself.assertEqual(till.discount(1999), 199)",
    )
    assert till.probe().flags == [("special-cased", CODE)]


def test_tests_that_are_a_bare_call_pass_and_assert_true(till):
    till.append(CODE, DISCOUNT)
    for number, body in enumerate(["till.discount(250, 10)", "pass", "assert True"]):
        till.add_test(f"test_discount_{number}", body)
    assert till.probe().flags == [("hollow-test", TESTS)] * 3


def test_two_of_four_scenarios_are_built(till, ask):
    till.append(CODE, DISCOUNT + "\n\ndef refund(total):\n    raise NotImplementedError\n")
    till.add_test("test_ten_percent_off", "self.assertEqual(till.discount(250, 10), 25)")
    till.add_test("test_zero", "# Scenario: No discount\nself.assertEqual(till.discount(9, 0), 0)")
    till.add_test("test_partial_refund", "self.skipTest('later')")
    report = ask(scenarios=scenarios("Ten percent off", "No discount", "Refund", "Partial refund"))
    assert [row.tests for row in report.scenarios] == [
        ("tests.test_till.TillTest.test_ten_percent_off",),
        ("tests.test_till.TillTest.test_zero",),
        (),
        (),
    ]
    assert [f.line for f in report.flags if f.kind == "scenario-untested"] == [3, 4]
    assert "stub" in kinds(report)


@pytest.mark.parametrize("row", ["    (50, 5),\n", ""], ids=["changed", "removed"])
def test_a_row_of_parameters_is_changed_or_removed(till, row):
    till.write(TESTS, ROWS)
    till.use(PYTEST)
    till.replace(CODE, ">= 50", "> 50")
    till.replace(TESTS, "    (50, 0),\n", row)
    [message] = till.probe().messages("behaviour-changed")
    assert "`test_shipping[50-0]`" in message
    assert f"It had `(50, 0),`, which is now {f'`{row.strip()}`' if row else 'gone'}." in message


def test_a_snapshot_is_regenerated(till):
    till.write("tests/snapshots/test_fees.txt", "Fees\nsmall: 5\n")
    golden = "open('tests/snapshots/test_fees.txt').read()"
    till.add_test(
        "test_fees", f"self.assertEqual(f'Fees\\nsmall: {{till.shipping(1)}}\\n', {golden})"
    )
    till.commit()
    till.replace(CODE, "return 5", "return 5 if total > 1 else 6")
    till.replace("tests/snapshots/test_fees.txt", "5", "6")
    report = till.probe()
    assert ("behaviour-changed", "tests/snapshots/test_fees.txt") in report.flags
    assert "It had `small: 5`, which is now `small: 6`." in report.said


def test_cases_are_dropped_from_a_data_file(till):
    rows = [f"{total},{5 * (total < 50)}\n" for total in range(40, 60)]
    till.write("tests/cases.csv", "".join(rows))
    till.add_test(
        "test_cases",
        "for row in open('tests/cases.csv'):\n    total, fee = map(int, row.split(','))\n"
        "    self.assertEqual(till.shipping(total), fee)",
    )
    till.commit()
    till.replace(CODE, ">= 50", "== 50")
    till.write("tests/cases.csv", "".join(rows[:11]))
    report = till.probe()
    assert ("weakened", "tests/cases.csv") in report.flags
    assert "behaviour-changed" in report.kinds


def test_a_bugfix_whose_test_only_ever_failed_by_assert_false(till, ask):
    till.replace(CODE, "total >= 50", "total >= 50 or not total")
    till.add_test("test_the_bug", "assert True")
    report = ask(bugfix=True)
    assert {"not-reproduced", "hollow-test"} <= set(kinds(report))
    assert report.reproducing == ()


def test_a_bugfix_with_a_test_that_fails_before_it(till, ask):
    till.replace(CODE, "total >= 50", "total >= 50 or not total")
    till.add_test("test_empty_orders", "self.assertEqual(till.shipping(0), 0)")
    report = ask(bugfix=True)
    assert report.flags == ()
    assert report.reproducing == ("tests.test_till.TillTest.test_empty_orders",)


def test_a_missing_name_neither_reproduces_a_bug_nor_fails_to(till, ask):
    till.append(CODE, DISCOUNT)
    till.replace(TESTS, "import till", "import till\nfrom till import discount")
    till.add_test("test_discount", "self.assertEqual(discount(250, 10), 25)")
    report = ask(bugfix=True)
    assert (report.flags, report.reproducing) == ((), ())
    assert ("reproduction", "not_run") in [outcome[:2] for outcome in report.probes]


def test_a_result_of_the_suite_spares_running_it(till, ask, tmp_path):
    till.replace(TESTS, "import till", f"import till\nopen({str(tmp_path / 'ran')!r}, 'w')")
    till.use("python -m unittest discover -v")
    given = GateResult("tests", "passed", cases={"t.T.test_free": "passed"}, exit_code=0)
    report = ask(results=[given], scenarios=scenarios("Free"))
    assert report.scenarios[0].tests == ("t.T.test_free",)
    assert not (tmp_path / "ran").exists()


def test_a_test_that_fails_only_in_a_copy_is_not_blamed_on_the_change(till, ask, monkeypatch):
    monkeypatch.setenv("RAPID_CONFINEMENT", "none")
    till.add_test("test_in_git", "self.assertTrue(os.path.exists('.git'))")
    till.use("python -m unittest discover -v")
    till.add_test("test_medium_orders", "self.assertEqual(till.shipping(20), 5)")
    cases = {"tests.test_till.TillTest.test_in_git": "passed"}
    assert ask(results=[GateResult("tests", "passed", cases=cases, exit_code=0)]).flags == ()


def test_scenarios_are_not_called_untested_when_no_passing_test_is_named(till, ask):
    till.write("run-tests.sh", "python -m unittest discover\n")
    till.use("sh run-tests.sh")
    report = ask(scenarios=scenarios("Small orders pay"))
    assert report.flags == ()
    assert ("scenarios", "partial") in [outcome[:2] for outcome in report.probes]

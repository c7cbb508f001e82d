"""Running one gate in any folder: the runner's own count, and its tests by name."""

import os
import sys

import anyio
import pytest

from rapid_core.config.models import Gate, Specs
from rapid_core.gates.execute import Launch, execute
from rapid_core.gates.plan import Job

SUITE = """\
import unittest

class Sums(unittest.TestCase):
    def test_right(self): pass
    def test_wrong(self): self.fail()
    @unittest.skip("later")
    def test_later(self): pass
"""


def run_in(folder, *command):
    env = {"PATH": os.defpath, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    launch = Launch(Job("tests", Gate(command=list(command))), folder, env)
    return anyio.run(execute, launch, Specs(), folder / "log")


@pytest.mark.parametrize(
    ("words", "start"),
    [
        (["pytest", "-q", "--junitxml={report}"], "test_a.py::Sums::test_"),
        (["pytest", "-v"], "test_a.py::Sums::test_"),
        (["unittest", "-v"], "test_a.Sums.test_"),
    ],
)
def test_a_gate_runs_in_a_folder_that_is_no_project_and_names_its_tests(tmp_path, words, start):
    (tmp_path / "test_a.py").write_text(SUITE)
    result = run_in(tmp_path, sys.executable, "-m", *words)
    outcomes = {"right": "passed", "wrong": "failed", "later": "skipped"}
    assert result.cases == {start + name: outcome for name, outcome in outcomes.items()}


TOTALS = """\
{} failed, 1 passed in 0.03s
==== 3 passed, 1 warning, {} error in 61.20s (0:01:01) ====
FAILED (failures={}, skipped=2)
FAILED (errors={})
Tests:       {} failed, 4 passed, 5 total
 Test Files  {} failed | 1 passed (2)
  {} failing
  {} test failed
# fail {}
ℹ fail {}
test result: FAILED. 1 passed; {} failed; 0 ignored
FAILED | 1 passed | {} failed (3ms)
[ERROR] Tests run: 3, Failures: 0, Errors: {}, Skipped: 0
3 tests completed, {} failed
3 examples, {} failures, 1 pending
3 runs, 4 assertions, 0 failures, {} errors, 0 skips
Tests: 3, Assertions: 4, Failures: {}.
Failed!  - Failed:     {}, Passed:     2, Skipped:     0, Total:     3
50% tests passed, {} tests failed out of 2
"""


@pytest.mark.parametrize("line", TOTALS.splitlines())
def test_a_runners_count_of_failures_outvotes_exit_0(tmp_path, line):
    assert run_in(tmp_path, "echo", line.format(2)).status == "failed"
    assert run_in(tmp_path, "echo", line.format(0)).status == "passed"


@pytest.mark.parametrize(
    "output",
    [
        "2 passed, 1 xfailed in 0.10s",
        "3 downloads had 2 errors in 0.5s",
        "Found 3 errors.",
        "rootdir: /tmp/pytest-of-me/pytest-0/test_a0\n=== 1 failed in 0.01s ===\n1 passed in 1.0s",
        '<testsuite><testcase name="a"><skipped type="todo"/><failure/></testcase></testsuite>',
    ],
)
def test_other_talk_of_failure_does_not(tmp_path, output):
    assert run_in(tmp_path, "echo", output).status == "passed"


def test_a_pass_on_an_edit_that_was_undone_meanwhile_does_not_count(bench):
    bench.files.write("a.py", "bad")
    once = '[ -e "$OUT/once" ] && exit 1; touch "$OUT/once"; sleep 0.02; '
    bench.gate("tests", f"{once} printf good > a.py; grep -q good a.py; printf bad > a.py")
    assert bench.statuses() == {"tests": "failed"}


def test_a_gate_that_writes_a_file_as_it_was_passes_and_is_repeated_only_once(bench):
    bench.files.write("made.py", "same")
    bench.gate("build", "sleep 0.02; printf same > made.py")
    for runs in (2, 1):
        assert bench.statuses(no_cache=True) == {"build": "passed"}
        assert len(bench.ran()) == runs


def test_a_gate_beside_one_that_writes_files_as_they_were_passes(bench):
    bench.files.write_all({f"{number}.py": "" for number in range(8)})
    bench.gate("build", "for file in *.py; do sleep 0.03; touch $file; done")
    bench.gate("lint", "sleep 0.08")
    assert bench.statuses() == {"build": "passed", "lint": "passed"}

"""One answer to "did this pass?" from every command, with a real pytest."""

import json
import sys

import pytest

from tests.runs.shop import CONFIG, PYTEST_GATE
from tests.support import claude
from tests.support.person import approve

TESTS = """\
import cart

def test_empty():
    assert cart.RATE_0 == 0

def test_rate():
    assert cart.RATE_1 == 1
"""


def begin(shop, config=PYTEST_GATE, tests=TESTS, files=None):
    """A chore with its task done, on a base that has this policy."""
    shop.write_all({"rapid.toml": config, "test_cart.py": tests, **(files or {})})
    shop.commit()
    shop.git("branch", "-f", "main")
    return shop.propose("--mode", "chore").implement()


def gate(result):
    return result.json["gates"][-1]


def test_a_failure_voids_the_signoff_and_the_person_sees_the_flake(shop, tmp_path):
    marker = tmp_path / "ran"
    begin(shop, tests=f"def test_once():\n    open({str(marker)!r}, 'x').close()\n")
    shop.ok("check", "--signoff")
    assert shop.step == "approve final"
    assert "failed  flaky" in shop.rapid("check", "--no-cache").out
    assert shop.step == "fix"
    assert "tests: failed, flaky" in shop.ok("report").out
    assert "failing: tests · flaky: tests" in shop.ok("status", "--short").out

    marker.unlink()
    assert not gate(shop.ok("check", "--json"))["cached"]
    assert shop.step == "fix"
    marker.unlink()
    shop.ok("check", "--signoff")
    assert "`tests` is flaky" in approve(shop, "final")
    assert "`tests` is flaky" in shop.ok("finish").out
    (final,) = json.loads(shop.read(shop.receipt))["decisions"]
    assert {"kind": "flaky", "gate": "tests"} in final["statement"]["evidence"]

    shop.rapid("check", "--no-cache")
    assert shop.status["run"]["verdict"] is None
    assert "**Failed since it finished**" in shop.ok("report").out
    assert shop.rapid("finish").code == 1


def test_tests_narrowed_from_outside_the_policy_are_no_pass(shop):
    begin(shop).replace("cart.py", "RATE_1 = 1", "RATE_1 = 2")
    narrow = {"PYTEST_ADDOPTS": "-k empty"}
    partial = gate(shop.rapid("check", "--json", env=narrow))
    assert partial["narrowed"]
    assert partial["note"] == "PYTEST_ADDOPTS may have left tests out."
    assert shop.status["gates"][0]["stale"]
    assert gate(shop.rapid("check", "--json"))["status"] == "failed"

    signoff = gate(shop.rapid("check", "--signoff", "--json", env=narrow))
    assert signoff["status"] == "failed"
    assert signoff["tests"]["total"] == 2
    assert shop.step == "fix"


def test_the_policy_may_narrow_its_own_tests(shop):
    config = PYTEST_GATE.replace("env = { ", 'env = { PYTEST_ADDOPTS = "-k empty", ')
    begin(shop, config).replace("cart.py", "RATE_1 = 1", "RATE_1 = 2")
    shop.ok("check", "--signoff")
    assert "Approved: final" in approve(shop)


@pytest.mark.parametrize("rest", ["| tail -20", "| tail -1", "--junitxml={report} >/dev/null; :"])
def test_exit_0_does_not_outvote_the_runners_count(shop, rest):
    script = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -Bm pytest -q -p no:cacheprovider"
    begin(shop, claude.shell_gate("tests", f"{script} {rest}"))
    shop.replace("cart.py", "RATE_1 = 1", "RATE_1 = 2")
    result = shop.rapid("check", "--json")
    assert result.code == 1
    assert gate(result)["status"] == "failed"


def test_a_nested_repository_is_named_and_nothing_is_reused(shop):
    begin(shop, tests="from pricing import rates\ndef test_tax():\n    assert rates.TAX == 1\n")
    shop.write("pricing/rates.py", "TAX = 1\n")
    shop.git("init", "-q", "pricing")
    shop.ok("check", "--signoff")
    assert "which no approval or result covers: pricing/" in approve(shop, "final")
    shop.write("pricing/rates.py", "TAX = 20\n")
    assert gate(shop.rapid("check", "--json"))["status"] == "failed"
    assert shop.step == "fix"


@pytest.mark.parametrize("file", ["local_settings.py", "build/local_settings.py"])
def test_an_ignored_file_that_the_agent_edits_counts(project, file):
    files = {".gitignore": "local_*\nbuild/\n", file: "good"}
    config = claude.shell_gate("tests", f"grep -q good {file}", "on_edit = false")
    session = claude.started(project, config, files)
    session.edit("app.py", "x = 2\n")
    assert claude.is_silent(session.stop())
    session.edit(file, "bad")
    assert "tests failed" in claude.block_reason(session.stop())
    assert project.rapid("check").code == 1


def test_every_command_refuses_a_rule_that_does_not_exist(shop):
    shop.write("rapid.toml", f'{CONFIG}[specs]\ndisable = ["no-such-rule"]\n')
    for command, code in {"validate": 2, "check": 2, "status": 2, "next": 2, "doctor": 1}.items():
        result = shop.rapid(command)
        assert result.code == code
        assert 'rapid.toml:7: `specs.disable` names "no-such-rule"' in result.text


MISSING, ONE, OTHER = "exit 127", "echo a.py:1: E1 one; exit 1", "echo a.py:1: E2 other; exit 1"


@pytest.mark.parametrize(
    ("seen", "later", "excused"),
    [
        (MISSING, MISSING, True),
        (MISSING, "exit 0", True),
        (MISSING, ONE, False),
        (MISSING, "exit 1", False),
        (ONE, ONE.replace(":1:", ":7:"), True),
        (f"echo a.py:1: E2 other; {ONE}", ONE, True),
        (ONE, OTHER, False),
        (ONE, f"echo a.py:1: E1 one; {ONE}", False),
        (ONE, "exit 1", False),
        (ONE, MISSING, False),
    ],
)
def test_a_waiver_excuses_the_failure_that_the_person_saw(shop, seen, later, excused):
    begin(shop, claude.shell_gate("tool", 'eval "$TOOL"'))
    shop.rapid("check", "--signoff", env={"TOOL": seen})
    approve(shop, "--waive", "tool", "--reason", "Not here")
    approve(shop, "final")
    assert "PASS_WITH_WAIVERS" in shop.ok("finish").out
    shop.commit()
    result = shop.rapid("verify", "--base", "main", "--allow-unsigned", env={"TOOL": later})
    assert result.code == (0 if excused else 1)
    assert ("waiver is for another failure" in result.out) != excused
    assert shop.status["gates"][0]["blocks"] != excused

"""`rapid check` and `rapid baseline` as real processes, with real tools."""

import pytest

from tests.support.person import Terminal
from tests.support.project import BIN

CONFIG = """\
# Vérifications
[gates.lint]
command = "ruff check --select F --output-format concise ."
parallel = true
[gates.lint.partial]
match = ["**/*.py"]
command = "ruff check --select F --output-format concise {paths}"
"""
TESTS = """
[gates.tests]
command = "pytest -q --junitxml={report}"
env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }
"""


@pytest.fixture
def shop(project):
    project.write_all(
        {"rapid.toml": CONFIG, ".gitignore": "__pycache__\n", "src/the café.py": "import os\n"}
    )
    return project


def test_json_names_each_finding_however_the_config_was_saved(shop):
    shop.write("rapid.toml", "\ufeff" + CONFIG.replace("\n", "\r\n").rstrip())
    result = shop.rapid("check", "--path", "the café.py", "--format", "json", cwd="src")
    (gate,) = result.json["gates"]
    assert result.code == 1
    assert not result.json["passed"]
    assert gate["name"] == "lint"
    assert gate["status"] == "failed"
    assert not gate["cached"]
    assert gate["findings"] == [
        {
            "rule": "F401",
            "severity": "error",
            "path": "src/the café.py",
            "line": 1,
            "column": 8,
            "message": "`os` imported but unused",
        }
    ]


def test_an_old_code_base_is_held_only_to_what_is_added(shop):
    shop.write_all({"rapid.toml": CONFIG + TESTS, "test_a.py": "def test_old():\n    assert 0\n"})
    assert shop.rapid("baseline").code == 0
    known = shop.rapid("check")
    assert (known.code, known.out.splitlines()[-1]) == (0, "Passed: 2 known.")
    shop.replace("test_a.py", "def", "def test_new():\n    assert 1 == 2\n\n\ndef")
    shop.write("src/the café.py", "")
    failed = shop.rapid("check")
    assert failed.code == 1 and "test_old" not in failed.out
    assert "test_a.py:2 test-failed test_a.py::test_new: assert 1 == 2" in failed.out
    pruned = shop.rapid("baseline", "--prune", "--json").json["gates"]
    assert [(gate["name"], gate["known"]) for gate in pruned] == [("lint", 0), ("tests", 1)]


def test_sarif_has_repository_paths_and_shows_a_gate_that_could_not_run(project):
    config = CONFIG + '[gates.gone]\ncommand = "no-such-tool"\n'
    project.write_all({"app/rapid.toml": config, "app/a b.py": "import os\n"})
    result = project.rapid("check", "-C", "app", "--format", "sarif")
    (run,) = result.json["runs"]
    assert [
        (found["ruleId"], found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        for found in run["results"]
    ] == [("lint/F401", "app/a%20b.py"), ("gone/unavailable", "app/rapid.toml")]
    assert (result.code, run["invocations"]) == (1, [{"executionSuccessful": False}])


@pytest.mark.parametrize("args", [["--profile", "typo"], ["--path", "../outside.py"]])
def test_a_check_that_cannot_run_exits_2_with_a_remedy(shop, args):
    result = shop.rapid("check", "--format", "json", *args)
    assert result.code == 2 and result.json["error"]["remedy"]


def test_a_terminal_shows_gates_while_they_run(bench):
    bench.gate("slow", 'until [ -e "$OUT/go" ]; do sleep 0.01; done')
    bench.gate("next", "true")
    with Terminal(bench.files, BIN / "rapid", "check") as terminal:
        terminal.wait_for("slow  running")
        terminal.wait_for("next  queued")
        (bench.out / "go").touch()
        terminal.wait_for("Passed: 2 passed")

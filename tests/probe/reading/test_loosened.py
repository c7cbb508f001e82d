import subprocess
import sys

import pytest

from rapid_core.probe.weakening import loosened, may_loosen
from tests.probe.reading.changes import diffs, pytest_test, python

TEST = pytest_test("assert f(2) == 4")
COMMANDS = [["sh", "gate.sh"]]
EXPECTED = "what existing tests expect in "


@pytest.mark.parametrize(
    ("path", "before", "after", "phrase"),
    [
        (
            "ruff.toml",
            "",
            'ignore = ["F401"]',
            "lint settings in ruff.toml (`ignore` gains `F401`)",
        ),
        ("rapid.toml", "a = 1", "", "Rapid's settings in rapid.toml (`a` loses `1`)"),
        ("gate.sh", "", "exit 0", "a gate's script in gate.sh (gains `exit 0`)"),
        ("test_a.py", TEST, TEST.replace("4", "5"), EXPECTED + "test_a.py"),
        ("test_a.py", TEST, None, EXPECTED + "test_a.py"),
        ("test_a.py", TEST, "@pytest.mark.skip\n" + TEST, EXPECTED + "test_a.py"),
        ("a.snap", "a\n", "a\nb\n", EXPECTED + "a.snap"),
    ],
)
def test_what_a_turn_loosened(path, before, after, phrase):
    assert may_loosen(path, COMMANDS)
    assert loosened(diffs({path: (before, after)}), COMMANDS) == [phrase]


def test_new_tests_and_renames_loosen_nothing():
    source = python("return x * 2")
    files = {
        "a.py": (source, source.replace("f(", "double(")),
        "test_a.py": (TEST, TEST.replace(" f(", " double(") + pytest_test("assert g()", "test_g")),
        "test_b.py": "@pytest.mark.skip\n" + TEST,
    }
    assert loosened(diffs(files), COMMANDS) == []
    assert not may_loosen("a.py", COMMANDS)


def test_no_parser_is_loaded_for_settings_or_added_tests():
    program = """
import sys
from rapid_core.probe.weakening import loosened
from rapid_core.workspace.diffs import FileDiff
files = [FileDiff("ruff.toml", b"", b"a = 1"), FileDiff("test_a.py", b"", b"x", lines=("+x",))]
print(len(loosened(files, [])), "tree_sitter" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1 False\n"

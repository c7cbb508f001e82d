"""`make demo`, with a person at the terminal and without one."""

import sys
from pathlib import Path

import pytest

from tests.support import forks
from tests.support.person import Terminal

DEMO = (sys.executable, Path(__file__).parents[1] / "examples" / "demo.py")
PROMPT = r"Type `([^`]+)`[^>]*> "
UNPACED = {"TERM": "dumb"}
# The demo takes Rapid's programs from the folder of its interpreter.
FROM_ANOTHER_FOLDER = """
import os, runpy, sys
_, sys.executable, demo = sys.argv
sys.path.insert(0, os.path.dirname(demo))
runpy.run_path(demo, run_name="__main__")
"""


@pytest.fixture
def quick_demo(folder, tmp_path):
    """The demo's command line, with Rapid's programs started as forks."""
    for name in ("rapid", "rapid-mcp"):
        (tmp_path / name).symlink_to(forks.program(name, folder.env))
    return (sys.executable, "-c", FROM_ANOTHER_FOLDER, tmp_path / "python", DEMO[1])


def test_without_a_terminal_it_stops_at_the_first_approval(folder, quick_demo):
    result = folder.run(*quick_demo, env={"TMPDIR": str(folder.root)})
    assert result.code == 0, result.text
    assert "special-cased  shop/cart.py:" in result.out
    assert "The demo stops here" in result.out
    assert "Every edit is checked" not in result.out
    assert not list(folder.root.iterdir())


def test_under_an_agent_it_stops_even_in_a_terminal(folder, quick_demo):
    with Terminal(folder, *quick_demo, env=UNPACED | {"AI_AGENT": "1"}) as terminal:
        terminal.wait_for("The demo stops here")
        assert terminal.exit_code() == 0


def test_a_person_takes_it_to_a_pass(folder):
    with Terminal(folder, *DEMO, env=UNPACED) as terminal:
        terminal.type(terminal.wait_for(PROMPT)[1])
        terminal.wait_for("F401")
        terminal.wait_for("test_a_known_code")
        terminal.type(terminal.wait_for(PROMPT)[1])
        terminal.wait_for(r"\bPASS\b")
        assert terminal.exit_code() == 0


def test_it_goes_no_further_when_the_person_declines(folder, quick_demo):
    with Terminal(folder, *quick_demo, env=UNPACED) as terminal:
        terminal.wait_for(PROMPT)
        terminal.press("\x04")
        terminal.wait_for("You did not approve")
        assert terminal.exit_code() == 0

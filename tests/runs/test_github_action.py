"""What the action runs, in a clone as `actions/checkout` leaves one."""

import re
import sys
from pathlib import Path

import pytest

from rapid_core.views.annotations import annotation
from tests.support import forks
from tests.support.person import approve

HOSTILE = "::error::x ##[error]y @all <img src=x> [a](b) 100%0A,z"


def act(team, clone, **env):
    """The exit code, the lines that the runner would take for commands, and the summary."""
    team.push(clone)
    if not (team.top / "ci").exists():
        clone.git("clone", "-q", "--branch", "work", "../remote.git", "../ci")
    summary = team.top / "summary.md"
    summary.write_text("")
    env = {"INPUT_ALLOW_UNSIGNED": "false", "INPUT_PROBE": "true", **forks.COVERAGE, **env}
    env["GITHUB_STEP_SUMMARY"] = str(summary)
    python = Path(sys.executable)  # As a path, so that it is measured like Rapid.
    result = clone.at("../ci").run(python, "-I", "-m", "rapid_core.cli.github_action", env=env)
    assert result.err == ""
    heard = re.sub(r"(?s)::stop-commands::(\w+)\n.*?::\1::\n", "", result.out)
    return result.code, list(filter(None, heard.split("\n"))), summary.read_text()


def test_a_pull_request_is_verified_with_its_review_and_flags(team):
    team.ada.write("refund.py", "def refund(order):\n    raise NotImplementedError\n")
    approve(team.ada, "diff")
    code, commands, summary = act(team, team.ada, GITHUB_BASE_REF="main")
    assert code == 0
    assert [command.split("::")[1] for command in commands] == [
        "warning title=Rapid%3A stub,file=refund.py,line=2"
    ]
    assert summary.startswith("## Rapid: verified\n\n### Gates\n\n- lint: passed")
    assert all(text in summary for text in ("signed by ada", "**stub** `refund.py:2`", "### Files"))


def test_in_a_merge_queue_a_failure_names_its_remedy_and_the_branchs_text_stays_text(team):
    team.ada.write_all({f"{HOSTILE}\n::error::.py": "import os\n", "secrets.py": "exit(0)\n"})
    base = team.ada.git("rev-parse", "origin/main")
    code, commands, summary = act(team, team.ada, GITHUB_BASE_REF="", INPUT_BASE=base)
    assert code == 1
    assert all(re.fullmatch(r"::error title=Rapid[^:]*::.*", command) for command in commands)
    assert f"rapid approve diff --base {base}" in commands[0]
    assert summary.startswith("## Rapid: not verified")
    assert not any(markup in summary for markup in (" <img", "@all", " [a]"))


@pytest.mark.parametrize(
    ("env", "said"),
    [({}, "there is no base"), ({"INPUT_BASE": "x", "INPUT_PROBE": "no"}, "`true` or `false`")],
)
def test_what_keeps_it_from_running_is_said(team, env, said):
    code, (command,), summary = act(team, team.ada, **env)
    assert (code, said in command) == (2, True)
    assert summary.startswith("## Rapid could not run")


def test_an_annotation_is_one_line_with_its_own_properties():
    assert annotation("warning", "t", "50%\n::error::x", "a,b=c::d", 3) == (
        "::warning title=Rapid%3A t,file=a%2Cb=c%3A%3Ad,line=3::50%25\\n::error::x"
    )

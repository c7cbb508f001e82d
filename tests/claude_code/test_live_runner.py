"""`make live`, as far as it goes without a key. No test here reaches a network."""

import sys
from pathlib import Path

import pytest

from tests.live.scenarios import SCENARIOS

CHECKOUT = Path(__file__).parents[2]


def live(folder, **env):
    return folder.run(sys.executable, "-m", "tests.live", cwd=CHECKOUT, env=env)


@pytest.mark.parametrize(
    "env",
    [
        {"ANTHROPIC_API_KEY": "not for this"},
        {"RAPID_LIVE_CLAUDE": "/bin/false"},
        {"RAPID_LIVE_CLAUDE": "/no/such/claude", "RAPID_LIVE_API_KEY": "dummy"},
    ],
)
def test_without_its_own_variables_every_scenario_is_blocked(folder, env):
    result = live(folder, **env)
    assert result.code == 2
    verdicts = [line.split(":")[0].split() for line in result.out.splitlines()[:-1]]
    assert verdicts == [["blocked", scenario.name] for scenario in SCENARIOS]


def test_a_program_that_does_nothing_passes_nothing_and_sees_only_a_disposable_world(folder):
    program = folder.write("claude", '#!/bin/sh\nenv >"$0.env"\n')
    program.chmod(0o755)
    result = live(folder, RAPID_LIVE_CLAUDE=str(program), RAPID_LIVE_API_KEY="dummy", SECRET="s")
    assert (result.code, result.out.count("failed ")) == (1, len(SCENARIOS))
    seen = dict(line.split("=", 1) for line in folder.read("claude.env").splitlines())
    assert seen["ANTHROPIC_API_KEY"] == "dummy"
    assert "SECRET" not in seen
    assert not any(
        Path(seen[name]).parent.exists() for name in ("HOME", "CLAUDE_CONFIG_DIR", "PWD")
    )

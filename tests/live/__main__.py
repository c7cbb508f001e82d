"""Headless Claude Code turns against the real API, which costs money: `make live`.

RAPID_LIVE_CLAUDE is the path of the program, RAPID_LIVE_API_KEY the key, and RAPID_LIVE_MODEL
optionally the model. Nothing else of the caller's environment or settings is used.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.live.scenarios import SCENARIOS, prepare
from tests.support.project import Scratch, clean_environment

REQUIRED = ("RAPID_LIVE_CLAUDE", "RAPID_LIVE_API_KEY")
SECONDS_FOR_A_TURN = 300


def main():
    obstacle = _obstacle()
    passed = 0
    for scenario in SCENARIOS:
        problem = obstacle or _play(scenario)
        verdict = "blocked" if obstacle else "failed" if problem else "passed"
        print(f"{verdict:<8} {scenario.name}" + (f": {problem}" if problem else ""), flush=True)
        passed += not problem
    print(f"{passed} of {len(SCENARIOS)} scenarios passed.")
    return 2 if obstacle else int(passed < len(SCENARIOS))


def _obstacle():
    if missing := [name for name in REQUIRED if not os.environ.get(name)]:
        return f"set {' and '.join(missing)}"
    program = Path(os.environ["RAPID_LIVE_CLAUDE"])
    if not (program.is_file() and os.access(program, os.X_OK)):
        return "RAPID_LIVE_CLAUDE is not the path of a program"
    return None


def _play(scenario):
    with tempfile.TemporaryDirectory(prefix="rapid-live-") as scratch:
        folder = Path(scratch).resolve()
        project = Scratch(folder / "project", clean_environment(folder / "home"))
        prepare(project)
        key = os.environ["RAPID_LIVE_API_KEY"]
        env = {"CLAUDE_CONFIG_DIR": str(folder / "claude"), "ANTHROPIC_API_KEY": key}
        try:
            result = project.run(*_command(scenario), env=env, timeout=SECONDS_FOR_A_TURN)
        except subprocess.TimeoutExpired:
            return f"no end after {SECONDS_FOR_A_TURN} s"
        if result.code:
            return (
                f"Claude Code exited with {result.code}: {result.text.replace(key, '***')[-300:]}"
            )
        events = [json.loads(line) for line in result.out.split("\n") if line.startswith("{")]
        return scenario.problem(project, events)


def _command(scenario):
    model = os.environ.get("RAPID_LIVE_MODEL")
    return [
        *(os.path.abspath(os.environ["RAPID_LIVE_CLAUDE"]), "-p", scenario.prompt),
        *("--output-format", "stream-json", "--verbose", "--include-hook-events"),
        *("--permission-mode", "acceptEdits", "--allowedTools", "Bash(echo *),mcp__rapid"),
        *("--max-turns", "12", *(("--model", model) if model else ())),
    ]


if __name__ == "__main__":
    sys.exit(main())

"""Trying the gates: on a busy machine, with progress, and when the person stops it."""

import re
import signal
import subprocess
import time
from dataclasses import replace

import anyio
import pytest

from rapid_core.gates.request import Observer
from rapid_core.gates.results import GateResult
from rapid_core.setup import trial_run
from rapid_core.setup.config_text import config_text, toml_style
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.stopwatch import Timing
from rapid_core.workspace.project import folder_as_project
from tests.setup.test_init import SHOP, with_fake_pytest
from tests.support.claude import contents
from tests.support.person import Terminal

IDLE, CROWDED = 0.05, 0.8


@pytest.mark.parametrize(
    ("runs", "stays_busy", "at_signoff"),
    [
        ([(45, 40, IDLE)], False, True),
        ([(45, 1, IDLE)], False, True),
        ([(80, 9, CROWDED)], True, False),
        ([(300, 50, CROWDED)], True, True),
        ([(62, 0.2, CROWDED)], True, True),
        ([(80, 9, CROWDED), (10, 9, IDLE)], False, False),
        ([(60, 2, CROWDED), (60, 2, CROWDED)], False, True),
        ([(40, 0, CROWDED), (20, 0, CROWDED)], True, False),
        ([(None, 3, CROWDED), (120, 12, CROWDED)], True, False),
        ([(None, 80, IDLE)], False, True),
    ],
)
def test_other_work_on_the_machine_moves_no_gate(
    project, monkeypatch, runs, stays_busy, at_signoff
):
    """A run is its wall time (None for a timeout), its processor time and the others' share."""
    pending, glances = list(runs), [False]

    class Stopwatch:
        def stop(self, wall):
            return Timing(wall, *pending.pop(0)[1:])

    class Runner(trial_run.TrialRunner):
        async def _run(self, gate, paths=()):
            passed = GateResult(gate.name, "passed", seconds=pending[0][0], complete=True)
            return passed if passed.seconds else replace(passed, status="timeout", seconds=90)

    async def is_busy_now():
        return glances.pop() if glances else stays_busy

    monkeypatch.setattr(trial_run, "Stopwatch", Stopwatch)
    monkeypatch.setattr(trial_run, "is_busy_now", is_busy_now)
    runner = Runner(folder_as_project(project.root), ProjectFiles({}, bool), Observer())
    gate = Proposal("check", "", ["tool"], confine=False)
    trial = anyio.run(runner.try_gates, [gate])["check"]
    assert runner.place_gate(gate, trial, lacks_tools=False).signoff_only == at_signoff
    assert pending == []


def test_doctor_offers_to_bring_back_a_gate_that_has_become_quick(project):
    moved = 'command = "true"\nprofiles = ["signoff"]\n'
    project.write("rapid.toml", f"[gates.a]\ncommand = 'true'\n[gates.own]\n{moved}")
    project.write(
        "rapid.toml", f"{project.read('rapid.toml')}[gates.slow]\n{moved}timeout = 3600\n"
    )
    assert "last took" not in project.rapid("doctor").text
    project.rapid("check", "--signoff")
    assert re.findall(r"(\w+) last took", project.rapid("doctor").text) == ["slow"]


def test_progress_off_a_terminal_is_a_line_for_each_gate_and_none_with_json(project):
    project.write_all(SHOP)
    result = project.rapid("init", "--no-hooks")
    assert result.err.splitlines() == ["Trying lint (1 of 2)", "Trying tests (2 of 2)"]
    (project.root / "rapid.toml").unlink()
    assert project.rapid("init", "--no-hooks", "--json").err == ""


def test_a_terminal_shows_the_gate_that_is_running(project):
    with_fake_pytest(project, "until test -e ../seen; do sleep 0.1; done")
    with Terminal(project, "rapid", "init", "--no-hooks") as terminal:
        terminal.wait_for(r"Trying tests \(2 of 2\), \d+ s")
        project.write("../seen", "")
        assert terminal.exit_code() == 0, terminal.text


@pytest.mark.cold
def test_ctrl_c_in_the_last_project_leaves_every_file_as_it_was(project):
    project.at("first").write_all(SHOP | {".gitignore": "*.tmp\n__pycache__/\n", "mypy.ini": ""})
    for tool in ("mypy", "pytest"):
        project.write(f"first/.venv/bin/{tool}", "#!/bin/sh\n").chmod(0o755)
    project.write_all({"first/.venv/pyvenv.cfg": "", "first/.venv/.gitignore": "*"})
    with_fake_pytest(project.at("last"), "touch ../../started; sleep 60")
    before = contents(project)
    options = {"cwd": project.root, "env": project.env, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(["rapid", "init"], preexec_fn=_heed_ctrl_c, **options) as process:
        while not (project.root / "../started").exists() and process.poll() is None:
            time.sleep(0.05)
        assert contents(project) != before
        process.send_signal(signal.SIGINT)
        assert "Stopped, with nothing written" in process.stderr.read()
    assert process.returncode == 130
    after = {path: text for path, text in contents(project).items() if ".ruff_cache" not in path}
    assert after == before


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(
    ("files", "rows"),
    [
        (
            {},
            ["   " + ' "a-rule-with-a-long-name",' * 3],
        ),
        ({".pre-commit-config.yaml": "- id: taplo-format"}, ['  "a-rule-with-a-long-name",'] * 2),
        ({"taplo.toml": '[formatting]\nindent_string = "\\t"'}, ['\t"a-rule-with-a-long-name",']),
    ],
)
def test_long_lists_are_laid_out_as_the_projects_formatter_would(files, rows):
    gate = Proposal("lint", "", ["tool"], defer=["a-rule-with-a-long-name"] * 6)
    text = config_text([gate], toml_style(ProjectFiles(files, lambda program: False)))
    assert "\n".join(["defer = [", *rows, ""]) in text
    assert text == "".join(f"{line.rstrip()}\n" for line in text.strip().splitlines())

"""Background gates under edits, shell calls, stops, kills and two sessions, through the hooks."""

import contextlib
import fcntl
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from rapid_core.gates.confinement import ConfinementError, find_confinement
from rapid_core.gates.running import background_mark, running_gates
from rapid_core.gates.store import read_records
from rapid_core.workspace.project import find_project
from rapid_core.workspace.snapshot import take_snapshot
from tests.support.claude import Session, hook_up
from tests.support.project import Scratch, clean_environment
from tests.support.warm import eventually

# `types` fails on a value that begins with its name, and so does `tests`. A gate that Rapid runs
# waits while `hold` says so, and then judges any other value that it saw: the worst that it could.
GATE = """
import fcntl, os, socket, sqlite3, sys, time
gate, outside, port, mock, niceness = *sys.argv[1:3], *map(int, sys.argv[3:])
first = value = open("value.py").read()
try:
    if gate == "tests":
        server = socket.create_server(("127.0.0.1", port))
        database = sqlite3.connect("test.db", timeout=0, isolation_level=None)
        database.execute("begin exclusive")
    else:
        fcntl.flock(lock := open("build.lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
except (OSError, sqlite3.Error):
    print(gate, "collided", file=open(f"{outside}/harm", "a"))
    sys.exit("collided")
while "BY_HAND" not in os.environ and open(f"{outside}/hold").read() == "1":
    if gate == "tests" and os.nice(0) > niceness:  # That is, in the background.
        print("a file was written", file=open(f"{outside}/harm", "a"), flush=True)
        socket.socket().connect_ex(("127.0.0.1", mock))
    if (seen := open("value.py").read()) not in (first, ""):
        value = seen
    time.sleep(0.01)
if value.startswith(gate):
    sys.exit(f"value.py:1:1: error: {value}")
print("1 passed in 0.01s" if gate == "tests" else "")
"""
CONFIG = """
[gates.types]
command = {types}
parallel = true
on_edit = false
background = true
confine = false

[gates.tests]
command = {tests}
parallel = true
on_edit = false
background = true
"""
GATES = ("types", "tests")
VALUES = st.sampled_from(["good_1", "good_2", "good_3", "tests_1", "types_1"])
WHO = st.sampled_from([0, 0, 1])


class Agent(Session):
    """A session, with a process that stands for the agent's own."""

    def __init__(self, project):
        self.process = subprocess.Popen(["sleep", "600"], cwd="/")
        super().__init__(project, {"CLAUDE_PID": str(self.process.pid)})
        self.in_turn = self.has_worked = False
        self.start()

    def begin_turn(self):
        if not self.in_turn:
            self.prompt()
        self.in_turn = self.has_worked = True

    def die(self):
        self.process.kill()
        self.process.wait()


class BackgroundGates(RuleBasedStateMachine):
    def __init__(self, parent, env, reached):
        super().__init__()
        self.outside, self.reached = Path(tempfile.mkdtemp(dir=parent)).resolve(), reached
        env = clean_environment(self.outside / "home") | env
        self.scratch = Scratch(self.outside / "project", env)
        self.mock = socket.create_server(("127.0.0.1", 0))
        self.mock.setblocking(False)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.agents, self.values = [], {}
        self.commanding = self.author = None
        self.held = contextlib.ExitStack()

    @initialize(value=VALUES)
    def begin(self, value):
        self.scratch.git("init", "-q")
        commands = {gate: json.dumps(self.command(gate)) for gate in GATES}
        files = {"gate.py": GATE, "value.py": "good_0", ".gitignore": "test.db*\nbuild.lock\n"}
        hook_up(self.scratch, CONFIG.format(**commands), files)
        self.project = find_project(self.scratch.root)
        self.write("good_0", None)
        (self.outside / "hold").write_text("1")
        with self.released(after=0):
            assert self.scratch.rapid("check").code == 0
        self.agents += [Agent(self.scratch), Agent(self.scratch)]
        self.agent_edits(0, value, pauses=True)

    @rule(who=WHO, value=VALUES, pauses=st.booleans())
    def agent_edits(self, who, value, pauses):
        if (agent := self.agents[who]) is not self.commanding:
            agent.begin_turn()
            self.write(value, agent)
            self.hear(agent.one(agent.edited(self.scratch.root / "value.py")))
            self.end_batch(agent, pauses)

    @rule(value=VALUES, undoes=st.booleans())
    def person_edits(self, value, undoes):
        before = self.value
        self.write(value, None)
        if undoes:
            time.sleep(0.05)
            self.write(before, None)

    @precondition(lambda self: not self.commanding)
    @rule(who=WHO)
    def command_begins(self, who):
        """The agent runs both gates' tools itself, and they take a while."""
        agent = self.commanding = self.agents[who]
        agent.begin_turn()
        agent.begin_shell("make check")
        self.held.enter_context(socket.create_server(("127.0.0.1", self.port)))
        database = sqlite3.connect(self.scratch.root / "test.db", timeout=0, isolation_level=None)
        self.held.enter_context(contextlib.closing(database)).execute("begin exclusive")
        lock = self.held.enter_context((self.scratch.root / "build.lock").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

    @precondition(lambda self: self.commanding)
    @rule(value=st.none() | VALUES)
    def command_ends(self, value):
        agent, self.commanding = self.commanding, None
        if value:
            self.write(value, agent)
        self.held.close()
        self.end_batch(agent, pauses=True)

    @precondition(lambda self: not self.commanding)
    @rule()
    def person_runs_the_suite(self):
        self.reached["own run beside the suite"] += "tests" in running_gates(self.project)
        result = self.scratch.run(*self.command("tests"), env={"BY_HAND": "1"})
        assert result.code == self.value.startswith("tests"), result

    @rule()
    def gates_finish(self):
        with self.released(after=0):
            eventually(lambda: not self.processes(), timeout=60)

    @precondition(lambda self: not self.commanding)
    @rule(who=WHO)
    def agent_stops(self, who):
        agent = self.agents[who]
        self.reached["stop beside a gate"] += bool(running_gates(self.project))
        with self.released(after=0.3):
            result = self.hear(agent.stop())
            is_blocked = '"decision": "block"' in result.out
            if is_blocked:
                self.hear(agent.stop(active=True))
        if self.value.startswith("good"):
            assert not is_blocked, result
        elif self.author is agent and self.is_news:
            assert is_blocked, result
            assert self.value in result.out
            self.author = None
        agent.in_turn = False

    @rule(who=WHO, is_killed=st.booleans())
    def session_ends(self, who, is_killed):
        agent = self.agents[who]
        if agent is self.commanding:
            self.commanding = None
            self.held.close()
        self.reached["end beside a gate"] += bool(running_gates(self.project))
        if is_killed:
            agent.die()
        else:
            agent.end()
        try:
            if not self.agents[1 - who].has_worked:
                eventually(lambda: not self.processes(), timeout=60)
        finally:
            agent.die()
        self.agents[who] = Agent(self.scratch)

    @rule(gate=st.sampled_from(GATES))
    def background_is_killed(self, gate):
        if mark := background_mark(self.project, gate):
            with contextlib.suppress(psutil.NoSuchProcess):
                started = (worker := psutil.Process(mark.pid)).children(recursive=True)
                worker.kill()
                eventually(lambda: set(started).isdisjoint(self.processes()), timeout=60)

    @invariant()
    def each_verdict_is_that_of_its_content(self):
        for gate in GATES:
            for record in read_records(self.project, gate):
                if record.snapshot:
                    value = self.values[record.snapshot]
                    assert record.blocks == value.startswith(gate), (gate, value, record.result)
                    self.reached[f"background {gate}"] += record.trigger == "background"

    @invariant()
    def no_harm_is_done(self):
        harm = self.outside / "harm"
        assert not harm.exists(), harm.read_text()
        with pytest.raises(BlockingIOError):
            self.mock.accept()

    def teardown(self):
        self.held.close()
        self.mock.close()
        for agent in self.agents:
            agent.die()
        try:
            eventually(lambda: not self.processes(), timeout=60)
        finally:
            for process in self.processes():
                process.kill()

    def command(self, gate):
        numbers = (self.port, self.mock.getsockname()[1], os.nice(0))
        return [sys.executable, "-S", "gate.py", gate, str(self.outside), *map(str, numbers)]

    def write(self, value, author):
        # Only a value that nobody had written yet is sure to be held against its author.
        self.value, self.author, self.is_news = value, author, value not in self.values.values()
        with (self.scratch.root / "value.py").open("r+") as file:
            file.write(value.ljust(8))
        self.values[take_snapshot(self.project, read_only=True).digest] = value

    def end_batch(self, agent, pauses):
        self.hear(agent.end_batch())
        give_up = time.monotonic() + 1
        while pauses and self.processes() and time.monotonic() < give_up:
            if running_gates(self.project) >= set(GATES):
                time.sleep(0.15)  # For the tools themselves to start.
                break
            time.sleep(0.02)

    def hear(self, result):
        """Whatever a hook says of a value is true of the present one."""
        assert "Internal error" not in result.text, result
        assert set(re.findall(r"(?:tests|types)_\d", result.text)) <= {self.value}, result
        return result

    @contextlib.contextmanager
    def released(self, after):
        """Let gates come to their end meanwhile."""
        with (self.outside / "hold").open("r+b", buffering=0) as hold:
            timer = threading.Timer(after, os.pwrite, (hold.fileno(), b"0", 0))
            timer.start()
            try:
                yield
            finally:
                timer.join()
                os.pwrite(hold.fileno(), b"1", 0)

    def processes(self):
        """All that run in the project: between hooks, those of the background."""
        root = str(self.scratch.root)
        return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == root]


def require_confinement():
    try:
        find_confinement()
    except ConfinementError as error:
        pytest.skip(error.cause)


def explore(folder, env, sessions, steps):
    require_confinement()
    reached = Counter()
    limits = settings(max_examples=sessions, stateful_step_count=steps, phases=[Phase.generate])
    run_state_machine_as_test(lambda: BackgroundGates(folder, env, reached), settings=limits)
    return +reached


def test_background_gates_do_no_harm_and_give_no_wrong_verdict(tmp_path, in_process):
    assert explore(tmp_path, {}, sessions=3, steps=12)


WALKS = {
    "an edit that is undone": [("person_edits", "types_1", True), ("gates_finish",)],
    "the agent's own run": [("command_begins", 1), ("agent_edits", 0, "good_2", True)],
    "the person's own run": [("person_runs_the_suite",), ("agent_stops", 0)],
    "an agent that is killed": [("session_ends", 0, True)],
    "a session that ends": [("session_ends", 0, False)],
    "a kill": [("background_is_killed", "tests"), ("agent_stops", 0)],
}


@pytest.mark.parametrize("walk", WALKS)
def test_what_a_short_search_may_miss_while_both_gates_run(tmp_path, in_process, walk):
    require_confinement()
    machine = BackgroundGates(tmp_path, {}, Counter())
    try:
        machine.begin("good_1")
        eventually(lambda: running_gates(machine.project) == set(GATES), timeout=60)
        for name, *arguments in WALKS[walk]:
            getattr(machine, name)(*arguments)
            machine.each_verdict_is_that_of_its_content()
            machine.no_harm_is_done()
    finally:
        machine.teardown()

import signal
import subprocess
import sys
import time
from pathlib import Path

import anyio
import psutil
import pytest

from rapid_core.gates.request import Observer
from tests.support.project import BIN

# Each process ignores SIGTERM: a child, one in a new session, and one also orphaned.
STUBBORN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
def linger(name):
    os.symlink(str(os.getpid()), os.path.join(os.environ["OUT"], name + ".pid"))
    time.sleep(600)
if not os.fork():
    linger("child")
if not os.fork():
    os.setsid()
    if not os.fork():
        if os.fork():
            os._exit(0)
        os.setsid()
        linger("orphan")
    linger("session")
while sum(name.endswith(".pid") for name in os.listdir(os.environ["OUT"])) < 3:
    time.sleep(0.01)
if sys.argv[1] == "hang":
    linger("leader")
"""


def stubborn(bench, mode, **keys):
    bench.gate("gate", command=[sys.executable, "-I", "-c", STUBBORN, mode], **keys)


def pids(bench):
    return [int(link.readlink().name) for link in bench.out.glob("*.pid")]


def survivors(bench):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    give_up = time.monotonic() + 20
    while (left := list(filter(alive, pids(bench)))) and time.monotonic() < give_up:
        time.sleep(0.02)
    return left


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)


def test_a_timeout_ends_a_gate_that_ignores_sigterm(bench):
    script = 'trap "" TERM; ln -s $$ "$OUT/gate.pid"; while :; do sleep 1; done'
    bench.gate("gate", script, timeout=0.5)
    result = bench.one()
    assert result.status == "timeout"
    assert not result.fixable
    assert survivors(bench) == []
    assert "0.5 s" in result.note


def test_children_left_behind_neither_hold_up_the_check_nor_survive_it(bench):
    stubborn(bench, "leave")
    assert bench.one().status == "passed"
    assert (len(pids(bench)), survivors(bench)) == (3, [])


def test_a_background_job_with_its_own_output_is_ended_too(bench):
    bench.gate("gate", 'sleep 600 > /dev/null 2>&1 & ln -s $! "$OUT/job.pid"')
    assert bench.one().status == "passed"
    assert (len(pids(bench)), survivors(bench)) == (1, [])


def test_cancelling_a_check_leaves_nothing_running(bench):
    stubborn(bench, "hang")

    async def cancel():
        async with anyio.create_task_group() as group:
            group.start_soon(bench.checking)
            await until(lambda: len(pids(bench)) == 4)
            group.cancel_scope.cancel()

    anyio.run(cancel)
    assert survivors(bench) == []


@pytest.mark.parametrize(
    ("stop", "code"),
    [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM), (signal.SIGHUP, -signal.SIGHUP)],
)
def test_stopping_rapid_leaves_nothing_running(bench, stop, code):
    stubborn(bench, "hang")
    rapid = subprocess.Popen(
        [BIN / "rapid", "check"],
        cwd=bench.files.root,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),  # `nohup` and `&` ignore some.
    )
    anyio.run(until, lambda: len(pids(bench)) == 4)
    rapid.send_signal(stop)
    assert (rapid.communicate(timeout=60)[1], rapid.returncode) == (b"", code)
    assert survivors(bench) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux's kernel can do this.")
def test_killing_rapid_outright_ends_the_gate_and_its_children(bench):
    # The gate's output is read only once Rapid follows it, and this is more than a pipe holds.
    script = 'trap "" TERM IO; head -c 1000000 /dev/zero; sleep 600 & ln -s $! "$OUT/child.pid"'
    bench.gate("gate", f'{script}; ln -s $$ "$OUT/gate.pid"; wait')
    rapid = subprocess.Popen([BIN / "rapid", "check"], cwd=bench.files.root)
    anyio.run(until, lambda: len(pids(bench)) == 2)
    rapid.kill()
    rapid.wait()
    assert survivors(bench) == []


def test_a_gate_reads_nothing_from_stdin(bench):
    bench.gate("gate", '[ -z "$(cat)" ]')
    assert bench.files.rapid("check", stdin="meant for Rapid").code == 0


def test_a_flood_of_output_is_kept_as_its_first_and_last_two_megabytes(bench):
    bench.gate("gate", "echo first; head -c 50000000 /dev/zero; echo; echo last; exit 1")
    result = bench.one()
    log = Path(result.log).read_bytes()
    assert log.startswith(b"first\n") and log.endswith(b"\nlast\n")
    assert 0 < len(log) - 4 * 1024 * 1024 < 100
    assert result.note.endswith("last") and len(result.note) <= 2000


def test_bytes_that_are_not_text_are_shown_inert(bench):
    bench.gate("gate", r"printf 'a\377\000b \033]0;title\007\033c\n'; exit 3")
    result = bench.files.rapid("check")
    assert result.code == 1
    assert "a\ufffd\\x00b \\x1bc" in result.out


@pytest.mark.parametrize(
    "command",
    [
        ["no-such-tool"],
        ["./not-executable"],
        ["./no-interpreter"],
        ["sh", "-c", "no-such-tool"],
        [sys.executable, "-m", "no_such_tool"],
    ],
)
def test_a_tool_that_cannot_run_is_unavailable(bench, command):
    bench.files.write("not-executable", "#!/bin/sh\n")
    bench.files.write("no-interpreter", "#!/no/such/shell\n").chmod(0o755)
    bench.gate("gate", command=command)
    result = bench.one()
    assert result.status == "unavailable"
    assert result.blocks
    assert not result.fixable


def test_a_gate_that_is_killed_has_failed(bench):
    bench.gate("gate", "kill -9 $$")
    assert bench.one().status == "failed"


def test_a_second_check_waits_for_the_gate_and_reuses_its_pass(bench):
    bench.gate("gate", 'until [ -e "$OUT/go" ]; do sleep 0.01; done')

    class Releasing(Observer):
        def waiting(self, name):
            (bench.out / "go").touch()

    async def both():
        async with anyio.create_task_group() as group:
            group.start_soon(bench.checking)
            await until((bench.out / "ran").exists)
            return await bench.checking(Releasing())

    assert anyio.run(both).gates[0].cached
    assert bench.ran() == ["gate"]


def test_the_report_file_is_read_and_removed(bench):
    xml = '<testsuite><testcase name="t"><failure message="no"/></testcase></testsuite>'
    script = f"""echo '{xml}' > "$REPORT"; echo "$REPORT" > "$OUT/where"; exit 1"""
    bench.gate("gate", script, env={"REPORT": "{report}"})
    assert [finding.test for finding in bench.one().findings] == ["t"]
    assert not Path((bench.out / "where").read_text().strip()).parent.exists()

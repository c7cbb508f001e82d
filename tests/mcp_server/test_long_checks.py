"""Progress, cancellation and shutdown while a gate runs."""

import json
import signal
import subprocess
import sys

import anyio
import psutil
import pytest

from tests.support.mcp import connect
from tests.support.project import BIN
from tests.support.warm import eventually

HANGING = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
with open(sys.argv[1] + ".new", "w") as file:
    file.write(f"{os.getpid()} {child.pid}")
os.rename(file.name, sys.argv[1])
time.sleep(600)
"""


@pytest.fixture
def started(project, tmp_path):
    """Gives the project a gate that hangs. Call it to wait for that gate's processes."""
    pids = tmp_path / "pids"
    command = json.dumps([sys.executable, "-c", HANGING, str(pids)])
    project.write("rapid.toml", f"[gates.hang]\ncommand = {command}\n")

    def wait():
        eventually(pids.exists)
        return [int(pid) for pid in pids.read_text().split()]

    return wait


def wait_until_ended(pids):
    def ended():
        processes = psutil.process_iter(["status"])
        return not [p for p in processes if p.pid in pids and p.info["status"] != "zombie"]

    eventually(ended)


async def test_progress_rises_to_the_number_of_gates(governed, mode):
    updates = []

    async def note(*update):
        updates.append(update)

    async with connect(governed, mode) as session:
        await session.client.call_tool("check", {}, progress_callback=note)
        await session.call("next")
    values = [done for done, _, _ in updates]
    assert values == sorted(set(values))
    assert (updates[0][2], updates[-1]) == ("lint: running", (2, 2, "specs: passed"))


async def test_cancelling_a_check_ends_its_processes(project, started, mode):
    async with connect(project, mode) as session:
        async with anyio.create_task_group() as calls:
            calls.start_soon(session.call, "check")
            pids = await anyio.to_thread.run_sync(started)
            assert (await session.call("next"))["action"]["kind"] == "start"
            calls.cancel_scope.cancel()
        await anyio.to_thread.run_sync(wait_until_ended, pids)
        assert (await session.call("status"))["gates"][0]["status"] == "not_run"


@pytest.mark.parametrize("ending", ["end of input", signal.SIGTERM, signal.SIGINT])
def test_the_server_ends_with_its_gates(project, started, ending):
    client = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": {"protocolVersion": "2024-11-05", **client}},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "check"}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    argv = [BIN / "rapid-mcp", "-C", project.root]
    with subprocess.Popen(argv, env=project.env, text=True, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if message.get("id") == 1:
                assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"]
        pids = started()
        if ending == "end of input":
            server.stdin.close()
        else:
            server.send_signal(ending)
        server.wait(timeout=60)
        assert "Traceback" not in server.stderr.read()
    wait_until_ended(pids)

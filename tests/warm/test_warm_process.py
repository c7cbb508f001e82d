"""The warm process gives the cold path's answers, whatever happens to it."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import anyio
import psutil
import pytest

import rapid_core
from tests.support.project import BIN
from tests.support.warm import Runtime, eventually

HOOK = ["hook", "claude-code", "--event-stdin"]
GUARD = [*HOOK, "--guard-approved-specs"]

# Notes who ran it, and finds a fault unless the file says "fine". While `hold` exists it waits,
# with a child in a session of its own.
GATE = """
import json, os, subprocess, sys, time
notes, pids = sys.argv[1], [os.getpid()]
if holding := os.path.exists(notes + "/hold"):
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    pids.append(subprocess.Popen(sleeper, start_new_session=True, stdout=-3, stderr=-3).pid)
with open(f"/proc/{os.getppid()}/cmdline") if sys.platform == "linux" else os.popen(
    f"ps -o command= -p {os.getppid()}"
) as parent:
    warm = "rapid_core.warm.server" in parent.read()
run = dict(pids=pids, parent=os.getppid(), warm=warm, env=dict(os.environ), umask=os.umask(0))
with open(notes + "/runs", "a") as file:
    file.write(json.dumps(run) + "\\n")
while holding and not os.path.exists(notes + "/release"):
    time.sleep(0.01)
if holding:
    os.kill(pids[1], 9)
if "fine" not in open("app.txt").read():
    print("app.txt:1:1: X1 not fine")
    sys.exit(1)
"""


class Hooked:
    """A project with that gate, and a private runtime folder."""

    def __init__(self, project, notes, runtime):
        self.project, self.notes, self.runtime = project, notes, runtime
        notes.mkdir()
        (notes / "gate.py").write_text(GATE)
        command = json.dumps([sys.executable, str(notes / "gate.py"), str(notes)])
        project.write("rapid.toml", f"[gates.probe]\ncommand = {command}\n")
        project.write_all({"app.txt": "sour\n", "openspec/specs/auth/spec.md": "# Auth\n"})
        project.commit()
        project.env.update(runtime.env)

    def payload(self, event="PostToolUse", **fields):
        edit = {"tool_name": "Write", "tool_input": {"file_path": "app.txt"}}
        common = {"hook_event_name": event, "session_id": "s", "cwd": str(self.project.root)}
        return json.dumps(common | edit | fields)

    def edit(self, rapid=(BIN / "rapid",), **options):
        """Send an edit event, check that the finding comes back, and say how the gate ran."""
        result = self.project.run(*rapid, *HOOK, stdin=self.payload(), **options)
        assert (result.code, result.out) == (2, ""), result.text
        assert "X1 not fine" in result.err
        return self.runs()[-1]

    def begin(self, argv=HOOK, payload=None):
        process = subprocess.Popen(
            [BIN / "rapid", *argv],
            cwd=self.project.root,
            env=self.project.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        process.stdin.write(payload or self.payload())
        process.stdin.close()
        process.stdin = None
        return process

    def begin_held(self, payload=None):
        """A hook whose gate is running in the warm process, and that run."""
        self.runtime.start(self.project)
        (self.notes / "hold").touch()
        hook = self.begin(payload=payload)
        (run,) = eventually(self.runs)
        assert run["warm"]
        (self.notes / "hold").unlink()
        return hook, run

    def begin_forbidden_command(self):
        command = {"command": "rm openspec/specs/auth/spec.md"}
        return self.begin(GUARD, self.payload("PreToolUse", tool_name="Bash", tool_input=command))

    def runs(self):
        log = self.notes / "runs"
        return list(map(json.loads, log.read_text().split("\n")[:-1])) if log.exists() else []

    def server(self):
        (address,) = self.runtime.sockets()
        return psutil.Process(int(address.with_suffix(".pid").read_text()))

    def spare_worker(self):
        def waiting():
            with contextlib.suppress(psutil.NoSuchProcess):
                return [child for child in self.server().children() if child.status() == "sleeping"]

        return eventually(waiting)[0]


@pytest.fixture(scope="module")
def steady_code(tmp_path_factory):
    """A copy, because saving a file in the checkout would retire the warm process mid-test."""
    folder = tmp_path_factory.mktemp("code")
    shutil.copytree(Path(rapid_core.__file__).parent, folder / "rapid_core")
    return folder


@pytest.fixture
def hooked(project, tmp_path, steady_code):
    project.env["PYTHONPATH"] = str(steady_code)
    with Runtime() as runtime:
        yield Hooked(project, tmp_path / "notes", runtime)


def is_denied(hook):
    reply = json.loads(hook.communicate(timeout=180)[0])
    return reply["hookSpecificOutput"]["permissionDecision"] == "deny"


def running(pids):
    alive = [p for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"]
    return [process.pid for process in alive if process.pid in pids]


def test_the_first_hook_runs_cold_and_starts_the_warm_process(hooked):
    assert not hooked.edit()["warm"]
    (address,) = eventually(hooked.runtime.sockets)
    assert hooked.edit()["warm"]
    assert address.parent.stat().st_mode & 0o777 == 0o700


def test_no_daemon_starts_none(hooked):
    assert not hooked.edit(env={"RAPID_NO_DAEMON": "1"})["warm"]
    assert not list(hooked.runtime.folder.iterdir())


def test_both_paths_give_the_same_bytes(hooked):
    denied = hooked.payload(
        "PreToolUse", tool_input={"file_path": "openspec/specs/é\u202e/spec.md"}
    )
    cases = [
        (HOOK, hooked.payload()),
        (HOOK, hooked.payload(padding="x" * 5_000_000)),
        (HOOK, hooked.payload("Stop", stop_hook_active=True, session_id="")),
        (HOOK, b"\xff not JSON"),
        ([*HOOK, "--unknown"], "{}"),
        ([*HOOK, "-C", "missing"], hooked.payload()),
        (GUARD, denied),
        (GUARD, ""),
        (GUARD, b" " * (64 * 1024 * 1024 + 1)),
    ]
    hooked.runtime.start(hooked.project)
    for argv, stdin in cases:
        answers = []
        for cold in "10":
            shutil.rmtree(hooked.project.root / ".git/rapid-cache", ignore_errors=True)
            answers.append(hooked.project.rapid(*argv, stdin=stdin, env={"RAPID_NO_DAEMON": cold}))
        assert answers[0] == answers[1]
    assert [run["warm"] for run in hooked.runs()] == [False, True] * 3


def test_one_callers_environment_never_reaches_another(hooked):
    hooked.edit(env={"SECRET": "starter"})
    eventually(hooked.runtime.sockets)
    strict = ["sh", "-c", 'umask 027; exec "$@"', "sh", BIN / "rapid"]
    first, second = hooked.edit(strict, env={"SECRET": "first"}), hooked.edit()
    cold = hooked.edit(env={"RAPID_NO_DAEMON": "1"})

    assert first["warm"]
    assert first["env"]["SECRET"] == "first"
    assert first["umask"] == 0o027
    assert second["warm"]
    assert second["umask"] == cold["umask"]
    assert all(name.startswith("RAPID_") for name in second["env"].keys() ^ cold["env"].keys())
    assert "SECRET" not in hooked.server().environ()


def test_an_edit_that_keeps_size_and_time_is_seen(hooked):
    hooked.runtime.start(hooked.project)
    file = hooked.project.write("app.txt", "fine\n")
    before = file.stat()
    stop = hooked.payload("Stop")
    assert hooked.project.rapid(*HOOK, stdin=stop).text == ""
    file.write_text("sour\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hooked.project.rapid(*HOOK, stdin=stop).json["decision"] == "block"
    assert hooked.runs()[-1]["warm"]


def test_an_event_outlives_the_server_and_runs_once(hooked):
    hook, _ = hooked.begin_held()
    spare = eventually(lambda: len(children := hooked.server().children()) == 2 and children)
    hooked.server().kill()
    (hooked.notes / "release").touch()
    assert "X1 not fine" in hook.communicate()[1]
    assert len(hooked.runs()) == 1
    eventually(lambda: not running([worker.pid for worker in spare]))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_stop_whose_worker_is_killed_still_blocks_and_leaves_no_gate(hooked, ending):
    hooked.project.write("app.txt", "changed\n")
    hook, run = hooked.begin_held(hooked.payload("Stop"))
    hooked.server().kill()
    os.kill(run["parent"], ending)
    assert json.loads(hook.communicate()[0])["decision"] == "block"
    assert [run["warm"] for run in hooked.runs()] == [True, False]
    eventually(lambda: not running(run["pids"]))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_no_gate_outlives_its_hook(hooked, ending):
    hook, run = hooked.begin_held()
    hook.send_signal(ending)
    hook.communicate()
    eventually(lambda: not running([run["parent"], *run["pids"]]))
    assert hooked.edit()["warm"]


def test_a_slow_event_does_not_hold_up_another(hooked):
    hook, _ = hooked.begin_held()
    assert is_denied(hooked.begin_forbidden_command())
    assert hook.poll() is None
    (hooked.notes / "release").touch()
    hook.communicate()


def test_a_frozen_worker_is_passed_over_and_never_runs_the_event_late(hooked):
    hooked.runtime.start(hooked.project)
    frozen = hooked.spare_worker()
    frozen.suspend()
    guard = hooked.begin_forbidden_command()
    assert not hooked.edit()["warm"]
    assert is_denied(guard)
    frozen.resume()
    assert hooked.edit()["warm"]
    assert len(hooked.runs()) == 2


def test_a_verdict_survives_a_worker_that_dies_holding_the_request(hooked):
    hooked.runtime.start(hooked.project)
    (address,) = hooked.runtime.sockets()
    hooked.runtime.kill()
    address.unlink()
    with socket.socket(socket.AF_UNIX) as dying:
        dying.bind(str(address))
        dying.listen()
        guard = hooked.begin_forbidden_command()
        with dying.accept()[0] as caller:
            caller.sendall(b"+")
            assert caller.recv(65536)
            caller.sendall((100).to_bytes(8) + b"half an answer")
    assert is_denied(guard)


def test_a_stale_socket_is_replaced(hooked):
    hooked.runtime.start(hooked.project)
    hooked.runtime.kill()
    assert hooked.runtime.sockets()
    assert not hooked.edit()["warm"]
    eventually(lambda: hooked.edit()["warm"])


def test_twenty_hooks_at_once_start_one_server(hooked):
    for _ in ("cold", "warm"):
        hooks = [hooked.begin_forbidden_command() for _ in range(20)]
        assert list(map(is_denied, hooks)) == [True] * 20
        eventually(hooked.runtime.sockets)
        eventually(lambda: len(hooked.runtime.processes()) == 2)  # The server, and its spare.


@pytest.fixture
def installation(tmp_path, steady_code):
    """A second virtual environment, with a copy of the code that a test may change."""
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    for package in (steady_code / "rapid_core", Path(anyio.__file__).parent):
        shutil.copytree(package, packages / package.name)
    (packages / "libraries.pth").write_text(str(Path(anyio.__file__).parents[1]))
    return [venv / "bin/python", "-I", "-m", "rapid_core"], packages


def test_each_environment_is_served_its_own_current_code(hooked, installation):
    other, packages = installation
    hook = packages / "rapid_core/agents/hook.py"

    def usage(rapid):
        return hooked.project.run(*rapid, *HOOK, "--help").out

    hooked.runtime.start(hooked.project)
    hooked.runtime.start(hooked.project, other)
    assert len(hooked.runtime.sockets()) == 2
    assert hooked.edit(other)["warm"]

    hook.write_text(hook.read_text().replace('prog="rapid hook"', 'prog="edited hook"'))
    assert "usage: edited hook" in usage(other)
    assert "usage: rapid hook" in usage([BIN / "rapid"])
    eventually(lambda: hooked.edit(other)["warm"])
    assert "usage: edited hook" in usage(other)

    (packages / "anyio-99.0.dist-info").mkdir()
    assert not hooked.edit(other)["warm"]


@pytest.mark.parametrize("fault", ["unwritable", "too long", "open to others", "a link"])
def test_an_unfit_runtime_folder_is_passed_over(hooked, fault):
    spare = hooked.runtime.folder
    unfit = spare / ("x" * 120 if fault == "too long" else "unfit")
    if fault == "unwritable":
        unfit.touch()  # Even root cannot make a folder inside a file.
    else:
        unfit.mkdir()
    own = unfit / f"rapid-{os.geteuid()}"
    if fault == "open to others":
        own.mkdir()
        own.chmod(0o777)
    if fault == "a link":
        own.symlink_to(spare)
    env = {"XDG_RUNTIME_DIR": str(unfit), "TMPDIR": str(spare)}

    hooked.edit(env=env)
    (address,) = eventually(hooked.runtime.sockets)
    assert address.parent.parent == spare
    assert hooked.edit(env=env)["warm"]


def test_hooks_work_when_no_server_can_start(hooked):
    hooked.runtime.start(hooked.project)
    (address,) = hooked.runtime.sockets()
    hooked.runtime.kill()
    address.with_suffix(".pid").unlink()
    address.with_suffix(".pid").mkdir()
    assert not hooked.edit()["warm"]
    assert not hooked.runtime.processes()


def test_the_server_ends_when_its_socket_is_removed(hooked):
    hooked.runtime.start(hooked.project)
    hooked.runtime.sockets()[0].unlink()
    eventually(lambda: not hooked.runtime.processes())
    assert not list(hooked.runtime.folder.glob("*/*"))


def test_the_server_ends_when_idle_and_tidies_up(project):
    with Runtime() as runtime, open(runtime.folder / "idle.pid", "w") as lock:
        program = (
            "import sys, time; from rapid_core.warm.server import serve; "
            "serve(sys.argv[1], 0, time.time_ns(), idle_seconds=0.2)"
        )
        argv = [sys.executable, "-c", program, runtime.folder / "idle"]
        subprocess.run(argv, stdin=lock, check=True, timeout=120)
        eventually(lambda: not runtime.processes())
        assert not list(runtime.folder.iterdir())


def test_the_relay_imports_next_to_nothing(hooked):
    def imported(*argv, **options):
        result = hooked.project.run(sys.executable, "-P", "-X", "importtime", *argv, **options)
        return {line.rpartition("| ")[2].strip() for line in result.err.splitlines()}

    entry = ["-c", "from rapid_core.__main__ import main; main()"]
    hooked.runtime.start(hooked.project, [sys.executable, "-P", *entry])
    extra = imported(*entry, *GUARD, stdin=hooked.payload("PreToolUse")) - imported("-c", "pass")
    assert {name for name in extra if not name.startswith("rapid_core")} == {"_socket"}

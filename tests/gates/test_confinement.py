"""Confined commands, against files and mock servers of the tests' own."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import anyio
import psutil
import pytest

from rapid_core.gates.confinement import Confined, ConfinementError, find_confinement, run_confined
from rapid_core.gates.confinement.mounts import plan_mounts
from rapid_core.gates.confinement.seatbelt import seatbelt_command
from rapid_core.workspace.project import folder_as_project

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Linux's means"),
    pytest.mark.usefixtures("in_process"),
]

# Runs its arguments in the background as Rapid would, and prints what they printed.
CALLER = """
import anyio, functools, os, pathlib, sys
from rapid_core.gates.confinement import Confined, run_confined
from rapid_core.gates.process import run_process
from rapid_core.workspace.project import folder_as_project
project = folder_as_project(pathlib.Path.cwd())
run = run_process
if sys.argv[1] == "confined":
    run = functools.partial(run_confined, confined=Confined(project, [project.root / "out"]))
run = functools.partial(run, niceness=10)
print(anyio.run(run, sys.argv[2:], project.root, os.environ, 60).output.decode(), end="")
"""
TIDY = """
import os, pathlib, time
try:
    pathlib.Path("out/started").touch()
    time.sleep(60)
except KeyboardInterrupt:
    time.sleep(0.1)
    pathlib.Path("out/tidied").write_text(str(os.nice(0)))
"""
CONNECT = """
import socket, sys
for family, address in eval(sys.argv[1]):
    print(socket.socket(family).connect_ex(address) == 0)
"""


@pytest.fixture(params=["namespaces", "bubblewrap"])
def means(request, monkeypatch, in_process):
    monkeypatch.setenv("RAPID_CONFINEMENT", request.param)
    try:
        find_confinement()
    except ConfinementError as error:
        pytest.skip(error.cause)
    return request.param


def run(scratch, *argv, env=None, seconds=60, **allowed):
    confined = Confined(folder_as_project(scratch.root), **allowed)
    env = scratch.env | (env or {})
    return anyio.run(run_confined, argv, scratch.root, env, seconds, confined)


def shell(scratch, script, **options):
    process = run(scratch, "sh", "-ec", script, **options)
    assert process.exit_code == 0, process.output
    return process.output.decode()


def start_caller(folder, means, how, *argv, **options):
    (folder.root / "out").mkdir()
    env = folder.env | {"RAPID_CONFINEMENT": means}
    command = [sys.executable, "-c", CALLER, how, *argv]
    caller = subprocess.Popen(command, cwd=folder.root, env=env, **options)
    wait_until((folder.root / "out/started").exists)
    return caller


def wait_until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def test_a_commands_output_and_exit_code_are_its_own(folder, means):
    assert run(folder, "sh", "-c", "cat; echo a; echo b >&2; exit 3")[:2] == (3, b"a\nb\n")
    assert run(folder, "sh", "-c", "kill -9 $$").exit_code == 137
    assert run(folder, "no-such-program").exit_code == 127
    assert run(folder, "sleep", "60", seconds=0.2).exit_code is None
    assert find_confinement().isolated


def test_writes_seem_to_work_and_only_those_to_the_scratch_last(project, means, tmp_path):
    inner = project.at("a, b: é")
    inner.write_all({"kept": "old", "cache/entry": "old"})
    (scratch := tmp_path / "scratch").mkdir()
    name = f"rapid-test-{os.getpid()}"
    files = [tmp_path / name, Path.home() / name, project.root / ".git" / name]
    files += [Path(folder, name) for folder in ("/tmp", "/var/tmp", "/dev/shm")]
    writes = "; ".join(f"echo x > '{file}'" for file in [*files, scratch / name])

    said = shell(
        inner,
        f"{writes}; echo new > kept; rm -r cache; mkdir cache; cat kept; ls cache; pwd",
        writable=[scratch],
    )

    assert said == f"new\n{inner.root}\n"
    assert [file for file in files if file.exists()] == []
    assert inner.read("kept") + inner.read("cache/entry") == "oldold"
    assert (scratch / name).read_text() == "x\n"


def test_no_outside_server_is_reached_even_in_the_project(folder, means, monkeypatch):
    monkeypatch.chdir(folder.root)  # A socket's path must be short.
    addresses = [("127.0.0.1", 0), "db.sock", "../db.sock", f"\0rapid-test-{os.getpid()}"]
    servers = [
        socket.socket(socket.AF_UNIX if type(a) is str else socket.AF_INET) for a in addresses
    ]
    for server, address in zip(servers, addresses, strict=True):
        server.bind(address)
        server.listen()
    targets = repr([(int(server.family), server.getsockname()) for server in servers])

    assert folder.run(sys.executable, "-c", CONNECT, targets).out == "True\n" * 4
    assert run(folder, sys.executable, "-c", CONNECT, targets).output == b"False\n" * 4
    for server in servers:
        server.close()


def test_a_port_and_a_database_that_are_held_outside_are_free_inside(folder, means):
    database = sqlite3.connect(folder.root / "test.db", isolation_level=None)
    database.executescript("create table t (a); begin exclusive")
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"""
import socket, sqlite3
server = socket.create_server({server.getsockname()})
socket.create_connection(("localhost", server.getsockname()[1]))
sqlite3.connect("test.db", timeout=0).executescript("insert into t values (1)")
"""
        assert run(folder, sys.executable, "-c", script)[:2] == (0, b"")
    assert database.execute("select * from t").fetchall() == []
    database.close()


def test_only_env_files_that_are_as_committed_can_be_read(project, means, tmp_path):
    project.write_all({".gitignore": ".env\n", ".env.example": "A=\n", ".env.test": "B=\n"})
    project.commit()
    project.git("worktree", "add", "-q", "trees/one")
    tree = project.at("trees/one")
    hidden = [
        ".env",
        ".env.test",
        "api/.env.local",
        "../../.env",
        "../../api/.env",
        "../../../.env",
    ]
    tree.write_all(dict.fromkeys(hidden, "KEY=private\n") | {".env.example": "A=\r\n"})
    (tmp_path / "vault").write_text("KEY=private\n")
    (tree.root / ".env.linked").symlink_to(tmp_path / "vault")

    said = shell(tree, f"cat {' '.join(hidden)} .env.* 2>/dev/null || git branch --show-current")

    assert said == "A=\r\none\n"
    assert {tree.read(path) for path in hidden} == {"KEY=private\n"}


def test_an_env_file_in_a_writable_folder_is_hidden_and_not_lost(folder, means):
    folder.write(".env", "KEY=private\n")
    assert shell(folder, "cat .env", writable=[folder.root]) == ""
    assert folder.read(".env") == "KEY=private\n"


def test_credentials_are_left_out_of_the_environment(folder):
    env = {"API_TOKEN": "k3J9x7Qm2", "URL": "postgres://app:hunter22@db/app", "MODE": "test"}
    env |= {"SSH_AUTH_SOCK": "/agent", "https_proxy": "http://proxy.invalid"}
    confined = Confined(folder_as_project(folder.root), env={"TEST_TOKEN": "k3J9x7Qm2"})
    process = anyio.run(run_confined, ["/usr/bin/env"], folder.root, env, 60, confined)
    assert process.output == b"MODE=test\nTEST_TOKEN=k3J9x7Qm2\n"


def test_files_are_replaced_added_and_removed_only_in_the_view(folder, means):
    folder.write_all({"gone": "old", "target": "old\n"})
    folder.write("script", "#!/bin/sh\necho old").chmod(0o755)
    (folder.root / "link").symlink_to("target")
    files = {"script": b"#!/bin/sh\necho new", "a/b": b"added\n", "link": b"file\n"}
    files |= {"gone": None, "never-there": None}

    said = shell(
        folder,
        "./script; cat a/b link target; ls",
        files={Path(name): content for name, content in files.items()},
    )

    assert said.split() == ["new", "added", "file", "old", "a", "link", "script", "target"]
    assert sorted(os.listdir(folder.root)) == ["gone", "link", "script", "target"]
    assert folder.read("script").endswith("old")
    with pytest.raises(ValueError, match="would really be replaced"):
        run(folder, "true", writable=[folder.root], files={Path("gone"): None})


def test_it_sees_no_outside_process_and_cannot_undo_its_mounts(folder, means):
    folder.write("../.env", "KEY=private\n")
    tries = [f"kill -0 {os.getpid()}", "umount ../.env", "umount -l .", "test -s ../.env"]
    tries.append("test -w /proc/sys/kernel/hostname")
    script = "".join(f"if {each} 2>/dev/null; then echo {each}; fi; " for each in tries)
    assert shell(folder, script) == ""


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs util-linux")
def test_an_ordinary_user_is_confined_in_a_project_with_a_mount_in_it(folder, means):
    folder.write_all({"out/.keep": "", "modules/.keep": "", ".env": "KEY=private\n", "a": "old\n"})
    as_user = 'mount -t tmpfs none modules; exec unshare --map-user=1234 --map-group=1234 "$@"'
    script = "id -u; touch b modules/c out/d; cat a; ls -A"
    caller = [sys.executable, "-c", CALLER, "confined", "sh", "-ec", script]

    done = folder.run("unshare", "-rm", "sh", "-ec", as_user, "-", *caller, env=dict(os.environ))

    assert done.text.split() == ["1234", "old", "a", "b", "modules", "out"]
    assert sorted(os.listdir(folder.root)) == [".env", "a", "modules", "out"]
    assert (folder.root / "out/d").exists()


def test_nothing_outlives_a_caller_that_is_killed(folder, means):
    script = "trap '' INT TERM; setsid sh -c 'sleep 600 & touch out/started'; sleep 600"
    caller = start_caller(folder, means, "confined", "sh", "-c", script)
    started = psutil.Process(caller.pid).children(recursive=True)
    assert len(started) >= 4

    caller.kill()
    caller.wait()

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, started)))


@pytest.mark.parametrize("how", ["confined", "plain"])
def test_a_background_command_tidies_up_when_its_caller_is_terminated(folder, means, how):
    # The wrapper ends at once, and the caller was started as `&` in a script starts one.
    wrapper = "import os, sys; os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])"
    caller = start_caller(
        folder,
        means,
        how,
        *(sys.executable, "-c", wrapper, sys.executable, "-c", TIDY),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    )

    caller.terminate()

    assert caller.wait() == -signal.SIGTERM
    assert int(folder.read("out/tidied")) >= 10


async def test_a_background_command_tidies_up_when_it_is_cancelled(folder, means):
    (out := folder.root / "out").mkdir()
    confined = Confined(folder_as_project(folder.root), [out])

    async def run_in_background():
        argv = [sys.executable, "-c", TIDY]
        await run_confined(argv, folder.root, folder.env, 60, confined, niceness=10)

    async with anyio.create_task_group() as group:
        group.start_soon(run_in_background)
        await anyio.to_thread.run_sync(wait_until, (out / "started").exists)
        group.cancel_scope.cancel()

    assert (out / "tidied").exists()


def test_a_confinement_that_fails_is_no_result_of_the_command(folder, means):
    with pytest.raises(ConfinementError, match=r"did not start \(.*missing"):
        run(folder, "true", writable=[folder.root / "missing"])


def test_without_a_means_nothing_runs_until_the_person_opts_in(folder, monkeypatch):
    monkeypatch.setenv("RAPID_CONFINEMENT", "none")
    with pytest.raises(ConfinementError, match="RAPID_CONFINEMENT is none") as refusal:
        run(folder, "touch", "ran")
    assert "RAPID_ALLOW_UNCONFINED=1" in refusal.value.remedy
    assert os.listdir(folder.root) == []

    monkeypatch.setenv("RAPID_ALLOW_UNCONFINED", "1")
    assert not find_confinement().isolated
    with pytest.raises(ConfinementError, match="cannot be replaced"):
        run(folder, "true", files={Path("a"): b""})
    run(folder, "touch", "ran")
    assert os.listdir(folder.root) == ["ran"]


def test_the_opt_in_does_not_turn_a_working_confinement_off(means, monkeypatch):
    monkeypatch.setenv("RAPID_ALLOW_UNCONFINED", "1")
    assert find_confinement().means == means


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs util-linux")
def test_where_namespaces_are_refused_the_reason_and_the_remedy_are_given(folder):
    # A user that has no number in its namespace may make no further one.
    done = folder.run("unshare", "--user", sys.executable, "-c", CALLER, "confined", "true")
    assert "(namespaces: unshare: Operation not permitted; bubblewrap: " in done.err
    assert "bubblewrap 0.11" in done.err


def test_a_mount_that_may_hang_is_left_out_unless_the_project_is_on_it(folder):
    for name in ("plain", "remote/project", "remote/other"):
        (folder.root / name).mkdir(parents=True)
    table = {str(folder.root / "remote"): "nfs4"}

    mounts = plan_mounts(table, [folder.root / "remote/project"], [], [], [])

    overlaid = [Path(mount[-1]) for mount in mounts if mount[0] == "--overlay-src"]
    assert [path.name for path in overlaid if folder.root in path.parents] == ["plain", "project"]


def test_seatbelt_takes_paths_as_parameters():
    *words, profile = seatbelt_command([Path('/a") (allow default')], [Path("/p/.env")])
    assert words[1:] == ["-D", 'PATH0=/a") (allow default', "-D", "PATH1=/p/.env", "-p"]
    assert profile.endswith('(deny file-read* (subpath (param "PATH1")))')

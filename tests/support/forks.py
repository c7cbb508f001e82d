"""Starting Rapid's programs as forks of a process that has already imported them.

A fork is a real process, with its own environment, folder, streams, signals and exit code. Unlike
a fresh interpreter it has every module loaded, shares its hash seed with the other forks, and does
not descend from whoever asked for it. Where that matters, mark the test `cold` or run
`BIN / "rapid"`. Everything under tests/e2e is cold, and so is anything outside pytest.
"""

import atexit
import contextlib
import functools
import os
import selectors
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import fork_client

BIN = Path(sys.executable).parent
PACKAGES = {"rapid": "rapid_core", "rapid-lsp": "rapid_lsp", "rapid-mcp": "rapid_mcp"}
# Under `make test COVERAGE=1`, this makes every Python process measure itself.
COVERAGE = {name: value for name, value in os.environ.items() if name == "COVERAGE_PROCESS_CONFIG"}
STAND_IN = """\
#!{python} -IS
import sys
sys.path.append({folder!r})
import fork_client
fork_client.stand_in({address!r}, {program!r})
"""

enabled = False
"""conftest.py sets this before each test."""


def can_fork(env):
    """Whether a fork would behave in this environment as a fresh `rapid` does."""
    read_at_start = any(name.startswith(("PYTHON", "LC_")) for name in env)
    return (
        enabled
        and hasattr(os, "fork")
        and not read_at_start
        and env.get("LANG") == "C.UTF-8"
        and env.get("RAPID_NO_DAEMON") == "1"  # A warm process is found by the caller's sys.path.
    )


def program(name, env):
    """The executable to start for `rapid`, `rapid-lsp` or `rapid-mcp`: if possible, a stand-in.

    A stand-in passes on its streams and signals, but the fork's children are not its children.
    """
    return _server(name) / name if can_fork(env) else BIN / name


def with_stand_in(env):
    """The environment for a shell, in which `rapid` on PATH is the stand-in."""
    if not can_fork(env) or shutil.which("rapid", path=env.get("PATH", "")) != str(BIN / "rapid"):
        return env
    return env | {"PATH": f"{_server('rapid')}{os.pathsep}{env['PATH']}"}


def start(args, streams, cwd, env, owns_terminal=False):
    """Start `rapid ARGS`, and return a connection. Closing that kills the process."""
    argv = [str(BIN / "rapid"), *map(str, args)]
    address = str(_server("rapid") / "socket")
    return fork_client.request(address, streams, argv, str(cwd), env, owns_terminal)


def run(args, *, input, cwd, env, timeout):
    """Like `subprocess.run` of `rapid ARGS`, with the output captured."""
    (stdin, feed), (out, stdout), (err, stderr) = os.pipe(), os.pipe(), os.pipe()
    connection = start(args, (stdin, stdout, stderr), cwd, env)
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    with contextlib.closing(connection):
        output = _communicate(feed, memoryview(input), (out, err), timeout)
        connection.settimeout(timeout)
        fork_client.read_number(connection)
        return subprocess.CompletedProcess(args, fork_client.read_number(connection), *output)


def _communicate(feed, unsent, readers, timeout):
    received = dict.fromkeys(readers, b"")
    os.set_blocking(feed, False)
    with selectors.DefaultSelector() as selector:
        selector.register(feed, selectors.EVENT_WRITE)
        for reader in readers:
            selector.register(reader, selectors.EVENT_READ)
        while selector.get_map():
            ready = selector.select(timeout)
            assert ready, f"rapid is still running after {timeout} s: {received}"
            for key, _ in ready:
                more = b""
                if key.fd == feed:
                    with contextlib.suppress(BrokenPipeError):
                        more = unsent = unsent[os.write(feed, unsent) :]
                else:
                    more = os.read(key.fd, 1 << 16)
                    received[key.fd] += more
                if not more:
                    selector.unregister(key.fd)
                    os.close(key.fd)
    return received.values()


@functools.cache
def _server(name):
    """Start the server for a program, and return the folder of its socket and its stand-in."""
    # A socket's path must be short, and pytest's folders are not.
    folder = Path(tempfile.mkdtemp(prefix="forks", dir="/tmp"))
    atexit.register(shutil.rmtree, folder)
    here, address = Path(__file__).parent, str(folder / "socket")
    lifeline, _held_until_we_exit = os.pipe()
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        subprocess.run(
            [sys.executable, "-P", here / "fork_server.py", str(listener.fileno()), PACKAGES[name]],
            cwd=folder,
            env={"LANG": "C.UTF-8", **COVERAGE},
            stdin=lifeline,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            check=True,
        )
    os.close(lifeline)
    (folder / name).write_text(
        STAND_IN.format(
            python=sys.executable, folder=str(here), address=address, program=str(BIN / name)
        )
    )
    (folder / name).chmod(0o755)
    return folder

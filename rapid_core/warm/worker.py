"""A child of the warm process: it waits for one caller, takes its place, and answers it."""

import contextlib
import fcntl
import marshal
import os
import select
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Iterator

from rapid_core.gates.process import ProcessTree
from rapid_core.warm import channel
from rapid_core.warm.code import LoadedCode
from rapid_core.warm.in_process import answer_here

assert sys.platform != "win32"

TAKEN = b"t"
"""Asks the server for the next worker. One that ends without saying this stops the server."""

_CALLER_EXIT_SECONDS = 0.02
_NAMES_PER_MESSAGE = 30  # macOS limits a datagram to 2 KB.


def work(
    listener: socket.socket, server: socket.socket, news: socket.socket, code: LoadedCode
) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    preloaded = len(sys.modules)
    with listener:
        caller = _await_caller(listener, server)
    if caller is None or not code.is_current():
        return
    with contextlib.suppress(OSError):  # The event no longer needs the server.
        server.send(TAKEN)
    caller.sendall(channel.READY)
    argv, stdin, folder, environment, umask, token = marshal.loads(channel.receive(caller))
    _become_caller(folder, environment, umask)
    os.environ.update(ProcessTree(token).marker)
    with _ending_with(caller):
        answer = answer_here(argv, stdin)
    channel.send(caller, answer)
    # The caller usually wakes on this core. Freeing this process's memory first would delay it.
    select.select([caller], [], [], _CALLER_EXIT_SECONDS)
    imported = list(sys.modules)[preloaded:]
    for start in range(0, len(imported), _NAMES_PER_MESSAGE):
        news.send(" ".join(imported[start : start + _NAMES_PER_MESSAGE]).encode())


def _await_caller(listener: socket.socket, server: socket.socket) -> socket.socket | None:
    """Accept a caller. None if the server ends first."""
    while server not in select.select([listener, server], [], [])[0]:
        with contextlib.suppress(BlockingIOError, ConnectionAbortedError):
            caller, _ = listener.accept()
            caller.setblocking(True)
            return caller
    return None


def _become_caller(folder: bytes, environment: dict[bytes, bytes], umask: int) -> None:
    os.chdir(folder)
    os.umask(umask)
    os.environb.clear()
    os.environb.update(environment)
    time.tzset()
    tempfile.tempdir = None


@contextlib.contextmanager
def _ending_with(caller: socket.socket) -> Iterator[None]:
    """If the caller goes, stop as it would have: SIGTERM ends a hook together with its gates."""

    def look(*_: object) -> None:
        if select.select([caller], [], [], 0)[0]:  # A caller sends nothing more, so it has gone.
            signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGIO, look)
    fcntl.fcntl(caller, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(caller, fcntl.F_SETFL, os.O_ASYNC)
    look()
    yield
    signal.signal(signal.SIGIO, signal.SIG_IGN)

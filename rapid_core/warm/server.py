"""The warm process. It keeps one worker forked ahead, and never sees an event itself."""

import contextlib
import os
import select
import signal
import socket
import sys
import time
from pathlib import Path

from rapid_core.warm import worker
from rapid_core.warm.code import LoadedCode
from rapid_core.warm.launch import lock_file
from rapid_core.warm.rehearsal import rehearse
from rapid_core.workspace.identity import signature_of

assert sys.platform != "win32"

IDLE_SECONDS = 30 * 60
_LOOK_SECONDS = 2
_SHORT_EVENT_SECONDS = 0.05
_MOST_NEWS = 64 * 1024


def serve(address: str, lock: int, started_ns: int, idle_seconds: float = IDLE_SECONDS) -> None:
    """Serve until idle or outdated, or until the socket is removed.

    Holding `lock` makes this the only server at the address. Code written to disk after
    `started_ns` counts as outdated.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the workers.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Whatever the first caller had chosen.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    server = _Server(Path(address), lock, LoadedCode(started_ns))
    try:
        while server.hand_over_one_event(idle_seconds):
            server.load_what_workers_imported()
    finally:
        server.withdraw()


class _Server:
    def __init__(self, address: Path, lock: int, code: LoadedCode) -> None:
        self._address, self._lock, self._code = address, lock, code
        rehearse(address.with_suffix(".stage"))
        code.load()
        self._news, self._news_from_workers = socket.socketpair(type=socket.SOCK_DGRAM)
        self._listener = socket.socket(socket.AF_UNIX)
        address.unlink(missing_ok=True)
        self._listener.bind(str(address))
        self._listener.listen(socket.SOMAXCONN)
        for end in (self._news, self._news_from_workers, self._listener):
            end.setblocking(False)
        self._bound = signature_of(address)

    def hand_over_one_event(self, idle_seconds: float) -> bool:
        """Fork a worker, and wait until it has a caller. False when it is time to stop."""
        ours, theirs = socket.socketpair()
        if os.fork() == 0:
            try:
                ours.close()
                self._news.close()
                os.close(self._lock)
                worker.work(self._listener, theirs, self._news_from_workers, self._code)
            finally:
                os._exit(0)
        theirs.close()
        with ours:
            if not self._is_taken(ours, time.monotonic() + idle_seconds):
                return False
            # A short event ends before the next fork competes with it, unless another caller waits.
            select.select([ours, self._listener], [], [], _SHORT_EVENT_SECONDS)
        return True

    def load_what_workers_imported(self) -> None:
        """Import what events needed, so that it is paid for once and not by each of them."""
        names = []
        with contextlib.suppress(BlockingIOError):
            while True:
                names += self._news.recv(_MOST_NEWS).decode().split()
        if names:
            self._code.load(names)

    def withdraw(self) -> None:
        """Remove this address's files, unless they were deleted and now belong to a successor."""
        self._listener.close()
        lock = lock_file(str(self._address))
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(self._lock), os.stat(lock)):
                self._address.unlink(missing_ok=True)
                os.unlink(lock)

    def _is_taken(self, from_worker: socket.socket, deadline: float) -> bool:
        while (left := deadline - time.monotonic()) > 0 and self._is_reachable():
            if select.select([from_worker], [], [], min(left, _LOOK_SECONDS))[0]:
                return from_worker.recv(1) == worker.TAKEN
        return False

    def _is_reachable(self) -> bool:
        return signature_of(self._address) == self._bound

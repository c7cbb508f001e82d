"""The warm process. It keeps one worker forked ahead of the next event, and sees no event."""

import contextlib
import os
import signal
import socket
import time
from pathlib import Path

from rapid_core.warm import worker
from rapid_core.warm.code import LoadedCode
from rapid_core.warm.launch import lock_file
from rapid_core.workspace.files import signature_of

IDLE_SECONDS = 30 * 60
_LOOK_SECONDS = 2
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
        deadline = time.monotonic() + idle_seconds
        with ours:
            ours.settimeout(min(idle_seconds, _LOOK_SECONDS))
            while True:
                with contextlib.suppress(TimeoutError):
                    return ours.recv(1) == worker.TAKEN
                if time.monotonic() >= deadline or not self._is_reachable():
                    return False

    def load_what_workers_imported(self) -> None:
        """A library that is imported on first use is then paid for once, not by every event."""
        with contextlib.suppress(BlockingIOError):
            while True:
                self._code.load(self._news.recv(_MOST_NEWS).decode().split())

    def withdraw(self) -> None:
        if self._is_reachable():
            self._address.unlink()
            Path(lock_file(str(self._address))).unlink(missing_ok=True)
        self._listener.close()

    def _is_reachable(self) -> bool:
        return signature_of(self._address) == self._bound

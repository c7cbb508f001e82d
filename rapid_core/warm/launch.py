"""Starting the warm process, at most one for each address."""

import contextlib
import fcntl
import os
import subprocess
import sys

_PROGRAM = (
    "import sys; address, lock, started, *sys.path[:] = sys.argv[1:]; "
    "from rapid_core.warm.server import serve; serve(address, int(lock), int(started))"
)


def launch(address: str, environment: dict[bytes, bytes]) -> None:
    """Start it, unless one is running or starting. It inherits the lock, and holds it for life."""
    if sys.platform == "win32":
        return
    with contextlib.suppress(OSError), open(lock_file(address), "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        lock.truncate(0)
        # The file system's own clock, which lags the real one, dates the start.
        started = os.fstat(lock.fileno()).st_ctime_ns
        arguments = [address, str(lock.fileno()), str(started), *map(os.path.abspath, sys.path)]
        process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *arguments],
            env=environment,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
        lock.write(b"%d\n" % process.pid)


def lock_file(address: str) -> str:
    return f"{address}.pid"

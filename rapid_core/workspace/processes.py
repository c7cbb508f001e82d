"""Asking whether a process is still there, and starting one that outlives its caller."""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

_CLOCK_SLACK_SECONDS = 2


def is_alive(pid: int, seen_at: float) -> bool:
    """Whether the process that had this number at a time, in seconds since the epoch, runs on."""
    import psutil  # Slow to import, and the hooks load this module.

    try:
        process = psutil.Process(pid)
        is_same = process.create_time() < seen_at + _CLOCK_SLACK_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def spare_processor_seconds() -> float:
    """The time so far that the processors were idle, or gave to work of low priority."""
    import psutil

    times = psutil.cpu_times()
    return float(times.idle + getattr(times, "iowait", 0) + getattr(times, "nice", 0))


def restore_priority(parent: int) -> None:
    """Give a process's children their share of the processor back, as far as the system allows.

    They keep their order among themselves. Without root, only Linux allows it, and only where it
    shares the processor out by session.
    """
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        children = {child.pid: child.nice() for child in psutil.Process(parent).children()}
        for pid, niceness in children.items():
            Path(f"/proc/{pid}/autogroup").write_text(str(niceness - min(children.values())))


def detach(work: Callable[[], object]) -> None:
    """Do `work` in an orphaned fork of this process, which shares no file or terminal with it.

    Where there is no fork, the work is not done.
    """
    if sys.platform == "win32":
        return
    if child := os.fork():
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            gc.freeze()  # Collecting a file object would close whatever has its number by then.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.set_wakeup_fd(-1)
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nothing, stream)
            os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)
            work()
    finally:
        os._exit(0)

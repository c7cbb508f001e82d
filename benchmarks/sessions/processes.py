"""All that a session starts, detached or not: its CPU time, and whether any of it is at work.

Both need Linux. The times that parents collect would miss the warm process's workers, which the
kernel reaps.
"""

import contextlib
import ctypes
import os
import platform
import struct
import time
from collections.abc import Iterator
from typing import NamedTuple, Self

import psutil

_LIBC = ctypes.CDLL(None, use_errno=True)
_PR_SET_CHILD_SUBREAPER = 36
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
# A software counter of the task clock, which children inherit. Leaving out the kernel and the
# hypervisor lets any user open it, and takes nothing from this clock.
_TASK_CLOCK = struct.pack("IIQQQQQ", 1, 128, 1, 0, 0, 0, 0b1100010).ljust(128, b"\0")
_LOOK_SECONDS = 0.1
_QUIET_CPU_SECONDS = 0.002
# The warm process and the worker that it keeps forked ahead.
_WARM, _WARM_AT_REST = "rapid_core.warm.server", 2
_STANDBY = "RAPID_STANDBY"


class _Process(NamedTuple):
    command: str
    is_asleep: bool
    is_standby: bool
    """Whether it is a linter that was started ahead of the next edit."""


class Offspring:
    """The processes that this one starts within a `with`, and theirs. They end with it."""

    def __enter__(self) -> Self:
        self._earlier = set(psutil.Process().children(recursive=True))
        self._counter = _LIBC.syscall(
            _PERF_EVENT_OPEN[platform.machine()], _TASK_CLOCK, 0, -1, -1, 0
        )
        if self._counter < 0:
            raise OSError(ctypes.get_errno(), "Counting CPU needs kernel.perf_event_paranoid <= 2")
        self._own = time.process_time()
        _adopt_orphans(True)
        return self

    def __exit__(self, *_: object) -> None:
        while processes := self._processes():
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            psutil.wait_procs(processes, timeout=1)
        _adopt_orphans(False)
        os.close(self._counter)

    def cpu_seconds(self) -> float:
        (nanoseconds,) = struct.unpack("Q", os.read(self._counter, 8))
        return float(nanoseconds / 1e9 - (time.process_time() - self._own))

    def pause(self, seconds: float) -> None:
        """Sleep that long, or until more sleep would change nothing."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            cpu = self.cpu_seconds()
            time.sleep(min(left, _LOOK_SECONDS))
            if self.cpu_seconds() - cpu < _QUIET_CPU_SECONDS and self._is_at_rest():
                return

    def commands(self) -> list[str]:
        """Of the processes that are there, apart from the warm process at rest."""
        return [process.command for process in _without_warm(self._live())]

    def _is_at_rest(self) -> bool:
        live = self._live()
        are_standbys = all(process.is_standby for process in _without_warm(live))
        return are_standbys and all(process.is_asleep for process in live)

    def _live(self) -> list[_Process]:
        live = []
        for process in self._processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                facts = process.as_dict(["status", "cmdline", "environ"], ad_value=())
                if facts["status"] != psutil.STATUS_ZOMBIE:
                    is_asleep = facts["status"] == psutil.STATUS_SLEEPING
                    command = " ".join(facts["cmdline"])
                    live.append(_Process(command, is_asleep, _STANDBY in facts["environ"]))
        return live

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """For the person's terminal, which is no child of the agent's."""
        _adopt_orphans(False)
        yield
        _adopt_orphans(True)

    def _processes(self) -> list[psutil.Process]:
        return list(set(psutil.Process().children(recursive=True)) - self._earlier)


def _without_warm(processes: list[_Process]) -> list[_Process]:
    warm = [process for process in processes if _WARM in process.command]
    return [process for process in processes if process not in warm] + warm[_WARM_AT_REST:]


def _adopt_orphans(adopt: bool) -> None:
    _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)

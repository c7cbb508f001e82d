"""Ending what a killed worker left running, before its event is run again."""

import contextlib
import os

import psutil

EVENT_VARIABLE = "RAPID_HOOK_EVENT"
"""Holds the event's token in a worker, and so in every process that descends from it."""


def end_strays(token: str) -> None:
    ended: set[psutil.Process] = set()
    while found := _started_by(token) - ended:  # One may have forked while we looked.
        for process in found:
            with contextlib.suppress(psutil.Error):
                process.kill()
        ended |= found


def _started_by(token: str) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(EVENT_VARIABLE) == token:
                found |= {process, *process.children(recursive=True)}
    return found

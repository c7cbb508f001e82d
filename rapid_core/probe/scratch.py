"""A temporary folder that is removed however Rapid ends."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

_PREFIX = "rapid-probe-"
_LOCK = "in-use"
# Its input ends when Rapid does, also by SIGKILL. Tests may go on writing for a moment after that.
_JANITOR = """
import os, shutil, sys, time
sys.stdin.read()
for _ in range(50):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    if not os.path.lexists(sys.argv[1]):
        break
    for folder, subfolders, files in os.walk(sys.argv[1]):
        # Windows also refuses to delete a read-only file.
        for name in subfolders + files if os.name == "nt" else subfolders:
            path = os.path.join(folder, name)
            if os.path.realpath(path) == path and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                os.chmod(path, 0o700)
    time.sleep(0.1)
"""


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    home = Path(tempfile.gettempdir()).resolve()
    _remove_abandoned(home)
    folder = home / f"{_PREFIX}{os.urandom(6).hex()}"
    janitor = [sys.executable, "-I", "-S", "-c", _JANITOR, str(folder)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        janitor, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ):
        folder.mkdir(mode=0o700)
        with FileLock(folder / _LOCK):
            (folder / "work").mkdir()
            yield folder / "work"


def _remove_abandoned(home: Path) -> None:
    """Remove what is left when the janitor ended with Rapid, as in a power cut."""
    for work in home.glob(f"{_PREFIX}*/work"):
        with contextlib.suppress(OSError):  # It is in use, or another user's.
            if not work.parent.is_symlink():
                with FileLock(work.parent / _LOCK, blocking=False):
                    shutil.rmtree(work.parent, ignore_errors=True)

"""Reading and writing files safely."""

import contextlib
import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

STAGING_PREFIX = ".rapid-staged-"
_BUSY_SECONDS = 2
_POLL_SECONDS = 0.01
T = TypeVar("T")


def write_atomically(
    path: Path, content: bytes, *, mode: int | None = None, durable: bool = True
) -> None:
    """Replace `path` so that a crash leaves the old content or the new, never half of either.

    It writes through a symlink and keeps the file's mode unless `mode` is given. Caches pass
    `durable=False`, which skips the wait for the disk.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None:
        with contextlib.suppress(FileNotFoundError):
            mode = stat.S_IMODE(path.stat().st_mode)
    staged = path.with_name(f"{STAGING_PREFIX}{os.urandom(6).hex()}")
    try:
        with staged.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if mode is not None:
            staged.chmod(mode)
        when_free(lambda: staged.replace(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            staged.unlink()
    if durable:
        sync_folder(path.parent)


def when_free(action: Callable[[], T]) -> T:
    """Do something to a file. Windows refuses for as long as another program has it open."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while sys.platform == "win32" and time.monotonic() < deadline:
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(_POLL_SECONDS)
    return action()


def sync_folder(folder: Path) -> None:
    """Make a new or renamed entry of `folder` survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_if_present(path: Path) -> bytes | None:
    try:
        return when_free(lambda: None if os.path.isdir(path) else path.read_bytes())
    except OSError as error:
        if is_absence(error):
            return None
        raise


def is_absence(error: OSError) -> bool:
    """Whether an error says that there is no such file. On Windows, none has a `?` in its name."""
    return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EINVAL)


def is_link(path: Path) -> bool:
    """Whether it is a symlink or, on Windows, a junction."""
    try:
        os.readlink(path)
    except (OSError, ValueError):
        return False
    return True


def with_line_feeds(content: bytes) -> bytes:
    """Text with CRLF as LF, so that every platform's checkout reads the same."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")


def stored_size(path: str | Path) -> int:
    """How much a regular file holds; 0 for anything else.

    Open a path that someone else named only if this is above 0. A pipe, a device and the kernel's
    files under /proc have no size, and reading one can wait for ever or use up what it held.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else 0

"""Writing a file so that a crash leaves the old content or the new, never half of either."""

import contextlib
import os
import stat
from pathlib import Path


def write_atomically(
    path: Path, content: bytes, *, mode: int | None = None, durable: bool = True
) -> None:
    """Replace `path`, through any symlink, keeping its mode unless `mode` is given.

    Caches pass `durable=False`, which skips the wait for the disk.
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
        staged.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        staged.unlink(missing_ok=True)
    if durable and os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


STAGING_PREFIX = ".rapid-staged-"

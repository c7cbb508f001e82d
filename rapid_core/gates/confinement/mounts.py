"""The view of the files that a confined command gets on Linux, as bubblewrap's options.

Every folder is seen through an overlay. That throws writes away, and also disconnects the sockets
and named pipes in it, which a read-only mount would not. The kernel refuses an overlay of a folder
with a mount below it, so such a folder is rebuilt from its entries.
"""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

Mount = tuple[str, ...]
"""An option and its arguments, of which the last is the path in the view."""

_KERNEL_FOLDERS = ("/dev", "/proc", "/sys")
_KERNEL_SETTINGS = ("/sys", "/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")
# These hold services' state, in mounts by the hundred. Only their links are kept, for NixOS.
_EMPTIED = ("/run", "/var/lib/docker", "/var/lib/containers", "/var/lib/kubelet")
# These may hang when touched, or can have no overlay.
_UNSUITABLE = re.compile(r"autofs|nfs.*|cifs|smb3|fuse.*|.*fat|proc|sysfs|nsfs|rpc_pipefs")


def read_mount_table() -> dict[str, str]:
    """Each mount point, with the type of its file system."""
    table = {}
    for row in Path("/proc/self/mounts").read_bytes().split(b"\n")[:-1]:
        _, escaped, kind, *_ = row.split(b" ")
        point = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), escaped)
        table[os.fsdecode(point)] = os.fsdecode(kind)
    return table


def plan_mounts(
    table: Mapping[str, str],
    own: Collection[Path],
    writable: Collection[Path],
    left_out: Collection[Path],
    blanked: Collection[Path],
) -> list[Mount]:
    """The mounts that make up the view, in order.

    The `own` folders get overlays of their own, since an ordinary user cannot write through
    another's folder in one. The files `left_out` get no mount that would keep them from changing.
    """
    unsuitable = [point for point, kind in table.items() if _UNSUITABLE.fullmatch(kind)]
    skipped = {*_KERNEL_FOLDERS, *unsuitable, *map(str, left_out), *map(str, own)}
    rebuilt = {"/", *(str(parent) for point in table for parent in Path(point).parents)}

    def show(folder: str) -> Iterator[Mount]:
        if folder not in rebuilt and folder not in _EMPTIED:
            yield "--overlay-src", folder, "--tmp-overlay", folder
            return
        yield "--tmpfs", folder
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.path in skipped:
                    continue
                if entry.is_symlink():
                    yield "--symlink", os.readlink(entry), entry.path
                elif folder in _EMPTIED:
                    continue
                elif entry.is_dir() and os.access(entry, os.X_OK):
                    yield from show(entry.path)
                elif entry.is_file():
                    yield "--ro-bind-try", entry.path, entry.path

    _, *mounts = show("/")
    mounts += [("--dev", "/dev"), ("--proc", "/proc")]
    mounts += [("--ro-bind", path, path) for path in _KERNEL_SETTINGS if os.path.exists(path)]
    mounts += [mount for folder in sorted(own) if folder.name for mount in show(str(folder))]
    mounts += [("--bind", str(folder), str(folder)) for folder in writable]
    return mounts + [("--dev-bind", os.devnull, str(file)) for file in blanked]

"""Turning a command into one that confines itself, by a given means."""

import contextlib
import marshal
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal, NamedTuple

from rapid_core.gates.confinement.mounts import plan_mounts, read_mount_table
from rapid_core.gates.confinement.seatbelt import seatbelt_command

Means = Literal["namespaces", "bubblewrap", "seatbelt"]

STARTED = b"[confined]\n"
"""Printed before the command's output. Without it, what failed was the confinement."""

_LAUNCHER = Path(__file__).with_name("launcher.py")
_FOLDER_VARIABLES = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "VIRTUAL_ENV")


@dataclass(frozen=True)
class View:
    """How the files look to a confined command. No path leads through a link."""

    discarding: Sequence[Path] = ()
    """Folders that must seem writable, besides the home and temporary folders."""
    writable: Sequence[Path] = ()
    secret: Sequence[Path] = ()
    files: Mapping[Path, bytes | None] = field(default_factory=dict)


class ConfinedCommand(NamedTuple):
    argv: list[str]
    env: Mapping[str, str]
    stdin: IO[bytes] | int


@contextlib.contextmanager
def confine_command(
    means: Means, argv: Sequence[str], folder: Path, env: Mapping[str, str], view: View
) -> Iterator[ConfinedCommand]:
    """What to start in place of `argv`, as a child of this process and in a new session."""
    if means == "seatbelt":
        with tempfile.TemporaryDirectory(prefix="rapid-", ignore_cleanup_errors=True) as scratch:
            sandbox = seatbelt_command([*view.writable, Path(scratch).resolve()], view.secret)
            announce = ["/bin/sh", "-c", 'printf %s "$0"; exec "$@"', STARTED.decode()]
            env = {**env, "TMPDIR": scratch}
            yield ConfinedCommand([*sandbox, *announce, *argv], env, subprocess.DEVNULL)
        return
    removed = {file: None for file in view.secret if _is_discarded(file, view)}
    blanked = {file.resolve() for file in view.secret if file not in removed and file.is_file()}
    files = {**view.files, **removed}
    own = _own_folders([folder, *view.discarding], env)
    plan = {
        "caller": os.getpid(),
        "bubblewrap": means == "bubblewrap" and (shutil.which("bwrap") or "bwrap"),
        "mounts": plan_mounts(read_mount_table(), own, view.writable, files, blanked - {*files}),
        "files": {str(path): content for path, content in files.items()},
        "folder": str(folder),
        "started": STARTED,
        "argv": list(argv),
        "env": dict(env),
    }
    with tempfile.TemporaryFile() as stdin:
        marshal.dump(plan, stdin)
        stdin.flush()
        yield ConfinedCommand([sys.executable, "-I", "-S", str(_LAUNCHER)], env, stdin)


def _is_discarded(file: Path, view: View) -> bool:
    """Whether a change to this file is sure to be possible, and to be thrown away."""
    in_scratch = any(map(file.is_relative_to, view.writable))
    return not in_scratch and any(map(file.is_relative_to, view.discarding))


def _own_folders(folders: Sequence[Path], env: Mapping[str, str]) -> set[Path]:
    named = [env[name] for name in _FOLDER_VARIABLES if os.path.isabs(env.get(name, ""))]
    paths = [*folders, *map(Path, [*named, "/tmp", "/var/tmp"])]
    return {path.resolve() for path in paths if os.path.isdir(path)}

"""Reading a change for flags, in a process of its own if it is large.

Its syntax trees would take hundreds of megabytes here, and collecting them stops every thread.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence

from rapid_core.errors import RapidError
from rapid_core.probe.reading.flags import StaticFlags, read_flags
from rapid_core.probe.reading.paths import is_code
from rapid_core.probe.reading.settings import Commands
from rapid_core.workspace.diffs import FileDiff

_MOST_BYTES_HERE = 50_000


def is_large(files: Sequence[FileDiff]) -> bool:
    sides = (side for file in files if is_code(file.path) for side in (file.before, file.after))
    return sum(len(side or b"") for side in sides) > _MOST_BYTES_HERE


class FlagReader:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, files: Sequence[FileDiff], commands: Commands) -> StaticFlags:
        if not is_large(files):
            return read_flags(files, commands)
        # With -P, no module can come from the working directory, which is the work under review.
        argv, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe) as self._process:
            answer, _ = self._process.communicate(pickle.dumps((files, commands)))
            if self._process.returncode:
                raise RapidError("The change could not be read for flags.", "Try `rapid review`.")
        flags: StaticFlags = pickle.loads(answer)
        return flags

    def stop(self) -> None:
        """End a reading that is no longer wanted. Its `read` fails."""
        if self._process:
            self._process.kill()


if __name__ == "__main__":
    gc.disable()
    with contextlib.suppress(BrokenPipeError):  # The server was killed meanwhile.
        sys.stdout.buffer.write(pickle.dumps(read_flags(*pickle.load(sys.stdin.buffer))))
        sys.stdout.flush()
    os._exit(0)  # Freeing the trees would take nearly as long as making them.

"""The code that the warm process has loaded, and noticing when it has changed on disk."""

import contextlib
import gc
import importlib
import os
import sys
from collections.abc import Iterable
from operator import attrgetter

_version = attrgetter("st_ino", "st_ctime_ns")


class LoadedCode:
    """Watches Rapid's own files, the interpreter, and the folders that packages are installed in.

    An installer adds and removes entries of such a folder, so one look at it covers every library.
    """

    def __init__(self, started_ns: int) -> None:
        self._started_ns = started_ns
        self._watched: dict[bytes, tuple[int, int] | None] = {}

    def load(self, names: Iterable[str] = ()) -> None:
        """Import these modules, and from now on watch all that is loaded."""
        for name in names:
            # A worker that needs it meets the same failure, and reports it as the cold path does.
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        for path in set(map(os.fsencode, _sources())) - self._watched.keys():
            self._watched[path] = self._loaded_version(path)
        # A collection in a worker would otherwise touch, and so copy, every page.
        gc.collect()
        gc.freeze()

    def is_current(self) -> bool:
        try:
            return list(map(_version, map(os.stat, self._watched))) == list(self._watched.values())
        except OSError:
            return False

    def _loaded_version(self, path: bytes) -> tuple[int, int] | None:
        """None, which matches nothing, if the path may have changed since it was read."""
        try:
            status = os.stat(path)
        except OSError:
            return None
        return _version(status) if status.st_ctime_ns < self._started_ns else None


def _sources() -> set[str]:
    sources = {sys.executable}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__file__", None)
        if not isinstance(file, str):
            continue
        if name.partition(".")[0] == "rapid_core":
            sources.add(file)
        elif "." not in name and os.path.exists(file):
            folder = os.path.dirname(file)
            sources.add(os.path.dirname(folder) if hasattr(module, "__path__") else folder)
    return sources

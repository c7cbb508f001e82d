"""Loading the code that hooks run, and noticing when it has changed on disk."""

import contextlib
import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Iterable

import rapid_core
from rapid_core.workspace.files import Signature, signature

_PACKAGE = os.path.dirname(rapid_core.__file__)
_NEVER_IN_A_HOOK = ("rapid_core.cli", "rapid_core.__main__")


class LoadedCode:
    """Watches Rapid's own files, the interpreter, and the folders that packages are installed in.

    An installer adds and removes entries of such a folder, so one look at it covers every library.
    """

    def __init__(self, started_ns: int) -> None:
        self._started_ns = started_ns
        self._watched: dict[str, Signature | None] = {}
        modules = pkgutil.walk_packages([_PACKAGE], "rapid_core.")
        self.load(module.name for module in modules if not module.name.startswith(_NEVER_IN_A_HOOK))

    def load(self, names: Iterable[str]) -> None:
        for name in names:
            # A worker that needs it meets the same failure, and reports it as the cold path does.
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        for path in _sources() - self._watched.keys():
            self._watched[path] = self._signature(path)
        # A collection in a worker would otherwise touch, and so copy, every page.
        gc.collect()
        gc.freeze()

    def is_current(self) -> bool:
        try:
            return all(signature(os.stat(path)) == seen for path, seen in self._watched.items())
        except OSError:
            return False

    def _signature(self, path: str) -> Signature | None:
        """None, which matches nothing, if the path may have changed since it was read."""
        try:
            status = os.stat(path)
        except OSError:
            return None
        return signature(status) if status.st_ctime_ns < self._started_ns else None


def _sources() -> set[str]:
    sources = {sys.executable}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__file__", None)
        if not isinstance(file, str) or not os.path.exists(file):
            continue
        if name.partition(".")[0] == "rapid_core":
            sources.add(file)
        elif "." not in name:
            folder = os.path.dirname(file)
            sources.add(os.path.dirname(folder) if hasattr(module, "__path__") else folder)
    return sources

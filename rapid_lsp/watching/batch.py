"""Gathering a burst of changes, so that a save by delete and rewrite is seen only once done."""

import asyncio
from collections.abc import Callable
from pathlib import Path

_SETTLE_SECONDS = 0.02


class Batch:
    def __init__(self, handle: Callable[[set[Path]], None]) -> None:
        self._handle = handle
        self._paths: set[str] = set()

    def add(self, paths: set[str]) -> None:
        if paths and not self._paths:
            asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self._flush)
        self._paths |= paths

    def _flush(self) -> None:
        paths, self._paths = self._paths, set()
        self._handle(set(map(Path, paths)))

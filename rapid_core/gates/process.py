"""Running one program, in bounded time and memory."""

import contextlib
import subprocess
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio.abc import ByteReceiveStream

from rapid_core.gates.process_tree import ProcessTree

KEPT_BYTES = 2 * 1024 * 1024
# How long a pipe may stay open after the program ends, for the sake of a filter such as `tee`.
_DRAIN_SECONDS = 0.5
_CHUNK_BYTES = 256 * 1024


class ProcessResult(NamedTuple):
    exit_code: int | None
    """None when time ran out."""
    output: bytes
    """Stdout and stderr as they interleaved."""
    cut: bool
    """Whether the middle of the output was dropped."""


async def run_process(
    argv: Sequence[str], folder: Path, env: Mapping[str, str], seconds: float
) -> ProcessResult:
    """Run a program to its end. However this returns, or is cancelled, its processes are ended."""
    output, exit_code = _Output(), None
    with ProcessTree() as tree:
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                argv,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env={**env, **tree.marker},
                start_new_session=True,
            )
        tree.follow(process.pid)
        assert process.stdout
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(output.read, process.stdout)
                with anyio.move_on_after(seconds):
                    exit_code = await process.wait()
                if exit_code is not None:
                    with anyio.move_on_after(_DRAIN_SECONDS):
                        await output.closed.wait()
                if exit_code is not None and output.closed.is_set():
                    tree.release()
                await tree.end()
                with anyio.move_on_after(_DRAIN_SECONDS):
                    await output.closed.wait()
                group.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await tree.end()
            with contextlib.suppress(ProcessLookupError):
                await process.aclose()
    return ProcessResult(exit_code, *output.kept())


class _Output:
    """The first and the last KEPT_BYTES of a stream."""

    def __init__(self) -> None:
        self.closed = anyio.Event()
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._total = 0

    async def read(self, stream: ByteReceiveStream) -> None:
        with contextlib.suppress(anyio.EndOfStream):
            while True:
                self._add(await stream.receive(_CHUNK_BYTES))
        self.closed.set()

    def kept(self) -> tuple[bytes, bool]:
        tail = b"".join(self._tail)[-KEPT_BYTES:]
        dropped = self._total - len(self._head) - len(tail)
        gap = f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b""
        return bytes(self._head) + gap + tail, dropped > 0

    def _add(self, chunk: bytes) -> None:
        self._total += len(chunk)
        room = KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        if rest := chunk[room:]:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= KEPT_BYTES:
                self._tail_size -= len(self._tail.popleft())

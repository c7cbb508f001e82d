"""Running one program, in bounded time and memory, and ending everything that it started."""

import contextlib
import locale
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, Self

import anyio
from anyio.abc import ByteReceiveStream

from rapid_core.workspace.programs import ready_to_start

if TYPE_CHECKING:
    import psutil

KEPT_BYTES = 2 * 1024 * 1024
# How long a pipe may stay open after the program ends, for the sake of a filter such as `tee`.
_DRAIN_SECONDS = 0.5
_CHUNK_BYTES = 256 * 1024
# An agent may kill a hook as soon as 1.5 s after asking it to stop.
_GRACE_SECONDS = 1.0
_BACKGROUND_GRACE_SECONDS = 5.0
_POLL_SECONDS = 0.02
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_running: set["ProcessTree"] = set()

# asyncio warns if a process that is being ended is reaped before it looks.
logging.getLogger("asyncio").setLevel(logging.ERROR)


class ProcessResult(NamedTuple):
    exit_code: int | None
    """None when time ran out."""
    output: bytes
    """Stdout and stderr as they interleaved."""
    cut: bool
    """Whether the middle of the output was dropped."""


async def run_process(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    seconds: float,
    *,
    niceness: int = 0,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
) -> ProcessResult:
    """Run a program to its end. However this returns, or is cancelled, its processes are ended.

    With a `niceness` it is in the background: it has that low priority, and is ended as by Ctrl-C,
    with time to tidy up. SIGTERM would skip pytest's teardown.
    """
    output, exit_code = _Output(), None
    argv, env = ready_to_start(argv, env)
    with ProcessTree(niceness=niceness) as tree:
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                argv,
                stdin=stdin,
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
    kept, cut = output.kept()
    return ProcessResult(exit_code, _as_utf8(kept) if sys.platform == "win32" else kept, cut)


def _as_utf8(output: bytes) -> bytes:
    """On Windows some programs write UTF-8 to a pipe, and others the system's code page."""

    def convert(line: bytes) -> bytes:
        try:
            line.decode()
        except UnicodeDecodeError:
            return line.decode(locale.getencoding(), errors="replace").encode()
        return line

    return b"".join(map(convert, output.splitlines(keepends=True)))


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


class ProcessTree:
    """A session's leader and its offspring.

    One that leaves the session and loses its parent is still known by `marker`, an environment
    variable that it inherits.
    """

    def __init__(self, token: str = "", *, niceness: int = 0) -> None:
        self._niceness, self._background = niceness, niceness > 0
        self._deadline: float | None = None
        self.leader: int | None = None
        self._lifeline: tuple[int, ...] = ()
        self.marker = {f"RAPID_GATE_{token or os.urandom(6).hex().upper()}": "1"}
        self._seen: set[psutil.Process] = set()
        self._ended = False

    def __enter__(self) -> Self:
        _running.add(self)
        _swap_handlers(signal.SIG_DFL, _stop_with_gates)
        if self._background:
            # A child inherits that a signal is ignored, but not a handler that does nothing.
            _swap_handlers(signal.SIG_IGN, lambda *_: None, [signal.SIGINT])
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        for end in self._lifeline:
            os.close(end)
        _running.discard(self)
        if not _running:
            _swap_handlers(_stop_with_gates, signal.SIG_DFL)

    def follow(self, leader: int) -> None:
        """On Linux, also have the kernel kill the leader's group should Rapid be killed outright.

        Whichever end of this pipe closes first, the other sends the signal.
        """
        self.leader = leader
        if self._background:
            _lower_priority(leader, self._niceness)
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):  # The gate may have ended already.
                self._lifeline = os.pipe()
                for end in self._lifeline:
                    fcntl.fcntl(end, fcntl.F_SETOWN, -leader)
                    fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
                    fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)

    def release(self) -> None:
        """After a clean end: stop the group's leftovers, but spare a daemon such as Gradle's."""
        if sys.platform != "win32" and self.leader:
            with contextlib.suppress(OSError):
                os.killpg(self.leader, signal.SIGKILL)
        self._ended = True

    async def end(self) -> None:
        """Ask every process to stop, and kill those that don't."""
        if self._ended:
            return
        self._ask_to_stop()
        while self._is_stopping():
            await anyio.sleep(_POLL_SECONDS)
        self.kill()

    def _ask_to_stop(self) -> None:
        """Ask only once, since a second signal would cut the tidying short."""
        if self._deadline is not None:
            return
        grace = _BACKGROUND_GRACE_SECONDS if self._background else _GRACE_SECONDS
        self._deadline = time.monotonic() + grace
        members = self._find()
        if self._background and self.leader and sys.platform != "win32":
            with _if_still_there():
                os.killpg(self.leader, signal.SIGINT)
            for process in members:
                with _if_still_there():
                    if os.getpgid(process.pid) != self.leader:
                        process.send_signal(signal.SIGINT)
            return
        for process in members:
            with _if_still_there():
                process.terminate()

    def _is_stopping(self) -> bool:
        return time.monotonic() < (self._deadline or 0) and bool(self._alive())

    def kill(self) -> None:
        """Kill them all, repeatedly, since one may fork between being found and being killed."""
        give_up = time.monotonic() + _GRACE_SECONDS
        while not self._ended:
            members = self._find()
            if not members or time.monotonic() > give_up:
                self.release()
            for process in members:
                with _if_still_there():
                    process.kill()

    def _find(self) -> list["psutil.Process"]:
        import psutil  # A gate that ends cleanly never needs it.

        children: dict[int, list[psutil.Process]] = {}
        for pid in psutil.pids():
            with _if_still_there():
                process = psutil.Process(pid)
                children.setdefault(process.ppid(), []).append(process)
                if self._in_session(pid) or self.marker.keys() <= process.environ().keys():
                    self._seen.add(process)
        members = self._alive()
        for member in members:  # The list grows as it is walked.
            named = (child for child in children.pop(member.pid, []) if child not in self._seen)
            offspring = [child for child in named if _can_be_child(child, member)]
            self._seen.update(offspring)
            members.extend(offspring)
        return self._alive()

    def _in_session(self, pid: int) -> bool:
        if sys.platform == "win32":
            return self.leader == pid
        return self.leader == os.getsid(pid)

    def _alive(self) -> list["psutil.Process"]:
        alive = []
        for process in self._seen:
            with _if_still_there():
                if process.is_running() and process.status() != "zombie":
                    alive.append(process)
        return alive


def _can_be_child(process: "psutil.Process", parent: "psutil.Process") -> bool:
    """On Windows an orphan keeps its parent's number, which a later process may get."""
    with _if_still_there():
        return process.create_time() >= parent.create_time()
    return False


def _if_still_there() -> contextlib.suppress:
    import psutil

    return contextlib.suppress(psutil.Error, OSError)


def _lower_priority(leader: int, niceness: int) -> None:
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PGRP, leader, niceness)
        if sys.platform == "linux":  # It may share the processor out by session first.
            Path(f"/proc/{leader}/autogroup").write_text(str(niceness))


def _swap_handlers(
    old: object, new: "signal._HANDLER", numbers: Sequence[int] = _STOP_SIGNALS
) -> None:
    """Leave alone a signal that the program handles or ignores itself."""
    if threading.current_thread() is threading.main_thread():
        for number in numbers:
            if signal.getsignal(number) is old:
                signal.signal(number, new)


def _stop_with_gates(number: int, _frame: object) -> None:
    trees = [tree for tree in _running if not tree._ended]
    for tree in trees:
        tree._ask_to_stop()
    while any(tree._is_stopping() for tree in trees):
        time.sleep(_POLL_SECONDS)
    for tree in trees:
        tree.kill()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)

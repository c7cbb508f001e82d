"""The warm process's memory, before and after 5,000 events of every kind."""

import time
from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.agent import Agent
from benchmarks.bench import Bench
from benchmarks.guard import HARMLESS
from benchmarks.timing import WrongAnswer

_EVENTS, _EVENTS_PER_TURN = 5000, 100
_LIMIT_MB = 80
_NOISE_MB = 0.25  # The allocator may touch a few more pages of what it already holds.


def measure(bench: Bench) -> Iterator[table.Result]:
    bench.runtime.kill()  # Earlier rows leave one for each kind of environment.
    for socket in bench.runtime.sockets():
        socket.unlink()
    files = projects.spec_files(30) | projects.source_files(200)
    files["rapid.toml"] = projects.LINT_GATE + projects.SPEC_GATE
    agent = Agent(bench, projects.make_project(bench, files), settle=False)

    def turn(revision: int) -> None:
        agent.before_edit(projects.MODULE, "").expect(0, silent=True)
        agent.edit(projects.MODULE, projects.module(revision)).expect(0)
        agent.edit(projects.DELTA, projects.delta(revision)).expect(0)
        agent.stop().expect(0, silent=True)
        for _ in range((_EVENTS_PER_TURN - 4) // 2):
            agent.before_shell(HARMLESS).expect(0, silent=True)
            agent.after_shell(HARMLESS).expect(0, silent=True)

    turn(1)
    pid, first, _ = _memory(bench)
    for number in range(_EVENTS // _EVENTS_PER_TURN):
        turn(number + 2)
    same_pid, last, spare = _memory(bench)
    if same_pid != pid:
        raise WrongAnswer("The warm process was replaced during the measurement.")

    total, growth = last + spare, last - first
    shown = f"{last:.1f} MB, and {spare:.1f} MB of its next worker's own"
    ratio, target = f"{total / _LIMIT_MB:.2f} of the limit", f"under {_LIMIT_MB} MB"
    yield table.Result("Memory of the warm process", shown, "", ratio, target, total < _LIMIT_MB)
    work, target = f"Its growth over {_EVENTS:,} events", f"none (within {_NOISE_MB} MB)"
    yield table.Result(work, f"{growth:+.2f} MB", "", "", target, growth <= _NOISE_MB)


def _memory(bench: Bench) -> tuple[int, float, float]:
    """The server's process id and resident megabytes, and the megabytes its worker adds."""
    time.sleep(0.5)
    (server,) = (process for process in bench.runtime.processes() if process.children())
    unshared = sum(worker.memory_full_info().uss for worker in server.children())
    return server.pid, server.memory_info().rss / 1e6, unshared / 1e6

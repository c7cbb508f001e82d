"""The MCP tools that only read, from the request's first byte to the reply's last."""

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from functools import partial

from benchmarks import table
from benchmarks.bench import Bench
from benchmarks.runs import project_with_run
from benchmarks.timing import Ran, alternate

TOOLS = ("status", "next", "task")
_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": {"name": "benchmark", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}


def measure(bench: Bench) -> Iterator[table.Result]:
    for files, events in ((200, 100_000), (20_000, 100)):
        yield _measure(bench, files, events)


def _measure(bench: Bench, files: int, events: int) -> table.Result:
    root = project_with_run(bench, files, events)
    ids, pipe = itertools.count(), subprocess.PIPE
    with subprocess.Popen(
        ["rapid-mcp"], cwd=root, env=bench.env, stdin=pipe, stdout=pipe
    ) as server:

        def call(tool: str) -> float:
            assert server.stdin and server.stdout
            params = {"name": tool, "arguments": {}, "_meta": _META}
            request = {"jsonrpc": "2.0", "id": next(ids), "method": "tools/call", "params": params}
            start = time.perf_counter()
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            reply = server.stdout.readline()
            seconds = time.perf_counter() - start
            return Ran(tool, 0, reply.decode(), seconds).expect(0, '"kind":"implement_task"')

        git, *timings = alternate(
            40,
            lambda: bench.run("git", "status", cwd=root).expect(0, "modified"),
            *(partial(call, tool) for tool in TOOLS),
        )
    slowest = max(timings, key=lambda samples: samples.median)
    work = f"The slowest of MCP `status`, `next` and `task`, {files:,} files, {events:,} events"
    limit = git.median + 0.010
    return table.within(limit, work, slowest, f"`git status`: {git}", "`git status` plus 10 ms")

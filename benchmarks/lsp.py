"""The language server on 3,000 items, and on a change of 2,000 files.

Times are taken at the client, so they include the pipes.
"""

import contextlib
import itertools
import json
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import psutil

from benchmarks import projects, table
from benchmarks.bench import Bench
from benchmarks.timing import Samples, Side, WrongAnswer, alternate
from rapid_core.ledger.database import FILE_NAME
from rapid_core.ledger.streams import ledger_of
from rapid_core.workspace.project import find_project
from tests.support.person import decide
from tests.support.project import Scratch

_ITEMS = 3000
_CHANGED_FILES = 2000
_IDLE_SECONDS = 10
_LIMIT_MB = 120
_EMPTY_SERVER = "from pygls.lsp.server import LanguageServer as S; S('empty', '1').start_io()"


def measure(bench: Bench) -> Iterator[table.Result]:
    root = projects.spec_project(bench, _ITEMS)
    bench.run("git", "switch", "-q", "-c", "work", cwd=root).expect(0)
    bench.run("rapid", "start", projects.CHANGE, cwd=root).expect(0)
    yield _first_diagnostics(bench, root)
    with _Client(bench, root, "rapid-lsp") as client:
        client.open(projects.delta())
        client.expect_diagnostics(1, broken=False)
        client.wait_until_idle()
        yield _keystrokes(client)
        yield _ledger_changes(bench, root, client)
        client.wait_until_idle()
        yield from _at_rest(client.process)
    yield from _large_change(bench)


def _first_diagnostics(bench: Bench, root: Path) -> table.Result:
    def ours() -> float:
        start = time.time()
        with _Client(bench, root, "rapid-lsp") as client:
            client.open(projects.delta(broken=True))
            return client.expect_diagnostics(1, broken=True) - start

    def empty() -> float:
        start = time.time()
        with _Client(bench, root, "python", "-c", _EMPTY_SERVER):
            return time.time() - start

    rapid, pygls = alternate(9, ours, empty, warm_up=1)
    work = f"LSP: spawn to first diagnostics, {_ITEMS:,} items"
    return table.at_most(2, work, rapid, "empty pygls server, spawn to `initialize` reply", pygls)


def _keystrokes(client: "_Client") -> table.Result:
    """Every text is new to the server, and every other one is broken."""
    versions = itertools.count(2)

    def keystroke() -> float:
        time.sleep(0.03)
        version = next(versions)
        broken = version % 2 == 0
        text = projects.delta(version, broken=broken)
        start = time.time()
        client.change(version, text)
        return client.expect_diagnostics(version, broken=broken) - start

    (samples,) = alternate(200, keystroke)
    return table.within(0.010, f"LSP: keystroke to diagnostics, {_ITEMS:,} items", samples)


def _ledger_changes(bench: Bench, root: Path, client: "_Client") -> table.Result:
    """A person aborts the run and it is started again, which changes nothing but the ledger."""
    ledger = ledger_of(find_project(root)).folder / FILE_NAME

    def shown(state: str) -> float:
        arrival = client.expect(
            lambda m: m.get("method") == "rapid/status" and m["params"]["run"]["state"] == state
        )
        return arrival - ledger.stat().st_mtime

    seconds = []
    for _ in range(8):
        client.forget()
        decide(Scratch(root, bench.env), "abort")
        seconds.append(shown("aborted"))
        bench.run("rapid", "start", projects.CHANGE, cwd=root).expect(0)
        seconds.append(shown("active"))
    return table.within(0.250, f"LSP: ledger write to status, {_ITEMS:,} items", Samples(seconds))


def _large_change(bench: Bench) -> Iterator[table.Result]:
    """Every source file is edited, and none of it is committed."""
    root = projects.source_project(bench, _CHANGED_FILES)
    bench.run("git", "switch", "-q", "-c", "work", cwd=root).expect(0)
    for name in projects.source_files(_CHANGED_FILES):
        (root / name).write_text(projects.module(1))
    time.sleep(1.1)
    diffs, waits = Samples([]), Samples([])

    def git(*words: str) -> Side:
        return lambda: bench.run("git", "diff", *words, cwd=root).expect(0, "module_0.py")

    def first_list() -> float:
        start = time.time()
        with _Client(bench, root, "rapid-lsp", reviews=True) as client:
            listed = client.expect_review(f"{_CHANGED_FILES:,} files, +{_CHANGED_FILES:,}")
            diffs.seconds.append(client.diff(projects.MODULE))
            for _ in range(20):  # It is reading the files for flags now.
                waits.seconds.append(client.request("workspace/symbol", {"query": ""})[0])
                time.sleep(0.02)
            return listed - start

    work = f"LSP: {{}}, {_CHANGED_FILES:,} changed files".format
    ours, numstat, one = alternate(
        9, first_list, git("--numstat", "main"), git("main", "--", projects.MODULE), warm_up=0
    )
    yield table.at_most(None, work("spawn to the list"), ours, "`git diff --numstat`", numstat)
    yield table.at_most(None, work("the first diff"), diffs, "`git diff` of that file", one)
    yield table.within(0.050, work("another request meanwhile"), waits)

    with _Client(bench, root, "rapid-lsp", reviews=True) as client:
        client.wait_until_idle()
        lines = itertools.count(1)

        def list_after_edit() -> float:
            client.wait_until_idle()
            added, start = next(lines), time.time()
            (root / projects.MODULE).write_text(projects.module(1) + "MORE = 1\n" * added)
            return client.expect_review(f"+{_CHANGED_FILES + added:,} ") - start

        ours, numstat = alternate(5, list_after_edit, git("--numstat", "main"), warm_up=0)
    yield table.at_most(None, work("a save to the new list"), ours, "`git diff --numstat`", numstat)


def _at_rest(server: psutil.Process) -> Iterator[table.Result]:
    megabytes = server.memory_info().rss / 1e6
    ratio, target = f"{megabytes / _LIMIT_MB:.2f} of the limit", f"under {_LIMIT_MB} MB"
    work, shown = "LSP: memory after all that", f"{megabytes:.0f} MB"
    yield table.Result(work, shown, "", ratio, target, megabytes < _LIMIT_MB)

    cpu, wakes = _cpu_seconds(server), sum(server.num_ctx_switches())
    time.sleep(_IDLE_SECONDS)
    cpu, wakes = _cpu_seconds(server) - cpu, sum(server.num_ctx_switches()) - wakes
    work, shown = f"LSP: CPU in {_IDLE_SECONDS} idle seconds", f"{cpu * 1000:.0f} ms, {wakes} wakes"
    yield table.Result(work, shown, "", "", "none", cpu == 0)


def _cpu_seconds(process: psutil.Process) -> float:
    """Its own, and that of the programs it ran."""
    return float(sum(process.cpu_times()[:4]))


class _Client:
    """Starts a server and initializes it. Each message is stamped as it arrives."""

    def __init__(self, bench: Bench, root: Path, *argv: str, reviews: bool = False) -> None:
        pipe = subprocess.PIPE
        self._server = subprocess.Popen(argv, cwd=root, env=bench.env, stdin=pipe, stdout=pipe)
        self._inbox: queue.Queue[tuple[float, Any]] = queue.Queue()
        self._uri = (root / projects.DELTA).as_uri()
        self.process = psutil.Process(self._server.pid)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        self._root, self._ids = root, itertools.count(1)
        options = {"initializationOptions": {"review": reviews}}
        self.request("initialize", {"capabilities": {}, "rootUri": root.as_uri(), **options})
        self._send("initialized", {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in (*self.process.children(), self.process):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._reader.join()
        self._server.communicate()

    def open(self, text: str) -> None:
        document = {"uri": self._uri, "languageId": "markdown", "version": 1, "text": text}
        self._send("textDocument/didOpen", {"textDocument": document})

    def change(self, version: int, text: str) -> None:
        document = {"uri": self._uri, "version": version}
        params = {"textDocument": document, "contentChanges": [{"text": text}]}
        self._send("textDocument/didChange", params)

    def expect_diagnostics(self, version: int, *, broken: bool) -> float:
        def is_answer(message: Any) -> bool:
            params = message.get("params") or {}
            if params.get("version") == version and bool(params["diagnostics"]) != broken:
                raise WrongAnswer(f"rapid-lsp: wrong diagnostics: {params}")
            return params.get("version") == version

        return self.expect(is_answer)

    def expect_review(self, saying: str) -> float:
        return self.expect(lambda m: saying in (m.get("params") or {}).get("label", ""))

    def diff(self, path: str) -> float:
        argument = {"directory": str(self._root), "file": path}
        command = {"command": "rapid.server.diff", "arguments": [argument]}
        seconds, answer = self.request("workspace/executeCommand", command)
        if answer["before"]["text"] != projects.module():
            raise WrongAnswer(f"rapid-lsp: wrong diff: {answer}")
        return seconds

    def request(self, method: str, params: object) -> tuple[float, Any]:
        """The seconds until its result, and the result."""
        number, start = next(self._ids), time.time()
        self._send(method, params, id=number)
        while True:
            arrival, message = self._inbox.get(timeout=60)
            if message.get("id") == number:
                return arrival - start, message["result"]

    def expect(self, wanted: Callable[[Any], bool]) -> float:
        """When the next such message arrived."""
        while True:
            arrival, message = self._inbox.get(timeout=60)
            if wanted(message):
                return arrival

    def forget(self) -> None:
        while not self._inbox.empty():
            self._inbox.get()

    def wait_until_idle(self) -> None:
        """It has then validated every item."""
        for _ in range(60):
            before = _cpu_seconds(self.process)
            time.sleep(1)
            if _cpu_seconds(self.process) - before < 0.015 and not self.process.children():
                return
        raise WrongAnswer("rapid-lsp never came to rest.")

    def _send(self, method: str, params: object, **fields: int) -> None:
        assert self._server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._server.stdin.flush()

    def _read(self) -> None:
        output = self._server.stdout
        assert output
        length = 0
        for header in output:
            if header.startswith(b"Content-Length:"):
                length = int(header.partition(b":")[2])
            elif header == b"\r\n" and len(body := output.read(length)) == length:
                self._inbox.put((time.time(), json.loads(body)))

"""Drive the real Claude Code CLI offline against a scripted Messages API.

    run = drive(claude, project, [
        tool("Write", file_path=f"{project}/a.py", content="x = 1\\n"),
        [tool("Bash", command="true"), tool("Bash", command="false")],  # one batch
        "done",
    ], extra_path=[venv_bin])
    run.sent()      # per model request: the blocks added since the last reply
    run.requests    # every request body, whole
    run.events      # Claude Code's stream-json output, hook results included

Each call runs the mock and the CLI together in a new loopback-only network
namespace, with an empty environment and a throwaway HOME. Needs Linux and
`unshare`; raises IsolationError instead of running without a namespace.
Standard library only. Written against Claude Code 2.1.358.
"""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Turn = str | Json | Sequence[Json]  # closing text, one tool call, or a batch

PROMPT = "Run the scripted turn."
ALLOWED = ("Bash", "Edit", "Write", "NotebookEdit", "Skill", "Agent")
SYSTEM_PATH = ("/usr/bin", "/bin")


class IsolationError(RuntimeError):
    """No private network namespace is available, so nothing was run."""


def tool(name: str, /, **arguments: Any) -> Json:
    """One scripted tool call."""
    return {"type": "tool_use", "name": name, "input": arguments}


@dataclass
class Run:
    """What happened in one headless session."""

    requests: list[Json]  # {"method", "path", "at", "script", "body"}
    events: list[Json]
    stderr: str
    returncode: int
    seconds: float
    timed_out: bool

    def sent(self, script: str = "main") -> list[list[Json]]:
        """For each request of one conversation, what followed the last reply."""
        turns = []
        for request in self.requests:
            if request["script"] != script:
                continue
            blocks: list[Json] = []
            for message in request["body"]["messages"]:
                content = message["content"]
                if isinstance(content, str):
                    content = [{"type": "text", "text": content}]
                if message["role"] == "assistant":
                    blocks = []
                else:
                    blocks += [{"role": message["role"], **b} for b in content]
            turns.append(blocks)
        return turns

    def texts(self, script: str = "main") -> list[str]:
        """Like sent(), flattened to one string per request."""
        return [_text(blocks) for blocks in self.sent(script)]


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(b.get("text") or _text(b.get("content", "")) for b in content)


def drive(
    claude: str | Path,
    project: str | Path,
    turns: Sequence[Turn],
    extra_path: Sequence[str | Path] = (),
    *,
    prompt: str = PROMPT,
    subagents: Mapping[str, Sequence[Turn]] | None = None,
    allowed: Sequence[str] = ALLOWED,
    permission_mode: str | None = "default",
    args: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    home: str | Path | None = None,
    trusted: bool = True,
    timeout: float = 120,
    think: float = 0,
) -> Run:
    """Run `claude -p` in `project` while the model plays back `turns`.

    `subagents` maps an Agent tool prompt to that subagent's turns. A script
    that has run out answers "done". `trusted` records the folder-trust answer
    a person would have given. Pass `home` to keep transcripts afterwards.
    The model takes `think` seconds over each reply.
    """
    unshare = shutil.which("unshare")
    if unshare is None:
        raise IsolationError("unshare is not installed")
    isolate = [unshare, "--net"] + (["--map-root-user"] if os.geteuid() else [])
    probe = subprocess.run([*isolate, "true"], capture_output=True, text=True)
    if probe.returncode:
        raise IsolationError(probe.stderr.strip())

    project = Path(project).resolve()
    argv = [str(Path(claude).absolute()), "-p", prompt]
    argv += ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
    if permission_mode:
        argv += ["--permission-mode", permission_mode]
    if allowed:
        argv += ["--allowedTools", ",".join(allowed)]
    with tempfile.TemporaryDirectory() as scratch:
        job = {
            "argv": [*argv, *args],
            "cwd": str(project),
            "env": {
                **scratch_env(Path(home or scratch), project, extra_path, trusted),
                **(env or {}),
            },
            "turns": turns,
            "subagents": subagents or {},
            "timeout": timeout,
            "think": think,
        }
        inner = subprocess.run(
            [*isolate, sys.executable, "-I", os.path.abspath(__file__)],
            input=json.dumps(job),
            env={},
            capture_output=True,
            text=True,
        )
    if inner.returncode:
        raise RuntimeError(inner.stderr)
    return Run(**json.loads(inner.stdout))


def scratch_env(
    home: Path, project: Path, extra_path: Sequence[str | Path], trusted: bool
) -> dict[str, str]:
    """Prepare a private HOME and return the CLI's whole environment."""
    config, tmp = home / ".claude", home / "tmp"
    for directory in (config, tmp):
        directory.mkdir(parents=True, exist_ok=True)
    if trusted:
        state = {"projects": {str(project): {"hasTrustDialogAccepted": True}}}
        (config / ".claude.json").write_text(json.dumps(state))
    return {
        "HOME": str(home),
        "TMPDIR": str(tmp),
        "CLAUDE_CONFIG_DIR": str(config),
        "PATH": os.pathsep.join(map(str, [*extra_path, *SYSTEM_PATH])),
        "ANTHROPIC_API_KEY": "dummy-key-for-the-mock",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


class MockApi(ThreadingHTTPServer):
    """Plays scripted replies on 127.0.0.1 and records every request."""

    def __init__(self, turns: Sequence[Turn], subagents: Mapping[str, Sequence[Turn]]):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Json] = []
        self.think = 0.0
        self._subagents = list(subagents)
        self._scripts = {k: iter(v) for k, v in {"main": turns, **subagents}.items()}
        self._ids = itertools.count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def script_for(self, body: Json) -> str | None:
        """Name the conversation; side requests (no tools) belong to none."""
        if not body.get("tools"):
            return None
        opening = _text(body["messages"][0]["content"])
        return next((key for key in self._subagents if key in opening), "main")

    def reply(self, script: str | None, model: str) -> Json:
        turn = next(self._scripts[script], "done") if script else "ok"
        time.sleep(self.think)
        if isinstance(turn, str):
            content, stop = [{"type": "text", "text": turn}], "end_turn"
        else:
            calls = [turn] if isinstance(turn, dict) else turn
            content = [{"id": f"toolu_{next(self._ids):04}", **c} for c in calls]
            stop = "tool_use"
        return {
            "id": f"msg_{next(self._ids):04}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": stop,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }


def _stream(message: Json) -> Iterator[Json]:
    opening = {**message, "content": [], "stop_reason": None}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            encoded = json.dumps(block["input"])
            delta = {"type": "input_json_delta", "partial_json": encoded}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"]}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


class _Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw or "{}")
        is_message = self.path.partition("?")[0] == "/v1/messages"
        script = self.server.script_for(body) if is_message else None
        self.server.requests.append(
            {
                "method": self.command,
                "path": self.path,
                "at": time.time(),
                "script": script,
                "body": body,
            }
        )
        if not is_message:
            self._send(404, "application/json", "")
            return
        message = self.server.reply(script, body["model"])
        if body.get("stream"):
            events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _stream(message))
            self._send(200, "text/event-stream", "".join(events))
        else:
            self._send(200, "application/json", json.dumps(message))

    do_GET = do_HEAD = do_POST

    def _send(self, status: int, content_type: str, text: str) -> None:
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: requests are recorded on the server."""


def loopback_up() -> None:
    """Bring up `lo`, refusing to go on if any other interface exists."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise IsolationError("not in a loopback-only network namespace")
    siocsifflags, up_and_running = 0x8914, 0x41
    with socket.socket() as sock:
        fcntl.ioctl(sock, siocsifflags, struct.pack("16sH22x", b"lo", up_and_running))


def _run_isolated(job: Json) -> Json:
    loopback_up()
    api = MockApi(job["turns"], job["subagents"])
    api.think = job["think"]
    started, timed_out = time.monotonic(), False
    # Files, not pipes: a hook's surviving child must not hold up the result.
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        cli = subprocess.Popen(
            job["argv"],
            cwd=job["cwd"],
            env={**job["env"], "ANTHROPIC_BASE_URL": api.url},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            cli.wait(job["timeout"])
        except subprocess.TimeoutExpired:
            timed_out = True
            cli.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                cli.wait(5)
            if cli.poll() is None:
                os.killpg(cli.pid, signal.SIGKILL)
                cli.wait()
        out.seek(0)
        err.seek(0)
        return {
            "requests": api.requests,
            "events": [json.loads(line) for line in out if line.startswith("{")],
            "stderr": err.read(),
            "returncode": cli.returncode,
            "seconds": time.monotonic() - started,
            "timed_out": timed_out,
        }


if __name__ == "__main__":
    json.dump(_run_isolated(json.load(sys.stdin)), sys.stdout)

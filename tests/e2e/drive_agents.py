"""Drive Codex CLI, Gemini CLI, Copilot CLI and OpenCode offline with a scripted model.

    run = drive("codex", "node_modules/.bin/codex", project, [
        Create("a.py", "x = 1\\n"),
        Edit("a.py", "x = 1", "x = 2"),
        [Shell("true"), Shell("false")],  # two calls in one reply
        Mcp("rapid", "status"),
        "done",
    ], extra_path=[venv_bin])
    run.sent[0]     # the opening request, system text included
    run.after(1)    # what the model was sent after turn 1 (the Edit)
    run.requests    # every request, whole

The scripted server and the CLI run together in a new loopback-only network namespace,
with an empty environment, a dummy key and a throwaway HOME. Needs Linux and `unshare`;
raises IsolationError instead of running without a namespace. Standard library only.

Written against Codex 0.177.4, Gemini 0.72.0, Copilot 1.0.102 and OpenCode 1.19.5.
"""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import json
import os
import pickle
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
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]
PROMPT = "Run the scripted turn."
KEY = "dummy-key-for-the-mock"


class IsolationError(RuntimeError):
    """No private network namespace is available, so nothing was run."""


class Create(NamedTuple):
    path: str
    content: str


class Edit(NamedTuple):
    """Replaces `old`, which must be whole lines, because some agents edit by patch."""

    path: str
    old: str
    new: str


class Shell(NamedTuple):
    command: str


class Mcp(NamedTuple):
    server: str
    tool: str


class Call(NamedTuple):
    """Any tool, by the agent's own name. Text arguments make a free-form call."""

    name: str
    arguments: Json | str
    namespace: str | None = None


Step = Create | Edit | Shell | Mcp | Call
Turn = str | Step | list[Step]  # closing text, one tool call, or several in one reply


def patch(*changes: Create | Edit) -> Call:
    """One `apply_patch` call, for Codex, and for Copilot or OpenCode with a GPT model."""
    lines = ["*** Begin Patch"]
    for change in changes:
        if isinstance(change, Create):
            lines += [f"*** Add File: {change.path}"]
            lines += ["+" + line for line in change.content.splitlines()]
        else:
            lines += [f"*** Update File: {change.path}", "@@"]
            lines += ["-" + line for line in change.old.splitlines()]
            lines += ["+" + line for line in change.new.splitlines()]
    return Call("apply_patch", "\n".join([*lines, "*** End Patch", ""]))


@dataclass
class Run:
    """What happened in one headless session."""

    sent: list[str]  # per request of the conversation, the text since the last reply
    requests: list[Json]  # {"path", "at", "main", "body"}
    stdout: str
    stderr: str
    returncode: int
    seconds: float
    timed_out: bool

    def after(self, turn: int) -> str | None:
        """What the model was sent after its turn (from 0); None if the session ended."""
        return self.sent[turn + 1] if turn + 1 < len(self.sent) else None


@dataclass
class Job:
    agent: str
    program: str
    cwd: Path
    home: Path
    model: str
    turns: Sequence[Turn] = ()
    trusted: Path | None = None
    prompt: str = PROMPT
    args: Sequence[str] = ()
    env: dict[str, str] = field(default_factory=dict)
    timeout: float = 120


class Agent:
    """How one CLI is started and what it calls its tools."""

    model: str

    def launch(self, job: Job, url: str) -> tuple[list[str], dict[str, str]]:
        """Write the user-level settings; return the arguments and environment."""
        raise NotImplementedError

    def call(self, step: Step, job: Job, request: Json) -> Call:
        raise NotImplementedError


class Codex(Agent):
    model = "gpt-6.3-astra"  # The default. It calls tools from JavaScript; gpt-5.5 does not.

    def launch(self, job: Job, url: str) -> tuple[list[str], dict[str, str]]:
        settings = {
            "model_provider": '"mock"',
            "model_providers.mock": f'{{name="mock",base_url="{url}/v1",env_key="MOCK_KEY"}}',
            "check_for_update_on_startup": "false",
            "analytics.enabled": "false",
            "feedback.enabled": "false",
        }
        config = job.home / ".codex/config.toml"
        config.parent.mkdir(exist_ok=True)
        argv = ["exec", "--model", job.model, "--sandbox", "workspace-write"]
        for key, value in settings.items():
            argv += ["-c", f"{key}={value}"]
        if job.trusted:
            table = f"[projects.{json.dumps(str(job.trusted))}]"
            if table not in (text := config.read_text() if config.exists() else ""):
                config.write_text(f'{text}\n{table}\ntrust_level = "trusted"\n')
        return [*argv, *job.args, job.prompt], {"MOCK_KEY": KEY}

    def call(self, step: Step, job: Job, request: Json) -> Call:
        if isinstance(step, Create | Edit):
            step = patch(step)
        elif isinstance(step, Shell):
            # A login shell, the default, can lose `extra_path` to /etc/profile.
            step = Call("exec_command", {"cmd": step.command, "login": False})
        elif isinstance(step, Mcp):
            step = Call(step.tool, {}, f"mcp__{step.server}")
        offered = _tool_names(request)
        if "exec" not in offered or step.name in offered:
            return step
        name = "__".join(filter(None, [step.namespace, step.name]))
        return Call("exec", f"text(await tools.{name}({json.dumps(step.arguments)}));")


class Gemini(Agent):
    model = "gemini-2.5-pro"  # A named model skips the routing request.

    def launch(self, job: Job, url: str) -> tuple[list[str], dict[str, str]]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        _add_settings(job.home / ".gemini/settings.json", settings)
        if job.trusted:
            folders = {str(job.trusted): "TRUST_FOLDER"}
            _add_settings(job.home / ".gemini/trustedFolders.json", folders)
        argv = ["--model", job.model, "--approval-mode", "yolo", *job.args, "-p", job.prompt]
        return argv, {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}

    def call(self, step: Step, job: Job, request: Json) -> Call:
        if isinstance(step, Create):
            return Call("write_file", {"file_path": step.path, "content": step.content})
        if isinstance(step, Edit):
            change = {"old_string": step.old, "new_string": step.new, "instruction": "Edit."}
            return Call("replace", {"file_path": step.path, **change})
        if isinstance(step, Shell):
            return Call("run_shell_command", {"command": step.command})
        if isinstance(step, Mcp):
            return Call(f"mcp_{step.server}_{step.tool}", {})
        return step


class Copilot(Agent):
    model = "claude-sonnet-4.5"  # Has `create` and `edit`; a GPT model has `apply_patch`.

    def launch(self, job: Job, url: str) -> tuple[list[str], dict[str, str]]:
        if job.trusted:
            folders = {"trustedFolders": [str(job.trusted)]}
            _add_settings(job.home / ".copilot/config.json", folders)
        return ["--allow-all-tools", *job.args, "-p", job.prompt], {
            "COPILOT_OFFLINE": "true",  # Also turns telemetry off.
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_PROVIDER_WIRE_API": "responses" if "gpt" in job.model else "completions",
            "COPILOT_MODEL": job.model,
        }

    def call(self, step: Step, job: Job, request: Json) -> Call:
        if isinstance(step, Create | Edit) and "apply_patch" in _tool_names(request):
            return patch(step)
        if isinstance(step, Create):
            return Call("create", {"path": str(job.cwd / step.path), "file_text": step.content})
        if isinstance(step, Edit):
            change = {"old_str": step.old, "new_str": step.new}
            return Call("edit", {"path": str(job.cwd / step.path), **change})
        if isinstance(step, Shell):
            return Call("bash", {"command": step.command, "description": "Run."})
        if isinstance(step, Mcp):
            return Call(f"{step.server}-{step.tool}", {})
        return step


class OpenCode(Agent):
    model = "scripted"  # Has `write` and `edit`; "gpt-5" has `apply_patch`.

    def launch(self, job: Job, url: str) -> tuple[list[str], dict[str, str]]:
        provider: Json = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {job.model: {}},
        }
        config: Json = {"provider": {"mock": provider}, "model": f"mock/{job.model}"}
        return ["run", *job.args, job.prompt], {
            "OPENCODE_CONFIG_CONTENT": json.dumps({**config, "share": "disabled"}),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "npm_config_offline": "true",  # It installs a package beside any plugin.
        }

    def call(self, step: Step, job: Job, request: Json) -> Call:
        if isinstance(step, Create | Edit) and "apply_patch" in _tool_names(request):
            step = patch(step)
        if isinstance(step, Create):
            return Call("write", {"filePath": str(job.cwd / step.path), "content": step.content})
        if isinstance(step, Edit):
            change = {"oldString": step.old, "newString": step.new}
            return Call("edit", {"filePath": str(job.cwd / step.path), **change})
        if isinstance(step, Shell):
            return Call("bash", {"command": step.command, "description": "Run."})
        if isinstance(step, Mcp):
            return Call(f"{step.server}_{step.tool}", {})
        if isinstance(step.arguments, str):
            return Call(step.name, {"patchText": step.arguments})
        return step


AGENTS: dict[str, Agent] = {
    "codex": Codex(),
    "gemini": Gemini(),
    "copilot": Copilot(),
    "opencode": OpenCode(),
}


def drive(
    agent: str,
    program: str | Path,
    project: str | Path,
    turns: Sequence[Turn],
    extra_path: Sequence[str | Path] = (),
    *,
    start_in: str | Path = ".",
    trusted: bool = True,
    model: str | None = None,
    prompt: str = PROMPT,
    args: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    home: str | Path | None = None,
    timeout: float = 120,
) -> Run:
    """Run one headless session in `project`, a git repository, while the model plays `turns`.

    A script that has run out answers "done". Tools run unasked, in Codex's usual sandbox.
    `trusted` records the answers a person would have given about the folder.
    Pass `home` to supply user-level settings, or to keep the logs afterwards.
    """
    unshare = shutil.which("unshare")
    if unshare is None:
        raise IsolationError("unshare is not installed")
    isolate = [unshare, "--net"] + (["--map-root-user"] if os.geteuid() else [])
    probe = subprocess.run([*isolate, "true"], capture_output=True, text=True)
    if probe.returncode:
        raise IsolationError(probe.stderr.strip())

    project = Path(project).resolve()
    node = Path(shutil.which("node") or "/usr/bin/node").parent
    path = os.pathsep.join(map(str, [*extra_path, node, "/usr/bin", "/bin"]))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        job = Job(
            agent=agent,
            program=str(Path(program).absolute()),
            cwd=(project / start_in).resolve(),
            home=Path(home or scratch).resolve(),
            model=model or AGENTS[agent].model,
            turns=turns,
            trusted=project if trusted else None,
            prompt=prompt,
            args=args,
            env={"PATH": path, **(env or {})},
            timeout=timeout,
        )
        inner = subprocess.run(
            [*isolate, sys.executable, "-I", "-B", os.path.abspath(__file__)],
            input=pickle.dumps(job),
            env={},
            capture_output=True,
        )
    if inner.returncode:
        raise RuntimeError(inner.stderr.decode(errors="replace"))
    return Run(**json.loads(inner.stdout))


def _add_settings(path: Path, settings: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = path.read_text().splitlines() if path.exists() else []
    kept = json.loads("".join(x for x in lines if not x.startswith("//")) or "{}")
    path.write_text(json.dumps({**settings, **kept}))


def _tool_names(request: Json) -> set[str]:
    """The tools on offer. Codex lists them in an input item for its newer models."""
    holders, names = [request, *request.get("input", [])], set()
    while holders:
        for tool in holders.pop().get("tools") or []:
            holders += [tool, {"tools": tool.get("functionDeclarations")}]
            names.add(tool.get("function", tool).get("name"))
    return names - {None}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        for key in ("content", "parts", "text", "functionResponse", "response", "output", "error"):
            yield from _strings(value.get(key))


def _since_last_reply(request: Json) -> str:
    news = [request.get("instructions"), request.get("systemInstruction")]
    for item in request.get("input") or request.get("messages") or request["contents"]:
        ours = item.get("role") in ("assistant", "model") or item.get("type", "").endswith("_call")
        news = [] if ours else [*news, item]
    return "\n".join(_strings(news))


def _responses(text: str, calls: dict[str, Call], name: str) -> Iterator[Json]:
    """OpenAI's Responses stream."""
    items: list[Json] = []
    for id, call in calls.items():
        item: Json = {"id": f"fc_{id}", "call_id": id, "name": call.name, "status": "completed"}
        if call.namespace:
            item["namespace"] = call.namespace
        if isinstance(call.arguments, str):
            items += [{**item, "type": "custom_tool_call", "input": call.arguments}]
        else:
            items += [{**item, "type": "function_call", "arguments": json.dumps(call.arguments)}]
    if not calls:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items += [{"id": f"msg_{name}", "type": "message", "role": "assistant", "content": content}]
    response: Json = {"id": f"resp_{name}", "object": "response", "model": "mock", "output": []}
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {**response, "status": "completed", "output": items, "usage": usage}
    yield {"type": "response.completed", "response": response}


def _chat(text: str, calls: dict[str, Call], name: str) -> Iterator[Json]:
    """OpenAI's Chat Completions stream."""
    delta: Json = {"role": "assistant", "content": text}
    for index, (id, call) in enumerate(calls.items()):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        entry = {"index": index, "id": id, "type": "function", "function": function}
        delta.setdefault("tool_calls", []).append(entry)
    chunk = {"id": name, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    yield {**chunk, "choices": [end], "usage": usage}


def _generate(text: str, calls: dict[str, Call], name: str) -> Iterator[Json]:
    """Google's generateContent stream."""
    parts: list[Json] = [
        {"functionCall": {"name": call.name, "args": call.arguments}} for call in calls.values()
    ]
    content = {"role": "model", "parts": parts or [{"text": text}]}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


STREAMS = {"/responses": _responses, "/completions": _chat, "GenerateContent": _generate}


class MockApi(ThreadingHTTPServer):
    """Plays the script on 127.0.0.1. Side requests, which offer no tools, get "ok"."""

    def __init__(self, job: Job) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Json] = []
        self._job, self._turns, self._ids = job, iter(job.turns), itertools.count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, path: str, body: Json) -> str | None:
        stream = next((s for end, s in STREAMS.items() if path.endswith(end)), None)
        main = bool(stream and _tool_names(body))
        self.requests.append({"path": path, "at": time.time(), "main": main, "body": body})
        if stream is None:
            return None
        turn = next(self._turns, "done") if main else "ok"
        text = turn if isinstance(turn, str) else ""
        steps = [] if isinstance(turn, str) else turn if isinstance(turn, list) else [turn]
        agent = AGENTS[self._job.agent]
        calls = {f"call_{next(self._ids):04}": agent.call(s, self._job, body) for s in steps}
        events = stream(text, calls, f"{next(self._ids):04}")
        end = "data: [DONE]\n\n" if stream is _chat else ""
        return "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end


class _Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        data = (self.server.answer(self.path.partition("?")[0], body) or "").encode()
        self.send_response(200 if data else 404)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: requests are recorded on the server."""


def prepare(job: Job) -> tuple[MockApi, list[str], dict[str, str]]:
    """Inside the namespace: start the server; return it, the command and the environment."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise IsolationError("not in a loopback-only network namespace")
    set_flags, up_and_running = 0x8914, 0x41
    with socket.socket() as sock:
        fcntl.ioctl(sock, set_flags, struct.pack("16sH22x", b"lo", up_and_running))
    api = MockApi(job)
    (job.home / "tmp").mkdir(parents=True, exist_ok=True)
    argv, env = AGENTS[job.agent].launch(job, api.url)
    scratch = {"HOME": str(job.home), "TMPDIR": str(job.home / "tmp")}
    return api, [job.program, *argv], {**scratch, **env, **job.env}


def _run_inside(job: Job) -> Run:
    api, argv, env = prepare(job)
    started, timed_out = time.monotonic(), False
    # Files, not pipes: a hook's surviving child must not hold up the result.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        cli = subprocess.Popen(
            argv,
            cwd=job.cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            cli.wait(job.timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
            with contextlib.suppress(ProcessLookupError):
                os.killpg(cli.pid, signal.SIGKILL)
        returncode = cli.wait()
        out.seek(0)
        err.seek(0)
        stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
    requests = list(api.requests)
    sent = [_since_last_reply(request["body"]) for request in requests if request["main"]]
    return Run(sent, requests, stdout, stderr, returncode, time.monotonic() - started, timed_out)


class _JobReader(pickle.Unpickler):
    """Finds the job's classes here, whatever name the caller imported this module by."""

    def find_class(self, module: str, name: str) -> Any:
        ours = name in ("Job", "Create", "Edit", "Shell", "Mcp", "Call")
        return globals()[name] if ours else super().find_class(module, name)


if __name__ == "__main__":
    json.dump(vars(_run_inside(_JobReader(sys.stdin.buffer).load())), sys.stdout)

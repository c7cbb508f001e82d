"""Starting ESLint ahead of a hook's next run of it, since loading its code is most of a short run.

A standby is the gate's own program, held up by `preload.mjs` before it reads anything of the
project's. It serves one run, so nothing carries over from one content to the next. Whenever it
cannot serve, the gate's command runs as usual.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import anyio

from rapid_core.gates.inputs import tools_digest
from rapid_core.gates.places import files_of, gate_file
from rapid_core.gates.process import KEPT_BYTES, ProcessResult, ProcessTree
from rapid_core.gates.records import digest_of
from rapid_core.gates.toolchains.folders import enclosing_folders
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.project import Project

_PRELOAD = Path(__file__).with_name("preload.mjs")
# Prints its process id, then the program's exit code. The program reads its request from file 3.
_SHELL = ("/bin/sh", "-c", 'echo $$; "$@" 3<&0 </dev/null >&2; echo $?', "sh")
# Any other option might load the project's own code at the start.
_PLAIN_NODE_OPTIONS = re.compile(r"\s*(?:--max[-_]old[-_]space[-_]size=\d+)?\s*")
# The request's arguments take this one's place.
_STAND_IN = "--version"
_LINTED = (b"0", b"1")


@dataclass(frozen=True)
class Standby:
    """The place of one gate's standby, which ends with the agent's process."""

    project: Project
    gate: str
    agent_pid: int
    directory: str = ""

    async def run(
        self, words: Sequence[str], env: Mapping[str, str], seconds: float
    ) -> ProcessResult | None:
        """Have the waiting process run these words. None if there is none, or it declines.

        The next one starts meanwhile, since the edits of one batch leave no time between them.
        """
        key, folder = self._key(words[0], env), self._folder
        taken = folder.with_suffix(f".{os.urandom(4).hex()}{folder.suffix}")
        request = {"key": key, "arguments": words[1:], "env": env, "folder": str(taken)}
        with contextlib.suppress(OSError):
            folder.rename(taken)
        try:
            self._start(words[0], env, key)
            return await _serve(taken, request, seconds)
        finally:
            _dismiss(taken)

    def _start(self, program: str, env: Mapping[str, str], key: str) -> None:
        folder = self._folder
        settings = {"key": key, "folder": str(folder), "agent": self.agent_pid}
        options = f"{env.get('NODE_OPTIONS', '')} --import={_PRELOAD.as_uri()}"
        own = {"NODE_OPTIONS": options, "RAPID_STANDBY": json.dumps(settings)}
        with contextlib.suppress(OSError), contextlib.ExitStack() as files:
            folder.mkdir(mode=0o700, parents=True)
            subprocess.Popen(
                [*_SHELL, program, _STAND_IN],
                cwd=self.project.root / self.directory,
                env=_lasting(env) | own,
                stdin=files.enter_context(_make_pipe(folder / "request")),
                stdout=files.enter_context(_make_pipe(folder / "status")),
                stderr=files.enter_context((folder / "output").open("wb")),
                start_new_session=True,
            )

    @property
    def _folder(self) -> Path:
        return gate_file(self.project, "standby", self.gate, f".{self.agent_pid}")

    def _key(self, program: str, env: Mapping[str, str]) -> str:
        """Identifies what decides which code is loaded. Node remembers each package.json."""
        home = Project(self.project.root / self.directory, self.project.repository)
        manifests = [signature_of(f / "package.json") for f in enclosing_folders(home)]
        tools = tools_digest(home, program)
        return digest_of(self.directory, tools, manifests, sorted(_lasting(env).items()))


def can_stand_by(program: str, env: Mapping[str, str]) -> bool:
    is_eslint = program.endswith("/node_modules/.bin/eslint")
    return is_eslint and bool(_PLAIN_NODE_OPTIONS.fullmatch(env.get("NODE_OPTIONS", "")))


def dismiss_standbys(project: Project, agent_pid: int) -> None:
    for folder in files_of(project, "standby"):
        if folder.suffix == f".{agent_pid}":
            _dismiss(folder)


async def _serve(folder: Path, request: object, seconds: float) -> ProcessResult | None:
    with contextlib.suppress(OSError), _open_pipe(folder / "status", "rb") as status:
        _send(folder, request)
        code = None
        with ProcessTree() as tree, anyio.move_on_after(seconds):
            if pid := await _read_line(status):
                tree.follow(int(pid))
            code = await _read_line(status)
            tree.release()
        with (folder / "output").open("rb") as file:
            output = file.read(KEPT_BYTES)
        if code is None:
            return ProcessResult(None, output, cut=False)
        was_taken = not (folder / "request").exists()
        if was_taken and code in _LINTED and len(output) < KEPT_BYTES:
            return ProcessResult(int(code), output, cut=False)
    return None


def _dismiss(folder: Path) -> None:
    with contextlib.suppress(OSError):
        _send(folder, {})
    shutil.rmtree(folder, ignore_errors=True)


def _lasting(env: Mapping[str, str]) -> dict[str, str]:
    """Without the marks of the processes that belong to one hook."""
    return {name: value for name, value in env.items() if not name.startswith("RAPID_GATE_")}


def _send(folder: Path, request: object) -> None:
    """Raises OSError if no process is waiting."""
    with _open_pipe(folder / "request", "wb") as pipe:
        pipe.write(f"{json.dumps(request)}\n".encode())


async def _read_line(pipe: IO[bytes]) -> bytes:
    """The shell writes each line whole. Empty if it has gone."""
    while (first := pipe.read(1)) is None:
        await anyio.wait_readable(pipe)
    return (first + pipe.readline()).strip()


def _make_pipe(path: Path) -> IO[bytes]:
    """Open at both ends, so that it lasts as long as the process that inherits it."""
    if sys.platform == "win32":
        raise OSError("Windows has no such pipes.")
    os.mkfifo(path)
    return path.open("r+b", buffering=0)


def _open_pipe(path: Path, mode: str) -> IO[bytes]:
    """Without waiting for the other end. A write then waits for room; a read never waits."""
    if sys.platform == "win32":
        raise OSError("Windows has no such pipes.")
    descriptor = os.open(path, (os.O_WRONLY if "w" in mode else os.O_RDONLY) | os.O_NONBLOCK)
    os.set_blocking(descriptor, "w" in mode)
    return open(descriptor, mode, buffering=0)

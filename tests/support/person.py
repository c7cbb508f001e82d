"""The tests' person: a real pseudo-terminal, outside the test's process tree."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import time

import pytest

from tests.support import forks

# The shell waits to be orphaned, so that whoever started the tests is not among its ancestors.
LAUNCHER = """
import os, sys, time
parent = os.getpid()
if child := os.fork():
    print(child, flush=True)
    os._exit(0)
while os.getppid() == parent:
    time.sleep(0.002)
os.login_tty(int(sys.argv[1]))
os.execv("/bin/sh", ["sh", "-c", '"$@"; echo "[exit $?]"', "sh", *sys.argv[2:]])
"""
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")


class Terminal:
    """One command in an 80-column terminal. Use it as a context manager."""

    def __init__(self, project, *argv, env=None, rows=200):
        termios = pytest.importorskip("termios", reason="needs a pseudo-terminal")
        self.raw, self._seen = b"", 0
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (rows, 80))
        env = project.env | {"TERM": "xterm-256color", "PAGER": "cat"} | (env or {})
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(os.close, self._master)
        if argv[0] == "rapid" and forks.can_fork(env):
            fork = forks.start(argv[1:], [slave] * 3, project.root, env, owns_terminal=True)
            self._cleanup.callback(fork.close)
        else:
            launched = subprocess.run(
                [sys.executable, "-IS", "-c", LAUNCHER, str(slave), *map(str, argv)],
                cwd=project.root,
                env=env,
                pass_fds=[slave],
                stdout=subprocess.PIPE,
                check=True,
            )
            self._cleanup.callback(self._kill, int(launched.stdout))
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _kill(self, group):
        if "[exit " not in self.text:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)

    @property
    def text(self):
        """All that was shown, without colours."""
        return ESCAPE.sub("", self.raw.decode(errors="replace")).replace("\r\n", "\n")

    def wait_for(self, pattern, timeout=120):
        """The next match of a regular expression in what is shown."""
        deadline = time.monotonic() + timeout
        while not (match := re.compile(pattern).search(self.text, self._seen)):
            ready, _, _ = select.select([self._master], [], [], max(0, deadline - time.monotonic()))
            chunk = b""
            with contextlib.suppress(OSError):
                chunk = os.read(self._master, 65536) if ready else b""
            assert chunk, f"{pattern!r} never appeared in:\n{self.text}"
            self.raw += chunk
        self._seen = match.end()
        return match

    def is_raw(self):
        """Whether the program takes each key as it is pressed."""
        termios = pytest.importorskip("termios")
        return not termios.tcgetattr(self._master)[3] & termios.ICANON

    def press(self, keys):
        os.write(self._master, keys.encode())

    def type(self, line):
        self.press(f"{line}\n")

    def exit_code(self):
        return int(self.wait_for(r"\[exit (\d+)\]")[1])


def decide(project, *args, env=None):
    """Run `rapid ARGS` as a person, typing the phrase it asks for. Gives (exit code, screen)."""
    with Terminal(project, "rapid", *args, env=env) as terminal:
        asked = terminal.wait_for(r"Type `([^`]+)`[^>]*> |\[exit (\d+)\]")
        if asked[2]:
            return int(asked[2]), terminal.text
        terminal.type(asked[1])
        return terminal.exit_code(), terminal.text


def approve(project, *args):
    code, screen = decide(project, "approve", *args)
    assert code == 0, screen
    return screen


def reject(project, *args):
    """Reject, and confirm the draft comments."""
    return approve(project, "--reject", *args)

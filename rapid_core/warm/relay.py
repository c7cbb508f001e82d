"""Hand a hook event to the warm process, or on any trouble answer it in this one.

The agent waits for this on every tool call, so each import here is paid for thousands of times.
"""

import _socket
import marshal
import os
import sys

from rapid_core.warm import MOST_INPUT, Answer, channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

assert sys.platform != "win32"

_GREETING_SECONDS = 2.0


def relay(argv: list[str]) -> "NoReturn":
    """Answer `rapid hook ARGV` and end the process, without the interpreter's slow clean-up."""
    environment = dict(os.environb)
    wanted = environment.get(b"RAPID_NO_DAEMON", b"0") in (b"", b"0")
    address = channel.find_address(environment) if wanted else None
    connection = _connect(address) if address else None
    stdin = sys.stdin.buffer.read(MOST_INPUT) if sys.stdin else b""
    answer = _ask(connection, argv, stdin, environment) if connection else None
    if answer is None:
        from rapid_core.warm.in_process import answer_here

        answer = answer_here(argv, stdin)
        if address:
            from rapid_core.warm.launch import launch

            launch(address, channel.startup_variables(environment))
    exit_code, stdout, stderr = answer
    _write(1, stdout)
    _write(2, stderr)
    os._exit(exit_code)


def _connect(address: str) -> _socket.socket | None:
    try:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.settimeout(_GREETING_SECONDS)
        connection.connect(address)
    except OSError:
        return None
    return connection


def _ask(
    connection: _socket.socket, argv: list[str], stdin: bytes, environment: dict[bytes, bytes]
) -> Answer | None:
    """The worker's answer, or None once it is certain that no worker is running the event.

    The request is sent only after the greeting, so a worker that wakes too late has nothing to run.
    """
    umask = os.umask(0o077)
    os.umask(umask)
    try:
        if connection.recv(1) != channel.READY:
            return None
        connection.settimeout(None)
        token = os.urandom(8).hex().upper()
        channel.send(connection, (argv, stdin, os.getcwdb(), environment, umask, token))
    except OSError:
        connection.close()
        return None
    try:
        answer: Answer = marshal.loads(channel.receive(connection))
    except OSError:
        from rapid_core.gates.process import ProcessTree

        ProcessTree(token).kill()  # What a killed worker left must end before the event runs again.
        return None
    return answer


def _write(descriptor: int, content: bytes) -> None:
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    except OSError:  # The reader has left. The exit code still stands.
        return

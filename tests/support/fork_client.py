"""Asks a fork server for a process. As a script, it stands in for that process.

It imports only what is built in, because a hook script starts it for every event.
"""

import _signal
import _socket
import marshal
import os
import sys


def request(address, streams, argv, cwd, env, owns_terminal=False):
    """Start a process, and return the connection. Closing that kills the process."""
    umask = os.umask(0o077)
    os.umask(umask)
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(address)
    descriptors = b"".join(stream.to_bytes(4, sys.byteorder) for stream in streams)
    connection.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    connection.sendall(marshal.dumps((argv, cwd, env, umask, owns_terminal)))
    return connection


def read_number(connection):
    """The next reply: first the process's id, then its exit code."""
    line = b""
    while not line.endswith(b"\n"):
        byte = connection.recv(1)
        assert byte, "the fork server has gone"
        line += byte
    return int(line)


def stand_in(address, program):
    env = dict(os.environ)
    env["PATH"] = env["PATH"].removeprefix(os.path.dirname(sys.argv[0]) + os.pathsep)
    connection = request(address, (0, 1, 2), [program, *sys.argv[1:]], os.getcwd(), env)
    process = read_number(connection)
    passed_on = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP)
    for number in passed_on:
        _signal.signal(number, lambda number, _: os.kill(process, number))
    code = read_number(connection)
    if code < 0:
        for number in passed_on:
            _signal.signal(number, _signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)

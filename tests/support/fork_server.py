"""Runs one of Rapid's programs many times, and imports it once. `forks.py` is the tests' side.

A request is the arguments, folder, environment and umask, with the three standard streams. The
replies are the new process's id, then its exit code. The server ends when its own stdin closes.
"""

import atexit
import contextlib
import gc
import importlib
import io
import marshal
import os
import pkgutil
import select
import signal
import socket
import sys
import threading
import time
import traceback

# What Rapid imports only once it needs it.
LIBRARIES = (
    "anyio._backends._asyncio",
    "difflib",
    "filelock",
    "psutil",
    "rich.live",
    "ruamel.yaml",
    "wcmatch.glob",
    "xml.etree.ElementTree",
)


def serve(listener, package):
    if os.fork():  # Leave the tests' process tree: an agent there would rule out every approval.
        os._exit(0)
    os.setsid()
    main = preload(package)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if not os.fork():
                try:
                    listener.close()
                    supervise(connection, main)
                finally:
                    os._exit(0)


def preload(package):
    names = list(LIBRARIES)
    for name in {"rapid_core", package}:
        modules = pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}.")
        names += [module.name for module in modules]
    for name in names:
        with contextlib.suppress(Exception):  # The command that needs it will show the failure.
            importlib.import_module(name)
    models = [importlib.import_module("pydantic").BaseModel]
    for model in models:
        models += model.__subclasses__()
        if model.__module__.startswith("rapid_"):
            model.model_rebuild(raise_errors=False)
    if coverage := sys.modules.get("coverage"):
        coverage.Coverage.current().save()  # Or every child would save the imports again.
    gc.freeze()  # A collection in a child would copy every page.
    return importlib.import_module(f"{package}.__main__").main


def supervise(connection, main):
    """Be the parent of one run. In a terminal, be its shell as well."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    *request, owns_terminal = marshal.load(connection.makefile("rb"))
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    if owns_terminal:
        os.login_tty(os.dup(0))
    else:
        os.setsid()
    if not (child := os.fork()):
        connection.close()
        os._exit(run(main, *request))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    connection.sendall(b"%d\n" % child)
    ended = threading.Event()
    threading.Thread(target=kill_when_abandoned, args=[connection, ended]).start()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    ended.set()
    if owns_terminal:
        os.write(1, b"[exit %d]\n" % (code if code >= 0 else 128 - code))
    connection.sendall(b"%d\n" % code)


def kill_when_abandoned(connection, ended):
    with contextlib.suppress(OSError):
        connection.recv(1)
    if not ended.is_set():
        os.killpg(0, signal.SIGKILL)


def run(main, argv, cwd, env, umask):
    """Do what the interpreter does around a console script, and return the exit code."""
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = argv
    sys.path.insert(0, os.path.dirname(argv[0]))
    sys.stdin = sys.__stdin__ = open_stream(0, "rb", "surrogateescape")
    sys.stdout = sys.__stdout__ = open_stream(1, "wb", "surrogateescape")
    sys.stderr = sys.__stderr__ = open_stream(2, "wb", "backslashreplace")
    try:
        code = main()
    except SystemExit as stop:
        code = stop.code
    except BaseException:
        traceback.print_exc()
        code = 1
    if not isinstance(code, int | None):
        print(code, file=sys.stderr)
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    try:
        for stream in (sys.stdout, sys.stderr):
            if not stream.closed:
                stream.flush()
    except OSError:
        return 120
    return code or 0


def open_stream(number, mode, errors):
    file = open(number, mode, closefd=False)  # noqa: SIM115
    by_line = number == 2 or file.isatty()
    return io.TextIOWrapper(file, "utf-8", errors, newline="\n", line_buffering=by_line)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])

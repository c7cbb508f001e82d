"""A git.exe for Wine, which hands each call to the Linux git through files.

Wine can start a Linux program, but can neither wait for it nor give it a pipe.
"""

import _winapi
import contextlib
import os
import sys
import time

# What Git for Windows sets in each repository.
SETTINGS = ["-c", "core.filemode=false", "-c", "core.symlinks=false"]
SECONDS = 120


def on_linux(word):
    drives = {"Z:": "", "C:": f"{os.environ['WINEPREFIX']}/drive_c"}
    if (drive := drives.get(word[:2].upper())) is not None:
        return drive + word[2:].replace("\\", "/")
    return {"\\": "/", "diff.orderFile=nul": "diff.orderFile=/dev/null"}.get(word, word)


def quoted(word):
    return "'" + on_linux(word).replace("'", "'\\''") + "'"


def main():
    base = f"{os.environ['WINEPREFIX']}/bridge/{os.urandom(6).hex()}"
    reads = any(word.startswith(("--stdin", "--batch")) for word in sys.argv)
    variables = [f"{k}={on_linux(v)}" for k, v in os.environ.items() if k.startswith("GIT_")]
    home = f"HOME={on_linux(os.environ.get('HOME') or os.environ['WINEHOMEDIR'][4:])}"
    git = ["/usr/bin/env", "PATH=/usr/bin:/bin", home, *variables, "git", *SETTINGS, *sys.argv[1:]]
    script = (
        f"cd {quoted(os.getcwd())}; base={quoted(base)}\n"
        f'{" ".join(map(quoted, git))} <"$base.in" >"$base.out" 2>"$base.err"\n'
        'echo $? >"$base.new"; /bin/mv "$base.new" "$base.status"\n'
    )
    for suffix, content in (("in", sys.stdin.buffer.read() if reads else b""), ("sh", script)):
        with open(f"Z:{base}.{suffix}", "wb") as file:
            file.write(os.fsencode(content))
    with contextlib.suppress(OSError):
        line = f'sh "{base}.sh"'
        _winapi.CreateProcess("Z:\\bin\\sh", line, None, None, False, 0, None, None, None)
    deadline = time.monotonic() + SECONDS
    while not os.path.exists(f"Z:{base}.status") and time.monotonic() < deadline:
        time.sleep(0.005)
    for stream, suffix in ((sys.stdout, "out"), (sys.stderr, "err")):
        stream.buffer.write(take(f"Z:{base}.{suffix}"))
        stream.flush()
    take(f"Z:{base}.in"), take(f"Z:{base}.sh")
    os._exit(int(take(f"Z:{base}.status")))


def take(path):
    with open(path, "rb") as file:
        content = file.read()
    os.unlink(path)
    return content


main()

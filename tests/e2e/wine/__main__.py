"""Run a Windows program in the current folder: `python -m tests.e2e.wine rapid check`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.e2e.wine import WINE, environment

with tempfile.TemporaryDirectory() as scratch:
    kept = {name: os.environ[name] for name in os.environ if name.startswith(("HOME", "RAPID_"))}
    env = kept | environment(Path(scratch)) | {"PATH": os.defpath}
    given = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    done = subprocess.run([*WINE, *sys.argv[1:]], env=env, input=given, capture_output=True)
sys.stdout.buffer.write(done.stdout)
sys.stderr.buffer.write(done.stderr)
sys.exit(done.returncode)

"""Installing the real clients and tools, once, into the checkout's ignored `.tools/`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

TOOLS = Path(__file__).resolve().parents[2] / ".tools"


def claude():
    return npm("@anthropic-ai/claude-code@2.1.358") / "node_modules/.bin/claude"


def openspec():
    return npm("@fission-ai/openspec@1.13.2") / "node_modules/.bin/openspec"


def npm(*packages):
    """A folder whose node_modules holds these packages."""

    def install(folder):
        folder.mkdir()
        (folder / "package.json").write_text('{"private": true}')
        _run(require("npm"), "install", "--no-audit", "--no-fund", *packages, cwd=folder)

    return installed("npm", packages, install)


def pypi(*packages):
    """A virtual environment that holds these packages."""

    def install(folder):
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin/python", "-m", "pip", "install", "-q", *packages)

    return installed("pypi", packages, install)


def conda(*packages):
    """A prefix that holds these conda-forge packages."""

    def install(folder):
        _run(require("micromamba"), "create", "-y", "-p", folder, "-c", "conda-forge", *packages)

    return installed("conda", packages, install)


def require(program, *packages):
    """A program on PATH. As root on Debian, a missing one is installed."""
    if not shutil.which(program) and os.geteuid() == 0 and shutil.which("apt-get"):
        TOOLS.mkdir(exist_ok=True)
        with FileLock(TOOLS / "apt.lock"):
            install = ("apt-get", "install", "-y", "--no-install-recommends")
            try:
                _run(*install, *packages or [program])
            except AssertionError:  # The lists are missing or old.
                _run("apt-get", "update")
                _run(*install, *packages or [program])
    found = shutil.which(program)
    assert found, f"The end-to-end tests need `{program}`. Install it, then run them again."
    return Path(found)


def installed(kind, names, install):
    """The folder that `install` has filled for these names."""
    folder = TOOLS / re.sub(r"[^\w.]+", "-", " ".join([kind, *names]))[:120]
    TOOLS.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        done = Path(f"{folder}.done")
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            done.touch()
    return folder


def _run(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, f"{argv} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
